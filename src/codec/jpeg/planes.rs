//! A JPEG's components on the CPU, and the pixels that libjpeg makes of them; the twin of
//! `kernels/codec/jpeg/pixels.cu`.

use std::ops::Range;

use rayon::prelude::*;

use super::idct::{flat_sample, inverse_dct};
use super::layout::Layout;
use crate::error::Result;
use crate::image::{Channels, Image};
use crate::memory;
use crate::simd::{Isa, vectorized};

/// The samples of each component, in whole MCUs. If they have fewer rows than the image, they are a ring.
pub struct Planes<'a> {
    layout: &'a Layout,
    samples: Vec<Vec<u8>>,
    pitches: Vec<usize>,
}

/// Some rows of MCUs of each plane, which one thread fills.
pub struct Band<'a> {
    layout: &'a Layout,
    pub mcus: Range<usize>,
    samples: Vec<&'a mut [u8]>,
    pitches: &'a [usize],
}

/// Where one block of an MCU goes.
#[derive(Clone, Copy)]
pub struct Place {
    pub component: usize,
    /// The offset of its first sample, and how far that moves from one MCU to the next, across and down.
    offset: usize,
    steps: [usize; 2],
}

impl<'a> Planes<'a> {
    pub fn new(layout: &'a Layout) -> Result<Self> {
        Self::with_rows(layout, layout.mcu_rows())
    }

    /// Returns planes with room for so many rows of MCUs.
    fn with_rows(layout: &'a Layout, rows: usize) -> Result<Self> {
        let shapes = (0..layout.shape.channels.count()).map(|component| layout.padded_plane(component));
        let samples = shapes.clone().map(|shape| memory::zeroed(shape.bytes() / layout.mcu_rows() * rows));
        Ok(Self {
            layout,
            samples: samples.collect::<Result<_>>()?,
            pitches: shapes.map(|shape| shape.width).collect(),
        })
    }

    /// Has `decode` fill one row of MCUs after another, and makes pixels of each while it is in the cache.
    /// Returns `None` as soon as `decode` does.
    pub fn stream(
        layout: &'a Layout,
        isa: Isa,
        mut decode: impl FnMut(&[Place], &mut Band) -> Option<()>,
    ) -> Result<Option<Image>> {
        const RING: usize = 2;
        let mut planes = Self::with_rows(layout, RING)?;
        let mut image = Image::zeroed(layout.shape)?;
        let places = planes.places();
        let pixels = image.data_mut()?;
        let row_bytes = layout.shape.row_bytes();
        let across = layout.mcus.across as usize;
        let mut done = 0;
        for row in 0..layout.mcu_rows() {
            let samples = planes.samples.iter_mut().map(|ring| {
                let len = ring.len() / RING;
                &mut ring[row % RING * len..][..len]
            });
            let mcus = row * across..(row + 1) * across;
            let mut band = Band { layout, mcus, samples: samples.collect(), pitches: &planes.pitches };
            if decode(&places, &mut band).is_none() {
                return Ok(None);
            }
            // The bottom pixels of these MCUs wait for the chroma below them, unless the image ends there.
            let is_last = row + 1 == layout.mcu_rows();
            let end = if is_last { layout.shape.height } else { (row + 1) * 8 * layout.sampling(0)[1] - 1 };
            planes.convert(isa, done, &mut pixels[done * row_bytes..end * row_bytes]);
            done = end;
        }
        Ok(Some(image))
    }

    /// Returns the place of each block of an MCU, in order.
    pub fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (component, &pitch) in self.pitches.iter().enumerate() {
            let [across, down] = self.layout.sampling(component);
            let offset = |block: usize| 8 * (block / across * pitch + block % across);
            places.extend((0..across * down).map(|block| Place {
                component,
                offset: offset(block),
                steps: [8 * across, 8 * down * pitch],
            }));
        }
        places
    }

    /// Cuts the planes into bands of so many rows of MCUs.
    pub fn bands(&mut self, rows: usize) -> Vec<Band<'_>> {
        let layout = self.layout;
        let pitches = &self.pitches[..];
        let each = rows * layout.mcus.across as usize;
        let count = layout.mcus.count as usize;
        let band = |first: usize| Band {
            layout,
            mcus: first..count.min(first + each),
            samples: Vec::new(),
            pitches,
        };
        let mut bands: Vec<Band> = (0..count).step_by(each).map(band).collect();
        for (component, samples) in self.samples.iter_mut().enumerate() {
            let parts = samples.chunks_mut(rows * 8 * layout.sampling(component)[1] * pitches[component]);
            for (band, part) in bands.iter_mut().zip(parts) {
                band.samples.push(part);
            }
        }
        bands
    }

    /// Transforms all the blocks, which are in the order of their MCUs.
    pub fn put_all(&mut self, isa: Isa, blocks: &[[i16; 64]]) {
        const ROWS_A_TASK: usize = 8;
        let places = self.places();
        self.bands(ROWS_A_TASK).into_par_iter().for_each(|mut band| {
            vectorized!(isa, {
                for mcu in band.mcus.clone() {
                    let corner = band.corner_of(mcu);
                    for (block, &place) in blocks[mcu * places.len()..].iter().zip(&places) {
                        band.put(isa, corner, place, block, true);
                    }
                }
            });
        });
    }

    /// Returns the image as it is stored.
    pub fn into_image(self, isa: Isa) -> Result<Image> {
        const ROWS_A_TASK: usize = 32;
        let shape = self.layout.shape;
        Image::filled(shape, |pixels: &mut [u8]| {
            let bands = pixels.par_chunks_mut(ROWS_A_TASK * shape.row_bytes());
            bands.enumerate().for_each(|(band, rows)| self.convert(isa, band * ROWS_A_TASK, rows));
            Ok(())
        })
    }

    /// Makes the rows of pixels from `top` on.
    fn convert(&self, isa: Isa, top: usize, rows: &mut [u8]) {
        let shape = self.layout.shape;
        let mut sums = vec![0; shape.width + 2];
        let mut blue = vec![0; shape.width + 1];
        let mut red = vec![0; shape.width + 1];
        for (y, row) in (top..).zip(rows.chunks_mut(shape.row_bytes())) {
            let luma = &self.row(0, y)[..shape.width];
            if shape.channels == Channels::Grey {
                row.copy_from_slice(luma);
                continue;
            }
            vectorized!(isa, {
                self.chroma_row(1, y, &mut sums, &mut blue);
                self.chroma_row(2, y, &mut sums, &mut red);
                to_rgb(luma, &blue, &red, row);
            });
        }
    }

    fn row(&self, component: usize, y: usize) -> &[u8] {
        let samples = &self.samples[component];
        let pitch = self.pitches[component];
        &samples[y * pitch % samples.len()..][..pitch]
    }

    /// Interpolates a component for row `y` of the image. A pixel lies a quarter of the way from its
    /// nearest sample to the next, and ties go up and down in turn so that rounding leaves no tint.
    #[inline(always)]
    fn chroma_row(&self, component: usize, y: usize, sums: &mut [u16], row: &mut [u8]) {
        let [across, down] = self.layout.sampling(0);
        let plane = self.layout.plane(component);
        let samples_at = |y: usize| &self.row(component, y)[..plane.width];
        let further = if y % 2 == 1 { (y / 2 + 1).min(plane.height - 1) } else { (y / 2).saturating_sub(1) };
        let near = samples_at(y / down);
        let far = samples_at(if down == 2 { further } else { y / down });
        if across > 2 || down > 2 {
            // libjpeg interpolates only chroma that was halved.
            row.chunks_mut(across).zip(near).for_each(|(run, &sample)| run.fill(sample));
        } else if across == 1 {
            for ((own, &near), &far) in row.iter_mut().zip(near).zip(far) {
                *own = ((3 * u16::from(near) + u16::from(far) + 1 + y as u16 % 2) / 4) as u8;
            }
        } else if plane.width <= 2 {
            // libjpeg does not interpolate a plane of one or two columns.
            row.chunks_mut(2).zip(near).for_each(|(pair, &sample)| pair.fill(sample));
        } else {
            for ((sum, &near), &far) in sums[1..].iter_mut().zip(near).zip(far) {
                *sum = 3 * u16::from(near) + u16::from(far);
            }
            (sums[0], sums[plane.width + 1]) = (sums[1], sums[plane.width]);
            let biases = if down == 2 { [8, 7] } else { [4, 8] };
            let pairs = &mut row.as_chunks_mut().0[..plane.width];
            let left = &sums[..plane.width];
            let middle = &sums[1..][..plane.width];
            let right = &sums[2..][..plane.width];
            for x in 0..plane.width {
                let [even, odd] = [3 * middle[x] + left[x] + biases[0], 3 * middle[x] + right[x] + biases[1]];
                pairs[x] = ((even / 16) | (odd / 16) << 8).to_le_bytes();
            }
        }
    }
}

impl Band<'_> {
    /// Returns an MCU's column, and its row in the band.
    #[inline(always)]
    pub fn corner_of(&self, mcu: usize) -> [usize; 2] {
        let across = self.layout.mcus.across;
        let mcu = mcu - self.mcus.start;
        [(mcu as u32 % across) as usize, (mcu as u32 / across) as usize]
    }

    /// Transforms a block into its place. Unless it `has_detail`, only its DC is read.
    #[inline(always)]
    pub fn put(&mut self, isa: Isa, [x, y]: [usize; 2], place: Place, block: &[i16; 64], has_detail: bool) {
        let quantisation = &self.layout.quantisation[place.component];
        let pitch = self.pitches[place.component];
        let rows = if has_detail {
            inverse_dct(isa, block, quantisation)
        } else {
            [[flat_sample(block[0], quantisation[0]); 8]; 8]
        };
        let target =
            &mut self.samples[place.component][place.offset + x * place.steps[0] + y * place.steps[1]..];
        for (index, row) in rows.iter().enumerate() {
            target[index * pitch..][..8].copy_from_slice(row);
        }
    }
}

#[inline(always)]
fn to_rgb(luma: &[u8], blue: &[u8], red: &[u8], row: &mut [u8]) {
    for (((pixel, &luma), &blue), &red) in row.as_chunks_mut().0.iter_mut().zip(luma).zip(blue).zip(red) {
        let blue = i32::from(blue) - 128;
        let red = i32::from(red) - 128;
        let byte = |offset: i32| (i16::from(luma) + ((offset + 32768) >> 16) as i16).clamp(0, 255) as u8;
        *pixel = [byte(91881 * red), byte(-22554 * blue - 46802 * red), byte(116130 * blue)];
    }
}
