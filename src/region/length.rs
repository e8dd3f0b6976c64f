//! Coordinates and distances, in pixels or as fractions of the image.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Far beyond any image, and small enough that its square is an ordinary f32.
const LIMIT: f64 = 1e15;

/// A coordinate or a distance: in pixels, or as a fraction of the image's size.
///
/// A percentage is of the width for x, of the height for y, and of the shorter side for a distance.
/// A plain `f64` converts to pixels, and text such as `12`, `3px` or `40%` parses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Length {
    /// Pixels, or world units where a scale is set.
    Pixels(f64),
    /// Hundredths of the image's size.
    Percent(f64),
}

impl Length {
    /// Whether it is 0, in either unit.
    pub fn is_zero(self) -> bool {
        self.resolve(1.0) == 0.0
    }

    /// Reads a label's number, which is in pixels or else a fraction of the image.
    pub(crate) fn of_label(number: f64, is_normalised: bool) -> Self {
        if is_normalised { Self::Percent(100.0 * number) } else { Self::Pixels(number) }
    }

    pub(crate) fn resolve(self, whole: f64) -> f64 {
        match self {
            Self::Pixels(pixels) => pixels,
            Self::Percent(percent) => percent * whole / 100.0,
        }
    }

    pub(crate) fn coordinate(self, name: &str) -> Result<Self> {
        let (Self::Pixels(number) | Self::Percent(number)) = self;
        if number.abs() <= LIMIT {
            return Ok(self);
        }
        Err(Error::usage(format!("{name} must be a finite number within ±{LIMIT:e}, not {number:?}")))
    }

    pub(crate) fn distance(self, name: &str) -> Result<Self> {
        match self.coordinate(name)? {
            Self::Pixels(number) | Self::Percent(number) if number < 0.0 => {
                Err(Error::usage(format!("{name} cannot be negative")))
            }
            _ => Ok(self),
        }
    }
}

impl Default for Length {
    fn default() -> Self {
        Self::Pixels(0.0)
    }
}

impl From<f64> for Length {
    fn from(pixels: f64) -> Self {
        Self::Pixels(pixels)
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let length = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => text.strip_suffix("px").unwrap_or(&text).trim().parse().map(Self::Pixels),
        };
        length
            .map_err(|_| Error::usage(format!("'{text}' is not a number such as 12, 3px or 40%")))?
            .coordinate("it")
    }
}
