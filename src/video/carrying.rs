//! What goes from a video file into its output besides the frames: sound, subtitles, chapters and tags.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use super::coding::Coding;
use super::probe::{Report, demuxer};
use crate::codec::file_options::{FileOptions, KeepMetadata};
use crate::codec::format::Format;
use crate::codec::interface::Remarks;
use crate::codec::metadata::location;
use crate::error::Result;
use crate::image::metadata::Mastering;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::{Tag, Track, VideoFile};
use crate::outcome::warning::Warning;

const CREDIT_TAGS: [&str; 3] = ["artist", "author", "copyright"];
/// The picture's other tags describe how it was encoded.
const PICTURE_TAGS: [&str; 3] = ["language", "title", "timecode"];
/// MP4 and QuickTime have boxes for these. Any other tag needs Apple's list of keys.
const BOXED_TAGS: [&str; 10] = [
    "title",
    "artist",
    "album",
    "comment",
    "date",
    "genre",
    "copyright",
    "creation_time",
    "location",
    "location-eng",
];
const PLAIN_PCM: [&str; 5] = ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le"];

/// What becomes of one of the source's other tracks.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Copied,
    Encoded,
    Dropped,
    /// The user does not want it.
    Unwanted,
}

pub struct Carrying<'a> {
    pub file: &'a VideoFile,
    pub format: Format,
    pub keep: KeepMetadata,
    pub options: &'a FileOptions,
}

fn is_among(tag: &Tag, names: &[&str]) -> bool {
    names.iter().any(|name| tag.name.eq_ignore_ascii_case(name))
}

impl Carrying<'_> {
    fn holds(&self, track: &Track) -> bool {
        let codec = &*track.codec;
        let is_own_kind = self.file.demuxer == demuxer(self.format);
        let is_disc_pcm = ["pcm_bluray", "pcm_dvd"].contains(&codec);
        match self.format {
            Format::Matroska => {
                !is_disc_pcm && !["mov_text", "eia_608", "dvb_teletext", "s302m"].contains(&codec)
            }
            Format::WebM => ["opus", "vorbis", "webvtt"].contains(&codec),
            // AVI's tracks all start together.
            Format::Avi => {
                !track.starts_late
                    && (is_own_kind || PLAIN_PCM.contains(&codec) || ["mp3", "ac3"].contains(&codec))
            }
            Format::MpegTs | Format::M2ts => {
                is_own_kind && !is_disc_pcm || ["aac", "mp2", "mp3", "ac3", "eac3"].contains(&codec)
            }
            _ => {
                ["aac", "mp3", "ac3", "eac3", "alac", "mov_text"].contains(&codec)
                    || self.format == Format::Mov && codec.starts_with("pcm_") && !is_disc_pcm
                    || self.format == Format::Mp4 && is_own_kind && ["opus", "flac"].contains(&codec)
            }
        }
    }

    /// Subtitles count as metadata, since drones write their position there.
    fn fate(&self, track: &Track) -> Fate {
        let has_tracks = self.format.is_video() && self.format != Format::Y4m;
        match &*track.kind {
            "audio" if self.options.drops_audio => Fate::Unwanted,
            "subtitle" if track.holds_positions && self.keep == KeepMetadata::NoPlace => Fate::Unwanted,
            _ if !has_tracks || track.codec.is_empty() => Fate::Dropped,
            "audio" if self.holds(track) => Fate::Copied,
            "audio" => Fate::Encoded,
            "subtitle" if self.holds(track) && self.keep.keeps_descriptions() => Fate::Copied,
            _ => Fate::Dropped,
        }
    }

    fn keeps(&self, tag: &Tag) -> bool {
        match self.keep {
            KeepMetadata::All => true,
            KeepMetadata::NoPlace => !location::names_a_place(&tag.name),
            KeepMetadata::Credit => is_among(tag, &CREDIT_TAGS),
            _ => false,
        }
    }

    fn kept_tags(&self) -> impl Iterator<Item = &Tag> {
        self.file.tags.iter().filter(|tag| self.keeps(tag))
    }

    pub fn add_remarks(&self, remarks: &mut Remarks) {
        let track_tags = self.file.others.iter().flat_map(|track| &track.tags);
        let has_place = self.file.tags.iter().chain(track_tags).any(|tag| location::names_a_place(&tag.name))
            || self.file.others.iter().any(|track| track.holds_positions);
        if has_place && self.keep == KeepMetadata::NoPlace {
            remarks.notes.push(Warning::PlaceDropped);
        }
        for track in &self.file.others {
            remarks.losses.extend(match (self.fate(track), &*track.kind) {
                (Fate::Copied | Fate::Unwanted, _) => None,
                (Fate::Encoded, _) => {
                    Some(Loss::SoundCoding { format: self.format.name(), codec: track.codec.clone() })
                }
                (Fate::Dropped, "audio") => Some(Loss::Sound),
                (Fate::Dropped, "subtitle") => Some(Loss::Subtitles),
                (Fate::Dropped, kind) => Some(Loss::Track(kind.into())),
            });
        }
    }

    /// Whether MP4 or QuickTime must write Apple's list of keys.
    pub fn needs_keys(&self) -> bool {
        self.kept_tags().any(|tag| !is_among(tag, &BOXED_TAGS))
    }

    /// Adds the arguments that carry the tracks and the tags over. The source file is ffmpeg's input number 1.
    pub fn add_arguments(&self, command: &mut Command) {
        let carried =
            self.file.others.iter().filter(|track| matches!(self.fate(track), Fate::Copied | Fate::Encoded));
        for (place, track) in (1..).zip(carried) {
            command.args(["-map", &format!("1:{}", track.index)]);
            if self.fate(track) == Fate::Copied {
                command.args([&format!("-c:{place}"), "copy"]);
            } else {
                self.add_sound_encoder(command, track, place);
            }
            // An empty value removes a tag.
            for tag in track.tags.iter().filter(|tag| !self.keeps(tag)) {
                command.args([format!("-metadata:s:{place}"), format!("{}=", tag.name)]);
            }
        }
        if !self.keep.keeps_descriptions() {
            command.args(["-map_metadata", "-1", "-map_chapters", "-1"]);
            for tag in self.kept_tags() {
                command.args(["-metadata", &format!("{}={}", tag.name, tag.value)]);
            }
            return;
        }
        command.args(["-map_metadata", "1", "-map_chapters", "1"]);
        let unwanted = self.file.tags.iter().filter(|tag| !self.keeps(tag)).map(|tag| &*tag.name);
        for name in unwanted.chain(["major_brand", "minor_version", "compatible_brands"]) {
            command.args(["-metadata", &format!("{name}=")]);
        }
        // A file can state its time twice, and ffmpeg may join the two with a semicolon.
        if let Some(tag) = self.kept_tags().find(|tag| tag.name == "creation_time") {
            let first_time = tag.value.split(';').next().unwrap_or_default();
            command.args(["-metadata", &format!("creation_time={first_time}")]);
        }
        for tag in self.file.picture.tags.iter().filter(|tag| is_among(tag, &PICTURE_TAGS)) {
            command.args(["-metadata:s:0", &format!("{}={}", tag.name, tag.value)]);
        }
    }

    fn add_sound_encoder(&self, command: &mut Command, track: &Track, place: usize) {
        let is_pcm = track.codec.starts_with("pcm_");
        let (encoder, filter) = match self.format {
            // Opus knows only the channel layouts of Vorbis.
            Format::WebM => (None, "aformat=channel_layouts=mono|stereo|3.0|quad|5.0|5.1|6.1|7.1"),
            Format::Avi => (
                is_pcm.then_some(if track.codec.contains("16") { "pcm_s16le" } else { "pcm_s24le" }),
                "aresample=async=1:first_pts=0",
            ),
            Format::Matroska => (Some("flac"), "anull"),
            Format::M2ts => (Some("ac3"), "anull"),
            _ => (Some("aac"), "anull"),
        };
        if let Some(encoder) = encoder {
            command.args([&format!("-c:{place}"), encoder]);
        }
        command.args([&format!("-filter:{place}"), filter]);
    }
}

/// Returns what a finished output lacks of what ffmpeg was given. Its versions differ in what they can write.
pub fn unwritten(coding: &Coding, carrying: Option<&Carrying>, output: &File) -> Result<Option<Loss>> {
    let mastering = coding.colour.mastering();
    let sphere = coding.file().and_then(|file| file.sphere.as_ref());
    let stereo_mode = coding.file().and_then(|file| file.stereo_mode);
    let tags: Vec<&Tag> = carrying.into_iter().flat_map(Carrying::kept_tags).collect();
    let is_plain = mastering == Mastering::default() && sphere.is_none() && stereo_mode.is_none();
    if is_plain && coding.clip.first_field.is_none() && tags.is_empty() {
        return Ok(None);
    }
    // The output has no name yet, so ffprobe reads it as its standard input.
    let stdin = || output.try_clone().map_or(Stdio::null(), Stdio::from);
    let report = Report::new(Path::new("/dev/stdin"), coding.format, stdin)?;
    let has_light_levels = mastering.light_levels.is_some_and(|levels| levels != [0; 2]);
    let features = [
        ("mastering data", mastering.display.is_some() && report.mastering().display.is_none()),
        ("light levels", has_light_levels && report.mastering().light_levels.is_none()),
        ("360° mapping", sphere.is_some() && report.sphere().is_none()),
        ("stereo layout", stereo_mode.is_some() && report.stereo_mode().is_none()),
        ("field order", coding.clip.first_field.is_some() && report.first_field().is_none()),
    ];
    let mut missing: Vec<String> =
        features.iter().filter(|(_, is_missing)| *is_missing).map(|(name, _)| name.to_string()).collect();
    let written = report.tags();
    // Containers spell a name in their own ways, so a tag is known by its value.
    let is_written = |tag: &&Tag| {
        written.iter().any(|own| own.value == tag.value || own.name.eq_ignore_ascii_case(&tag.name))
    };
    missing.extend(tags.into_iter().filter(|tag| !is_written(tag)).map(|tag| format!("tag {}", tag.name)));
    if missing.is_empty() {
        return Ok(None);
    }
    Ok(Some(Loss::NoRoom { format: coding.format.name(), what: missing.join(" and ") }))
}
