//! Where frames go, and what can be refused before there are any.

use std::fs::File;
use std::io::{BufWriter, Write};

use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::fit;
use crate::codec::format::Format;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::message::{Setting, message};
use crate::outcome::warning::Warning;
use crate::step::plan::Plan;

pub const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub enum Sink<'a> {
    /// The frames are only measured.
    Nowhere,
    /// The one frame becomes the outcome's image.
    Memory,
    /// Each frame is handed over on its device.
    Buffers(&'a dyn Fn(&Backend, Buffer) -> Result<()>),
    File(Format, &'a dyn Destination),
    /// Each frame goes to a file of its own.
    Numbered(Format, &'a dyn NumberedFiles),
}

/// One output, which appears whole or not at all.
pub trait Destination {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()>;
    /// Writes contents that need a real file, to go back over or to hand to another process.
    fn write_file(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()>;
    /// Writes contents that a pipe is to get as they are made.
    fn write_stream(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        self.write_file(contents)
    }
    /// Returns a file with no name, on a disk that has room for such an output.
    fn scratch_file(&self) -> Result<File> {
        tempfile::tempfile().map_err(|error| Error::io("make a temporary file", &error))
    }
    fn is_pipe(&self) -> bool {
        false
    }
    /// Whether it is the input's own file.
    fn replaces_input(&self) -> bool;
    /// Names it in an error that names no file yet.
    fn blame(&self, error: Error) -> Error;
}

/// A temporary file, which something else will put in an output's place.
pub struct OpenFile<'a> {
    pub file: File,
    replaces_input: bool,
    /// That output, unless another process has it.
    output: Option<&'a dyn Destination>,
}

impl<'a> OpenFile<'a> {
    pub fn new(file: File, replaces_input: bool) -> Self {
        Self { file, replaces_input, output: None }
    }

    pub fn in_place_of(output: &'a dyn Destination) -> Result<Self> {
        let file = output.scratch_file().map_err(|error| output.blame(error))?;
        Ok(Self { file, replaces_input: output.replaces_input(), output: Some(output) })
    }
}

impl Destination for OpenFile<'_> {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.write_file(&mut |file| {
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
            contents(&mut out)?;
            out.flush().map_err(write_error)
        })
    }

    fn write_file(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        contents(&self.file).map_err(|error| self.blame(error))
    }

    fn replaces_input(&self) -> bool {
        self.replaces_input
    }

    fn blame(&self, error: Error) -> Error {
        match self.output {
            Some(output) => output.blame(error),
            None => error,
        }
    }
}

pub trait NumberedFiles {
    /// Refuses the run before any write, if it could not write so many files from number `first` on.
    /// Returns a warning if there is one to give.
    fn check(&self, first: usize, count: Option<usize>) -> Result<Option<Warning>>;
    fn numbered(&self, number: usize) -> Box<dyn Destination + '_>;
}

/// What the sink must know of the source.
#[derive(Clone, Copy)]
pub struct Origin {
    /// `None` for what is not an image file.
    pub format: Option<Format>,
    /// The number of the first frame.
    pub first: usize,
    /// Whether that one was picked from several.
    pub is_picked: bool,
    pub is_stream: bool,
}

impl Origin {
    /// Returns what a file of this format lacks of the source as a whole.
    pub fn losses(self, format: Format, drops_frames: bool) -> Vec<Loss> {
        let mut losses = Vec::new();
        if self.format.map(Format::family) != Some(format.family()) {
            losses.push(Loss::Format { from: self.format.map_or("mesh", Format::name), to: format.name() });
        }
        if drops_frames || self.is_picked {
            losses.push(Loss::Frames);
        }
        losses
    }
}

/// Refuses to replace the input with a picture that has this metadata and these losses.
pub fn check_replacing(losses: &[Loss], metadata: &Metadata, options: &FileOptions) -> Result<()> {
    match losses.iter().find(|loss| !options.excuses(loss, metadata)) {
        Some(loss) => Err(Error::unsupported(message![
            "not replacing the input: that would lose data (",
            loss.message(),
            "); name another output, or give ",
            Setting::AllowLoss
        ])),
        None => Ok(()),
    }
}

impl Sink<'_> {
    pub fn is_video(self) -> bool {
        matches!(self, Self::File(format, _) if format.is_video())
    }

    /// Refuses what can be told from the plan and from the source's losses alone.
    pub fn check(
        self,
        origin: Origin,
        plan: &Plan,
        losses: Vec<Loss>,
        metadata: &Metadata,
        options: &FileOptions,
    ) -> Result<()> {
        let Self::File(format, destination) = self else { return Ok(()) };
        fit::check_size(plan.output, format).map_err(|error| destination.blame(error))?;
        fit::check_depth(format, options).map_err(|error| destination.blame(error))?;
        if !destination.replaces_input() {
            return Ok(());
        }
        let drops_frames = plan.frames != Some(1)
            && !format.holds_frames()
            && !format.is_video()
            && format != Format::Avif
            && !origin.is_stream;
        let losses = [origin.losses(format, drops_frames), losses].concat();
        check_replacing(&losses, metadata, options).map_err(|error| destination.blame(error))
    }
}
