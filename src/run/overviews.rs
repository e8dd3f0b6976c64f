//! Gives a finished TIFF its overviews. Each is a resize of the one before, which runs as any other task does.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use super::pipeline::Pipeline;
use super::sink::{BUFFER_BYTES, Destination, OpenFile, Sink};
use super::source::Source;
use super::task::Task;
use crate::codec::failure::write_error;
use crate::codec::file_options::{FileOptions, KeepMetadata};
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::codec::tiff::grid::Grid;
use crate::codec::tiff::page::Overviews;
use crate::codec::tiff::pages::Pages;
use crate::codec::tiff::pyramid::Pyramids;
use crate::convolution::resample::ResizeFilter;
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::metadata::Metadata;
use crate::ops::resize::{Fit, Resize};

/// Copies the pages of a TIFF that gpublur wrote to the destination, each with its overviews.
pub fn write(
    plain: File,
    overviews: Overviews,
    options: &FileOptions,
    run: &dyn Fn(&Task, Sink) -> Result<()>,
    destination: &dyn Destination,
) -> Result<()> {
    let options = FileOptions {
        metadata: Some(KeepMetadata::All),
        max_pixels: options.max_pixels,
        codecs: options.codecs,
        // With this, a palette's indices stay as they are.
        handling: Handling::Moves,
        ..FileOptions::new()
    };
    let plain = input_of(plain)?;
    let pages = Pages::find(plain.image_parts()?.1)?;
    destination.write_file(&mut |file| {
        let out = BufWriter::with_capacity(BUFFER_BYTES, file);
        let mut pyramids = Pyramids::new(out, plain.len, pages.len(), overviews).map_err(write_error)?;
        for index in 0..pages.len() {
            let page = pages.page(index, &options)?;
            let filter =
                if holds_classes(&page.metadata) { ResizeFilter::Nearest } else { ResizeFilter::Box };
            let mut files: Vec<InputFile> = Vec::new();
            for [width, height] in sizes(page.grid(), overviews) {
                let halve = Pipeline::new()
                    .then(Resize::new(Some(width), Some(height))?.fit(Fit::Stretch).filter(filter));
                let own = FileOptions {
                    frame: Some(if files.is_empty() { index } else { 0 }),
                    handling: halve.handling(),
                    ..options.clone()
                };
                let before = files.last().unwrap_or(&plain).file.as_ref().expect("it stays open");
                let source = Source::File(input_of(before.try_clone().map_err(write_error)?)?);
                let level = OpenFile::new(destination.scratch_file()?, false);
                run(&Task::new(source, halve, &own), Sink::File(Format::Tiff, &level))?;
                files.push(input_of(level.file)?);
            }
            let mut levels = vec![page];
            for file in &files {
                levels.push(Pages::find(file.image_parts()?.1)?.page(0, &options)?);
            }
            pyramids.write(&levels, index + 1 == pages.len())?;
        }
        Ok(())
    })
}

fn input_of(file: File) -> Result<InputFile> {
    InputFile::of_file(PathBuf::from("its overviews"), file, Some(Format::Tiff))
}

/// Whether the samples are classes, which must not be averaged. A palette suggests so, and so does the resampling
/// that GDAL recorded for the input's own overviews.
fn holds_classes(metadata: &Metadata) -> bool {
    let items = metadata.raster.gdal_items.as_deref().unwrap_or_default();
    (metadata.palette.is_some() && !metadata.raster.is_slice)
        || items.contains(">NEAREST<")
        || items.contains(">MODE<")
}

/// Halves the page until it fits one tile, and is as small as the input's smallest overview.
fn sizes(grid: Grid, overviews: Overviews) -> Vec<[usize; 2]> {
    let mut all = Vec::new();
    let mut size = grid.size;
    // The input's halving may have rounded down.
    while size[0].max(size[1]) > overviews.least_side + 1
        || size[0] > grid.chunk[0]
        || size[1] > grid.chunk[1]
    {
        size = size.map(|side| side.div_ceil(2));
        all.push(size);
    }
    all
}
