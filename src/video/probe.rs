//! Asks ffprobe what a video file holds.

use std::io::{BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use serde_json::Value;

use super::children;
use super::y4m::fraction;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::codec::metadata::location;
use crate::color::icc;
use crate::error::{Error, ErrorKind, Result};
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::{BT_709, Clip, Field, Layout, MATRICES, Sphere, Tag, Track, VideoFile};
use crate::image::metadata::{Colour, Mastering};

const LOSSLESS_CODECS: [&str; 20] = [
    "ffv1",
    "huffyuv",
    "ffvhuff",
    "utvideo",
    "magicyuv",
    "lagarith",
    "png",
    "apng",
    "tiff",
    "qtrle",
    "rawvideo",
    "v210",
    "v410",
    "r210",
    "r10k",
    "zlib",
    "zmbv",
    "tscc",
    "jpegls",
    "sheervideo",
];
/// These tags describe the old container and its encoder.
const STALE_TAGS: [&str; 5] = ["major_brand", "minor_version", "compatible_brands", "encoder", "software"];

/// ffprobe's report on a file that has a picture.
pub struct Report<'a> {
    path: &'a Path,
    format: Format,
    whole: Value,
    /// The index of the picture's stream.
    pub index: usize,
    /// A second report, on the picture's first frames, which only HDR needs.
    frames: Value,
}

pub fn demuxer(format: Format) -> &'static str {
    match format {
        Format::Matroska | Format::WebM => "matroska",
        Format::Avi => "avi",
        Format::MpegTs | Format::M2ts => "mpegts",
        Format::MpegPs => "mpeg",
        Format::Flv => "flv",
        Format::Wmv => "asf",
        Format::Ogg => "ogg",
        Format::Mxf => "mxf",
        _ => "mov",
    }
}

fn text(owner: &Value, key: &str) -> Option<String> {
    owner[key]
        .as_str()
        .filter(|text| !["unknown", "reserved", "unspecified"].contains(text))
        .map(String::from)
}

/// ffprobe writes many numbers as text, some of them as fractions.
fn number(owner: &Value, key: &str) -> Option<f64> {
    let parse = |text: &str| match text.split_once('/') {
        Some((top, bottom)) => Some(top.parse::<f64>().ok()? / bottom.parse::<f64>().ok()?),
        None => text.parse().ok(),
    };
    owner[key].as_f64().or_else(|| parse(owner[key].as_str()?))
}

fn items<'a>(owner: &'a Value, key: &str) -> &'a [Value] {
    owner[key].as_array().map_or(&[], Vec::as_slice)
}

fn tags(owner: &Value) -> Vec<Tag> {
    let all = owner["tags"].as_object().into_iter().flatten();
    let current = all.filter(|(name, _)| !STALE_TAGS.contains(&&*name.to_lowercase()));
    current
        .filter_map(|(name, value)| Some(Tag { name: name.clone(), value: value.as_str()?.into() }))
        .collect()
}

fn is_picture(stream: &Value) -> bool {
    stream["codec_type"] == "video" && stream["disposition"]["attached_pic"] != 1
}

impl<'a> Report<'a> {
    /// `stdin` gives the programs their standard input, which `path` may name.
    pub fn new(path: &'a Path, format: Format, stdin: impl Fn() -> Stdio) -> Result<Self> {
        let ask = |questions: &[&str]| -> Result<Value> {
            let arrange = |command: &mut Command| {
                command.args(["-of", "json"]).args(questions).args(children::input(demuxer(format), path));
                command.stdin(stdin()).stdout(Stdio::piped());
            };
            let mut probe = children::start("ffprobe", arrange, |_| ())?;
            let found =
                serde_json::from_reader(BufReader::new(probe.child.stdout.take().expect("it was piped")));
            probe.finish(ErrorKind::Corrupt)?;
            found.map_err(|error| {
                corrupt(format, format_args!("ffprobe's report on it cannot be read ({error})"))
            })
        };
        let xmp: &[&str] = if demuxer(format) == "mov" { &["-export_xmp", "1"] } else { &[] };
        let whole = ask(&[&["-show_streams", "-show_format", "-show_pixel_formats"], xmp].concat())?;
        let mut pictures =
            items(&whole, "streams").iter().enumerate().filter(|(_, stream)| is_picture(stream));
        // An animated AVIF also has its first frame as a still.
        let moving = pictures
            .clone()
            .find(|(_, stream)| !format.is_video() && number(stream, "nb_frames") > Some(1.0));
        let (index, _) = moving.or(pictures.next()).ok_or_else(|| corrupt(format, "it has no video"))?;
        let mut report = Self { path, format, whole, index, frames: Value::Null };
        if matches!(text(report.picture(), "color_transfer").as_deref(), Some("smpte2084" | "arib-std-b67")) {
            report.frames =
                ask(&["-show_frames", "-select_streams", &index.to_string(), "-read_intervals", "%+#4"])?;
        }
        Ok(report)
    }

    fn streams(&self) -> &[Value] {
        items(&self.whole, "streams")
    }

    fn picture(&self) -> &Value {
        &self.streams()[self.index]
    }

    pub fn size(&self) -> [usize; 2] {
        ["width", "height"].map(|side| number(self.picture(), side).unwrap_or(0.0) as usize)
    }

    pub fn frame_count(&self) -> Option<usize> {
        number(self.picture(), "nb_frames").map(|count| count as usize)
    }

    pub fn tags(&self) -> Vec<Tag> {
        tags(&self.whole["format"]).into_iter().filter(|tag| tag.name != "xmp").collect()
    }

    /// Returns the picture's side data whose type starts this way.
    fn side_data(&self, kind: &str) -> Option<&Value> {
        let owners = items(&self.frames, "frames").iter().chain([self.picture()]);
        let mut all = owners.flat_map(|owner| items(owner, "side_data_list"));
        all.find(|data| data["side_data_type"].as_str().is_some_and(|own| own.starts_with(kind)))
    }

    pub fn mastering(&self) -> Mastering {
        let display = || {
            let data = self.side_data("Mastering display")?;
            let scaled = |key: &str, unit: f64| Some((number(data, key)? * unit).round());
            let mut points = [0; 8];
            for (index, point) in points.iter_mut().enumerate() {
                let colour = ["red", "green", "blue", "white_point"][index / 2];
                let axis = ["x", "y"][index % 2];
                *point = scaled(&format!("{colour}_{axis}"), 50_000.0)? as u16;
            }
            Some((points, [scaled("max_luminance", 1e4)? as u32, scaled("min_luminance", 1e4)? as u32]))
        };
        let levels = |data| ["max_content", "max_average"].map(|key| number(data, key).unwrap_or(0.0) as u32);
        Mastering { display: display(), light_levels: self.side_data("Content light level").map(levels) }
    }

    pub fn sphere(&self) -> Option<Sphere> {
        let data = self.side_data("Spherical")?;
        let pose = ["yaw", "pitch", "roll"].map(|angle| number(data, angle).unwrap_or(0.0));
        Some(Sphere { projection: text(data, "projection")?, pose })
    }

    pub fn stereo_mode(&self) -> Option<u8> {
        let data = self.side_data("Stereo 3D")?;
        match (data["type"].as_str()?, data["inverted"] == 1) {
            ("side by side", false) => Some(1),
            ("top and bottom", true) => Some(2),
            ("top and bottom", false) => Some(3),
            ("side by side", true) => Some(11),
            _ => None,
        }
    }

    pub fn first_field(&self) -> Option<Field> {
        match self.picture()["field_order"].as_str()? {
            "tt" | "tb" => Some(Field::Top),
            "bb" | "bt" => Some(Field::Bottom),
            _ => None,
        }
    }

    /// Whether its alpha is a second VP8 or VP9 picture, which only libvpx decodes.
    pub fn has_alpha_beside(&self) -> bool {
        let is_marked = |tag: &Tag| tag.name.eq_ignore_ascii_case("alpha_mode") && tag.value == "1";
        matches!(self.picture()["codec_name"].as_str(), Some("vp8" | "vp9"))
            && tags(self.picture()).iter().any(is_marked)
    }

    /// Returns the stream in which an animated AVIF keeps its alpha.
    pub fn alpha_stream(&self) -> Option<usize> {
        if self.format.is_video() {
            return None;
        }
        let is_alpha = |stream: &Value| {
            stream["nb_frames"] == self.picture()["nb_frames"]
                && text(stream, "pix_fmt").is_some_and(|own| own.starts_with("gray"))
        };
        (self.index + 1..self.streams().len()).find(|&index| is_alpha(&self.streams()[index]))
    }

    /// Whether ffmpeg says that it has the full range by the name of its pixel format.
    pub fn is_jpeg_format(&self) -> bool {
        text(self.picture(), "pix_fmt").is_some_and(|name| name.starts_with("yuvj"))
    }

    /// Returns the nearest layout that loses nothing. Its matrix is left to the caller.
    fn layout(&self) -> Result<Layout> {
        let name = &self.picture()["pix_fmt"];
        let known = items(&self.whole, "pixel_formats").iter().find(|own| own["name"] == *name);
        let codec = text(self.picture(), "codec_name").unwrap_or("its codec".into());
        let own =
            known.ok_or_else(|| corrupt(self.format, format_args!("ffmpeg cannot decode {codec} in it")))?;
        let flag = |name: &str| own["flags"][name] == 1;
        let components = items(own, "components");
        let deepest = components.iter().filter_map(|own| own["bit_depth"].as_u64()).max();
        let bits = deepest.unwrap_or(8).clamp(8, 16) as u32;
        // Every palette has room for alpha, and only a picture format's uses it.
        let has_own_alpha = flag("alpha") && (!flag("palette") || codec.contains("png"));
        let has_alpha = has_own_alpha || self.has_alpha_beside() || self.alpha_stream().is_some();
        let is_grey = components.len() < 3 && !flag("palette");
        let is_rgb = flag("rgb")
            || flag("palette")
            || is_grey && has_alpha
            || name.as_str().is_some_and(|name| name.starts_with("xyz"));
        let subsampling = match [own["log2_chroma_w"].as_u64(), own["log2_chroma_h"].as_u64()] {
            _ if is_rgb => Some([1, 1]),
            _ if is_grey => None,
            [Some(1..), Some(1..)] => Some([2, 2]),
            [Some(1..), _] => Some([2, 1]),
            _ => Some([1, 1]),
        };
        let range = text(self.picture(), "color_range");
        let is_full_range = is_rgb || self.is_jpeg_format() || range.map_or(is_grey, |range| range == "pc");
        Ok(Layout { is_rgb, subsampling, has_alpha, bits, is_full_range, matrix: BT_709 })
    }

    pub fn clip(&self) -> Result<Clip> {
        if self.side_data("DOVI").is_some_and(|data| data["dv_profile"] == 5) {
            return Err(unsupported(
                self.format,
                "Dolby Vision's profile 5, whose colours only its own decoder knows,",
            ));
        }
        let picture = self.picture();
        let ratio = |key: &str| fraction(picture[key].as_str()?, '/');
        let rate = ratio("avg_frame_rate").or(ratio("r_frame_rate")).unwrap_or([25, 1]);
        let mut layout = self.layout()?;
        let matrix_name = text(picture, "color_space").filter(|name| name != "gbr" && !layout.is_rgb);
        let matrix = MATRICES.iter().find(|(name, _)| Some(*name) == matrix_name.as_deref());
        if let Some(&(_, weights)) = matrix {
            layout.matrix = weights;
        }

        let mut others = Vec::new();
        for (index, stream) in self.streams().iter().enumerate() {
            // ffmpeg makes the timecode's and the chapters' tracks anew.
            let is_remade = stream["codec_type"] == "data"
                && matches!(stream["codec_tag_string"].as_str(), Some("tmcd" | "text"));
            if index != self.index && !is_remade && self.format.is_video() {
                others.push(self.track(index)?);
            }
        }
        let file = VideoFile {
            path: self.path.into(),
            demuxer: demuxer(self.format),
            picture: self.track(self.index)?,
            others,
            time_base: ratio("time_base").unwrap_or([1, 90_000]),
            base_rate: ratio("r_frame_rate").unwrap_or(rate),
            is_lossless: self.is_lossless()?,
            primaries: text(picture, "color_primaries"),
            transfer: text(picture, "color_transfer"),
            matrix: matrix_name,
            chroma_location: text(picture, "chroma_location"),
            sphere: self.sphere(),
            stereo_mode: self.stereo_mode(),
            tags: self.tags(),
        };
        let states_matrix = matrix.is_some() || layout.is_rgb;
        Ok(Clip {
            layout,
            states_matrix,
            first_field: self.first_field(),
            rate,
            parameters: Vec::new(),
            file: Some(file),
        })
    }

    pub fn colour(&self, file: &VideoFile) -> Colour {
        let [primaries, transfer] = file.code_points();
        let mut colour = icc::colour_of_code_points(primaries, transfer);
        colour.add_mastering(self.mastering());
        colour
    }

    /// Returns what the picture's stream holds and its frames will not.
    pub fn losses(&self) -> Vec<Loss> {
        let mut losses = Vec::new();
        if ["DOVI", "Dolby Vision", "HDR Dynamic"].iter().any(|kind| self.side_data(kind).is_some()) {
            losses.push(Loss::Description("Dolby Vision or HDR10+ data"));
        }
        if self.whole["format"]["tags"]["xmp"].is_string() {
            losses.push(Loss::Description("XMP"));
        }
        if self.picture()["closed_captions"] == 1 {
            losses.push(Loss::Description("closed captions"));
        }
        if text(self.picture(), "pix_fmt").is_some_and(|name| name.contains("f32")) {
            losses.push(Loss::Coding("floating-point coding".into()));
        }
        losses
    }

    fn track(&self, index: usize) -> Result<Track> {
        let stream = &self.streams()[index];
        let is_cover = stream["disposition"]["attached_pic"] == 1;
        Ok(Track {
            index,
            kind: if is_cover { "cover".into() } else { text(stream, "codec_type").unwrap_or("data".into()) },
            codec: text(stream, "codec_name").unwrap_or_default(),
            tags: tags(stream),
            starts_late: number(stream, "start_time")
                > number(&self.whole["format"], "start_time").map(|start| start + 0.01),
            holds_positions: stream["codec_type"] == "subtitle" && self.holds_positions(index)?,
        })
    }

    /// Starts ffmpeg on copying one stream, with these arguments for its output.
    fn copy_stream(
        &self,
        index: usize,
        output: &[&str],
        heed: impl FnMut(&str) + Send + 'static,
    ) -> Result<children::Running> {
        let arrange = |command: &mut Command| {
            command.args(children::input(demuxer(self.format), self.path));
            command.args(["-map", &format!("0:{index}"), "-c", "copy"]).args(output).stdout(Stdio::piped());
        };
        children::start("ffmpeg", arrange, heed)
    }

    /// Whether a subtitle track starts with positions, and not with speech.
    fn holds_positions(&self, index: usize) -> Result<bool> {
        let mut reader = self.copy_stream(index, &["-t", "60", "-f", "data", "pipe:1"], |_| ())?;
        let mut start = Vec::new();
        let pipe = reader.child.stdout.take().expect("it was piped");
        pipe.take(16 << 10).read_to_end(&mut start).map_err(|error| Error::io("read", &error))?;
        Ok(location::reads_as_positions(&String::from_utf8_lossy(&start)))
    }

    fn is_lossless(&self) -> Result<bool> {
        let codec = self.picture()["codec_name"].as_str().unwrap_or_default();
        let is_high_444 = text(self.picture(), "profile").is_some_and(|profile| profile.contains("4:4:4"));
        // The usual codecs say it in a field of their headers, which has its name from their standards.
        let (field, lossless_value) = match codec {
            "h264" if is_high_444 => ("qpprime_y_zero_transform_bypass_flag", "= 1"),
            "hevc" => ("transquant_bypass_enabled_flag", "= 1"),
            "vp9" | "av1" => ("base_q_idx", "= 0"),
            _ => return Ok(LOSSLESS_CODECS.contains(&codec)),
        };
        let (sender, answers) = mpsc::channel();
        let heed = move |line: &str| {
            if line.contains(field) {
                _ = sender.send(line.trim_end().ends_with(lossless_value));
            }
        };
        let output = ["-frames:v", "3", "-bsf:v", "trace_headers", "-f", "null", "-"];
        // Headers that cannot be traced may still decode.
        _ = self.copy_stream(self.index, &output, heed)?.finish(ErrorKind::Corrupt);
        let answers: Vec<bool> = answers.try_iter().collect();
        Ok(!answers.is_empty() && !answers.contains(&false))
    }
}
