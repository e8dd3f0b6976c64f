//! Wraps raw frames as Matroska, for ffmpeg's standard input.
//!
//! It is the simplest container that gives each frame its own time, and the only way to tell every version of
//! ffmpeg about a sphere or a mastering display.

use super::coding::Coding;
use crate::image::metadata::Mastering;
use crate::image::metadata::video::{Layout, Sphere};

/// Times are in microseconds.
pub const TICKS_A_SECOND: f64 = 1e6;

/// Returns the start of an element whose contents are so long.
fn opening(id: u32, len: u64) -> Vec<u8> {
    [&id.to_be_bytes()[id.leading_zeros() as usize / 8..], &(1 << 56 | len).to_be_bytes()].concat()
}

fn element(id: u32, contents: &[u8]) -> Vec<u8> {
    [&opening(id, contents.len() as u64), contents].concat()
}

fn master(id: u32, children: &[Vec<u8>]) -> Vec<u8> {
    element(id, &children.concat())
}

fn whole(id: u32, number: u64) -> Vec<u8> {
    element(id, &number.to_be_bytes())
}

fn real(id: u32, number: f64) -> Vec<u8> {
    element(id, &number.to_be_bytes())
}

/// Returns ffmpeg's own code for raw samples.
fn raw_code(layout: Layout) -> [u8; 4] {
    let bits = layout.bits as u8;
    match layout.subsampling {
        _ if layout.is_rgb => match (bits > 8, layout.has_alpha) {
            (false, false) => *b"RGB\x18",
            (false, true) => *b"RGBA",
            (true, false) => *b"RGB\x30",
            (true, true) => *b"RBA\x40",
        },
        None if bits == 8 => *b"Y800",
        None => [b'Y', b'1', 0, bits],
        Some([across, down]) => {
            let planes = if layout.has_alpha { b'4' } else { b'3' };
            match [planes, 10 * (across as u8 - 1) + (down as u8 - 1), bits] {
                [b'3', 11, 8] => *b"I420",
                [b'3', 10, 8] => *b"Y42B",
                [b'3', 0, 8] => *b"444P",
                [planes, chroma, bits] => [b'Y', planes, chroma, bits],
            }
        }
    }
}

fn colour(mastering: Mastering) -> Vec<u8> {
    const COLOUR: u32 = 0x55b0;
    const LIGHT_LEVELS: u32 = 0x55bc;
    const DISPLAY: u32 = 0x55d0;
    let mut children = Vec::new();
    for (id, level) in (LIGHT_LEVELS..).zip(mastering.light_levels.into_iter().flatten()) {
        children.push(whole(id, level.into()));
    }
    if let Some((points, light)) = mastering.display {
        let chromaticities = points.map(|point| f64::from(point) / 5e4);
        let luminances = light.map(|own| f64::from(own) / 1e4);
        let numbers = chromaticities.into_iter().chain(luminances);
        let fields: Vec<_> = (DISPLAY + 1..).zip(numbers).map(|(id, number)| real(id, number)).collect();
        children.push(master(DISPLAY, &fields));
    }
    if children.is_empty() { Vec::new() } else { master(COLOUR, &children) }
}

fn projection(sphere: &Sphere) -> Vec<u8> {
    const PROJECTION: u32 = 0x7670;
    const KIND: u32 = 0x7671;
    const DETAILS: u32 = 0x7672;
    const POSE: u32 = 0x7673;
    let mut children = match &*sphere.projection {
        "equirectangular" => vec![whole(KIND, 1), element(DETAILS, &[0; 20])],
        "cubemap" => vec![whole(KIND, 2), element(DETAILS, &[0; 12])],
        _ => return Vec::new(),
    };
    children.extend((POSE..).zip(sphere.pose).map(|(id, degrees)| real(id, degrees)));
    master(PROJECTION, &children)
}

/// Returns all that comes before the first frame.
pub fn header(coding: &Coding) -> Vec<u8> {
    const EBML: u32 = 0x1a45_dfa3;
    const DOC_TYPE: u32 = 0x4282;
    const SEGMENT: u32 = 0x1853_8067;
    const INFO: u32 = 0x1549_a966;
    const NANOSECONDS_A_TICK: u32 = 0x2a_d7b1;
    const TRACKS: u32 = 0x1654_ae6b;
    const TRACK: u32 = 0xae;
    const TRACK_NUMBER: u32 = 0xd7;
    const TRACK_KIND: u32 = 0x83;
    const CODEC: u32 = 0x86;
    const LANGUAGE: u32 = 0x22_b59c;
    const NANOSECONDS_A_FRAME: u32 = 0x23_e383;
    const VIDEO: u32 = 0xe0;
    const WIDTH: u32 = 0xb0;
    const HEIGHT: u32 = 0xba;
    const RAW_CODE: u32 = 0x2e_b524;
    const STEREO_MODE: u32 = 0x53b8;
    const UNKNOWN_LEN: u64 = (1 << 56) - 1;

    let mut video = vec![
        whole(WIDTH, coding.size.width as u64),
        whole(HEIGHT, coding.size.height as u64),
        element(RAW_CODE, &raw_code(coding.clip.layout)),
        colour(coding.colour.mastering()),
    ];
    if let Some(file) = coding.file() {
        video.extend(file.sphere.as_ref().map(projection));
        video.extend(file.stereo_mode.map(|mode| whole(STEREO_MODE, mode.into())));
    }
    let [frames, seconds] = coding.clip.rate.map(u64::from);
    let track = [
        whole(TRACK_NUMBER, 1),
        whole(TRACK_KIND, 1),
        element(CODEC, b"V_UNCOMPRESSED"),
        element(LANGUAGE, b"und"),
        whole(NANOSECONDS_A_FRAME, 1_000_000_000 * seconds / frames),
        master(VIDEO, &video),
    ];
    [
        master(EBML, &[element(DOC_TYPE, b"matroska")]),
        opening(SEGMENT, UNKNOWN_LEN),
        master(INFO, &[whole(NANOSECONDS_A_TICK, (1e9 / TICKS_A_SECOND) as u64)]),
        master(TRACKS, &[master(TRACK, &track)]),
    ]
    .concat()
}

/// Returns what comes before a frame of so many bytes. Each has a cluster of its own.
pub fn frame_header(time: u64, len: usize) -> Vec<u8> {
    const CLUSTER: u32 = 0x1f43_b675;
    const TIME: u32 = 0xe7;
    const BLOCK: u32 = 0xa3;
    /// This is track 1, no offset in time, and the flag of a key frame.
    const BLOCK_START: [u8; 4] = [0x81, 0, 0, 0x80];
    let start =
        [&whole(TIME, time)[..], &opening(BLOCK, (BLOCK_START.len() + len) as u64), &BLOCK_START].concat();
    [opening(CLUSTER, (start.len() + len) as u64), start].concat()
}
