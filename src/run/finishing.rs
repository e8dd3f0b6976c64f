//! Takes a frame off its device: as a file's coded data if the GPU can make that, and otherwise as pixels.

use std::sync::Arc;
use std::time::Instant;

use crate::codec::failure::{Attempt, Declined};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Encoded, Remarks};
use crate::codec::metadata::fit::Fitting;
use crate::codec::tiff::storage::Storage;
use crate::codec::tiff::writer::CodedPage;
use crate::codec::{fit, jpeg, tiff};
use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::SQUARE;
use crate::image::{Image, Shape};
use crate::missing;
use crate::outcome::warning::Warning;
use crate::step::frame::Frame;
use crate::step::session::Session;

/// No real pixel is longer than this, and a header that says so must not make a huge picture.
const MAX_STRETCH: f64 = 16.0;

/// A frame that needs no device any more.
pub enum Finished {
    /// It was only measured.
    Nothing,
    /// Its pixels, with the reason if the GPU's encoder declined them.
    Pixels(Image, Option<Declined>),
    /// A page of a TIFF, whose metadata is still to be fitted.
    Page(CodedPage),
    Encoded {
        shape: Shape,
        metadata: Arc<Metadata>,
        write: Encoded,
    },
}

impl Finished {
    pub fn into_image(self) -> Image {
        let Self::Pixels(image, _) = self else { unreachable!("the sink asked for pixels") };
        image
    }
}

pub fn download(session: &Session, frame: Frame) -> Result<Image> {
    match frame.original {
        Some(image) => Ok(image.with_metadata(frame.metadata)),
        None => session.timed("download", |backend| frame.download(backend)),
    }
}

/// Returns a video's frame stretched as a player shows it, for a format whose pixels are square.
pub fn download_square(session: &Session, mut frame: Frame) -> Result<Image> {
    let aspect = frame.metadata.video.as_ref().map_or(SQUARE, |video| video.pixel_aspect);
    if aspect != SQUARE {
        let [across, down] = aspect.map(f64::from);
        let Shape { width, height, .. } = frame.buffer.shape();
        let filters = [(width, across / down), (height, down / across)].map(|(len, stretch)| {
            let shown = (len as f64 * stretch.clamp(1.0, MAX_STRETCH)).round();
            ResizeFilter::Lanczos.along(len, 0.0, len as f64 / shown, shown as usize)
        });
        frame.buffer = missing::resample(&session.backend(), &frame.buffer, filters, false, true)?;
        frame.original = None;
    }
    download(session, frame)
}

/// Returns a frame's pixels for an array, which has no place for bands and cannot say that it is HDR.
pub fn bare_pixels(session: &Session, frame: Frame) -> Result<Buffer> {
    const NAME: &str = "an array";
    if !frame.bands.is_empty() {
        session.note_losses([Loss::Bands { format: NAME, count: frame.bands.len() }]);
    }
    if let Some(value) = frame.metadata.raster.nodata.filter(|value| !value.is_nan()) {
        session.warn(Warning::NoDataInArray(frame.metadata.raster.value_of(value)));
    }
    // TIFF stands in for the array, since it has the same depths and cannot mark HDR either.
    let fitting =
        Fitting { format: Format::Tiff, options: session.options, frames: None, replaces_input: false };
    if !fit::needs_srgb(frame.buffer.shape(), &frame.metadata, fitting.format, session.options) {
        return Ok(frame.buffer);
    }
    let mut remarks = Remarks::default();
    let image = fit::in_srgb(&download(session, frame)?, fitting, &mut remarks)?;
    if !remarks.losses.is_empty() {
        session.note_losses([Loss::Hdr { format: NAME }]);
    }
    for note in remarks.notes {
        session.warn(note);
    }
    session.backend().upload(&image)
}

/// Finishes a frame that is to be a file of its own. `jpeg` is its source's bytes, if that is one.
pub fn for_still(session: &Session, frame: Frame, format: Format, jpeg: Option<&[u8]>) -> Result<Finished> {
    let shape = frame.buffer.shape();
    if format == Format::Tiff {
        return for_tiff(session, frame, None);
    }
    if let Some(file) = jpeg
        && format == Format::Jpeg
        && !frame.plan.effects.iter().any(|effect| effect.changes_pixels)
        && !fit::needs_srgb(shape, &frame.metadata, format, session.options)
        && let Some(write) = jpeg::reused(file, shape, &frame.metadata, session.options)
    {
        return Ok(Finished::Encoded { shape, metadata: frame.metadata, write });
    }
    let mut declined = None;
    if let (Backend::Cuda(stream), Some(encode)) = (session.backend(), format.writer()?.on_gpu) {
        let start = Instant::now();
        let attempt = match check_fits(&frame, format, session.options)? {
            Ok(()) => encode(&stream, frame.buffer.gpu(), &frame.metadata, session.options)?,
            Err(reason) => Err(reason),
        };
        match attempt {
            Ok(write) => {
                session.add_time_since(start, "encode on the GPU".into());
                return Ok(Finished::Encoded { shape, metadata: frame.metadata, write });
            }
            Err(reason) => declined = Some(reason),
        }
    }
    Ok(Finished::Pixels(download_square(session, frame)?, declined))
}

/// Finishes a page of a TIFF, or a window of one that has chunks of this size.
pub fn for_tiff(session: &Session, frame: Frame, chunk: Option<[usize; 2]>) -> Result<Finished> {
    let Backend::Cuda(stream) = session.backend() else {
        return Ok(Finished::Pixels(download_square(session, frame)?, None));
    };
    let start = Instant::now();
    let raster = &frame.metadata.raster;
    let storage = Storage::new(frame.buffer.shape(), frame.bands.len(), raster, chunk);
    let planes: Vec<_> = [&frame.buffer].into_iter().chain(&frame.bands).map(Buffer::gpu).collect();
    let attempt = match check_fits(&frame, Format::Tiff, session.options)? {
        Ok(()) => tiff::cuda::encode::code(&stream, &planes, storage, raster)?,
        Err(reason) => Err(reason),
    };
    Ok(match attempt {
        Ok(coded) => {
            session.add_time_since(start, "encode on the GPU".into());
            Finished::Page(CodedPage { coded, metadata: frame.metadata })
        }
        Err(reason) => Finished::Pixels(download_square(session, frame)?, Some(reason)),
    })
}

/// Declines a frame unless the format holds its pixels as they are.
fn check_fits(frame: &Frame, format: Format, options: &FileOptions) -> Result<Attempt<()>> {
    let shape = frame.buffer.shape();
    let raster = &frame.metadata.raster;
    let is_plain = frame.bands.is_empty() && raster.bits.is_none() && !raster.is_inverted;
    let fits = (is_plain || format.writer()?.holds_rasters)
        && (frame.metadata.palette.is_none() || fit::holds_palette(shape, &frame.metadata, format))
        && frame.metadata.video.is_none()
        && fit::check_size(shape, format).is_ok()
        && !fit::needs_srgb(shape, &frame.metadata, format, options)
        && fit::nearest(shape, format.writer()?, options) == shape;
    Ok(if fits { options.offer_to_gpu(shape) } else { Err(Declined("its pixels must be converted first")) })
}
