//! Takes an image through the cores in bands of rows, each with a margin.

use rayon::prelude::*;

use crate::device::Buffer;
use crate::device::edge::{Border, Edge};
use crate::error::Result;
use crate::image::Image;
use crate::image::view::ImageView;
use crate::memory;

/// A copy of some rows and of the margin round them. Its sizes are in bytes, so that one walk serves every pixel type.
pub struct Band {
    /// The bytes are held as 32-bit words, which keeps every sample aligned.
    words: Vec<u32>,
    pub pitch: usize,
    pub pixel_bytes: usize,
    /// The length of a row, and their number, without the margin.
    pub row_bytes: usize,
    pub rows: usize,
}

impl Band {
    fn new(image: ImageView, top: usize, rows: usize, margin: usize, edge: Edge) -> Result<Self> {
        let shape = image.shape();
        let pixel_bytes = shape.pixel_bytes();
        let pitch = shape.row_bytes() + 2 * margin * pixel_bytes;
        let words = memory::zeroed((pitch * (rows + 2 * margin)).div_ceil(4))?;
        let mut band = Self { words, pitch, pixel_bytes, row_bytes: shape.row_bytes(), rows };
        let inside = |index: usize, len| {
            Border::from(edge)
                .resolve(index as isize - margin as isize, len)
                .expect("no edge rule gives zeros")
        };
        for (y, row) in band.bytes_mut().chunks_exact_mut(pitch).take(rows + 2 * margin).enumerate() {
            let own: &[u8] = image.row(inside(top + y, shape.height));
            row[margin * pixel_bytes..][..own.len()].copy_from_slice(own);
            for x in (0..margin).chain(margin + shape.width..shape.width + 2 * margin) {
                let pixel = &own[inside(x, shape.width) * pixel_bytes..][..pixel_bytes];
                row[x * pixel_bytes..][..pixel_bytes].copy_from_slice(pixel);
            }
        }
        Ok(band)
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words)
    }
}

/// Fills the rows of a result from their band.
pub type BandWork<'a> = &'a (dyn Fn(Band, &mut [u8]) -> Result<()> + Sync);

/// Returns an image of the source's shape.
pub fn each_band(source: &Buffer, margin: usize, edge: Edge, work: BandWork) -> Result<Buffer> {
    let image = source.cpu_view();
    let shape = image.shape();
    // A tall band repeats less margin, but every core needs some.
    let rows = shape.height.div_ceil(2 * rayon::current_num_threads()).clamp(16, 16 + 2 * margin);
    let result = Image::filled(shape, |bytes: &mut [u8]| {
        bytes.par_chunks_mut(rows * shape.row_bytes()).enumerate().try_for_each(|(index, result)| {
            let own_rows = result.len() / shape.row_bytes();
            let band = Band::new(image, index * rows, own_rows, margin, edge)?;
            work(band, result)
        })
    });
    result.map(Buffer::from)
}
