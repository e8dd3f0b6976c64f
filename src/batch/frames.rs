//! Sequences on their way to a file, or to a file for each frame.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use super::file::{Job, Source, Target};
use super::input::{self, Input};
use crate::codec::format::Format;
use crate::codec::options::FileOptions;
use crate::codec::{self, fit, mesh};
use crate::engine::Engine;
use crate::engine::frames::{Feed, Sink};
use crate::error::Result;
use crate::image::Image;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::voxelize::Voxelize;
use crate::stream::Stream;

/// The path with its file name's `%d` or `%04d` filled in. A name with more signs is from a URL.
pub fn numbered(path: &Path, number: usize) -> Option<PathBuf> {
    let (before, after) =
        path.file_name()?.to_str()?.split_once('%').filter(|(_, after)| !after.contains('%'))?;
    let (digits, rest) = match after.as_bytes() {
        [b'd', ..] => (0, &after[1..]),
        [b'0', digits @ b'1'..=b'9', b'd', ..] => (usize::from(digits - b'0'), &after[3..]),
        _ => return None,
    };
    Some(path.with_file_name(format!("{before}{number:0digits$}{rest}")))
}

impl Engine {
    /// Slices the STL or OBJ mesh in `mesh`, runs `then` on the slices, and writes them to `output`
    /// as [`Engine::run_file`] writes any frames. With no extension to go by, they are a TIFF.
    ///
    /// # Errors
    /// If the mesh is damaged or empty, or its grid is over the pixel limit; else as for [`Engine::run_file`].
    pub fn voxelize_file(
        &self,
        mesh: &Path,
        output: Option<&Path>,
        voxelize: &Voxelize,
        then: &Pipeline,
        options: &FileOptions,
    ) -> Result<Outcome> {
        let target = output.map(|path| Target::named(path, options)).transpose()?;
        Job { engine: self, pipeline: then, options }.on(input::subject(mesh), |job| {
            let mut warnings = Vec::new();
            let grid = input::read_any(mesh).and_then(|bytes| {
                voxelize.grid(&mesh::decode(&bytes, voxelize.surface)?, options.max_pixels, &mut warnings)
            });
            let source = Source { path: mesh, format: None, is_cut: false, losses: warnings };
            grid.and_then(|grid| job.run_frames(&RefCell::new(source), Feed::Mesh(&grid), target))
                .map_err(|error| error.about(input::name(mesh)))
        })
    }
}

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
            Ok(Stream::new(picked.map_or(total, |_| 1), move |index| {
                let decoded =
                    frames.get(picked.unwrap_or(index)).map_err(|error| error.about(input::name(path)))?;
                input.release();
                source.borrow_mut().losses.extend(decoded.losses);
                Ok(decoded.image)
            }))
        };
        self.run_frames(&source, Feed::Images(&open), target)
    }

    fn run_frames(self, source: &RefCell<Source>, feed: Feed, target: Option<Target>) -> Result<Outcome> {
        let notes = RefCell::new(Outcome::default());
        let write = target.map(|target| {
            let notes = &notes;
            move |frames: &mut Stream<Image>| {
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
        frames: &mut Stream<Image>,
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
                encode(&mut Stream::new(total, |_| next(target, false)), self.options, out)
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
