//! What the source, the steps and the sink share while one task runs on one device.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use crate::backend::{Backend, Buffers};
use crate::codec::failure::Declined;
use crate::codec::file_options::FileOptions;
use crate::error::Result;
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::ops::plan::Plan;
use crate::outcome::Outcome;
use crate::sequence::Sequence;

/// A frame on its device. A still is a sequence of one.
pub struct Frame<B: Buffers> {
    pub buffer: B::Buffer,
    /// A map's further bands, or a video's chroma.
    pub bands: Vec<B::Buffer>,
    /// Its number in its sequence, unless it is a still.
    pub number: Option<usize>,
    /// The same pixels on the host, until a step changes them.
    pub original: Option<Image>,
    pub metadata: Arc<Metadata>,
    /// The plan for frames of the shape that this one had at its source.
    pub plan: Arc<Plan>,
}

pub type Frames<'a, B> = Sequence<'a, Frame<B>>;

/// Returns the name of a codec's stage on the CPU, with the reason if the card has declined it.
pub fn on_cpu(stage: &'static str, declined: Option<Declined>) -> Cow<'static, str> {
    declined.map_or(stage.into(), |Declined(reason)| format!("{stage} (not on the card, as {reason})").into())
}

pub struct Session<'a, B> {
    pub backend: &'a B,
    pub options: &'a FileOptions,
    pub outcome: RefCell<Outcome>,
    /// What the source holds and its frames do not.
    pub losses: RefCell<Vec<Loss>>,
}

impl<'a, B: Backend> Session<'a, B> {
    pub fn new(backend: &'a B, options: &'a FileOptions, outcome: Outcome) -> Self {
        Self { backend, options, outcome: RefCell::new(outcome), losses: RefCell::default() }
    }

    /// Runs `work`, and adds its time to `stage`. Unless the options ask to wait for each stage, work
    /// that the card has queued counts towards the stage that next needs a result.
    pub fn timed<T>(
        &self,
        stage: impl Into<Cow<'static, str>>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let result = work()?;
        if self.options.waits_for_stages {
            self.backend.finish()?;
        }
        self.outcome.borrow_mut().add_time(stage, start.elapsed());
        Ok(result)
    }

    pub fn warn(&self, warning: String) {
        self.outcome.borrow_mut().warn(warning);
    }

    pub fn note_losses(&self, losses: impl IntoIterator<Item = Loss>) {
        for loss in losses {
            if !loss.is_routine() {
                self.warn(loss.to_string());
            }
            if !self.losses.borrow().contains(&loss) {
                self.losses.borrow_mut().push(loss);
            }
        }
    }

    /// Returns whether all the samples are finite, and warns if not, unless a plane `has_holes` by design.
    /// `frame` is its number in a sequence.
    pub fn check_finite(&self, buffer: &B::Buffer, frame: Option<usize>, has_holes: bool) -> Result<bool> {
        let count =
            if B::shape(buffer).depth.is_float() { self.backend.count_non_finite(buffer)? } else { 0 };
        if count > 0 && !has_holes {
            let noun = if count == 1 { "sample was" } else { "samples were" };
            let place =
                frame.map(|frame| format!(" in frame {frame}, the first with any")).unwrap_or_default();
            self.warn(format!("{count} NaN or infinite {noun} left out of the blur{place}"));
        }
        Ok(count == 0)
    }

    /// Returns a frame's pixels on the host, with its metadata.
    pub fn download(&self, frame: Frame<B>) -> Result<Image> {
        let image = match frame.original {
            Some(image) => image,
            None => self.timed("download", || download(self.backend, &frame.buffer, &frame.bands))?,
        };
        Ok(image.with_metadata(frame.metadata))
    }

    /// Returns an image's picture and its bands on the device.
    pub fn upload(&self, image: &Image) -> Result<(B::Buffer, Vec<B::Buffer>)> {
        let (mut picture, backend) = (image.clone(), self.backend);
        let bands = std::mem::take(&mut picture.bands);
        self.timed("upload", || {
            Ok((
                backend.upload(&picture)?,
                bands.iter().map(|band| backend.upload(band)).collect::<Result<_>>()?,
            ))
        })
    }
}

pub fn download<B: Buffers>(backend: &B, buffer: &B::Buffer, bands: &[B::Buffer]) -> Result<Image> {
    let mut image = backend.download(buffer)?;
    image.bands = bands.iter().map(|band| backend.download(band)).collect::<Result<_>>()?;
    Ok(image)
}
