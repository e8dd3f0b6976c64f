//! What a video's frame says of its planes, its colours and its time.

use std::path::PathBuf;
use std::sync::Arc;

use super::shape::Shape;

#[derive(Clone, Debug, PartialEq)]
pub struct Video {
    pub clip: Arc<Clip>,
    /// Whether the frame is still its luma, with any chroma as two bands, and not yet RGB.
    pub is_planar: bool,
    /// When a film shows it, in that film's time base.
    pub time: Option<i64>,
}

/// What all the frames share.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// Luma samples to a chroma sample along x and y, or `None` for grey.
    pub subsampling: Option<[usize; 2]>,
    pub bits: u32,
    pub is_full_range: bool,
    /// The weights of red and blue in luma. If the source does not state them, they go by its size.
    pub matrix: [f32; 2],
    pub states_matrix: bool,
    /// Frames a second, as a fraction.
    pub rate: [u32; 2],
    /// A YUV4MPEG2 header's parameters besides the size.
    pub parameters: Vec<String>,
    pub film: Option<Film>,
}

/// The file that ffmpeg decodes, from which it also takes the sound.
#[derive(Clone, Debug, PartialEq)]
pub struct Film {
    pub path: PathBuf,
    pub demuxer: &'static str,
    /// Seconds a tick, as a fraction.
    pub time_base: [u32; 2],
    pub codec: String,
    /// ffprobe's names for the primaries, the transfer curve and the matrix, where they are stated.
    pub colour: [Option<String>; 3],
    /// Its other streams: each one's index, type and codec.
    pub others: Vec<(usize, String, String)>,
    /// Its tags for the creator and the copyright, each as `name=value`.
    pub credits: Vec<String>,
    /// Its tags that name a place, each with its stream's index unless it is the whole file's.
    pub place_tags: Vec<(Option<usize>, String)>,
    /// The indices of the subtitles in which a drone or a dashboard camera has written its position.
    pub position_tracks: Vec<usize>,
}

impl Film {
    pub fn has_sound(&self) -> bool {
        self.others.iter().any(|(_, kind, _)| kind == "audio")
    }

    /// Returns the ITU-T H.273 code points of its primaries and its transfer curve. Those that are not
    /// stated, or that people take for sRGB's, are sRGB's.
    pub fn code_points(&self) -> [u8; 2] {
        let primaries = match self.colour[0].as_deref() {
            Some("bt2020") => 9,
            Some("smpte431") => 11,
            Some("smpte432") => 12,
            _ => 1,
        };
        let transfer = match self.colour[1].as_deref() {
            Some("smpte2084") => 16,
            Some("arib-std-b67") => 18,
            _ => 13,
        };
        [primaries, transfer]
    }
}

pub const BT_601: [f32; 2] = [0.299, 0.114];
pub const BT_709: [f32; 2] = [0.2126, 0.0722];

/// Returns the matrix that players assume for a picture of this size which states none.
pub fn usual_matrix(luma: Shape) -> [f32; 2] {
    if luma.width.max(luma.height) >= 1280 { BT_709 } else { BT_601 }
}

impl Clip {
    /// Returns the level of black and the length of the range for luma, and then the same of grey for chroma.
    pub fn levels(&self) -> [[f32; 2]; 2] {
        let (step, top) = ((1 << (self.bits - 8)) as f32, ((1 << self.bits) - 1) as f32);
        if self.is_full_range {
            [[0.0, top], [128.0 * step, top]]
        } else {
            [[16.0 * step, 219.0 * step], [128.0 * step, 224.0 * step]]
        }
    }

    /// Returns the luma and the two chroma levels of a colour whose white is 1.
    #[inline(always)]
    pub fn levels_of(&self, [red, green, blue]: [f32; 3]) -> [f32; 3] {
        let [of_red, of_blue] = self.matrix;
        let (luma, [[black, range], [grey, chroma_range]]) =
            (of_red * red + (1.0 - of_red - of_blue) * green + of_blue * blue, self.levels());
        let chroma = |own: f32, weight: f32| grey + chroma_range * (own - luma) / (2.0 - 2.0 * weight);
        [black + range * luma, chroma(blue, of_blue), chroma(red, of_red)]
    }
}
