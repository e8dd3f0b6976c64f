//! The public ways to read and write one image.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::target::Target;
use crate::codec::common::parts::Parts;
use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::codec::sniff::sniff;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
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
        let image = InputFile::image(path.as_ref(), self.format)?.decode(self)?;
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
        Ok(Engine::new(Device::Cpu).write(image, target.sink(|| Format::Png), &options)?.warnings)
    }

    /// Like [`FileOptions::save`], to any writer, such as a `&mut Vec<u8>`.
    ///
    /// # Errors
    /// If the image is too large for the format, or the writer fails.
    pub fn encode(&self, image: &Image, format: Format, mut out: impl Write) -> Result<Vec<Warning>> {
        Ok(Engine::new(Device::Cpu).encode(image, format, self, &mut out)?.warnings)
    }
}

impl Engine {
    /// Does what [`FileOptions::decode`] does, on this engine's device where that has a decoder.
    ///
    /// # Errors
    /// As for [`FileOptions::decode`].
    pub fn decode(&self, bytes: &[u8], options: &FileOptions) -> Result<Outcome> {
        let source = Source::of_bytes(bytes, options)?;
        self.execute(&Task::new(source, Pipeline::new(), options), Sink::Memory)
    }

    /// Does what [`FileOptions::encode`] does, on this engine's device where that has an encoder.
    ///
    /// # Errors
    /// As for [`FileOptions::encode`].
    pub fn encode(
        &self,
        image: &Image,
        format: Format,
        options: &FileOptions,
        out: &mut dyn Write,
    ) -> Result<Outcome> {
        self.write(image, Sink::File(format, &CallersWriter::new(out)), options)
    }

    fn write(&self, image: &Image, sink: Sink, options: &FileOptions) -> Result<Outcome> {
        // The frame to pick and the pixel limit are for reading.
        let options = FileOptions { frame: None, max_pixels: u64::MAX, ..options.clone() };
        self.execute(&Task::new(Source::Image(image.clone()), Pipeline::new(), &options), sink)
    }
}

pub struct CallersWriter<'a>(RefCell<&'a mut dyn Write>);

impl<'a> CallersWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(RefCell::new(out))
    }
}

impl Destination for CallersWriter<'_> {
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
