//! When and how a batch's JPEGs go through nvJPEG.

use std::path::Path;
use std::sync::Arc;

use super::budget::Size;
use super::file::{Job, Source, Stopwatch, Target};
use super::input::Input;
use crate::codec::format::Format;
use crate::codec::jpeg::{self, Baseline};
use crate::codec::{self, fit};
use crate::engine::{self, NvJpegUse};
use crate::error::{Error, ErrorKind, Result};
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Step;
use crate::pool::Pool;

/// nvJPEG repays its start on this many pixels.
const BREAK_EVEN_PIXELS: u64 = 500_000_000;
/// A smaller photo takes the CPU less time than it takes to hand it over.
const LEAST_PIXELS: u64 = 500_000;
/// The encoder keeps 14 bytes a pixel of the largest photo that it has seen.
const MOST_PIXELS: u64 = 1 << 26;

/// Which files go to nvJPEG. It follows from the files alone, so a job gives the same bytes each time.
#[derive(Clone, Copy)]
pub struct Share {
    least_pixels: u64,
    /// Besides one a core: those that wait for the card.
    pub waiting_threads: usize,
}

impl Share {
    /// `None` if the CPU's codecs would be done sooner.
    pub fn of<'a>(files: impl Iterator<Item = &'a Path>) -> Result<Option<Self>> {
        let share = Self { least_pixels: LEAST_PIXELS, waiting_threads: 4 };
        let mut total = 0;
        let mut sizes = files.filter(|path| is_jpeg(path)).map(Size::of).filter(|&size| share.fits(size));
        let pays = |size: Size| {
            total += size.pixels;
            total >= BREAK_EVEN_PIXELS
        };
        Ok(match NvJpegUse::from_env()? {
            NvJpegUse::Auto => sizes.any(pays).then_some(share),
            NvJpegUse::Always => Some(Self { least_pixels: 1, ..share }),
            // One batch is decoded while the next gathers.
            NvJpegUse::Hardware => Some(Self { least_pixels: 1, waiting_threads: 56 }),
            NvJpegUse::Never => None,
        })
    }

    pub fn takes(self, path: &Path, size: Size) -> bool {
        is_jpeg(path) && self.fits(size)
    }

    fn fits(self, size: Size) -> bool {
        (self.least_pixels..=MOST_PIXELS).contains(&size.pixels)
    }
}

fn is_jpeg(path: &Path) -> bool {
    Format::of_path(path) == Some(Format::Jpeg)
}

impl Job<'_> {
    /// Whether the output is one that the CPU will have to encode.
    pub fn pixels_come_back(self, target: Option<Target>) -> bool {
        target.is_some_and(|target| {
            target.format.is_some_and(|format| format != Format::Jpeg)
                || self.pipeline.steps.iter().any(Step::adds_alpha)
        })
    }

    /// A file that is not for nvJPEG fails as if the card had. One of `cores` is held for the work
    /// that is the processor's.
    pub fn run_on_card(self, path: &Path, target: Option<Target>, cores: &Pool<()>) -> Result<Outcome> {
        self.card_stages(path, target, cores).map_err(|error| error.about(path))
    }

    fn card_stages(self, path: &Path, target: Option<Target>, cores: &Pool<()>) -> Result<Outcome> {
        let declined = || Error::new(ErrorKind::Gpu, "nvJPEG does not take it");
        let nvjpeg = self.engine.nvjpeg().ok_or_else(declined)?;
        let core = cores.take(|| Ok(()))?;
        let mut watch = Stopwatch::start();
        let input = Some(Input::read(path, self.options)?)
            .filter(|input| input.format == Format::Jpeg)
            .ok_or_else(declined)?;
        watch.lap("read");
        let Some((jpeg, scan)) = Baseline::read(input.into_bytes(), self.options) else {
            return Err(declined());
        };
        watch.lap("parse");
        drop(core);
        let jpeg = Arc::new(jpeg);
        let (planes, decoder) = nvjpeg.decode(&jpeg, scan)?.ok_or_else(declined)?;
        watch.lap(decoder);

        let format = target.map(|target| target.format.unwrap_or(Format::Jpeg));
        let _core = self.pixels_come_back(target).then(|| cores.take(|| Ok(()))).transpose()?;
        let output = format.map(|format| (format, self.options));
        let (mut outcome, encoded) = engine::jpeg::finish(nvjpeg, (planes, &jpeg), self.pipeline, output)?;
        watch.absorb(&mut outcome);
        if let (Some(target), Some(encoded)) = (target, encoded) {
            let metadata = fit::unchanged(
                encoded.shape,
                &self.pipeline.carry(&jpeg.metadata),
                Format::Jpeg,
                self.options,
                &mut outcome.warnings,
            )
            .map_err(|error| target.blame(error))?;
            target.write(self.options, |out| {
                jpeg::write_with_metadata(&encoded.bytes, &metadata, out).map_err(codec::write_error)
            })?;
            watch.lap("write");
        }
        let source = Source { path, format: Some(Format::Jpeg), is_cut: false, losses: Vec::new() };
        self.deliver(source, target, outcome, watch)
    }
}
