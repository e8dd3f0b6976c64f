//! Colours, as users write them and as samples hold them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::srgb;
use crate::error::{Error, Result};
use crate::image::{Depth, Shape};

/// An opaque sRGB colour. It parses as in CSS (`white`, `#f80`, `rgb(255,136,0)`) or from `255,136,0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Color(pub(crate) [u8; 3]);

impl Color {
    /// A colour from its 8-bit red, green and blue.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue])
    }

    /// Parses a colour as CSS does, such as `#ffffff40`, and also returns its opacity from 0 to 1.
    ///
    /// # Errors
    /// If it is no such colour.
    pub fn parse_with_opacity(text: &str) -> Result<(Self, f64)> {
        if let Ok(opaque) = text.parse() {
            return Ok((opaque, 1.0));
        }
        match csscolorparser::parse(text).map(|colour| (colour.to_rgba8(), colour.a)) {
            Ok(([red, green, blue, _], alpha)) => Ok((Self::rgb(red, green, blue), alpha.into())),
            Err(_) => Err(Error::usage(format!(
                "'{text}' is not a colour such as black, #00000080 or rgb(0 0 0 / 30%)"
            ))),
        }
    }

    pub(crate) fn is_grey(self) -> bool {
        self.0 == [self.0[0]; 3]
    }

    /// Returns its red, green and blue in the scale of `depth`. Float samples are linear light.
    pub(crate) fn samples(self, depth: Depth) -> [f32; 3] {
        self.0.map(|level| {
            if depth.is_float() {
                srgb::to_linear(f64::from(level) / 255.0) as f32
            } else {
                f32::from(level) * (depth.full_scale() / 255.0)
            }
        })
    }
}

/// Returns red, green and blue samples as an opaque pixel of this type, with its colour times its alpha.
pub fn weighted(samples: [f32; 3], pixel: Shape) -> [f32; 4] {
    let full = pixel.depth.full_scale();
    let alpha = if pixel.channels.has_alpha() { full } else { 1.0 };
    let [r, g, b] = samples.map(|level| level * alpha);
    if pixel.channels.has_colour() {
        [r, g, b, full]
    } else {
        [if r == g && g == b { r } else { luma([r, g, b]) }, full, 0.0, 0.0]
    }
}

#[inline(always)]
pub fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

impl FromStr for Color {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // CSS's parser would take a short number for hex without its `#`.
        if (1..6).contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_digit()) {
            let level =
                text.parse().map_err(|_| Error::usage(format!("a grey runs from 0 to 255, not {text}")))?;
            return Ok(Self::rgb(level, level, level));
        }
        let is_bare_triple = text.contains(',') && !text.contains('(');
        let css = if is_bare_triple { format!("rgb({text})") } else { text.to_owned() };
        // The parser would saturate 300 to 255 and hide the slip.
        let in_range = !is_bare_triple || text.split(',').all(|level| level.trim().parse::<u8>().is_ok());
        match csscolorparser::parse(&css).map(|colour| colour.to_rgba8()) {
            Ok([red, green, blue, 255]) if in_range => Ok(Self::rgb(red, green, blue)),
            _ => Err(Error::usage(format!(
                "'{text}' is not an opaque colour such as white, #ff8800 or 255,136,0"
            ))),
        }
    }
}
