//! Has ffmpeg decode a video file, upright, into raw frames and the time of each.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::children::{self, Running, every_frame};
use super::probe::Report;
use super::stream::FrameStream;
use super::y4m::fraction;
use super::{container, raw};
use crate::codec::failure::corrupt;
use crate::codec::format::Format;
use crate::codec::interface::Decoded;
use crate::error::{Error, ErrorKind, Result};
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::{Clip, SQUARE, Video, VideoFile, usual_matrix};
use crate::image::metadata::{Colour, Metadata, Timing};
use crate::image::{Channels, Depth, Image, Shape};

/// What ffmpeg's `showinfo` filter says of a frame.
struct FrameInfo {
    time: Option<i64>,
    size: [u32; 2],
    pixel_aspect: [u32; 2],
}

impl FrameInfo {
    fn parse(line: &str) -> Option<Self> {
        if !line.contains("showinfo") {
            return None;
        }
        let value = |key: &str| line.split_once(key)?.1.split_whitespace().next();
        Some(Self {
            time: value(" pts:")?.parse().ok(),
            size: fraction(value(" s:")?, 'x')?,
            pixel_aspect: value(" sar:").and_then(|aspect| fraction(aspect, '/')).unwrap_or(SQUARE),
        })
    }
}

fn arguments(report: &Report, clip: &Clip, file: &VideoFile) -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-nostats", "-xerror"]);
    if report.has_alpha_beside() {
        let decoder = if file.picture.codec == "vp8" { "libvpx" } else { "libvpx-vp9" };
        command.args([&format!("-c:{}", report.index), decoder]);
    }
    command.args(children::input(file.demuxer, &file.path));

    let [ticks, a_second] = file.time_base;
    let mut filters = format!("[0:{}]", report.index);
    if let Some(alpha) = report.alpha_stream() {
        filters += &format!("[0:{alpha}]alphamerge,");
    }
    filters += &format!("settb={ticks}/{a_second},showinfo=checksum=0");
    let mut pixel_format = clip.layout.pixel_format();
    if report.is_jpeg_format() && !clip.layout.has_alpha {
        pixel_format = pixel_format.replace("yuv", "yuvj");
    }
    if !clip.layout.is_rgb {
        // Left to itself, a change of the pixel format would also narrow the range.
        let range = if clip.layout.is_full_range { "pc" } else { "tv" };
        filters += &format!(",scale=in_range={range}:out_range={range}");
    }
    // ffmpeg scales any later frames of another size to the first one's.
    command.args(["-filter_complex", &filters, "-pix_fmt", &pixel_format]).args(every_frame());
    command.args(["-enc_time_base", &format!("{ticks}/{a_second}"), "-f", "rawvideo", "pipe:1"]);
    command.args(children::keeping_start(file, 0));
    command
}

struct Decoder {
    format: Format,
    ffmpeg: Running,
    pipe: BufReader<ChildStdout>,
    infos: mpsc::Receiver<FrameInfo>,
    clip: Arc<Clip>,
    colour: Colour,
    losses: Vec<Loss>,
    max_pixels: u64,
    /// The first frame's size and the shape of its pixels, which hold for all.
    first: Option<FrameInfo>,
}

impl Decoder {
    fn next(&mut self) -> Result<Option<Decoded>> {
        if self.pipe.fill_buf().map_err(|error| Error::io("read", &error))?.is_empty() {
            return self.ffmpeg.finish(ErrorKind::Corrupt).map(|()| None);
        }
        let no_time = |_| corrupt(self.format, "ffmpeg gave no time for a frame");
        let info = self.infos.recv_timeout(Duration::from_secs(10)).map_err(no_time)?;
        let time = info.time;
        let is_first = self.first.is_none();
        let FrameInfo { size: [width, height], pixel_aspect, .. } = *self.first.get_or_insert(info);
        let size = Shape::new(width as usize, height as usize, Channels::Grey, Depth::U8)?
            .within(self.max_pixels)?;
        if is_first && !self.clip.states_matrix {
            Arc::make_mut(&mut self.clip).layout.matrix = usual_matrix(size);
        }
        let Some(image) = raw::read(&mut self.pipe, size, self.clip.layout)? else {
            // If ffmpeg failed, its own message says more than ours.
            self.ffmpeg.finish(ErrorKind::Corrupt)?;
            return Err(corrupt(self.format, "ffmpeg stopped inside a frame"));
        };
        let video =
            Video { clip: self.clip.clone(), is_planar: !self.clip.layout.is_rgb, time, pixel_aspect };
        let metadata = Metadata { colour: self.colour.clone(), ..raw::metadata_of(video) };
        Ok(Some(Decoded { image: image.with_metadata(metadata), losses: self.losses.clone() }))
    }
}

/// Returns the frame with the delay until the next, since a video's rate may vary.
fn lasting_until(mut frame: Decoded, next: &Image, [ticks, a_second]: [u32; 2]) -> Decoded {
    let time = |image: &Image| image.metadata().video.as_ref()?.time;
    if let (Some(start), Some(end)) = (time(&frame.image), time(next)) {
        let seconds = end.saturating_sub(start) as f64 * f64::from(ticks) / f64::from(a_second);
        let timing = Timing { delay: Duration::from_secs_f64(seconds.clamp(0.0, 86_400.0)), plays: 0 };
        let metadata = Metadata { timing: Some(timing), ..Metadata::clone(frame.image.metadata()) };
        frame.image = frame.image.with_metadata(metadata);
    }
    frame
}

pub fn open(name: &Path, format: Format, max_pixels: u64) -> Result<FrameStream> {
    let cannot_read = |error| Error::io("read", &error);
    let missing =
        File::open(name).and_then(|file| container::missing_bytes(file, format)).map_err(cannot_read)?;
    if missing > 0 {
        return Err(corrupt(format, format_args!("it is cut short, by {missing} bytes at least")));
    }
    let path = std::path::absolute(name).map_err(cannot_read)?;
    let report = Report::new(&path, format, Stdio::null)?;
    let clip = Arc::new(report.clip()?);
    let [width, height] = report.size();
    Shape::new(width, height, Channels::Grey, Depth::U8)?.within(max_pixels)?;
    let file = clip.file.as_ref().expect("a report's clip has a file");
    let time_base = file.time_base;
    let arguments = arguments(&report, &clip, file);
    let colour = report.colour(file);
    let losses = report.losses();

    let mut stream = FrameStream::spawn(name, format, move || {
        let (sender, infos) = mpsc::channel();
        let heed = move |line: &str| {
            if let Some(info) = FrameInfo::parse(line) {
                _ = sender.send(info);
            }
        };
        let arrange = |command: &mut Command| _ = command.args(arguments.get_args()).stdout(Stdio::piped());
        let mut ffmpeg = children::start("ffmpeg", arrange, heed)?;
        let pipe = BufReader::new(ffmpeg.child.stdout.take().expect("it was piped"));
        let mut decoder =
            Decoder { format, ffmpeg, pipe, infos, clip, colour, losses, max_pixels, first: None };
        let mut ahead = decoder.next()?;
        Ok(move || {
            let Some(frame) = ahead.take() else { return Ok(None) };
            ahead = decoder.next()?;
            Ok(Some(match &ahead {
                Some(next) => lasting_until(frame, &next.image, time_base),
                None => frame,
            }))
        })
    })?;
    stream.expected = report.frame_count();
    Ok(stream)
}
