//! The CPU as a device. Its buffers are plain images, so nothing is copied or waited for.

use std::fmt;

use crate::backend::{Buffers, Codecs};
use crate::error::Result;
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

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
