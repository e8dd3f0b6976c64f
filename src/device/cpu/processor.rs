//! The CPU as a device. Its buffers are plain images, so nothing is copied or waited for.

use std::fmt;

use rayon::prelude::*;

use crate::backend::{Buffers, Codecs};
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::simd::Isa;

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub isa: Isa,
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = rayon::current_num_threads();
        write!(f, "{}, {threads} thread{}", self.isa.name(), if threads == 1 { "" } else { "s" })
    }
}

impl Codecs for Cpu {}

impl Buffers for Cpu {
    type Buffer = Image;

    fn shape(buffer: &Image) -> Shape {
        buffer.shape()
    }

    fn upload(&self, image: &Image) -> Result<Image> {
        Ok(image.clone())
    }

    fn download(&self, buffer: &Image) -> Result<Image> {
        Ok(buffer.clone())
    }

    fn copy_rows(&self, source: &Image, first: usize, count: usize) -> Result<Image> {
        source.rows(first, count)
    }

    fn zeroed(&self, shape: Shape) -> Result<Image> {
        Image::zeroed(shape)
    }

    fn crop(&self, source: &Image, window: Window) -> Result<Image> {
        let (shape, [left, top]) = (window.shape(source.channels(), source.depth()), window.start);
        Image::filled(shape, |bytes: &mut [u8]| {
            let rows = source.view::<u8>().par_chunks(source.shape().row_bytes()).skip(top);
            let pairs = bytes.par_chunks_mut(shape.row_bytes()).zip(rows);
            pairs.for_each(|(to, from)| to.copy_from_slice(&from[left * shape.pixel_bytes()..][..to.len()]));
            Ok(())
        })
    }

    fn paste(&self, source: &Image, target: &mut Image, [left, top]: [usize; 2]) -> Result<()> {
        let shape = target.shape();
        let rows = target.view_mut::<u8>()?.chunks_mut(shape.row_bytes()).skip(top);
        for (to, from) in rows.zip(source.view::<u8>().chunks(source.shape().row_bytes())) {
            to[left * shape.pixel_bytes()..][..from.len()].copy_from_slice(from);
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
