//! What a tile of bytes reads outside itself. A blur in place copies that first, since other tiles overwrite it.

use std::ops::Range;

use super::tile;
use crate::convolution::stages::Pass;
use crate::error::Result;
use crate::image::view::ImageView;
use crate::memory;

pub struct Margins {
    /// For each row that the tile reads, in order: all of it, or if it is the tile's own, its two ends.
    bytes: Vec<u8>,
    /// The rows above the tile.
    above: usize,
    /// The bytes of each end of a row.
    end: usize,
}

impl Margins {
    /// Returns false for an image so narrow or so short that its margins could outweigh a second image.
    pub fn are_slight(pass: Pass) -> bool {
        [pass.x, pass.y].iter().all(|filter| filter.inputs >= 4 * filter.taps)
    }

    /// The pass must be a convolution.
    pub fn new(image: ImageView, pass: Pass, [columns, rows]: [Range<usize>; 2]) -> Result<Self> {
        let across = pass.x.reach(columns.clone());
        let down = pass.y.reach(rows.clone());
        let channels = image.channels().count();
        let mut bytes =
            memory::reserved((across.len() * down.len() - columns.len() * rows.len()) * channels)?;
        let ends = [across.start..columns.start as isize, columns.end as isize..across.end];
        let mut spare = Vec::new();
        for y in down {
            let is_own = usize::try_from(y).is_ok_and(|y| rows.contains(&y));
            for part in if is_own { &ends[..] } else { std::slice::from_ref(&across) } {
                bytes.extend_from_slice(tile::extended_row(image, pass, y, part.clone(), &mut spare));
            }
        }
        Ok(Self { bytes, above: pass.y.taps / 2, end: ends[0].len() * channels })
    }

    /// Returns the parts of the `index`th row that a tile reads, given its own rows.
    pub fn row<'a>(&'a self, index: usize, own: &'a [&mut [u8]]) -> [&'a [u8]; 3] {
        let own_before = index.saturating_sub(self.above).min(own.len());
        let whole = own[0].len() + 2 * self.end;
        let saved = &self.bytes[index * whole - own_before * own[0].len()..];
        match index.checked_sub(self.above).and_then(|y| own.get(y)) {
            Some(row) => [&saved[..self.end], row, &saved[self.end..][..self.end]],
            None => [&saved[..whole], &[], &[]],
        }
    }
}
