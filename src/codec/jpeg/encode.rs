//! Encodes strips in parallel, and joins their coded data with restart markers. Where they are cut depends only on
//! the image, so the bytes do not depend on the threads.

use std::io::{self, Write};

use rayon::prelude::*;

use super::baseline;
use super::encoding::{JpegEncoding, Settings, coded_data, model_of, with_library};
use super::head::{Joined, write_header};
use super::markers::{EOI, RST0};
use crate::codec::file_options::FileOptions;
use crate::image::Image;
use crate::simd::Isa;

/// Even with the widest rows, a strip of this size has fewer MCUs than a restart interval can count.
const STRIP_PIXELS: usize = 1 << 18;
/// Strips encoded before any is written, which bounds the memory.
const STRIPS_AT_ONCE: usize = 256;

pub fn encode(image: &Image, options: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let shape = image.shape();
    let settings = Settings::new(shape, image.metadata().lossy, options);
    if settings.is_progressive {
        // Each scan covers the whole image, whose coefficients the encoder holds.
        crate::memory::check_available(4 * shape.bytes())?;
        let whole = with_library(image.data(), shape, settings)?;
        write_header(&whole, image.metadata(), Joined { shape, restart_interval: None }, out)?;
        out.write_all(coded_data(&whole)?)?;
        return out.write_all(&[0xff, EOI]);
    }
    let [block_width, block_height] = settings.subsampling.map(|factor| 8 * usize::from(factor));
    let rows =
        (STRIP_PIXELS / shape.width.next_multiple_of(block_width)).max(1).next_multiple_of(block_height);
    let strips: Vec<&[u8]> = image.data().chunks(rows * shape.row_bytes()).collect();
    let restart_interval =
        (strips.len() > 1).then(|| shape.width.div_ceil(block_width) * (rows / block_height));
    let encoding = JpegEncoding::of(shape, settings);
    let model = match &encoding {
        Ok(encoding) => &encoding.model,
        Err(_) => &model_of(shape, settings)?,
    };
    write_header(model, image.metadata(), Joined { shape, restart_interval }, out)?;
    let isa = Isa::best();
    let encode_strip = |pixels: &&[u8]| match &encoding {
        Ok(encoding) => Ok(baseline::encode(isa, pixels, shape, encoding)),
        Err(_) => coded_data(&with_library(pixels, shape, settings)?).map(Vec::from),
    };
    let mut index = 0;
    for batch in strips.chunks(STRIPS_AT_ONCE) {
        for strip in batch.par_iter().map(encode_strip).collect::<io::Result<Vec<_>>>()? {
            if index > 0 {
                out.write_all(&[0xff, RST0 + ((index - 1) % 8) as u8])?;
            }
            out.write_all(&strip)?;
            index += 1;
        }
    }
    out.write_all(&[0xff, EOI])
}
