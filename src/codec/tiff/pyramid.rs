//! Joins a page and its overviews. One page is laid out as a cloud-optimised GeoTIFF: all its directories, and then
//! the tiles of each level row by row, from the smallest level up.

use std::io::{self, Write};
use std::ops::Range;

use super::chunks::Chunks;
use super::fields::{Fields, Form};
use super::page::{Overviews, Page};
use super::tags::{self, MASK, REDUCED};
use super::writer::TiffWriter;
use crate::codec::failure::write_error;
use crate::error::Result;

/// GDAL knows the layout by this text, and then finds a tile's length before it and its last four bytes again after it.
const PROMISES: &str = "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n\
                        BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
const FRAME_BYTES: u64 = 4;

pub struct Pyramids<Out> {
    writer: TiffWriter<Out>,
    are_subdirectories: bool,
}

/// A level's picture or its mask.
struct Layer<'a> {
    fields: Fields,
    chunks: &'a Chunks<'a>,
    extents: Vec<Range<u64>>,
}

impl<Out: Write> Pyramids<Out> {
    /// The file is to get so many pages, which without their overviews take so many bytes.
    pub fn new(out: Out, plain_bytes: u64, pages: usize, overviews: Overviews) -> io::Result<Self> {
        let are_subdirectories = overviews.are_subdirectories;
        let text = format!("GDAL_STRUCTURAL_METADATA_SIZE={:06} bytes\n{PROMISES}", PROMISES.len());
        let text = if pages == 1 && !are_subdirectories { &text } else { "" };
        // Overviews have a third of the pixels, but may compress less well.
        let form = Form::for_file_of(plain_bytes.saturating_mul(3));
        Ok(Self { writer: TiffWriter::new(out, form, text)?, are_subdirectories })
    }

    /// Copies a page that gpublur wrote and its overviews, which follow it from the largest down.
    pub fn write(&mut self, levels: &[Page], is_last: bool) -> Result<()> {
        let mut layers = levels
            .iter()
            .enumerate()
            .map(|(index, level)| layers_of(level, index > 0))
            .collect::<Result<Vec<_>>>()?;
        let mut end = self.writer.end_of(&self.directories(&layers)).map_err(write_error)?;
        for level in layers.iter_mut().rev() {
            for index in 0..level[0].chunks.layout.grid.len() {
                for layer in level.iter_mut() {
                    let own = extent(layer.chunks, index);
                    let start = end + FRAME_BYTES;
                    layer.extents.push(start..start + own.end - own.start);
                    end = layer.extents[index].end + FRAME_BYTES;
                }
            }
            for layer in level {
                layer.fields.set_chunks(&layer.extents);
            }
        }
        self.writer.write_directories(&self.directories(&layers), end, is_last).map_err(write_error)?;
        for level in layers.iter().rev() {
            for index in 0..level[0].chunks.layout.grid.len() {
                for layer in level {
                    self.copy(layer.chunks, index)?;
                }
            }
        }
        self.writer.end_page().map_err(write_error)?;
        self.writer.flush().map_err(write_error)
    }

    fn directories(&self, levels: &[Vec<Layer>]) -> Vec<Fields> {
        let mut all: Vec<Fields> = levels.iter().flatten().map(|layer| layer.fields.clone()).collect();
        if self.are_subdirectories {
            let children = all.split_off(levels[0].len());
            all[0].set_children(tags::SUBDIRECTORIES, children);
        }
        all
    }

    fn copy(&mut self, chunks: &Chunks, index: usize) -> Result<()> {
        let own = extent(chunks, index);
        let bytes = chunks.file.bytes(own.start, own.end - own.start)?;
        let leader = (bytes.len() as u32).to_le_bytes();
        let trailer = &bytes[bytes.len() - FRAME_BYTES as usize..];
        for part in [&leader, &bytes[..], trailer] {
            self.writer.write(part).map_err(write_error)?;
        }
        Ok(())
    }
}

fn extent(chunks: &Chunks, index: usize) -> Range<u64> {
    chunks.extent(index).expect("gpublur leaves no chunk out")
}

fn layers_of<'a>(page: &'a Page, is_reduced: bool) -> Result<Vec<Layer<'a>>> {
    let layer = |chunks: &'a Chunks, kind: u64| -> Result<Layer<'a>> {
        let mut fields = Fields::of(&chunks.directory, &|tag| !is_reduced || tags::is_of_samples(tag))?;
        if is_reduced {
            fields.set_long(tags::NEW_SUBFILE_TYPE, (kind | REDUCED) as usize);
        }
        fields.set_chunks(&vec![0..0; chunks.layout.grid.len()]);
        Ok(Layer { fields, chunks, extents: Vec::new() })
    };
    let mut layers = vec![layer(&page.chunks, 0)?];
    if let Some(mask) = &page.mask {
        layers.push(layer(mask, MASK)?);
    }
    Ok(layers)
}
