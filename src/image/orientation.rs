//! EXIF's eight orientations.

use rayon::prelude::*;

use super::metadata::Metadata;
use super::pixels::Image;
use super::shape::Shape;
use crate::error::Result;

/// How to find a displayed pixel in the stored image: swap x and y, then flip either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Orientation {
    pub transpose: bool,
    pub flip_x: bool,
    pub flip_y: bool,
}

impl Orientation {
    pub const UPRIGHT: Self = Self::from_tag(1);

    pub const fn from_tag(tag: u32) -> Self {
        Self {
            transpose: matches!(tag, 5..=8),
            flip_x: matches!(tag, 2 | 3 | 7 | 8),
            flip_y: matches!(tag, 3 | 4 | 6 | 7),
        }
    }

    pub fn displayed(self, stored: Shape) -> Shape {
        if self.transpose { Shape { width: stored.height, height: stored.width, ..stored } } else { stored }
    }

    /// Returns where a point of the stored image, which has this size, is displayed.
    pub fn display(self, point: [f64; 2], size: [f64; 2]) -> [f64; 2] {
        let flip = |axis: usize, is_flipped| if is_flipped { size[axis] - point[axis] } else { point[axis] };
        let [x, y] = [flip(0, self.flip_x), flip(1, self.flip_y)];
        if self.transpose { [y, x] } else { [x, y] }
    }

    pub fn turn_resolution(self, metadata: &mut Metadata) {
        if !self.transpose {
            return;
        }
        if let Some(resolution) = &mut metadata.resolution {
            resolution.reverse();
        }
        if let Some((density, _)) = &mut metadata.raster.scale {
            density.reverse();
        }
    }

    pub fn apply(self, stored: Image) -> Result<Image> {
        if self == Self::UPRIGHT {
            return Ok(stored);
        }
        let mut turned = match stored.shape().pixel_bytes() {
            1 => self.gather::<1>(&stored),
            2 => self.gather::<2>(&stored),
            3 => self.gather::<3>(&stored),
            4 => self.gather::<4>(&stored),
            6 => self.gather::<6>(&stored),
            8 => self.gather::<8>(&stored),
            12 => self.gather::<12>(&stored),
            _ => self.gather::<16>(&stored),
        }?;
        turned.bands = stored.bands.into_iter().map(|band| self.apply(band)).collect::<Result<_>>()?;
        Ok(turned)
    }

    fn gather<const BYTES: usize>(self, stored: &Image) -> Result<Image> {
        // The pixels are copied in squares, so that a transposition uses all of each cache line that it reads.
        const SIDE: usize = 32;
        let source = stored.data::<[u8; BYTES]>();
        let shape = self.displayed(stored.shape());
        let flip = |at: usize, len: usize, flipped: bool| if flipped { len - 1 - at } else { at };
        Image::filled(shape, |pixels: &mut [[u8; BYTES]]| {
            pixels.par_chunks_mut(SIDE * shape.width).enumerate().for_each(|(band, rows)| {
                for left in (0..shape.width).step_by(SIDE) {
                    for (y, row) in (band * SIDE..).zip(rows.chunks_mut(shape.width)) {
                        for (x, pixel) in (left..).zip(row[left..].iter_mut().take(SIDE)) {
                            let (x, y) = if self.transpose { (y, x) } else { (x, y) };
                            let x = flip(x, stored.width(), self.flip_x);
                            let y = flip(y, stored.height(), self.flip_y);
                            *pixel = source[y * stored.width() + x];
                        }
                    }
                }
            });
            Ok(())
        })
    }
}
