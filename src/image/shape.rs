//! An image's size and pixel type.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::message::{Setting, message};

/// This limit keeps a row's bytes, and so every offset along an axis, within 32 bits.
const MAX_SIDE: usize = 1 << 26;

/// The channels of a pixel, in order. Colour is never premultiplied by alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Channels {
    /// Grey.
    Grey,
    /// Grey and alpha.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and alpha.
    Rgba,
}

impl Channels {
    /// The number of samples in a pixel.
    pub fn count(self) -> usize {
        self.names().len()
    }

    /// Whether the last channel is alpha.
    pub fn has_alpha(self) -> bool {
        matches!(self, Self::GreyAlpha | Self::Rgba)
    }

    pub(crate) fn new(colour: bool, alpha: bool) -> Self {
        match (colour, alpha) {
            (false, false) => Self::Grey,
            (false, true) => Self::GreyAlpha,
            (true, false) => Self::Rgb,
            (true, true) => Self::Rgba,
        }
    }

    pub(crate) fn has_colour(self) -> bool {
        self.count() > 2
    }

    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Grey => &["y"],
            Self::GreyAlpha => &["y", "a"],
            Self::Rgb => &["r", "g", "b"],
            Self::Rgba => &["r", "g", "b", "a"],
        }
    }
}

/// The type of a sample. Integers span their whole range; for floats, 1 is white and opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Depth {
    /// 8-bit integers.
    U8,
    /// 16-bit integers.
    U16,
    /// Half-precision floats.
    F16,
    /// Single-precision floats.
    F32,
}

impl Depth {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    /// The largest finite sample.
    pub(crate) fn largest(self) -> f32 {
        match self {
            Self::U8 | Self::U16 => self.full_scale(),
            Self::F16 => half::f16::MAX.to_f32(),
            Self::F32 => f32::MAX,
        }
    }

    pub(crate) fn full_scale(self) -> f32 {
        match self {
            Self::U8 => 255.0,
            Self::U16 => 65535.0,
            Self::F16 | Self::F32 => 1.0,
        }
    }
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::U8 => "8-bit",
            Self::U16 => "16-bit",
            Self::F16 => "f16",
            Self::F32 => "f32",
        })
    }
}

/// An image's size and pixel type, known to be within what the kernels can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub width: usize,
    pub height: usize,
    pub channels: Channels,
    pub depth: Depth,
}

impl Shape {
    pub fn new(width: usize, height: usize, channels: Channels, depth: Depth) -> Result<Self> {
        if width == 0 || height == 0 {
            return Err(Error::unsupported(format!("an image of {width}×{height} has no pixels")));
        }
        if width.max(height) > MAX_SIDE {
            let message = format!("{width}×{height} is too large: a side can be {MAX_SIDE} pixels at most");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(Self { width, height, channels, depth })
    }

    /// Refuses a shape that has more pixels than the limit.
    pub fn within(self, max_pixels: u64) -> Result<Self> {
        if self.pixels() as u64 <= max_pixels {
            return Ok(self);
        }
        let Self { width, height, .. } = self;
        let message = message![
            format!("{width}×{height} is over the limit of {max_pixels} pixels; raise "),
            Setting::MaxPixels
        ];
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    pub fn pixels(self) -> usize {
        self.width * self.height
    }

    pub fn row_samples(self) -> usize {
        self.width * self.channels.count()
    }

    pub fn samples(self) -> usize {
        self.row_samples() * self.height
    }

    pub fn pixel_bytes(self) -> usize {
        self.channels.count() * self.depth.bytes()
    }

    pub fn row_bytes(self) -> usize {
        self.width * self.pixel_bytes()
    }

    pub fn bytes(self) -> usize {
        self.row_bytes() * self.height
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{} {} {:?}", self.width, self.height, self.depth, self.channels)
    }
}
