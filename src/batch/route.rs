//! Which codecs each file goes through, and how many files are under way at once.
//!
//! The choice follows from the files and the options, never from a race, so unless the card or a
//! helper fails, a job gives the same bytes each time.

use std::ops::RangeInclusive;
use std::path::Path;

use super::budget::{Budget, Size};
use super::input;
use super::job::Job;
use super::target::Target;
use crate::codec::format::Format;
use crate::engine::{Device, NvJpegUse};
use crate::error::{ErrorKind, Result};
use crate::ops::outcome::Outcome;
use crate::ops::region::Subject;
use crate::pool::Pool;

/// The card's codecs repay their start on this many pixels.
const BREAK_EVEN_PIXELS: u64 = 240_000_000;
/// A smaller photo takes the CPU less time than it takes to hand it over.
const LEAST_PIXELS: u64 = 500_000;
/// The encoder keeps 14 bytes a pixel of the largest photo that it has seen.
const MOST_PIXELS: u64 = 1 << 26;

pub struct Router {
    /// The pixels of the JPEGs that go to the card, if any do.
    on_card: Option<RangeInclusive<u64>>,
    /// One for each core, and those that will be waiting for the card.
    pub threads: usize,
    cores: Pool<()>,
    bytes: Budget,
}

fn is_jpeg(path: &Path) -> bool {
    Format::of_path(path) == Some(Format::Jpeg)
}

impl Router {
    pub fn new<'a>(job: Job, files: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let (usual, mut total) = (LEAST_PIXELS..=MOST_PIXELS, 0);
        let mut pixels = files
            .filter(|path| is_jpeg(path))
            .map(|path| Size::of(path).pixels)
            .filter(|pixels| usual.contains(pixels));
        let pays = |pixels| {
            total += pixels;
            total >= BREAK_EVEN_PIXELS
        };
        let (least_pixels, waiting) = match NvJpegUse::from_env()? {
            _ if job.engine.device == Device::Cpu || job.pipeline.makes_frames() => (None, 0),
            NvJpegUse::Auto if job.engine.has_helper() || pixels.any(pays) => (Some(LEAST_PIXELS), 4),
            NvJpegUse::Auto | NvJpegUse::Never => (None, 0),
            NvJpegUse::Always => (Some(1), 4),
            // One batch is decoded while the next gathers.
            NvJpegUse::Hardware => (Some(1), 56),
        };
        let cores = rayon::current_num_threads();
        let on_card = least_pixels.map(|least| least..=MOST_PIXELS);
        Ok(Self { on_card, threads: cores + waiting, cores: Pool::new(cores), bytes: Budget::default() })
    }

    pub fn run(&self, job: Job, subject: Subject, target: Option<Target>) -> Result<Outcome> {
        let (path, size) = (subject.path, Size::of(subject.path));
        let working = job.pipeline.working_bytes(size.pixels);
        let admit_to_host = || {
            Ok((self.bytes.admit(size.on_host(path).saturating_add(working)), self.cores.take(|| Ok(()))?))
        };
        let is_for_card =
            self.on_card.as_ref().is_some_and(|pixels| pixels.contains(&size.pixels)) && is_jpeg(path);
        if is_for_card && target.is_none_or(|target| !target.is_pattern) && job.engine.may_run_jpeg() {
            let host: Option<Result<_>> = job.pixels_come_back(target).then(admit_to_host);
            let _card = host.is_none().then(|| self.bytes.admit(size.on_card() + working));
            match job.on(subject, |job| job.run_on_card(path, target)) {
                // The CPU's codecs also find and name what is wrong with the file or with the card.
                Err(error) if matches!(error.kind(), ErrorKind::Gpu | ErrorKind::GpuMemory) => {}
                result => return result.map_err(|error| error.about(input::name(path))),
            }
        }
        let _host = admit_to_host()?;
        job.on(subject, |job| job.run(path, target))
    }
}
