//! Every image that gpublur writes is fitted to its format and checked here.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::finishing::Finished;
use super::sink::{BUFFER_BYTES, Destination, Origin, check_replacing};
use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::fit;
use crate::codec::format::Format;
use crate::codec::interface::{Encoded, Remarks};
use crate::codec::metadata::fit::Fitting;
use crate::codec::tiff::writer::{CodedPage, write_pages};
use crate::color::yuv;
use crate::error::Result;
use crate::image::metadata::{Colour, Metadata};
use crate::image::{Channels, Image, Shape};
use crate::outcome::warning::Warning;
use crate::sequence::Sequence;
use crate::step::session::{Session, on_cpu};
use crate::video;

/// Writes files of one format.
pub struct FileWriter<'a> {
    pub session: &'a Session<'a>,
    pub origin: Origin,
    pub format: Format,
    /// The source has frames that a file will not get.
    pub drops_frames: bool,
    /// The number of frames that a file gets, if that is known.
    pub frames: Option<usize>,
}

impl FileWriter<'_> {
    pub fn write_still(&self, frame: Finished, destination: &dyn Destination) -> Result<()> {
        let declined = match &frame {
            Finished::Encoded { shape, metadata, write } => {
                return self.write_encoded(*shape, metadata, write, destination);
            }
            Finished::Page(_) => {
                let mut page = Some(self.tiff_page(frame, destination)?);
                let write = &mut |out: &mut dyn Write| {
                    write_pages(page.take().expect("it is written once"), &mut Sequence::empty(), out)
                        .map_err(write_error)
                };
                return self.session.timed_on_host("write", || destination.write(write));
            }
            Finished::Pixels(_, declined) => *declined,
            Finished::Nothing => None,
        };
        let encode = self.format.writer()?.still;
        let image = self.fitted(frame, destination)?;
        self.session.timed_on_host(on_cpu("encode and write", declined), || {
            destination
                .write(&mut |out| encode(&image, self.format, self.session.options, out).map_err(write_error))
        })
    }

    fn write_encoded(
        &self,
        shape: Shape,
        metadata: &Metadata,
        write: &Encoded,
        destination: &dyn Destination,
    ) -> Result<()> {
        let kept = self.fitted_metadata(metadata, shape, destination)?;
        self.session
            .timed_on_host("write", || destination.write(&mut |out| write(&kept, out).map_err(write_error)))
    }

    /// Returns the metadata to write with pixels that need no fitting.
    pub fn fitted_metadata(
        &self,
        metadata: &Metadata,
        shape: Shape,
        destination: &dyn Destination,
    ) -> Result<Metadata> {
        let mut remarks = Remarks::default();
        let kept = fit::fit_metadata(metadata, shape, false, self.fitting(destination), &mut remarks)?;
        self.accept(remarks, metadata, destination)?;
        Ok(kept)
    }

    fn tiff_page(&self, frame: Finished, destination: &dyn Destination) -> Result<CodedPage> {
        let Finished::Page(CodedPage { coded, metadata }) = frame else {
            return Ok(CodedPage::of(&self.fitted(frame, destination)?));
        };
        let metadata = self.fitted_metadata(&metadata, coded.storage.shape(), destination)?.into();
        Ok(CodedPage { coded, metadata })
    }

    pub fn write_stack(&self, frames: &mut Sequence<Finished>, destination: &dyn Destination) -> Result<()> {
        let mut pages = Sequence::new(frames.total, |_| {
            frames.pull()?.map(|frame| self.tiff_page(frame, destination)).transpose()
        });
        destination.write_file(&mut |file| {
            let first = pages.pull()?.expect("a source has at least one frame");
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
            write_pages(first, &mut pages, &mut out).and_then(|()| out.flush()).map_err(write_error)
        })
    }

    pub fn write_sequence(
        &self,
        frames: &mut Sequence<Finished>,
        destination: &dyn Destination,
    ) -> Result<()> {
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

    pub fn write_joined(&self, frames: &mut Sequence<Finished>, destination: &dyn Destination) -> Result<()> {
        let encode = self.format.writer()?.still;
        let options = self.session.options;
        destination.write(&mut |out| {
            for frame in frames.by_ref() {
                let image = self.fitted(frame?, destination)?;
                self.session.timed_on_host("encode and write", || {
                    encode(&image, self.format, options, out).map_err(write_error)?;
                    out.flush().map_err(write_error)
                })?;
            }
            Ok(())
        })
    }

    pub fn write_video(&self, frames: &mut Sequence<Finished>, destination: &dyn Destination) -> Result<()> {
        let format = self.format;
        let options = self.session.options;
        let first = frames.pull()?.expect("a source has at least one frame").into_image();
        let metadata = first.metadata().clone();
        let first = self.video_frame(first, destination)?;
        let mut rest = Sequence::new(frames.remaining(), |_| {
            frames.pull()?.map(|frame| self.video_frame(frame.into_image(), destination)).transpose()
        });
        fit::check_size(first.shape(), format).map_err(|error| destination.blame(error))?;

        let mut remarks = Remarks::default();
        let coding = video::Coding::new(&first, metadata.transform, format, options, &mut remarks);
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
            let remarks = Remarks { losses: unwritten.into_iter().collect(), ..Remarks::default() };
            self.accept(remarks, &metadata, destination)
        };
        if format == Format::Y4m {
            destination.write_stream(&mut write)
        } else {
            destination.write_file(&mut write)
        }
    }

    /// Fits a video's frame. It keeps its planes if the format holds their alpha and their colours.
    fn video_frame(&self, image: Image, destination: &dyn Destination) -> Result<Image> {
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

    /// Returns the frame as the format can hold it.
    fn fitted(&self, frame: Finished, destination: &dyn Destination) -> Result<Image> {
        let mut remarks = Remarks::default();
        let image = frame.into_image();
        let file = image.metadata().video.as_ref().and_then(|video| video.clip.file.as_ref());
        let has_sound = file.is_some_and(|file| file.others.iter().any(|track| track.kind == "audio"));
        if has_sound && !self.session.options.drops_audio {
            remarks.notes.push(Warning::NoSound { format: self.format.name() });
        }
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
        self.accept(remarks, image.metadata(), destination)?;
        Ok(fitted)
    }

    /// Warns of what fitting cost, or refuses to replace the input with a file that holds less than it does.
    pub fn accept(&self, remarks: Remarks, metadata: &Metadata, destination: &dyn Destination) -> Result<()> {
        self.session.note_remarks(remarks);
        let losses =
            [&self.origin.losses(self.format, self.drops_frames)[..], &self.session.losses.borrow()].concat();
        if !losses.is_empty() && destination.replaces_input() {
            check_replacing(&losses, metadata, self.session.options)
                .map_err(|error| destination.blame(error))?;
            for loss in losses {
                self.session.warn(Warning::Loss(loss));
            }
        }
        Ok(())
    }
}
