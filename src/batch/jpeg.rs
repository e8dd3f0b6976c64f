//! A JPEG file by way of the card's codecs.

use std::path::Path;

use super::input::Input;
use super::job::{Job, Stopwatch};
use super::target::{Source, Target};
use crate::codec::format::Format;
use crate::codec::jpeg::{self, Header};
use crate::codec::{self, fit};
use crate::engine::jpeg::{Encoded, Wish, declined};
use crate::error::Result;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Step;

impl Job<'_> {
    /// Whether the output is one that the CPU will have to encode.
    pub fn pixels_come_back(self, target: Option<Target>) -> bool {
        target.is_some_and(|target| {
            target.format.is_some_and(|format| format != Format::Jpeg)
                || self.pipeline.steps.iter().any(Step::adds_alpha)
        })
    }

    /// A file that is not for those codecs fails as if the card had.
    pub fn run_on_card(self, path: &Path, target: Option<Target>) -> Result<Outcome> {
        let mut watch = Stopwatch::start();
        let input = Some(Input::read(path, self.options)?)
            .filter(|input| input.format == Format::Jpeg)
            .ok_or_else(declined)?;
        let header = Header::read(input.bytes(), self.options)
            .ok()
            .filter(|header| header.is_simple)
            .ok_or_else(declined)?;
        let mut metadata = header.metadata.clone();
        header.orientation.turn_resolution(&mut metadata);
        let metadata = self.pipeline.carry(&metadata);
        watch.lap("read");

        let wish = match target {
            None => Wish::Nothing,
            Some(_) if self.pixels_come_back(target) => Wish::Image,
            Some(_) => Wish::Jpeg(self.options.quality),
        };
        let file = Encoded { shape: header.shape, bytes: input.into_bytes() };
        let (mut outcome, encoded) = self.engine.run_jpeg(file, Some(header), self.pipeline, wish)?;
        watch.absorb(&mut outcome);
        if let (Some(target), Some(Encoded { shape, bytes })) = (target, encoded) {
            let kept = fit::unchanged(shape, &metadata, Format::Jpeg, self.options, &mut outcome.warnings);
            let kept = kept.map_err(|error| target.blame(error))?;
            target.write(self.options, |out| {
                jpeg::write_with_metadata(&bytes, &kept, out).map_err(codec::write_error)
            })?;
            watch.lap("write");
        }
        outcome.image = outcome.image.map(|image| image.with_metadata(metadata));
        self.deliver(
            Source { path, format: Some(Format::Jpeg), is_cut: false, losses: Vec::new() },
            target,
            outcome,
            watch,
        )
    }
}
