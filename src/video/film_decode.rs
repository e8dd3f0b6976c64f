//! Has ffmpeg decode a film, upright, into planes and the time of each frame.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::Value;

use super::children::{self, every_frame};
use super::stream::FrameStream;
use super::y4m::{Y4mReader, fraction};
use crate::codec::failure::corrupt;
use crate::codec::format::Format;
use crate::codec::interface::Decoded;
use crate::codec::location;
use crate::error::{Error, ErrorKind, Result};
use crate::image::loss::Loss;
use crate::image::metadata::{Metadata, Timing};
use crate::image::video::{BT_601, BT_709, Film};
use crate::image::{Channels, Depth, Image, Shape};

fn demuxer(format: Format) -> &'static str {
    match format {
        Format::Matroska | Format::WebM => "matroska",
        Format::Avi => "avi",
        _ => "mov",
    }
}

fn probe(path: &Path, format: Format) -> Result<Value> {
    let arrange = |command: &mut std::process::Command| {
        command
            .args(["-of", "json", "-show_streams", "-show_format"])
            .args(children::input(demuxer(format), path));
        command.stdout(Stdio::piped());
    };
    let mut probe = children::start("ffprobe", arrange, |_| ())?;
    let found =
        serde_json::from_reader(std::io::BufReader::new(probe.child.stdout.take().expect("it was piped")));
    probe.finish(ErrorKind::Corrupt)?;
    found.map_err(|error| corrupt(format, format_args!("ffprobe's report on it cannot be read ({error})")))
}

/// Returns the planes that YUV4MPEG2 has which are nearest to this pixel format of ffmpeg's.
fn planes(own: &str) -> String {
    let digits = own.trim_end_matches("le").trim_end_matches("be");
    let deep = ["9", "10", "12", "14", "16"]
        .into_iter()
        .find(|bits| digits.ends_with(&format!("p{bits}")) || digits == format!("gray{bits}"));
    let layout = match ["420", "422", "gray", "nv12"].into_iter().find(|layout| own.contains(layout)) {
        Some("gray") => "gray",
        Some("422") => "yuv422p",
        Some(_) => "yuv420p",
        None => "yuv444p",
    };
    match deep {
        _ if matches!(own, "yuvj420p" | "yuvj422p" | "yuvj444p") => own.into(),
        Some(bits) => format!("{layout}{bits}le"),
        None => layout.into(),
    }
}

fn credits(tags: &Value) -> Vec<String> {
    let tags = tags.as_object().into_iter().flatten().map(|(name, value)| (name.to_lowercase(), value));
    tags.filter(|(name, _)| ["artist", "author", "copyright"].contains(&&**name))
        .filter_map(|(name, value)| Some(format!("{name}={}", value.as_str()?)))
        .collect()
}

fn place_tags(report: &Value) -> Vec<(Option<usize>, String)> {
    let streams = report["streams"].as_array().into_iter().flatten().enumerate();
    let mut found = Vec::new();
    for (index, owner) in
        streams.map(|(index, stream)| (Some(index), stream)).chain([(None, &report["format"])])
    {
        let names = owner["tags"].as_object().into_iter().flat_map(|tags| tags.keys());
        found.extend(names.filter(|name| location::names_a_place(name)).map(|name| (index, name.clone())));
    }
    found
}

/// Whether a subtitle track starts with positions, and not with speech.
fn holds_positions(path: &Path, format: Format, index: usize) -> Result<bool> {
    let arrange = |command: &mut std::process::Command| {
        command.args(children::input(demuxer(format), path)).args(["-map", &format!("0:{index}")]);
        command.args(["-t", "60", "-c", "copy", "-f", "data", "pipe:1"]).stdout(Stdio::piped());
    };
    let mut reader = children::start("ffmpeg", arrange, |_| ())?;
    let mut start = Vec::new();
    let pipe = reader.child.stdout.take().expect("it was piped");
    pipe.take(16 << 10).read_to_end(&mut start).map_err(|error| Error::io("read", &error))?;
    Ok(location::reads_as_positions(&String::from_utf8_lossy(&start)))
}

/// Returns the frame with the delay until the next, since a film's rate may vary.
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
    let path = std::path::absolute(name).map_err(|error| Error::io("read", &error))?;
    let report = probe(&path, format)?;
    let streams = report["streams"].as_array().map_or(&[][..], Vec::as_slice);
    let text = |stream: &Value, key: &str| {
        stream[key].as_str().filter(|text| !["unknown", "reserved"].contains(text)).map(String::from)
    };
    let kind = |stream: &Value| {
        if stream["disposition"]["attached_pic"] == 1 {
            Some("cover".into())
        } else {
            text(stream, "codec_type")
        }
    };
    let index = streams.iter().position(|stream| kind(stream).as_deref() == Some("video"));
    let (index, video) =
        index.map(|index| (index, &streams[index])).ok_or_else(|| corrupt(format, "it has no video"))?;
    let side = |key: &str| video[key].as_u64().unwrap_or(0) as usize;
    Shape::new(side("width"), side("height"), Channels::Grey, Depth::U8)?.within(max_pixels)?;

    let others = streams.iter().enumerate().filter(|(own, _)| *own != index);
    let mut position_tracks = Vec::new();
    for (own, stream) in others.clone() {
        if stream["codec_type"] == "subtitle" && holds_positions(&path, format, own)? {
            position_tracks.push(own);
        }
    }
    let film = Film {
        place_tags: place_tags(&report),
        position_tracks,
        path,
        demuxer: demuxer(format),
        time_base: text(video, "time_base").and_then(|base| fraction(&base, '/')).unwrap_or([1, 90_000]),
        codec: text(video, "codec_name").unwrap_or_default(),
        colour: ["color_primaries", "color_transfer", "color_space"]
            .map(|key| text(video, key).filter(|name| name != "gbr")),
        others: others
            .map(|(own, stream)| {
                (own, kind(stream).unwrap_or_default(), text(stream, "codec_name").unwrap_or_default())
            })
            .collect(),
        credits: credits(&report["format"]["tags"]),
    };
    let rate = ["avg_frame_rate", "r_frame_rate"]
        .iter()
        .find_map(|key| fraction(&text(video, key)?, '/'))
        .unwrap_or([25, 1]);
    let pixel_format = text(video, "pix_fmt").unwrap_or_default();
    let has_alpha =
        ["yuva", "rgba", "argb", "bgra", "gbrap"].iter().any(|start| pixel_format.starts_with(start))
            || video["tags"]["alpha_mode"] == "1"
            || video["tags"]["ALPHA_MODE"] == "1";
    let mut losses = Vec::from_iter(has_alpha.then_some(Loss::Alpha { format: "video" }));
    if !["h264", "hevc", "vp8", "vp9", "av1", "mpeg4"].contains(&&*film.codec)
        || pixel_format.starts_with("gbr")
    {
        losses.push(Loss::Coding(film.codec.clone()));
    }

    let mut stream = FrameStream::spawn(name, format, move || {
        // The filter logs each frame's time, and then the frames are counted off evenly, as their pipe needs.
        let [ticks, a_second] = film.time_base;
        let filters = format!("settb={ticks}/{a_second},showinfo=checksum=0,settb=1/25,setpts=N");
        let arrange = |command: &mut std::process::Command| {
            command.args(["-nostdin", "-nostats", "-xerror"]).args(children::input(film.demuxer, &film.path));
            command
                .args(["-map", &format!("0:{index}"), "-vf", &filters, "-enc_time_base", "1/25"])
                .args(every_frame());
            command
                .args(["-pix_fmt", &planes(&pixel_format), "-strict", "-1", "-f", "yuv4mpegpipe", "pipe:1"])
                .stdout(Stdio::piped());
        };
        let (sender, times) = mpsc::channel();
        let heed = move |line: &str| {
            if let Some((_, rest)) =
                line.split_once(" pts:").filter(|(before, _)| before.starts_with("[Parsed_showinfo"))
            {
                _ = sender.send(rest.split_whitespace().next().and_then(|time| time.parse::<i64>().ok()));
            }
        };
        let mut decoder = children::start("ffmpeg", arrange, heed)?;
        let pipe = decoder.child.stdout.take().expect("it was piped");
        let mut reader = Y4mReader::new(pipe, max_pixels)
            .map_err(|error| decoder.finish(ErrorKind::Corrupt).err().unwrap_or(error))?;
        let clip = Arc::make_mut(&mut reader.clip);
        clip.parameters
            .iter_mut()
            .filter(|word| word.starts_with('F'))
            .for_each(|word| *word = format!("F{}:{}", rate[0], rate[1]));
        clip.states_matrix = film.colour[2].is_some();
        clip.matrix = match film.colour[2].as_deref() {
            None => clip.matrix,
            Some("bt709") => BT_709,
            Some("bt2020nc" | "bt2020c") => [0.2627, 0.0593],
            Some(_) => BT_601,
        };
        (clip.rate, clip.film) = (rate, Some(film));
        let time = move || {
            times
                .recv_timeout(Duration::from_secs(10))
                .map_err(|_| corrupt(format, "ffmpeg gave no time for a frame"))
        };
        let mut read = move || match reader.next(&time) {
            Ok(Some(mut frame)) => {
                frame.losses.extend(losses.iter().cloned());
                Ok(Some(frame))
            }
            Ok(None) => decoder.finish(ErrorKind::Corrupt).map(|()| None),
            Err(error) => {
                // A child that has failed has ended already, and its own cause is the better one.
                let has_ended = decoder.child.try_wait().is_ok_and(|status| status.is_some());
                Err(has_ended.then(|| decoder.finish(ErrorKind::Corrupt).err()).flatten().unwrap_or(error))
            }
        };
        let mut ahead = read()?;
        Ok(move || {
            let Some(frame) = ahead.take() else { return Ok(None) };
            ahead = read()?;
            Ok(Some(match &ahead {
                Some(next) => lasting_until(frame, &next.image, [ticks, a_second]),
                None => frame,
            }))
        })
    })?;
    stream.expected = text(video, "nb_frames").and_then(|count| count.parse().ok());
    Ok(stream)
}
