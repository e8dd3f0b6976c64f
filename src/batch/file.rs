//! One file's way from its bytes to its output.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use super::input::{self, Input};
use super::route::Router;
use super::{frames, is_standard_stream, output};
use crate::codec::fit::{self, Fitted};
use crate::codec::format::Format;
use crate::codec::options::FileOptions;
use crate::codec::{self, Decoded, SeekWrite};
use crate::engine::{Engine, Start};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;

impl FileOptions {
    /// Reads an image file, or `-` for standard input. Its orientation is applied, and its metadata
    /// stays with it through every operation.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged or unsupported, is over the pixel limit, or has
    /// several frames and [`FileOptions::frame`] picks none.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Image> {
        let path = path.as_ref();
        let decoded =
            Input::read(path, self).and_then(|input| codec::decode(input.bytes(), input.format, self));
        Ok(decoded.map_err(|error| error.about(input::name(path)))?.image)
    }

    /// Like [`FileOptions::open`], from memory. TGA has no signature, so [`FileOptions::format`] must name it.
    ///
    /// # Errors
    /// As for [`FileOptions::open`].
    pub fn decode(&self, bytes: &[u8]) -> Result<Image> {
        Ok(codec::decode(bytes, Format::sniff(bytes, self.format)?, self)?.image)
    }

    /// Writes an image, whole or not at all, or `-` for standard output. The format is the one that
    /// was set, else the extension's, else PNG. Returns a warning for each loss that it forced.
    ///
    /// # Errors
    /// If the extension is not an image format's, or the file cannot be written.
    pub fn save(&self, image: &Image, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let target = Target::named(path.as_ref(), self)?;
        let format = target.format.unwrap_or(Format::Png);
        let Fitted { image, losses, notes } =
            fit::fit(image, format, self).map_err(|error| target.blame(error))?;
        target.write(self, |out| codec::encode(&image, format, self, out))?;
        Ok([losses, notes].concat())
    }

    /// Like [`FileOptions::save`], to memory.
    ///
    /// # Errors
    /// If the image is too large for the format.
    pub fn encode(&self, image: &Image, format: Format) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        codec::encode(&fit::fit(image, format, self)?.image, format, self, &mut bytes)?;
        Ok(bytes)
    }
}

impl Engine {
    /// Reads `input`, runs the pipeline and writes `output`; with no output it only measures.
    /// Either may be `-`. The two may be one file, unless that would lose part of it.
    ///
    /// Every frame of an animation or a stack is processed, a few at a time.
    ///
    /// # Errors
    /// As for [`FileOptions::open`], [`Engine::run`] and [`FileOptions::save`].
    pub fn run_file(
        &self,
        input: &Path,
        output: Option<&Path>,
        pipeline: &Pipeline,
        options: &FileOptions,
    ) -> Result<Outcome> {
        let target = output.map(|path| Target::named(path, options)).transpose()?;
        let job = Job { engine: self, pipeline, options };
        Router::new(job, [input].into_iter())?.run(job, input::subject(input), target)
    }
}

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub path: &'a Path,
    /// `None` takes the input's.
    pub format: Option<Format>,
    /// Make the folders above it, once there is something to write.
    pub makes_folders: bool,
    /// Its name has a place for each frame's number.
    pub is_pattern: bool,
}

impl<'a> Target<'a> {
    pub fn named(path: &'a Path, options: &FileOptions) -> Result<Self> {
        let mut target = Self {
            path,
            format: options.format,
            makes_folders: false,
            is_pattern: options.numbers_frames && frames::numbered(path, 0).is_some(),
        };
        if let (None, Some(extension)) = (options.format, path.extension()) {
            target.format = Some(extension.to_string_lossy().parse().map_err(|error| target.blame(error))?);
        }
        output::check(path, options.no_clobber).map_err(|error| target.blame(error))?;
        Ok(target)
    }

    pub fn blame(self, error: Error) -> Error {
        error.about(output::name(self.path))
    }

    pub fn write(
        self,
        options: &FileOptions,
        contents: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.make_folders()
            .and_then(|()| output::write(self.path, options.no_clobber, contents))
            .map_err(|error| self.blame(error))
    }

    pub fn write_seekable(
        self,
        options: &FileOptions,
        contents: impl FnOnce(&mut dyn SeekWrite) -> Result<()>,
    ) -> Result<()> {
        self.make_folders()
            .and_then(|()| output::write_seekable(self.path, options.no_clobber, contents))
            .map_err(|error| self.blame(error))
    }

    fn make_folders(self) -> Result<()> {
        let folder = self.path.parent().filter(|_| self.makes_folders);
        folder.map_or(Ok(()), std::fs::create_dir_all).map_err(|error| Error::io("make its folder", &error))
    }

    fn replaces(self, input: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok().filter(|_| !is_standard_stream(path));
        real(self.path).is_some_and(|own| Some(own) == real(input))
    }
}

/// Notes the time of each stage.
pub struct Stopwatch {
    last: Instant,
    laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: Vec::new() }
    }

    pub fn lap(&mut self, stage: &'static str) {
        self.laps.push((stage, std::mem::replace(&mut self.last, Instant::now()).elapsed()));
    }

    /// Takes over stages that the engine timed itself.
    pub fn absorb(&mut self, outcome: &mut Outcome) {
        self.laps.append(&mut outcome.timings);
        self.last = Instant::now();
    }
}

/// What an image was read from.
pub struct Source<'a> {
    pub path: &'a Path,
    /// `None` for a mesh.
    pub format: Option<Format>,
    /// One frame was picked from several.
    pub is_cut: bool,
    /// What the file holds and the image does not.
    pub losses: Vec<String>,
}

impl Source<'_> {
    /// Refuses an output that is the input's own file and would hold less than it does.
    pub fn check_replacing(
        &self,
        target: Target,
        format: Format,
        drops_frames: bool,
        losses: &[String],
    ) -> Result<()> {
        let changed = match self.format {
            Some(own) => {
                (own.family() != format.family()).then(|| format!("this {own} would become {format}"))
            }
            None => Some(format!("this mesh would become {format}")),
        };
        let cut = (self.is_cut || drops_frames).then(|| "its other frames would be lost".to_owned());
        let lost =
            self.losses.iter().chain(losses).next().map(|loss| format!("that would lose data ({loss})"));
        match changed.or(cut).or(lost).filter(|_| target.replaces(self.path)) {
            Some(harm) => {
                Err(Error::unsupported(format!("not replacing the input: {harm}; name another output"))
                    .about(self.path))
            }
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub engine: &'a Engine,
    pub pipeline: &'a Pipeline,
    pub options: &'a FileOptions,
}

impl Job<'_> {
    /// Calls `run` with the pipeline that has this file's own labels and masks.
    pub fn on(self, subject: Subject, run: impl FnOnce(Job) -> Result<Outcome>) -> Result<Outcome> {
        let mut warnings = Vec::new();
        let own = self
            .pipeline
            .for_file(subject, &mut warnings)
            .map_err(|error| error.about(input::name(subject.path)))?;
        let mut outcome = run(Job { pipeline: &own, ..self })?;
        outcome.warnings.extend(warnings);
        Ok(outcome)
    }

    pub fn run(self, path: &Path, target: Option<Target>) -> Result<Outcome> {
        self.stages(path, target).map_err(|error| error.about(input::name(path)))
    }

    /// Each form of the image is dropped as soon as the next exists.
    fn stages(self, path: &Path, target: Option<Target>) -> Result<Outcome> {
        self.engine.check_fault()?;
        let mut watch = Stopwatch::start();
        let input = Input::read(path, self.options)?;
        watch.lap("read");
        let (format, mut frames) = (input.format, codec::open(input.bytes(), input.format, self.options)?);
        let (total, is_one) = (frames.total, frames.total == 1 || self.options.frame.is_some());
        if !is_one || self.pipeline.makes_frames() || target.is_some_and(|target| target.is_pattern) {
            drop(frames);
            return self.run_sequence(path, &input, total, target);
        }
        let Decoded { image, losses } = frames.get(self.options.pick_frame(total)?)?;
        drop(frames);
        drop(input);
        watch.lap("decode");
        let mut outcome = self.engine.execute(Start::Image(image), self.pipeline, target.is_some())?;
        watch.absorb(&mut outcome);
        self.deliver(Source { path, format: Some(format), is_cut: total > 1, losses }, target, outcome, watch)
    }

    /// Writes the outcome's image, if it has one.
    pub fn deliver(
        self,
        source: Source,
        target: Option<Target>,
        mut outcome: Outcome,
        mut watch: Stopwatch,
    ) -> Result<Outcome> {
        outcome.warnings.extend_from_slice(&source.losses);
        if let (Some(target), Some(image)) = (target, outcome.image.take()) {
            let format = target.format.or(source.format).expect("an image has a format");
            let fitted = fit::fit(&image, format, self.options).map_err(|error| target.blame(error))?;
            drop(image);
            source.check_replacing(target, format, false, &fitted.losses)?;
            target.write(self.options, |out| codec::encode(&fitted.image, format, self.options, out))?;
            outcome.warnings.extend(fitted.losses.into_iter().chain(fitted.notes));
            watch.lap("encode and write");
        }
        Ok(Outcome { timings: watch.laps, ..outcome })
    }
}
