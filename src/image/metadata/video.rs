//! What a video's frame says of its planes, its colours and its time.

use std::path::PathBuf;
use std::sync::Arc;

use crate::image::shape::{Depth, Shape};

pub const SQUARE: [u32; 2] = [1, 1];

#[derive(Clone, Debug, PartialEq)]
pub struct Video {
    pub clip: Arc<Clip>,
    /// Whether the frame is still its luma, with any chroma and alpha as bands, and not yet RGB.
    pub is_planar: bool,
    /// When its file shows it, in that file's time base.
    pub time: Option<i64>,
    /// A pixel's width over its height as it is shown, as a fraction.
    pub pixel_aspect: [u32; 2],
}

/// What all the frames share.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub layout: Layout,
    /// If the source does not state its matrix, that goes by its size.
    pub states_matrix: bool,
    /// `None` unless it is interlaced.
    pub first_field: Option<Field>,
    /// Frames a second, as a fraction.
    pub rate: [u32; 2],
    /// A YUV4MPEG2 header's parameters besides the size.
    pub parameters: Vec<String>,
    pub file: Option<VideoFile>,
}

/// How a frame's samples stand for its colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    /// Whether they are red, green and blue, and not luma and chroma.
    pub is_rgb: bool,
    /// Luma samples to a chroma sample along x and y, or `None` for grey.
    pub subsampling: Option<[usize; 2]>,
    pub has_alpha: bool,
    pub bits: u32,
    pub is_full_range: bool,
    /// The weights of red and blue in luma.
    pub matrix: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Top,
    Bottom,
}

/// The file that ffmpeg decodes, from which it also takes the sound.
#[derive(Clone, Debug, PartialEq)]
pub struct VideoFile {
    pub path: PathBuf,
    pub demuxer: &'static str,
    pub picture: Track,
    pub others: Vec<Track>,
    /// Seconds a tick, as a fraction.
    pub time_base: [u32; 2],
    /// The lowest rate on whose ticks all its frames fall.
    pub base_rate: [u32; 2],
    pub is_lossless: bool,
    /// These are ffprobe's names, where the file states them.
    pub primaries: Option<String>,
    pub transfer: Option<String>,
    pub matrix: Option<String>,
    pub chroma_location: Option<String>,
    pub sphere: Option<Sphere>,
    /// Matroska's number for the way in which each frame holds two eyes' views.
    pub stereo_mode: Option<u8>,
    pub tags: Vec<Tag>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub index: usize,
    /// This is ffprobe's type, or `cover`.
    pub kind: String,
    pub codec: String,
    pub tags: Vec<Tag>,
    pub starts_late: bool,
    /// Whether it is the subtitles in which a drone or a dashboard camera writes its position.
    pub holds_positions: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub name: String,
    pub value: String,
}

/// How a 360° video lies on its sphere.
#[derive(Clone, Debug, PartialEq)]
pub struct Sphere {
    /// This is ffprobe's name for it.
    pub projection: String,
    /// The yaw, the pitch and the roll, in degrees.
    pub pose: [f64; 3],
}

impl VideoFile {
    /// Returns the ITU-T H.273 code points of its primaries and its transfer curve. Those that are not
    /// stated, or that people take for sRGB's, are sRGB's.
    pub fn code_points(&self) -> [u8; 2] {
        let number = |names: &[(u8, &str)], own: &Option<String>| {
            names.iter().find(|(_, name)| Some(*name) == own.as_deref()).map(|&(number, _)| number)
        };
        [number(&PRIMARIES, &self.primaries).unwrap_or(1), number(&TRANSFERS, &self.transfer).unwrap_or(13)]
    }
}

/// These pair H.273's code points with ffmpeg's names.
pub const PRIMARIES: [(u8, &str); 4] = [(1, "bt709"), (9, "bt2020"), (11, "smpte431"), (12, "smpte432")];
pub const TRANSFERS: [(u8, &str); 4] =
    [(8, "linear"), (13, "iec61966-2-1"), (16, "smpte2084"), (18, "arib-std-b67")];
pub const MATRICES: [(&str, [f32; 2]); 7] = [
    ("smpte170m", BT_601),
    ("bt470bg", BT_601),
    ("bt709", BT_709),
    ("bt2020nc", BT_2020),
    ("bt2020c", BT_2020),
    ("fcc", [0.3, 0.11]),
    ("smpte240m", [0.212, 0.087]),
];

pub const BT_2020: [f32; 2] = [0.2627, 0.0593];
pub const BT_601: [f32; 2] = [0.299, 0.114];
pub const BT_709: [f32; 2] = [0.2126, 0.0722];

/// Returns the matrix that players assume for a picture of this size which states none.
pub fn usual_matrix(luma: Shape) -> [f32; 2] {
    if luma.width.max(luma.height) >= 1280 { BT_709 } else { BT_601 }
}

impl Layout {
    /// The index among a frame's planes of its alpha.
    pub const ALPHA: usize = 3;

    /// Returns the pixels to a sample along x and y for each plane of a frame that is not RGB.
    pub fn planes(&self) -> Vec<[usize; 2]> {
        let mut planes = vec![[1, 1]];
        if let Some(chroma) = self.subsampling {
            planes.extend([chroma; 2]);
        }
        if self.has_alpha {
            planes.push([1, 1]);
        }
        planes
    }

    pub fn depth(&self) -> Depth {
        if self.bits > 8 { Depth::U16 } else { Depth::U8 }
    }

    /// Returns ffmpeg's name for it. RGB is packed, and fills its bytes.
    pub fn pixel_format(&self) -> String {
        if self.is_rgb {
            let name = match (self.bits > 8, self.has_alpha) {
                (false, false) => "rgb24",
                (false, true) => "rgba",
                (true, false) => "rgb48le",
                (true, true) => "rgba64le",
            };
            return name.into();
        }
        let depth = if self.bits > 8 { format!("{}le", self.bits) } else { String::new() };
        let alpha = if self.has_alpha { "a" } else { "" };
        match self.subsampling {
            None => format!("gray{depth}"),
            Some([2, 2]) => format!("yuv{alpha}420p{depth}"),
            Some([2, 1]) => format!("yuv{alpha}422p{depth}"),
            Some(_) => format!("yuv{alpha}444p{depth}"),
        }
    }

    /// Returns a plane's level for black, or for no colour or no cover, and the length of its range.
    pub fn levels(&self, plane: usize) -> [f32; 2] {
        let step = (1 << (self.bits - 8)) as f32;
        let top = ((1 << self.bits) - 1) as f32;
        match (plane, self.is_full_range) {
            (Self::ALPHA, _) | (0, true) => [0.0, top],
            (0, false) => [16.0 * step, 219.0 * step],
            (_, true) => [128.0 * step, top],
            (_, false) => [128.0 * step, 224.0 * step],
        }
    }

    /// Returns a plane's level for a colour and an alpha whose white is 1.
    #[inline(always)]
    pub fn level_of(&self, plane: usize, [red, green, blue, alpha]: [f32; 4]) -> f32 {
        let [of_red, of_blue] = self.matrix;
        let luma = of_red * red + (1.0 - of_red - of_blue) * green + of_blue * blue;
        let share = match plane {
            0 => luma,
            1 => (blue - luma) / (2.0 - 2.0 * of_blue),
            2 => (red - luma) / (2.0 - 2.0 * of_red),
            _ => alpha,
        };
        let [zero, range] = self.levels(plane);
        zero + range * share
    }
}
