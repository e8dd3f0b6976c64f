//! The public ways to read, process and write one file.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;

use super::input::{self, Input};
use super::job::Job;
use super::route::Router;
use super::target::{Source, Target};
use crate::codec::fit::{self, Fitted};
use crate::codec::format::Format;
use crate::codec::options::FileOptions;
use crate::codec::{self, mesh};
use crate::engine::Engine;
use crate::engine::frames::Feed;
use crate::error::Result;
use crate::image::Image;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::voxelize::Voxelize;

impl FileOptions {
    /// Reads an image file, or `-` for standard input. Its orientation is applied, and its metadata
    /// stays with it through every operation. What an [`Image`] cannot hold, such as a fifth channel,
    /// is left out; [`Engine::run_file`] warns of that.
    ///
    /// A large file is mapped into memory, so no other program may shorten it meanwhile.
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

    /// Like [`FileOptions::save`], to any writer, such as a `&mut Vec<u8>`.
    ///
    /// # Errors
    /// If the image is too large for the format, or the writer fails.
    pub fn encode(&self, image: &Image, format: Format, mut out: impl Write) -> Result<Vec<String>> {
        let Fitted { image, losses, notes } = fit::fit(image, format, self)?;
        codec::encode(&image, format, self, &mut out)?;
        out.flush().map_err(codec::write_error)?;
        Ok([losses, notes].concat())
    }
}

impl Engine {
    /// Reads `input`, runs the pipeline and writes `output`; with no output it only measures.
    /// Either may be `-`. The two may be one file, unless that would lose part of it.
    ///
    /// Every frame of an animation or a stack is processed, a few at a time.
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
        let target = output.map(|path| Target::named(path, options)).transpose()?;
        let (input, job) = (input.as_ref(), Job { engine: self, pipeline, options });
        Router::default().run(job, input::subject(input), target)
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
        let target = output.map(|path| Target::named(path, options)).transpose()?;
        let mesh = mesh.as_ref();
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
