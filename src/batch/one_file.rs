//! The public ways to take one file through a pipeline.

use std::path::Path;

use super::atomic;
use super::job::Job;
use super::protection::{Protected, remove_stale_output};
use super::target::Target;
use crate::codec::file_options::FileOptions;
use crate::codec::input::InputFile;
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};
use crate::ops::mask::Mask;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::region::lookup::{SourceFile, Subject};
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::sink::Destination;
use crate::run::source::Source;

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
    /// let engine = Engine::new(Device::Auto);
    /// let soften = Pipeline::new().then(Blur::gaussian(3.0)?);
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
        self.run_input(Input::File(input.as_ref()), output, pipeline, options)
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
        self.run_input(Input::Mesh(mesh.as_ref(), voxelize), output, then, options)
    }

    /// Does what [`Engine::run_file`] does, with any kind of input.
    ///
    /// # Errors
    /// As for [`Engine::run_file`] and [`Engine::voxelize_file`].
    pub fn run_input(
        &self,
        input: Input,
        output: Option<&Path>,
        pipeline: &Pipeline,
        options: &FileOptions,
    ) -> Result<Outcome> {
        run_one(Some(self), input, output, pipeline, options)
    }
}

impl Pipeline {
    /// Finds what would stop [`Engine::run_input`], short of doing its work. A pipe is not looked into.
    ///
    /// # Errors
    /// Those that the run would have.
    pub fn check_input(&self, input: Input, output: Option<&Path>, options: &FileOptions) -> Result<()> {
        if input.path().is_some_and(atomic::is_pipe) {
            return Ok(());
        }
        run_one(None, input, output, self, options).map(drop)
    }
}

/// What a run on one source reads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// Whatever [`Engine::run_file`] takes.
    File(&'a Path),
    /// A mesh, and how to slice it.
    Mesh(&'a Path, &'a Voxelize),
    /// A mask, and the size and the depth to draw it at.
    Drawing(&'a Mask, [usize; 2], Depth),
}

impl<'a> Input<'a> {
    /// The file that it reads, if any.
    pub fn path(self) -> Option<&'a Path> {
        match self {
            Self::File(path) | Self::Mesh(path, _) => Some(path),
            Self::Drawing(..) => None,
        }
    }

    fn open(self, options: &FileOptions) -> Result<Source> {
        match self {
            Self::File(path) => Source::of_path(path, options),
            Self::Mesh(path, voxelize) => Ok(Source::Mesh(InputFile::mesh(path)?, voxelize.clone())),
            Self::Drawing(mask, [width, height], depth) => {
                Ok(Source::Drawing(mask.clone(), Shape::new(width, height, Channels::Grey, depth)?))
            }
        }
    }
}

/// Runs one source, which is opened once the output has been checked. With no engine it only finds what would stop
/// the run.
fn run_one(
    engine: Option<&Engine>,
    source: Input,
    output: Option<&Path>,
    pipeline: &Pipeline,
    options: &FileOptions,
) -> Result<Outcome> {
    let input = source.path();
    // A lone picture's statistics have no frame number, so for those the end of a pipe is always waited for.
    let is_live = output.is_some_and(atomic::is_pipe) && !pipeline.measures();
    let reading = FileOptions { is_live, is_read_twice: pipeline.detects(), ..options.clone() };
    let options = &options.with_environment()?;
    let protected = &Protected::of(pipeline);
    let mut target = None;
    if let Some(path) = output {
        protected.check(path)?;
        let mut own = Target {
            protected: Some(protected),
            input: input.map(Into::into),
            ..Target::named(path, options)?
        };
        own.original = own.replaces_input().then(|| SourceFile::now(path));
        own.keeps_replaced = own.is_second_input();
        target = Some(own);
    }
    let job = source
        .open(&reading)
        .and_then(|source| Job::new(source, input.map(Subject::named), pipeline, options));
    let Some(engine) = engine else {
        job?.check(target)?;
        return Ok(Outcome::default());
    };
    job.and_then(|job| job.run(engine, target)).map_err(|error| match input.zip(output) {
        Some((input, output)) if pipeline.redacts() && !options.no_clobber => {
            remove_stale_output(input, output, error)
        }
        _ => error,
    })
}
