//! Has ffmpeg encode a film, with the sound of the one that the frames came from.
//!
//! The frames go to it as IVF, the simplest container that gives each its own time.

use std::fs::File;
use std::process::{Command, Stdio};

use super::children::{self, Running, every_frame};
use crate::codec::file_options::{FileOptions, KeepMetadata};
use crate::codec::format::Format;
use crate::codec::interface::Remarks;
use crate::codec::jpeg::DEFAULT_QUALITY;
use crate::codec::location;
use crate::error::{Error, Result};
use crate::image::loss::Loss;
use crate::image::metadata::Metadata;
use crate::image::video::{BT_709, Clip, Film, usual_matrix};
use crate::image::{Image, Shape};

/// The ticks in a second for frames that have only their delays.
const TICKS_A_SECOND: u32 = 90_000;

/// What becomes of one of the source's other streams.
#[derive(PartialEq)]
enum Carrying {
    Copied,
    Encoded,
    Dropped,
}

fn muxer(format: Format) -> &'static str {
    match format {
        Format::Mov => "mov",
        Format::Matroska => "matroska",
        Format::WebM => "webm",
        Format::Avi => "avi",
        _ => "mp4",
    }
}

fn keeps_metadata(metadata: &Metadata, options: &FileOptions) -> bool {
    options.kept_metadata(metadata, false).keeps_descriptions()
}

fn drops_place(options: &FileOptions) -> bool {
    options.metadata == Some(KeepMetadata::NoPlace)
}

/// Returns the source's other streams, but for those that only give a position that is to be dropped.
fn others<'a>(film: &'a Film, options: &FileOptions) -> impl Iterator<Item = &'a (usize, String, String)> {
    let drops_place = drops_place(options);
    film.others.iter().filter(move |(index, ..)| !(drops_place && film.position_tracks.contains(index)))
}

/// Subtitles count as metadata, since drones write their position there.
fn carrying(kind: &str, codec: &str, format: Format, keeps_metadata: bool) -> Carrying {
    let fits = match format {
        Format::Y4m => return Carrying::Dropped,
        Format::Matroska => codec != "mov_text",
        Format::WebM => ["opus", "vorbis", "webvtt"].contains(&codec),
        Format::Avi => codec.starts_with("pcm_") || ["mp3", "ac3"].contains(&codec),
        _ => {
            ["aac", "mp3", "ac3", "eac3", "alac", "mov_text"].contains(&codec)
                || (format == Format::Mov && codec.starts_with("pcm_"))
        }
    };
    match kind {
        _ if codec.is_empty() => Carrying::Dropped,
        "audio" if fits => Carrying::Copied,
        "audio" => Carrying::Encoded,
        "subtitle" if fits && keeps_metadata => Carrying::Copied,
        _ => Carrying::Dropped,
    }
}

/// The usual encoders take no odd side where chroma is halved.
fn even_size(luma: Shape, clip: &Clip) -> [usize; 2] {
    let [across, down] = clip.subsampling.unwrap_or([1, 1]);
    [(luma.width / across).max(1) * across, (luma.height / down).max(1) * down]
}

/// Says what an output of this format, which starts with this frame, will lack of the film that it came from.
pub fn remarks(first: &Image, format: Format, options: &FileOptions) -> Remarks {
    let (mut remarks, metadata) = (Remarks::default(), first.metadata());
    let clip = super::planes::clip_of(first, format != Format::Y4m);
    let has_place =
        clip.film.as_ref().is_some_and(|film| film.place_tags.len() + film.position_tracks.len() > 0);
    if has_place && drops_place(options) {
        remarks.notes.push(location::DROPPED.into());
    }
    for (_, kind, codec) in clip.film.iter().flat_map(|film| others(film, options)) {
        match carrying(kind, codec, format, keeps_metadata(metadata, options)) {
            Carrying::Copied => {}
            Carrying::Encoded => {
                remarks.losses.push(Loss::SoundCoding { format: format.name(), codec: codec.clone() })
            }
            Carrying::Dropped if kind == "audio" => remarks.losses.push(Loss::Sound),
            Carrying::Dropped if kind == "subtitle" => remarks.losses.push(Loss::Subtitles),
            Carrying::Dropped => remarks.losses.push(Loss::Track(kind.clone())),
        }
    }
    let [width, height] = even_size(first.shape(), &clip);
    if format != Format::Y4m && [width, height] != [first.width(), first.height()] {
        remarks.notes.push(format!("a film's sides must be even, so it was scaled to {width}×{height}"));
    }
    if format == Format::Y4m && clip.subsampling.is_some() && clip.matrix != usual_matrix(first.shape()) {
        remarks
            .notes
            .push("Y4M cannot state its colour matrix, which is not the usual one at this size".into());
    }
    if options.to_srgb && clip.film.as_ref().is_some_and(|film| film.code_points() != [1, 13]) {
        remarks.notes.push("--srgb does not convert a film, so its colours stay as they are".into());
    }
    remarks
}

/// Returns the length of a tick in seconds, as a fraction.
pub fn time_base(first: &Image, clip: &Clip) -> [u32; 2] {
    match &clip.film {
        Some(film) => film.time_base,
        None if first.metadata().video.is_some() => [clip.rate[1], clip.rate[0]],
        None => [1, TICKS_A_SECOND],
    }
}

/// Returns the seconds for which the film shows its last frame, which must be settled before the first is
/// written. An animation's delays vary freely, so this is short for one, and a longer frame is repeated.
pub fn last_delay(first: &Image, clip: &Clip) -> f64 {
    let usual = f64::from(clip.rate[1]) / f64::from(clip.rate[0]);
    if first.metadata().video.is_some() { usual } else { usual.min(0.1) }
}

pub fn ivf_header(luma: Shape, clip: &Clip, [ticks, a_second]: [u32; 2]) -> Vec<u8> {
    // These are ffmpeg's own codes for raw planes.
    let code = match (clip.subsampling, clip.bits as u8) {
        (None, 8) => *b"Y800",
        (None, bits) => [b'Y', b'1', 0, bits],
        (Some([2, 2]), 8) => *b"I420",
        (Some([2, 1]), 8) => *b"Y42B",
        (Some(_), 8) => *b"444P",
        (Some([across, down]), bits) => [b'Y', b'3', 10 * (across as u8 - 1) + (down as u8 - 1), bits],
    };
    let size = [luma.width, luma.height].map(|side| (side as u16).to_le_bytes());
    [
        &b"DKIF\0\0\x20\0"[..],
        &code,
        size.as_flattened(),
        [a_second, ticks, 0, 0].map(u32::to_le_bytes).as_flattened(),
    ]
    .concat()
}

fn add_codec(command: &mut Command, format: Format, clip: &Clip, quality: u8) {
    // JPEG's 90 becomes x264's 18, at which few can tell a film from its source.
    let factor = 51.0 - f64::from(quality) * 33.0 / 90.0;
    let is_deep_hevc = clip.bits > 8 && clip.film.as_ref().is_some_and(|film| film.codec == "hevc");
    let arguments = match format {
        Format::WebM => format!("-c:v libvpx-vp9 -row-mt 1 -b:v 0 -crf {:.0}", factor * 63.0 / 51.0),
        Format::Avi => format!("-c:v mpeg4 -q:v {:.0}", (factor - 13.0).clamp(1.0, 62.0) / 2.0 + 0.5),
        _ if is_deep_hevc => format!("-c:v libx265 -x265-params log-level=error -crf {factor:.1}"),
        _ => format!("-c:v libx264 -crf {factor:.1}"),
    };
    command.args(arguments.split(' '));
    if matches!(format, Format::Mp4 | Format::Mov) {
        command
            .args(["-movflags", "+faststart"])
            .args(["-tag:v", "hvc1"].into_iter().filter(|_| is_deep_hevc));
    }
}

fn add_colours(command: &mut Command, luma: Shape, clip: &Clip) {
    let [primaries, transfer, matrix] =
        clip.film.as_ref().map(|film| film.colour.clone()).unwrap_or_default();
    // A resize can change the matrix that players would assume.
    let is_needed = clip.states_matrix || clip.matrix != usual_matrix(luma);
    let matrix =
        matrix.or(is_needed.then(|| if clip.matrix == BT_709 { "bt709" } else { "smpte170m" }.into()));
    let range = Some(if clip.is_full_range { "pc" } else { "tv" }.to_owned());
    let mut parameters = Vec::new();
    let tags = [
        ("color_range", "range", range),
        ("colorspace", "colorspace", matrix),
        ("color_primaries", "color_primaries", primaries),
        ("color_trc", "color_trc", transfer),
    ];
    for (option, parameter, name) in tags {
        // Versions differ in whether the encoder takes its tags from its options or from the frames.
        if let Some(name) =
            name.filter(|name| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-'))
        {
            parameters.push(format!("{parameter}={name}"));
            let spelled = match (option, &*name) {
                ("color_trc", "bt470m") => "gamma22",
                ("color_trc", "bt470bg") => "gamma28",
                (_, name) => name,
            };
            command.args([&format!("-{option}"), spelled]);
        }
    }
    let aspect = clip
        .parameters
        .iter()
        .find_map(|word| super::y4m::fraction(word.strip_prefix('A')?, ':'))
        .unwrap_or([1, 1]);
    let [width, height] = even_size(luma, clip);
    let scale = if [width, height] == [luma.width, luma.height] {
        String::new()
    } else {
        format!("scale={width}:{height},")
    };
    command.arg("-vf").arg(format!(
        "setparams={},{scale}setsar={}/{}",
        parameters.join(":"),
        aspect[0],
        aspect[1]
    ));
}

fn add_source(
    command: &mut Command,
    film: &Film,
    format: Format,
    metadata: &Metadata,
    options: &FileOptions,
) {
    let keeps_metadata = keeps_metadata(metadata, options);
    let carried = others(film, options)
        .map(|(index, kind, codec)| (index, carrying(kind, codec, format, keeps_metadata)));
    for (place, (index, how)) in (1..).zip(carried.filter(|(_, how)| *how != Carrying::Dropped)) {
        command.args(["-map", &format!("1:{index}")]);
        command.args([&format!("-c:{place}"), "copy"].into_iter().filter(|_| how == Carrying::Copied));
    }
    let source = if keeps_metadata { "1" } else { "-1" };
    command.args(["-map_metadata", source, "-map_chapters", source]);
    // An empty value removes a tag.
    for (stream, name) in film.place_tags.iter().filter(|_| drops_place(options)) {
        command.args([if stream.is_some() { "-metadata:s" } else { "-metadata" }, &format!("{name}=")]);
    }
    if options.metadata == Some(KeepMetadata::Credit) {
        command.args(film.credits.iter().flat_map(|tag| ["-metadata", tag]));
    }
}

/// Starts the encoder, which writes to `file` and reads its IVF from its standard input.
pub fn start(
    first: &Image,
    clip: &Clip,
    format: Format,
    options: &FileOptions,
    file: &File,
) -> Result<Running> {
    let output = file.try_clone().map_err(|error| Error::io("write", &error))?;
    let [ticks, a_second] = time_base(first, clip);
    let start = first.metadata().video.as_ref().and_then(|video| video.time).unwrap_or(0) as f64
        * f64::from(ticks)
        / f64::from(a_second);
    let arrange = |command: &mut Command| {
        // ffmpeg moves each input to start at 0, and the picture may start later than the sound.
        command.args([
            "-nostats",
            "-y",
            "-itsoffset",
            &format!("{start:.6}"),
            "-f",
            "ivf",
            "-c:v",
            "rawvideo",
            "-i",
            "pipe:0",
        ]);
        command
            .args(clip.film.iter().flat_map(|film| children::input(film.demuxer, &film.path)))
            .args(["-map", "0:v"]);
        clip.film.iter().for_each(|film| add_source(command, film, format, first.metadata(), options));
        add_colours(command, first.shape(), clip);
        add_codec(command, format, clip, options.quality.unwrap_or(DEFAULT_QUALITY));
        // AVI has only an even rate, and Matroska counts milliseconds.
        let tick = match format {
            Format::Avi => format!("{}/{}", clip.rate[1], clip.rate[0]),
            Format::Matroska | Format::WebM => "1/1000".into(),
            _ => format!("{ticks}/{a_second}"),
        };
        command.args(["-enc_time_base:v", &tick]).args(every_frame());
        command.args(children::last_frame_lasting(last_delay(first, clip)));
        // The output has no name yet, and a film's index needs a file to go back over.
        command.args(["-f", muxer(format), "file:/dev/stdout"]).stdin(Stdio::piped()).stdout(output);
    };
    children::start("ffmpeg", arrange, |_| ())
}
