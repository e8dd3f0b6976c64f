//! Files to images and back. Content decides the format; nothing is lost without a word.

mod animation;
mod deflate;
mod exif;
mod exr;
pub mod fit;
pub mod format;
mod gif;
mod icc;
pub mod jpeg;
pub mod mesh;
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
use crate::image::metadata::Metadata;
use crate::sequence::Sequence;
pub use animation::SeekWrite;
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
    /// What the file holds and the image does not.
    pub losses: Vec<String>,
}

/// What a format's decoder gives: the pixels as they are stored.
pub struct Stored {
    image: Image,
    metadata: Metadata,
    orientation: Orientation,
    losses: Vec<String>,
}

impl Stored {
    fn new(image: Image) -> Self {
        Self { image, metadata: Metadata::default(), orientation: Orientation::UPRIGHT, losses: Vec::new() }
    }

    fn with_exif(mut self, exif: Option<&[u8]>) -> Self {
        self.orientation = exif.map_or(Orientation::UPRIGHT, |exif| exif::absorb(exif, &mut self.metadata));
        self
    }
}

/// A file's frames or pages, each decoded when it is asked for.
pub struct Frames<'a> {
    pub total: usize,
    format: Format,
    read: Box<dyn FnMut(usize) -> Result<Stored> + 'a>,
}

impl<'a> Frames<'a> {
    fn new(format: Format, total: usize, read: impl FnMut(usize) -> Result<Stored> + 'a) -> Self {
        Self { total, format, read: Box::new(read) }
    }

    /// For frames that build on each other: `next` is called for every one up to the one wanted.
    fn in_turn(format: Format, total: usize, mut next: impl FnMut() -> Result<Stored> + 'a) -> Self {
        let mut done = 0;
        Self::new(format, total, move |index| {
            (std::mem::replace(&mut done, index + 1)..index).try_for_each(|_| next().map(drop))?;
            next()
        })
    }

    /// The indices must rise.
    pub fn get(&mut self, index: usize) -> Result<Decoded> {
        let Stored { image, mut metadata, orientation, losses } =
            guarded(self.format, || (self.read)(index))?;
        orientation.turn_resolution(&mut metadata);
        Ok(Decoded { image: orientation.apply(image)?.with_metadata(metadata), losses })
    }
}

/// The decoders are other people's code on anyone's data; one file must not end a whole run.
fn guarded<T>(format: Format, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_decoding = DECODING.replace(true);
    let result = catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(was_decoding);
    result.unwrap_or_else(|_| Err(corrupt(format, "its decoder gave up")))
}

/// There is at least one frame.
pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Frames<'a>> {
    let frames = guarded(format, || match format {
        Format::Png => png::open(bytes, format, options),
        Format::WebP => webp::open(bytes, format, options),
        Format::Tiff => tiff::open(bytes, format, options),
        Format::Gif => gif::open(bytes, format, options),
        Format::Exr => exr::open(bytes, format, options),
        Format::Jpeg => Ok(Frames::new(format, 1, move |_| jpeg::decode(bytes, format, options))),
        _ => plain::open(bytes, format, options),
    })?;
    if frames.total == 0 { Err(corrupt(format, "it has no frames")) } else { Ok(frames) }
}

/// The one frame that the file has, or that the options pick.
pub fn decode(bytes: &[u8], format: Format, options: &FileOptions) -> Result<Decoded> {
    let mut frames = open(bytes, format, options)?;
    frames.get(options.pick_frame(frames.total)?)
}

type SequenceEncoder = fn(&mut Sequence<Image>, &FileOptions, &mut dyn SeekWrite) -> io::Result<()>;

/// For a format that holds several frames. Each must have been through [`fit::fit`].
pub fn sequence_encoder(format: Format) -> Option<SequenceEncoder> {
    match format {
        Format::Png => Some(|frames, options, out| png::encode_frames(frames, options, out)),
        Format::Gif => Some(|frames, _, out| gif::encode(frames, out)),
        Format::WebP => Some(webp::encode_frames),
        Format::Tiff => Some(|frames, _, out| tiff::encode_pages(frames, out)),
        _ => None,
    }
}

/// `image` must have been through [`fit::fit`] for this format.
pub fn encode(image: &Image, format: Format, options: &FileOptions, out: &mut dyn Write) -> Result<()> {
    match format {
        Format::Png => png::encode(image, options, out),
        Format::Jpeg => jpeg::encode(image, options, out),
        Format::WebP => webp::encode(image, options, out),
        Format::Tiff => tiff::encode(image, out),
        Format::Gif => gif::encode(&mut Sequence::new(1, |_| Ok(image.clone())), out),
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
