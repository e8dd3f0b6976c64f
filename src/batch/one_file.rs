//! The public ways to read, process and write one file.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::atomic;
use super::job::Job;
use super::protection::{Protected, remove_stale_output};
use super::target::Target;
use crate::codec::common::parts::Parts;
use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::Input;
use crate::codec::sniff::sniff;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
use crate::region::lookup::{SourceFile, Subject};
use crate::run::engine::{Device, Engine};
use crate::run::pipeline::Pipeline;
use crate::run::sink::{Destination, Sink};
use crate::run::source::Source;
use crate::run::task::Task;

impl FileOptions {
    /// Reads an image file, or `-` for standard input. Its orientation is applied, and its metadata
    /// stays with it through every operation. What an [`Image`] cannot hold, such as a fifth channel,
    /// is left out; [`Engine::run_file`] warns of that.
    ///
    /// # Errors
    /// If the file cannot be read, is damaged or unsupported, is over the pixel limit, or has
    /// several frames and [`FileOptions::frame`] picks none.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Image> {
        let image = Input::image(path.as_ref(), self.format)?.decode(self)?;
        let opened_from = path.as_ref().canonicalize().ok();
        let metadata = Metadata { opened_from, ..Metadata::clone(image.metadata()) };
        Ok(image.with_metadata(metadata))
    }

    /// Like [`FileOptions::open`], from memory. TGA has no signature, so [`FileOptions::format`] must name it.
    ///
    /// # Errors
    /// As for [`FileOptions::open`].
    pub fn decode(&self, bytes: &[u8]) -> Result<Image> {
        Ok(sniff(bytes, self.format)?.decode(Parts::Memory(bytes), self)?.image)
    }

    /// Writes an image, whole or not at all, or `-` for standard output. The format is the one that
    /// was set, else the extension's, else PNG. Returns a warning for each loss that it forced.
    ///
    /// # Errors
    /// If the extension is not an image format's, or the file cannot be written.
    pub fn save(&self, image: &Image, path: impl AsRef<Path>) -> Result<Vec<Warning>> {
        let target = Target { is_pattern: false, ..Target::named(path.as_ref(), self)? };
        let source = image.metadata().opened_from.as_ref();
        let replaces_source = source.is_some() && path.as_ref().canonicalize().ok().as_ref() == source;
        let options = self.clone().metadata(self.kept_metadata(image.metadata(), replaces_source));
        options.write(image, target.sink(|| Format::Png))
    }

    /// Like [`FileOptions::save`], to any writer, such as a `&mut Vec<u8>`.
    ///
    /// # Errors
    /// If the image is too large for the format, or the writer fails.
    pub fn encode(&self, image: &Image, format: Format, out: impl Write) -> Result<Vec<Warning>> {
        self.write(image, Sink::File(format, &CallersWriter(RefCell::new(out))))
    }

    fn write(&self, image: &Image, sink: Sink) -> Result<Vec<Warning>> {
        // The frame to pick and the pixel limit are for reading.
        let options = Self { frame: None, max_pixels: u64::MAX, ..self.clone() };
        let task = Task::new(Source::Image(image.clone()), Pipeline::new(), &options);
        Ok(Engine::new(Device::Cpu).execute(&task, sink)?.warnings)
    }
}

pub struct CallersWriter<W>(pub RefCell<W>);

impl<W: Write> Destination for CallersWriter<W> {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut out = self.0.borrow_mut();
        contents(&mut *out)?;
        out.flush().map_err(write_error)
    }

    fn write_file(&self, _: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        Err(Error::usage("a writer takes one image, and not a sequence"))
    }

    fn replaces_input(&self) -> bool {
        false
    }

    fn blame(&self, error: Error) -> Error {
        error
    }
}

impl Engine {
    /// Reads `input`, runs the pipeline and writes `output`; with no output it only measures.
    /// Either may be `-`. The two may be one file, unless that would lose part of it.
    ///
    /// Every frame of an animation, a stack or a video is processed, a few at a time. An `input` such as
    /// `frames/%04d.png`, which is not itself a file, stands for the numbered files as one sequence.
    ///
    /// ```
    /// use gpublur::{Blur, Device, Engine, FileOptions, Pipeline};
    ///
    /// # let scratch = tempfile::tempdir().unwrap();
    /// # let out = scratch.path().join("out.png");
    /// let (engine, soften) = (Engine::new(Device::Auto), Pipeline::new().then(Blur::gaussian(3.0)?));
    /// let outcome = engine.run_file("samples/dandelions.jpg", Some(&out), &soften, &FileOptions::new())?;
    /// for warning in outcome.warnings {
    ///     eprintln!("{warning}");
    /// }
    /// assert!(out.exists());
    /// # Ok::<(), gpublur::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`FileOptions::open`], [`Engine::run`] and [`FileOptions::save`].
    pub fn run_file(
        &self,
        input: impl AsRef<Path>,
        output: Option<&Path>,
        pipeline: &Pipeline,
        options: &FileOptions,
    ) -> Result<Outcome> {
        // A lone picture's statistics have no frame number, so for those the end of a pipe is always waited for.
        let measures = pipeline.measures();
        let is_live = output.is_some_and(atomic::is_pipe) && !measures;
        let source = || Source::of_path(input.as_ref(), &FileOptions { is_live, ..options.clone() });
        run_one(Some(self), source, Some(input.as_ref()), output, pipeline, options)
    }

    /// Slices the STL or OBJ mesh in `mesh`, runs `then` on the slices, and writes them to `output`
    /// as [`Engine::run_file`] writes any frames. With no extension to go by, they are a TIFF.
    ///
    /// # Errors
    /// If the mesh is damaged or empty, or its grid is over the pixel limit; else as for [`Engine::run_file`].
    pub fn voxelize_file(
        &self,
        mesh: impl AsRef<Path>,
        output: Option<&Path>,
        voxelize: &Voxelize,
        then: &Pipeline,
        options: &FileOptions,
    ) -> Result<Outcome> {
        let source = || Ok(Source::Mesh(Input::mesh(mesh.as_ref())?, voxelize.clone()));
        run_one(Some(self), source, Some(mesh.as_ref()), output, then, options)
    }
}

/// Runs one source, which is opened once the output has been checked. `input` is its file, if it has one.
/// With no engine it only finds what would stop the run.
pub fn run_one(
    engine: Option<&Engine>,
    source: impl FnOnce() -> Result<Source>,
    input: Option<&Path>,
    output: Option<&Path>,
    pipeline: &Pipeline,
    options: &FileOptions,
) -> Result<Outcome> {
    let (options, protected) = (&options.with_environment()?, &Protected::of(pipeline));
    let target =
        output.map(|path| protected.check(path).and_then(|()| Target::named(path, options))).transpose()?;
    let target = target.map(|target| {
        let target = Target { protected: Some(protected), input: input.map(Into::into), ..target };
        let original = target.replaces_input().then(|| SourceFile::now(&target.path));
        Target { keeps_replaced: target.is_second_input(), original, ..target }
    });
    let job = source().and_then(|source| Job::new(source, input.map(Subject::named), pipeline, options));
    let Some(engine) = engine else { return job?.check(target).map(|()| Outcome::default()) };
    job.and_then(|job| job.run(engine, target)).map_err(|error| match input.zip(output) {
        Some((input, output)) if pipeline.redacts() && !options.no_clobber => {
            remove_stale_output(input, output, error)
        }
        _ => error,
    })
}
