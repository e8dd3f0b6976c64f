//! Where frames go. Every image that gpublur writes is fitted to its format and checked here.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use super::resizing;
use super::session::{Frame, Frames, Session, on_cpu};
use crate::backend::Backend;
use crate::codec::failure::{Attempt, Declined, write_error};
use crate::codec::file_options::FileOptions;
use crate::codec::fit;
use crate::codec::format::Format;
use crate::codec::interface::{CardWriter, Remarks};
use crate::codec::metadata::fit::Fitting;
use crate::color::yuv;
use crate::error::{Error, Result};
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Colour, Metadata};
use crate::image::{Channels, Image, Shape};
use crate::ops::plan::Plan;
use crate::sequence::Sequence;
use crate::video;

pub const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub enum Sink<'a> {
    /// The frames are only measured.
    Nowhere,
    /// The one frame becomes the outcome's image.
    Memory,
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
    fn is_pipe(&self) -> bool {
        false
    }
    /// Whether it is the input's own file.
    fn replaces_input(&self) -> bool;
    /// Names it in an error that names no file yet.
    fn blame(&self, error: Error) -> Error;
}

pub trait NumberedFiles {
    /// Refuses the run before any write, if it could not write so many files from number `first` on.
    /// Returns a warning if there is one to give.
    fn check(&self, first: usize, count: Option<usize>) -> Result<Option<String>>;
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
    fn losses(self, format: Format, drops_frames: bool) -> Vec<Loss> {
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
fn check_replacing(losses: &[Loss], metadata: &Metadata, options: &FileOptions) -> Result<()> {
    match losses.iter().find(|loss| !options.excuses(loss, metadata)) {
        Some(loss) => Err(Error::unsupported(format!(
            "not replacing the input: that would lose data ({loss}); name another output, or give --allow-loss"
        ))),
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
        let drops_frames = plan.frames != Some(1)
            && !format.holds_frames()
            && !format.is_video()
            && format != Format::Avif
            && !origin.is_stream;
        if !destination.replaces_input() {
            return Ok(());
        }
        let losses = [origin.losses(format, drops_frames), losses].concat();
        check_replacing(&losses, metadata, options).map_err(|error| destination.blame(error))
    }

    /// Takes as many of the frames as it has room for.
    pub fn take<B: Backend>(
        self,
        session: &Session<B>,
        origin: Origin,
        frames: &mut Frames<B>,
    ) -> Result<()> {
        let (total, is_still) = (frames.total, frames.is_still());
        let output = |format, drops_frames: bool| Output {
            session,
            origin,
            format,
            drops_frames,
            frames: if drops_frames { Some(1) } else { total },
        };
        match self {
            Self::Nowhere => {}
            Self::Memory if !is_still => {
                return Err(Error::usage("particles make frames; use `run_file` or a `Batch`"));
            }
            Self::Memory => {
                let image = frames.pull()?.map(|frame| session.download(frame)).transpose()?;
                session.outcome.borrow_mut().image = image;
            }
            Self::Numbered(format, files) => {
                let first = if is_still || origin.is_stream { origin.first } else { 0 };
                files.check(first, total)?.into_iter().for_each(|warning| session.warn(warning));
                // Numbered files that replace numbered files each keep their own frame.
                let origin = Origin { is_picked: origin.is_picked && !origin.is_stream, ..origin };
                let output =
                    Output { origin, frames: Some(1), ..output(format, !is_still && !origin.is_stream) };
                for (number, frame) in (first..).zip(frames) {
                    output.write_still(frame?, &*files.numbered(number))?;
                }
            }
            Self::File(format, destination) if format.is_video() || format == Format::Avif && !is_still => {
                output(format, false).write_video(frames, destination)?
            }
            Self::File(format, destination) if origin.is_stream && joins(origin, format, destination) => {
                Output { frames: Some(1), ..output(format, false) }.write_joined(frames, destination)?;
            }
            Self::File(format, destination) if !is_still && format.holds_frames() => {
                output(format, false).write_sequence(frames, destination)?;
            }
            Self::File(format, destination) => {
                let Some(first) = frames.pull()? else { return Ok(()) };
                output(format, !is_still).write_still(first, destination)?;
                if !is_still {
                    let of_all = total.map(|total| format!(" of {total}")).unwrap_or_default();
                    session.warn(format!(
                        "{format} holds one frame, so only the first{of_all} was written; use GIF, PNG, WebP or \
                         TIFF, or a name such as frame_%04d.{}",
                        format.extension()
                    ));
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

/// Writes files of one format.
struct Output<'a, B> {
    session: &'a Session<'a, B>,
    origin: Origin,
    format: Format,
    /// The source has frames that a file will not get.
    drops_frames: bool,
    /// The number of frames that a file gets, if that is known.
    frames: Option<usize>,
}

impl<B: Backend> Output<'_, B> {
    fn write_still(&self, frame: Frame<B>, destination: &dyn Destination) -> Result<()> {
        let (writer, mut declined) = (self.format.writer()?, None);
        if let Some(card_writer) = writer.on_card.as_ref().filter(|_| B::HAS_CODECS) {
            match self.write_by_card(&frame, card_writer, destination)? {
                Ok(()) => return Ok(()),
                Err(reason) => declined = Some(reason),
            }
        }
        let (image, options) = (self.fitted(frame, destination)?, self.session.options);
        self.session.timed(on_cpu("encode and write", declined), || {
            destination
                .write(&mut |out| (writer.still)(&image, self.format, options, out).map_err(write_error))
        })
    }

    /// Has the device encode the frame, if the format holds its pixels as they are.
    fn write_by_card(
        &self,
        frame: &Frame<B>,
        writer: &CardWriter,
        destination: &dyn Destination,
    ) -> Result<Attempt<()>> {
        let (shape, options, start) = (B::shape(&frame.buffer), self.session.options, Instant::now());
        fit::check_size(shape, self.format).map_err(|error| destination.blame(error))?;
        let has_more = !frame.bands.is_empty()
            || frame.metadata.video.is_some()
            || fit::needs_srgb(shape, &frame.metadata, self.format, options);
        if fit::nearest(shape, self.format.writer()?, options) != shape || has_more {
            return Ok(Err(Declined("its pixels must be converted first")));
        }
        let encoding = match options
            .card_codecs
            .take(shape)
            .and_then(|()| (writer.encoding)(shape, &frame.metadata, options))
        {
            Ok(encoding) => encoding,
            Err(declined) => return Ok(Err(declined)),
        };
        let coded = match self.session.backend.encode(&frame.buffer, &encoding)? {
            Ok(coded) => coded,
            Err(declined) => return Ok(Err(declined)),
        };
        self.session.outcome.borrow_mut().add_time("encode on the card", start.elapsed());

        let mut remarks = Remarks::default();
        let metadata =
            fit::fit_metadata(&frame.metadata, shape, false, self.fitting(destination), &mut remarks)?;
        self.accept(remarks, &frame.metadata, destination)?;
        let mut write = |out: &mut dyn Write| {
            (writer.write)(&encoding, shape, &metadata, &coded, out).map_err(write_error)
        };
        self.session.timed("write", || destination.write(&mut write)).map(Ok)
    }

    fn write_sequence(&self, frames: &mut Frames<B>, destination: &dyn Destination) -> Result<()> {
        let encode = self.format.writer()?.sequence.expect("the format holds frames");
        let mut images = Sequence::new(frames.total, |_| {
            frames.pull()?.map(|frame| self.fitted(frame, destination)).transpose()
        });
        destination.write_file(&mut |file| {
            let first = images.pull()?.expect("a source has at least one frame");
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
            encode(first, &mut images, self.session.options, &mut out)
                .and_then(|()| out.flush())
                .map_err(write_error)
        })
    }

    fn write_joined(&self, frames: &mut Frames<B>, destination: &dyn Destination) -> Result<()> {
        let (encode, options) = (self.format.writer()?.still, self.session.options);
        destination.write(&mut |out| {
            frames.try_for_each(|frame| {
                let image = self.fitted(frame?, destination)?;
                let write = || {
                    encode(&image, self.format, options, out).and_then(|()| out.flush()).map_err(write_error)
                };
                self.session.timed("encode and write", write)
            })
        })
    }

    fn write_video(&self, frames: &mut Frames<B>, destination: &dyn Destination) -> Result<()> {
        let (format, options) = (self.format, self.session.options);
        let first = frames.pull()?.expect("a source has at least one frame");
        let metadata = first.metadata.clone();
        let first = self.video_frame(first, destination)?;
        let mut rest = Sequence::new(frames.remaining(), |_| {
            frames.pull()?.map(|frame| self.video_frame(frame, destination)).transpose()
        });
        fit::check_size(first.shape(), format).map_err(|error| destination.blame(error))?;

        let mut remarks = Remarks::default();
        let coding = video::Coding::new(&first, metadata.mapping, format, options, &mut remarks);
        let writing = video::Writing {
            coding,
            keep: options.kept_metadata(&metadata, destination.replaces_input()),
            options,
        };
        writing.add_remarks(&mut remarks);
        self.accept(remarks, &metadata, destination)?;
        let mut first = Some(first);
        let mut write = |file: &File| {
            let unwritten = writing.write(first.take().expect("it is written once"), &mut rest, file)?;
            self.accept(
                Remarks { losses: unwritten.into_iter().collect(), ..Remarks::default() },
                &metadata,
                destination,
            )
        };
        if format == Format::Y4m {
            destination.write_stream(&mut write)
        } else {
            destination.write_file(&mut write)
        }
    }

    /// Returns a video's frame on the host. It keeps its planes if the format holds their alpha and their colours.
    fn video_frame(&self, frame: Frame<B>, destination: &dyn Destination) -> Result<Image> {
        let image = self.session.download(frame)?;
        let metadata = image.metadata();
        // ffmpeg writes no profile into an animated AVIF.
        let options = &FileOptions {
            to_srgb: self.session.options.to_srgb || self.format == Format::Avif,
            ..self.session.options.clone()
        };
        let mut fitting = Fitting { options, ..self.fitting(destination) };
        // AVI has alpha only in a lossless codec.
        if self.format == Format::Avi
            && video::is_lossless(metadata, options)
            && metadata.colour == Colour::default()
        {
            fitting.format = Format::Matroska;
        }
        if let Some(clip) = metadata.planar_clip() {
            let shape = Shape { channels: Channels::new(true, clip.layout.has_alpha), ..image.shape() };
            let holds_alpha = fit::nearest(shape, fitting.format.writer()?, options) == shape;
            if holds_alpha && !fit::needs_srgb(shape, metadata, fitting.format, options) {
                return Ok(image);
            }
        }
        self.fit(&yuv::to_rgb(&image)?, fitting, Remarks::default(), destination)
    }

    fn fitting(&self, destination: &dyn Destination) -> Fitting<'_> {
        let replaces_input = destination.replaces_input();
        Fitting { format: self.format, options: self.session.options, frames: self.frames, replaces_input }
    }

    /// Returns the frame on the host, as the format can hold it.
    fn fitted(&self, frame: Frame<B>, destination: &dyn Destination) -> Result<Image> {
        let mut remarks = Remarks::default();
        let file = frame.metadata.video.as_ref().and_then(|video| video.clip.file.as_ref());
        if file.is_some_and(|file| file.others.iter().any(|track| track.kind == "audio"))
            && !self.session.options.drops_audio
        {
            remarks.notes.push(format!("{} has no sound", self.format));
        }
        let image = self.session.download(resizing::with_square_pixels(self.session.backend, frame)?)?;
        self.fit(&image, self.fitting(destination), remarks, destination)
    }

    fn fit(
        &self,
        image: &Image,
        fitting: Fitting,
        mut remarks: Remarks,
        destination: &dyn Destination,
    ) -> Result<Image> {
        let fitted = fit::fit(image, fitting, &mut remarks).map_err(|error| destination.blame(error))?;
        self.accept(remarks, image.metadata(), destination).map(|()| fitted)
    }

    /// Warns of what fitting cost, or refuses to replace the input with a file that holds less than it does.
    fn accept(&self, remarks: Remarks, metadata: &Metadata, destination: &dyn Destination) -> Result<()> {
        self.session.note_losses(remarks.losses);
        remarks.notes.into_iter().for_each(|note| self.session.warn(note));
        let losses =
            [&self.origin.losses(self.format, self.drops_frames)[..], &self.session.losses.borrow()].concat();
        if !losses.is_empty() && destination.replaces_input() {
            check_replacing(&losses, metadata, self.session.options)
                .map_err(|error| destination.blame(error))?;
            losses.iter().for_each(|loss| self.session.warn(loss.to_string()));
        }
        Ok(())
    }
}
