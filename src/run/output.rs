//! Decides how a sink takes the frames, and hands them over.

use super::finishing::{self, Finished};
use super::sink::{Destination, NumberedFiles, Origin, Sink};
use super::writing::FileWriter;
use crate::codec::format::Format;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::outcome::warning::Warning;
use crate::sequence::Sequence;
use crate::step::frame::Frame;
use crate::step::session::Session;

#[derive(Clone, Copy)]
enum Arrangement<'a> {
    Nowhere,
    Memory,
    Buffers(&'a dyn Fn(&Backend, Buffer) -> Result<()>),
    Numbered(Format, &'a dyn NumberedFiles),
    Video(Format, &'a dyn Destination),
    /// Whole files follow each other in one output.
    Joined(Format, &'a dyn Destination),
    /// An animation or a stack.
    Sequence(Format, &'a dyn Destination),
    /// The format holds only the first frame.
    Still(Format, &'a dyn Destination),
}

pub struct Output<'a> {
    arrangement: Arrangement<'a>,
    session: &'a Session<'a>,
    origin: Origin,
    /// The number of frames that come, if that is known.
    total: Option<usize>,
    /// The source's bytes, if it is a JPEG.
    pub jpeg: Option<&'a [u8]>,
}

impl<'a> Output<'a> {
    pub fn new(sink: Sink<'a>, session: &'a Session, origin: Origin, total: Option<usize>) -> Self {
        let is_still = total == Some(1);
        let arrangement = match sink {
            Sink::Nowhere => Arrangement::Nowhere,
            Sink::Memory => Arrangement::Memory,
            Sink::Buffers(take) => Arrangement::Buffers(take),
            Sink::Numbered(format, files) => Arrangement::Numbered(format, files),
            Sink::File(format, destination) => {
                if format.is_video() || (format == Format::Avif && !is_still) {
                    Arrangement::Video(format, destination)
                } else if origin.is_stream && joins(origin, format, destination) {
                    Arrangement::Joined(format, destination)
                } else if !is_still && format.holds_frames() {
                    Arrangement::Sequence(format, destination)
                } else {
                    Arrangement::Still(format, destination)
                }
            }
        };
        Self { arrangement, session, origin, total, jpeg: None }
    }

    /// Does all that the device has to do for a frame.
    pub fn finish(&self, frame: Frame) -> Result<Finished> {
        let image = match self.arrangement {
            Arrangement::Nowhere => return Ok(Finished::Nothing),
            Arrangement::Buffers(take) => {
                let buffer = finishing::bare_pixels(self.session, frame)?;
                take(&self.session.backend(), buffer)?;
                return Ok(Finished::Nothing);
            }
            Arrangement::Numbered(format, _) | Arrangement::Still(format, _) => {
                return finishing::for_still(self.session, frame, format, self.jpeg);
            }
            Arrangement::Sequence(Format::Tiff, _) => return finishing::for_tiff(self.session, frame, None),
            Arrangement::Memory | Arrangement::Video(..) => finishing::download(self.session, frame),
            Arrangement::Joined(..) | Arrangement::Sequence(..) => {
                finishing::download_square(self.session, frame)
            }
        };
        Ok(Finished::Pixels(image?, None))
    }

    /// Takes as many of the finished frames as it has room for.
    pub fn take(&self, frames: &mut Sequence<Finished>) -> Result<()> {
        let Self { session, origin, total, .. } = *self;
        let is_still = total == Some(1);
        let of_all = |format| FileWriter { session, origin, format, drops_frames: false, frames: total };
        let of_one = |format, drops_frames| FileWriter { drops_frames, frames: Some(1), ..of_all(format) };
        match self.arrangement {
            Arrangement::Nowhere => {}
            Arrangement::Buffers(_) => frames.try_for_each(|frame| frame.map(drop))?,
            Arrangement::Memory if !is_still => {
                return Err(Error::usage("there are several frames; use `run_file` or a `Batch`"));
            }
            Arrangement::Memory => {
                let image = frames.pull()?.map(Finished::into_image);
                session.outcome.borrow_mut().image = image;
            }
            Arrangement::Numbered(format, files) => {
                let first = if is_still || origin.is_stream { origin.first } else { 0 };
                if let Some(warning) = files.check(first, total)? {
                    session.warn(warning);
                }
                // Numbered files that replace numbered files each keep their own frame.
                let origin = Origin { is_picked: origin.is_picked && !origin.is_stream, ..origin };
                let writer = FileWriter { origin, ..of_one(format, !is_still && !origin.is_stream) };
                for (number, frame) in (first..).zip(frames) {
                    writer.write_still(frame?, &*files.numbered(number))?;
                }
            }
            Arrangement::Video(format, destination) => of_all(format).write_video(frames, destination)?,
            Arrangement::Joined(format, destination) => {
                of_one(format, false).write_joined(frames, destination)?
            }
            Arrangement::Sequence(Format::Tiff, destination) => {
                of_all(Format::Tiff).write_stack(frames, destination)?
            }
            Arrangement::Sequence(format, destination) => {
                of_all(format).write_sequence(frames, destination)?
            }
            Arrangement::Still(format, destination) => {
                let Some(first) = frames.pull()? else { return Ok(()) };
                of_one(format, !is_still).write_still(first, destination)?;
                if !is_still {
                    session.warn(Warning::OneFrameOnly {
                        format: format.name(),
                        extension: format.extension(),
                        total,
                    });
                }
            }
        }
        Ok(())
    }
}

/// Whether a stream's frames are to follow each other as whole files.
fn joins(origin: Origin, format: Format, destination: &dyn Destination) -> bool {
    let is_same_kind = origin.format.map(Format::family) == Some(format.family()) && !format.holds_frames();
    format.can_be_joined() && (destination.is_pipe() || is_same_kind)
}
