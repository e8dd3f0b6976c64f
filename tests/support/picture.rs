//! Images as f64, for tests to make and to look into.

use gpublur::{Channels, Depth, Image, Samples};
use half::f16;

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub channels: Channels,
    pub depth: Depth,
    /// In the samples' own scale.
    pub values: Vec<f64>,
}

pub fn full_scale(depth: Depth) -> f64 {
    match depth {
        Depth::U8 => 255.0,
        Depth::U16 => 65535.0,
        _ => 1.0,
    }
}

pub fn is_float(depth: Depth) -> bool {
    full_scale(depth) == 1.0
}

/// A number from 0 to 1 that depends on nothing but its arguments.
pub fn random(seed: u64, index: usize) -> f64 {
    let mut bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index as u64 + 1);
    for multiplier in [0xbf58_476d_1ce4_e5b9_u64, 0x94d0_49bb_1331_11eb, 0xd6e8_feb8_6659_fd93] {
        bits = (bits ^ (bits >> 31)).wrapping_mul(multiplier);
    }
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

impl Picture {
    /// With `level(x, y, channel)`, from 0 to 1, rounded to the depth.
    pub fn paint(
        size: [usize; 2],
        channels: Channels,
        depth: Depth,
        level: impl Fn(usize, usize, usize) -> f64,
    ) -> Self {
        let [width, height] = size;
        let count = channels.count();
        let value = |i: usize| level(i / count % width, i / count / width, i % count) * full_scale(depth);
        let values = (0..width * height * count).map(value).collect();
        Self::of(&Self { width, height, channels, depth, values }.image())
    }

    pub fn noise(size: [usize; 2], channels: Channels, depth: Depth, seed: u64) -> Self {
        Self::paint(size, channels, depth, |x, y, c| random(seed, (y * size[0] + x) * 4 + c))
    }

    /// Black and white blocks of this side, which a blur of that scale finds harder than noise.
    pub fn blocks(size: [usize; 2], channels: Channels, depth: Depth, side: usize) -> Self {
        Self::paint(size, channels, depth, |x, y, c| {
            random(7, ((y / side) * size[0] + x / side) * 4 + c).round()
        })
    }

    pub fn of(image: &Image) -> Self {
        let values = match image.samples() {
            Samples::U8(samples) => samples.iter().map(|&sample| sample.into()).collect(),
            Samples::U16(samples) => samples.iter().map(|&sample| sample.into()).collect(),
            Samples::F16(samples) => samples.iter().map(|&bits| f16::from_bits(bits).into()).collect(),
            Samples::F32(samples) => samples.iter().map(|&sample| sample.into()).collect(),
            other => panic!("{other:?} are new"),
        };
        Self {
            width: image.width(),
            height: image.height(),
            channels: image.channels(),
            depth: image.depth(),
            values,
        }
    }

    pub fn image(&self) -> Image {
        let values = self.values.iter();
        let samples = match self.depth {
            Depth::U8 => Samples::U8(values.map(|value| value.round() as u8).collect()),
            Depth::U16 => Samples::U16(values.map(|value| value.round() as u16).collect()),
            Depth::F16 => Samples::F16(values.map(|&value| f16::from_f64(value).to_bits()).collect()),
            _ => Samples::F32(values.map(|&value| value as f32).collect()),
        };
        Image::new(self.width, self.height, self.channels, samples).unwrap()
    }

    pub fn pixels(&self) -> std::slice::Chunks<'_, f64> {
        self.values.chunks(self.channels.count())
    }

    pub fn pixel(&self, x: usize, y: usize) -> &[f64] {
        self.pixels().nth(y * self.width + x).unwrap()
    }

    pub fn label(&self) -> String {
        format!("{}×{} {:?} {}", self.width, self.height, self.channels, self.depth)
    }
}
