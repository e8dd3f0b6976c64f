//! Files to images and back. Content decides the format; nothing is lost without a word.

mod deflate;
mod exif;
mod exr;
pub mod fit;
pub mod format;
mod gif;
mod icc;
pub mod jpeg;
pub mod options;
mod orientation;
mod plain;
pub mod png;
pub mod samples;
mod tiff;
mod webp;

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::metadata::Metadata;
use format::Format;
use options::FileOptions;
use orientation::Orientation;

thread_local! {
    /// A panic on this thread now will become an error, so a panic hook need not print it.
    pub static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// An image as it is displayed, with its metadata.
pub struct Decoded {
    pub image: Image,
    /// How many frames or pages the file has.
    pub frames: usize,
    /// What the file holds and the image does not.
    pub losses: Vec<String>,
}

/// What a format's decoder gives: the pixels as they are stored.
pub struct Stored {
    image: Image,
    metadata: Metadata,
    orientation: Orientation,
    frames: usize,
    losses: Vec<String>,
}

impl Stored {
    fn new(image: Image) -> Self {
        Self {
            image,
            metadata: Metadata::default(),
            orientation: Orientation::UPRIGHT,
            frames: 1,
            losses: Vec::new(),
        }
    }

    fn with_exif(mut self, exif: Option<&[u8]>) -> Self {
        self.orientation = exif.map_or(Orientation::UPRIGHT, |exif| exif::absorb(exif, &mut self.metadata));
        self
    }
}

pub fn decode(bytes: &[u8], format: Format, options: &FileOptions) -> Result<Decoded> {
    let decode = match format {
        Format::Png => png::decode,
        Format::Jpeg => jpeg::decode,
        Format::WebP => webp::decode,
        Format::Tiff => tiff::decode,
        Format::Gif => gif::decode,
        Format::Exr => exr::decode,
        _ => plain::decode,
    };
    // The decoders are other people's code on anyone's data; one file must not end a whole run.
    let was_decoding = DECODING.replace(true);
    let stored = catch_unwind(AssertUnwindSafe(|| decode(bytes, format, options)));
    DECODING.set(was_decoding);
    let Stored { image, mut metadata, orientation, frames, losses } =
        stored.unwrap_or_else(|_| Err(corrupt(format, "its decoder gave up")))?;
    orientation.turn_resolution(&mut metadata);
    Ok(Decoded { image: orientation.apply(image)?.with_metadata(metadata), frames, losses })
}

/// `image` must have been through [`fit::fit`] for this format.
pub fn encode(image: &Image, format: Format, options: &FileOptions, out: &mut dyn Write) -> Result<()> {
    match format {
        Format::Png => png::encode(image, options, out),
        Format::Jpeg => jpeg::encode(image, options, out),
        Format::WebP => webp::encode(image, options, out),
        Format::Tiff => tiff::encode(image, out),
        Format::Gif => gif::encode(image, out),
        Format::Exr => exr::encode(image, out),
        _ => plain::encode(image, format, out),
    }
    .map_err(write_error)
}

/// An encoder's own error, or the one that it met in writing.
pub fn write_error(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::io("write", &error))
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

fn corrupt(format: Format, cause: impl Display) -> Error {
    let cause = cause.to_string();
    let ends_early =
        ["end of file", "fill whole buffer", "Exhausted"].iter().any(|sign| cause.contains(sign));
    if ends_early {
        return truncated(format);
    }
    let cause = cause.trim().trim_matches('"');
    Error::new(ErrorKind::Corrupt, format!("not a valid {format} file: {cause}"))
}

fn truncated(format: Format) -> Error {
    corrupt(format, "it is truncated")
}

fn unsupported(format: Format, what: impl Display) -> Error {
    Error::unsupported(format!("{format} with {what} is not supported; convert it with another tool first"))
}
