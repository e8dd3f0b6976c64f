//! Has ffmpeg encode a video, with the sound of the one that the frames came from.

use std::fs::File;
use std::process::{Command, Stdio};

use super::carrying::Carrying;
use super::children::{self, Running, every_frame};
use super::clock::Clock;
use super::coding::{Codec, Coding};
use crate::codec::format::Format;
use crate::error::{Error, Result};
use crate::image::metadata::Mastering;
use crate::image::metadata::video::{Field, Layout, PRIMARIES, TRANSFERS};

fn muxer(format: Format) -> &'static [&'static str] {
    match format {
        Format::Mov => &["-f", "mov"],
        Format::Matroska => &["-f", "matroska"],
        Format::WebM => &["-f", "webm"],
        Format::Avi => &["-f", "avi"],
        Format::Avif => &["-f", "avif"],
        Format::MpegTs => &["-f", "mpegts"],
        Format::M2ts => &["-f", "mpegts", "-mpegts_m2ts_mode", "1"],
        _ => &["-f", "mp4"],
    }
}

/// Returns the pixel format that the encoder takes, which for RGB holds the same samples in another order.
fn pixel_format(codec: Codec, layout: Layout) -> String {
    let alpha = if layout.has_alpha { "a" } else { "" };
    match codec {
        _ if !layout.is_rgb => layout.pixel_format(),
        Codec::Png | Codec::H264 => layout.pixel_format().replace("le", "be"),
        Codec::Ffv1 if layout.bits == 8 && layout.has_alpha => "bgra".into(),
        Codec::Ffv1 if layout.bits == 8 => "bgr0".into(),
        _ if layout.bits == 8 => "gbrp".into(),
        _ => format!("gbr{alpha}p{}le", layout.bits),
    }
}

fn x265_mastering(mastering: Mastering) -> String {
    let mut parameters = String::new();
    if let Some((points, [most, least])) = mastering.display {
        let [red_x, red_y, green_x, green_y, blue_x, blue_y, white_x, white_y] = points;
        parameters +=
            &format!(":master-display=G({green_x},{green_y})B({blue_x},{blue_y})R({red_x},{red_y})");
        parameters += &format!("WP({white_x},{white_y})L({most},{least})");
    }
    if let Some([pixel, frame]) = mastering.light_levels {
        parameters += &format!(":max-cll={pixel},{frame}");
    }
    parameters
}

/// AVI has no place for the times of frames that are stored out of order. In MP4, some versions of ffmpeg
/// mistake the length of a video whose last frames are reordered and far apart.
fn may_reorder_frames(coding: &Coding) -> bool {
    let rate = |[frames, seconds]: [u32; 2]| f64::from(frames) / f64::from(seconds);
    let is_even = match coding.file() {
        Some(file) => {
            coding.clip.first_field.is_some() || rate(coding.clip.rate) > 0.8 * rate(file.base_rate)
        }
        None => !coding.is_animation,
    };
    is_even && coding.format != Format::Avi
}

fn codec_arguments(coding: &Coding, quality: u8) -> String {
    // JPEG's 90 becomes x264's 18, at which few can tell a video from its source.
    let factor = 51.0 - f64::from(quality) * 33.0 / 90.0;
    let vpx_factor = (factor * 63.0 / 51.0).round();
    let x265 =
        format!("-c:v libx265 -x265-params log-level=error{}", x265_mastering(coding.colour.mastering()));
    let x264 = if coding.clip.layout.is_rgb { "libx264rgb" } else { "libx264" };
    let x264 = format!("-c:v {x264}{}", if may_reorder_frames(coding) { "" } else { " -bf 0" });
    match (coding.codec, coding.is_lossless) {
        (Codec::H264, true) => format!("{x264} -qp 0"),
        (Codec::H264, false) => format!("{x264} -crf {factor:.1}"),
        (Codec::Hevc, true) => format!("{x265}:lossless=1"),
        (Codec::Hevc, false) => format!("{x265} -crf {factor:.1}"),
        (Codec::Vp9, true) => "-c:v libvpx-vp9 -row-mt 1 -lossless 1".into(),
        (Codec::Vp9, false) => format!("-c:v libvpx-vp9 -row-mt 1 -b:v 0 -crf {vpx_factor}"),
        (Codec::Av1, _) => format!("-c:v libaom-av1 -row-mt 1 -cpu-used 6 -b:v 0 -crf {vpx_factor}"),
        (Codec::Mpeg4, _) => format!("-c:v mpeg4 -q:v {:.0}", (factor - 13.0).clamp(1.0, 62.0) / 2.0 + 0.5),
        (Codec::ProRes, _) => "-c:v prores_ks -profile:v 4444".into(),
        (Codec::Ffv1, _) => "-c:v ffv1 -g 1".into(),
        (Codec::Png, _) => "-c:v png".into(),
        (Codec::Raw, _) => unreachable!("YUV4MPEG2 needs no encoder"),
    }
}

/// Returns ffmpeg's names for the primaries and the transfer curve, where the output is to state them.
fn colour_names(coding: &Coding) -> [Option<&str>; 2] {
    let name =
        |names: &[(u8, &'static str)], number: u8| names.iter().find(|own| own.0 == number).map(|own| own.1);
    match (coding.file(), coding.colour.code_points()) {
        _ if coding.is_recoloured => [Some("bt709"); 2],
        (Some(file), _) => [file.primaries.as_deref(), file.transfer.as_deref()],
        (None, Some([primaries, transfer, ..])) => [name(&PRIMARIES, primaries), name(&TRANSFERS, transfer)],
        (None, None) => [None; 2],
    }
}

/// Adds the options that state the colours, and returns the filters that mark each frame with them.
fn add_colours(command: &mut Command, coding: &Coding) -> String {
    let range = if coding.clip.layout.is_full_range { "pc" } else { "tv" };
    let [primaries, transfer] = colour_names(coding);
    let tags = [
        ("color_range", "range", Some(range)),
        ("colorspace", "colorspace", coding.matrix_name()),
        ("color_primaries", "color_primaries", primaries),
        ("color_trc", "color_trc", transfer),
    ];
    let is_plain = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
    let mut parameters = Vec::new();
    // Versions differ in whether the encoder takes its tags from its options or from the frames.
    for (option, parameter, name) in tags {
        let Some(name) = name.filter(is_plain) else { continue };
        parameters.push(format!("{parameter}={name}"));
        let spelled = match (option, name) {
            ("color_trc", "bt470m") => "gamma22",
            ("color_trc", "bt470bg") => "gamma28",
            _ => name,
        };
        command.args([&format!("-{option}:v:0"), spelled]);
    }
    let is_subsampled = coding.clip.layout.subsampling.is_some_and(|factors| factors != [1, 1]);
    if is_subsampled && let Some(location) = coding.file().and_then(|file| file.chroma_location.as_deref()) {
        command.args(["-chroma_sample_location:v:0", location]);
    }
    let mut filters = format!("setparams={}", parameters.join(":"));
    let [width, height] = coding.coded_size;
    if coding.coded_size != [coding.size.width, coding.size.height] {
        filters += &format!(",scale={width}:{height}:in_range={range}:out_range={range}");
    }
    filters
}

fn add_picture(command: &mut Command, coding: &Coding, quality: u8) {
    let mut filters = add_colours(command, coding);
    let [across, down] = coding.pixel_aspect;
    filters += &format!(",setsar={across}/{down}:max={}", across.max(down));
    if let Some(field) = coding.clip.first_field {
        filters += if field == Field::Top { ",setfield=tff" } else { ",setfield=bff" };
        if matches!(coding.codec, Codec::H264 | Codec::Mpeg4 | Codec::ProRes) {
            command.args(["-flags:v", "+ildct+ilme"]);
        }
        // Some versions do not pass the frames' order on to x264.
        if coding.codec == Codec::H264 && field == Field::Bottom {
            command.args(["-x264-params", "bff=1"]);
        }
    }
    let layout = coding.clip.layout;
    if coding.codec == Codec::Av1 && layout.has_alpha {
        // AVIF keeps its alpha as a second, grey video.
        let colour = Layout { has_alpha: false, ..layout }.pixel_format();
        let graph = format!(
            "[0:v]{filters},split[all][copy];[all]format={colour}[colour];[copy]alphaextract,setparams=range=pc:colorspace=unknown[alpha]"
        );
        command.args(["-filter_complex", &graph, "-map", "[colour]", "-map", "[alpha]"]);
    } else {
        command.args(["-map", "0:v", "-vf", &filters, "-pix_fmt", &pixel_format(coding.codec, layout)]);
    }
    command.args(codec_arguments(coding, quality).split(' '));
}

/// Starts the encoder, which writes to `output` and reads the frames from its standard input.
pub fn start(
    coding: &Coding,
    carrying: Option<&Carrying>,
    clock: &Clock,
    quality: u8,
    output: &File,
) -> Result<Running> {
    let output = output.try_clone().map_err(|error| Error::io("write", &error))?;
    let arrange = |command: &mut Command| {
        command.args(["-nostats", "-y"]);
        // ffmpeg moves each input to start at 0, and the picture may start later than the sound.
        command.args(["-itsoffset", &format!("{:.6}", clock.start())]);
        command.args(["-f", "matroska", "-i", "pipe:0"]);
        if let Some(file) = coding.file() {
            command.args(children::input(file.demuxer, &file.path));
        }
        add_picture(command, coding, quality);
        if let Some(carrying) = carrying {
            carrying.add_arguments(command);
        }
        if matches!(coding.format, Format::Mp4 | Format::Mov) {
            let keys = if carrying.is_some_and(Carrying::needs_keys) { "+use_metadata_tags" } else { "" };
            let colours =
                if matches!(coding.codec, Codec::Ffv1 | Codec::ProRes) { "+write_colr" } else { "" };
            // The boxes for a sphere, for Opus and for FLAC count as experimental in some versions.
            command.args(["-strict", "experimental", "-movflags", &format!("+faststart{keys}{colours}")]);
            if coding.codec == Codec::Hevc {
                command.args(["-tag:v", "hvc1"]);
            }
        }
        let [ticks, a_second] = clock.time_base;
        command.args(["-enc_time_base:v", &format!("{ticks}/{a_second}")]).args(every_frame());
        command.args(children::last_frame_lasting(clock.last_delay));
        // The output has no name yet, and a video's index needs a file to go back over.
        command.args(muxer(coding.format)).arg("file:/dev/stdout").stdin(Stdio::piped()).stdout(output);
        if let Some(file) = coding.file() {
            command.args(children::keeping_start(file, 1));
        }
    };
    children::start("ffmpeg", arrange, |_| ())
}
