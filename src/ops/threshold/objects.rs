//! What is done with a mask's objects, on either device.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::image::{Depth, Shape};

/// The steps apply in the order of the fields.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Objects {
    pub fills_holes: bool,
    pub min_area: u32,
    pub are_numbered: bool,
}

impl Objects {
    pub fn are_needed(self) -> bool {
        self.fills_holes || self.min_area > 1 || self.are_numbered
    }
}

/// Returns the shape of the labels of a mask that has so many objects. Floats hold those of 32 bits.
pub fn labels_shape(mask: Shape, count: u32) -> Result<Shape> {
    const MOST: u32 = 1 << f32::MANTISSA_DIGITS;
    if count > MOST {
        return Err(Error::unsupported(format!(
            "it has {count} objects, and at most {MOST} can be numbered"
        )));
    }
    Ok(Shape { depth: if count > u16::MAX.into() { Depth::F32 } else { Depth::U16 }, ..mask })
}
