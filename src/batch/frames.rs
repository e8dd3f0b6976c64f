//! Sequences on their way to a file, or to a file for each frame.

use std::cell::RefCell;
use std::path::Path;

use super::input::{self, Input};
use super::job::Job;
use super::target::{Source, Target, numbered};
use crate::codec::format::Format;
use crate::codec::{self, fit};
use crate::engine::frames::{Feed, Sink};
use crate::error::Result;
use crate::image::Image;
use crate::ops::outcome::Outcome;
use crate::sequence::Sequence;

impl Job<'_> {
    pub fn run_sequence(
        self,
        path: &Path,
        input: &Input,
        total: usize,
        target: Option<Target>,
    ) -> Result<Outcome> {
        let picked = self.options.frame.map(|_| self.options.pick_frame(total)).transpose()?;
        let is_cut = picked.is_some() && total > 1;
        let source = RefCell::new(Source { path, format: Some(input.format), is_cut, losses: Vec::new() });
        let open = || {
            let (mut frames, source) = (codec::open(input.bytes(), input.format, self.options)?, &source);
            Ok(Sequence::new(picked.map_or(total, |_| 1), move |index| {
                let decoded =
                    frames.get(picked.unwrap_or(index)).map_err(|error| error.about(input::name(path)))?;
                input.release();
                source.borrow_mut().losses.extend(decoded.losses);
                Ok(decoded.image)
            }))
        };
        self.run_frames(&source, Feed::Images(&open), target)
    }

    pub fn run_frames(self, source: &RefCell<Source>, feed: Feed, target: Option<Target>) -> Result<Outcome> {
        let notes = RefCell::new(Outcome::default());
        let write = target.map(|target| {
            let notes = &notes;
            move |frames: &mut Sequence<Image>| {
                self.write_frames(source, frames, target, &mut notes.borrow_mut())
            }
        });
        let sink = write.as_ref().map(|write| write as Sink);
        let mut outcome = self.engine.run_frames(feed, self.pipeline, self.options.max_pixels, sink)?;
        source.borrow_mut().losses.drain(..).for_each(|loss| outcome.warn(loss));
        outcome.absorb(notes.take());
        Ok(outcome)
    }

    fn write_frames(
        self,
        source: &RefCell<Source>,
        frames: &mut Sequence<Image>,
        target: Target,
        notes: &mut Outcome,
    ) -> Result<()> {
        let (total, format) =
            (frames.total, target.format.or(source.borrow().format).unwrap_or(Format::Tiff));
        let mut next = |target: Target, is_alone: bool| {
            // What goes wrong on the way here is the input's fault, not the output's.
            let frame = frames.pull().map_err(|error| error.about(input::name(source.borrow().path)))?;
            let fitted = fit::fit(&frame, format, self.options).map_err(|error| target.blame(error))?;
            source.borrow().check_replacing(target, format, is_alone && total > 1, &fitted.losses)?;
            fitted.losses.into_iter().chain(fitted.notes).for_each(|note| notes.warn(note));
            Ok(fitted.image)
        };
        let mut write_one = |target: Target| {
            let frame = next(target, true)?;
            target.write(self.options, |out| codec::encode(&frame, format, self.options, out))
        };
        if target.is_pattern {
            let names = (self.options.frame.filter(|_| total == 1).unwrap_or(0)..)
                .map_while(|number| numbered(target.path, number));
            return names
                .take(total)
                .try_for_each(|path| write_one(Target { path: &path, makes_folders: true, ..target }));
        }
        match codec::sequence_encoder(format).filter(|_| total > 1) {
            Some(encode) => target.write_seekable(self.options, |out| {
                encode(&mut Sequence::new(total, |_| next(target, false)), self.options, out)
                    .map_err(codec::write_error)
            }),
            None => {
                write_one(target)?;
                if total > 1 {
                    let advice = format!(
                        "use GIF, PNG, WebP or TIFF, or a name such as frame_%04d.{}",
                        format.extension()
                    );
                    notes.warn(format!(
                        "{format} holds one frame, so only the first of {total} was written; {advice}"
                    ));
                }
                Ok(())
            }
        }
    }
}
