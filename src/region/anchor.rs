//! Where a smaller picture lies in a larger one.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::length::Length;
use crate::error::{Error, Result};

/// A place in a picture, as CSS's `object-position` has it. It parses from `top-left`, `top` and so on to
/// `bottom-right`, from `center`, and from `X%,Y%`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor(pub(crate) [f64; 2]);

impl Anchor {
    /// The middle.
    pub const CENTER: Self = Self([0.5; 2]);

    /// Leaves these percentages of the spare room on the left and above.
    ///
    /// # Errors
    /// If one is not from 0 to 100.
    pub fn percent(x: f64, y: f64) -> Result<Self> {
        if ![x, y].iter().all(|percent| (0.0..=100.0).contains(percent)) {
            return Err(Error::usage("an anchor's percentages must be from 0 to 100"));
        }
        Ok(Self([x / 100.0, y / 100.0]))
    }
}

impl FromStr for Anchor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong =
            || Error::usage(format!("'{text}' is not an anchor such as top-left, bottom, center or 30%,70%"));
        if let Some((x, y)) = text.split_once(',') {
            let (Ok(Length::Percent(x)), Ok(Length::Percent(y))) = (x.parse(), y.parse()) else {
                return Err(wrong());
            };
            return Self::percent(x, y);
        }
        Ok(Self(match &*text.trim().to_ascii_lowercase() {
            "top-left" => [0.0, 0.0],
            "top" => [0.5, 0.0],
            "top-right" => [1.0, 0.0],
            "left" => [0.0, 0.5],
            "center" | "centre" | "middle" => [0.5, 0.5],
            "right" => [1.0, 0.5],
            "bottom-left" => [0.0, 1.0],
            "bottom" => [0.5, 1.0],
            "bottom-right" => [1.0, 1.0],
            _ => return Err(wrong()),
        }))
    }
}
