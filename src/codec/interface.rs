//! What a format provides, and what its reader hands back.

use std::cell::Cell;
use std::io::{self, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::common::parts::Parts;
use super::failure::{Attempt, corrupt};
use super::file_options::FileOptions;
use super::format::Format;
use super::metadata::captions::Room;
use super::metadata::exif;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::orientation::Orientation;
use crate::image::{Channels, Depth, Image, Shape};
use crate::outcome::warning::Warning;
use crate::sequence::Sequence;

/// All that gpublur knows of one file format.
pub struct Codec {
    /// Whether a file's first bytes are this format's. A format with no signature goes by its extension.
    pub signature: Option<fn(&[u8]) -> bool>,
    /// The header probe. It decodes no pixels, and refuses a frame that is over the pixel limit.
    pub open: Open,
    /// `None` for a format that is only read.
    pub writer: Option<Writer>,
}

pub enum Open {
    Whole(for<'a> fn(&'a [u8], Format, &'a FileOptions) -> Result<Reader<'a>>),
    /// For a format whose header takes a search through the whole file.
    Searched(for<'a> fn(&'a [u8], &Landmarks, &'a FileOptions) -> Result<Reader<'a>>),
    /// For a format whose files may be larger than memory.
    InParts(for<'a> fn(Parts<'a>, &'a FileOptions) -> Result<Reader<'a>>),
    /// For a video, which can be read only once and from its start.
    AsStream,
}

/// The offsets that such a search has found, kept for when the header is read again.
pub type Landmarks = std::sync::OnceLock<Vec<usize>>;

pub trait SeekWrite: Seek + Write {}

impl<T: Seek + Write> SeekWrite for T {}

type StillWriter = fn(&Image, Format, &FileOptions, &mut dyn Write) -> io::Result<()>;
/// Takes the first frame, and then the rest.
type SequenceWriter = fn(Image, &mut Sequence<Image>, &FileOptions, &mut dyn SeekWrite) -> io::Result<()>;
/// Takes the image as it was, and as it is with the format's pixel type.
type Adapter = fn(&Image, Image, &FileOptions, &mut Remarks) -> Result<Image>;

/// What a format can hold, and how to write it. Its functions get only images that have been fitted to it.
pub struct Writer {
    pub channels: &'static [Channels],
    /// Returns the nearest sample type that the format has.
    pub depth: fn(Depth) -> Depth,
    pub max_side: usize,
    pub holds_profile: bool,
    /// Whether it holds PNG's gamma and code points.
    pub holds_gamma: bool,
    /// Whether it holds the bands, sample types, georeferencing and axes of maps and stacks.
    pub holds_rasters: bool,
    /// Whether it holds grey samples as the indices of a palette.
    pub holds_palette: bool,
    pub captions: Room,
    /// Makes any change that the fields above cannot express.
    pub adapt: Option<Adapter>,
    pub still: StillWriter,
    /// `None` for a format that holds one frame.
    pub sequence: Option<SequenceWriter>,
    /// `None` for a format that only the CPU encodes.
    pub on_gpu: Option<GpuEncoder>,
}

/// Has the GPU encode an image that needs no fitting. Like its decoder, it is chosen from the file alone, so a file
/// gives the same bytes whatever job it is part of.
type GpuEncoder = fn(&Stream, &GpuBuffer, &Metadata, &FileOptions) -> Result<Attempt<Encoded>>;

/// Writes the file round what the GPU made, with this metadata.
pub type Encoded = Box<dyn Fn(&Metadata, &mut dyn Write) -> io::Result<()>>;

type GpuDecoder<'a> = Box<dyn FnOnce(&Stream) -> Result<Attempt<GpuBuffer>> + 'a>;

/// A picture that the host has prepared for the GPU to finish decoding.
pub struct Undecoded<'a> {
    /// It returns the picture as it is displayed, once that is known to be sound.
    pub decode: GpuDecoder<'a>,
    /// It makes those of the decoder's checks that need no GPU.
    pub looks_sound: Box<dyn Fn() -> bool + 'a>,
    /// The metadata of the picture as it is displayed.
    pub metadata: Metadata,
}

impl Writer {
    /// Returns a writer of single 8-bit images with any channels and no colour profile.
    pub const fn new(still: StillWriter) -> Self {
        Self {
            channels: &[Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba],
            depth: |_| Depth::U8,
            max_side: usize::MAX,
            holds_profile: false,
            holds_gamma: false,
            holds_rasters: false,
            holds_palette: false,
            captions: Room::NONE,
            adapt: None,
            still,
            sequence: None,
            on_gpu: None,
        }
    }
}

/// The sample types of a format that has 8-bit and 16-bit integers.
pub fn integers(depth: Depth) -> Depth {
    if depth == Depth::U8 { Depth::U8 } else { Depth::U16 }
}

/// What the user is to be told about fitting an image to a format.
#[derive(Default)]
pub struct Remarks {
    pub losses: Vec<Loss>,
    /// Lesser things, which do not stop a file from being replaced.
    pub notes: Vec<Warning>,
}

/// What a file's header tells.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The first frame that will be read, as it is displayed. Where only decoding shows which channels
    /// it has, this has the most that it may.
    pub shape: Shape,
    /// The number of frames, if it can be known without reading them all.
    pub frames: Option<usize>,
    /// The memory that decoding a frame takes, besides the frame itself.
    pub scratch_bytes: usize,
}

/// An image as it is displayed, with its metadata.
pub struct Decoded {
    pub image: Image,
    /// What the file holds and the image does not.
    pub losses: Vec<Loss>,
}

/// What a format's decoder gives: the pixels as they are stored.
pub struct Stored {
    pub image: Image,
    pub metadata: Metadata,
    pub orientation: Orientation,
    pub losses: Vec<Loss>,
}

impl Stored {
    pub fn new(image: Image) -> Self {
        Self { image, metadata: Metadata::default(), orientation: Orientation::UPRIGHT, losses: Vec::new() }
    }

    pub fn displayed(self) -> Result<Decoded> {
        let Self { image, mut metadata, orientation, losses } = self;
        orientation.turn_resolution(&mut metadata);
        Ok(Decoded { image: orientation.apply(image)?.with_metadata(metadata), losses })
    }

    pub fn with_exif(mut self, exif: Option<&[u8]>) -> Self {
        self.orientation = exif.map_or(Orientation::UPRIGHT, |exif| exif::absorb(exif, &mut self.metadata));
        self
    }
}

/// An open file, whose frames or pages are each decoded when they are asked for.
pub struct Reader<'a> {
    pub header: Header,
    /// For a format that is only read, whether it was compressed with loss.
    pub is_lossy: bool,
    /// How its first frame is turned from the pixels that it stores.
    pub orientation: Orientation,
    format: Format,
    /// The options that add to each frame's metadata, or `None` if the format's decoder applies them itself.
    pub options: Option<&'a FileOptions>,
    for_gpu: Option<Box<dyn FnOnce() -> Attempt<Undecoded<'a>> + 'a>>,
    read: Box<dyn FnMut(usize) -> Result<Option<Stored>> + 'a>,
}

impl<'a> Reader<'a> {
    /// `read` decodes the frame of an index. Where the header counts the frames it is never asked for
    /// one past the last, and otherwise it gives `None` for that.
    pub fn new(
        format: Format,
        header: Header,
        read: impl FnMut(usize) -> Result<Option<Stored>> + 'a,
    ) -> Self {
        Self {
            header,
            is_lossy: false,
            orientation: Orientation::UPRIGHT,
            format,
            options: None,
            for_gpu: None,
            read: Box::new(read),
        }
    }

    /// Makes a reader of frames that build on each other: `next` is called for each, up to the one wanted.
    pub fn in_turn(format: Format, header: Header, mut next: impl FnMut() -> Result<Stored> + 'a) -> Self {
        let mut done = 0;
        Self::new(format, header, move |index| {
            let skipped = done..index;
            done = index + 1;
            for _ in skipped {
                next()?;
            }
            next().map(Some)
        })
    }

    pub fn turned(self, orientation: Orientation) -> Self {
        Self { orientation, ..self }
    }

    /// Adds the way to prepare its only frame for the GPU's decoder.
    pub fn with_gpu_decoder(self, prepare: impl FnOnce() -> Attempt<Undecoded<'a>> + 'a) -> Self {
        Self { for_gpu: Some(Box::new(prepare)), ..self }
    }

    pub fn has_gpu_decoder(&self) -> bool {
        self.for_gpu.is_some()
    }

    /// Does the host's part of decoding on the GPU. Returns `None` if the GPU has no decoder for the format.
    pub fn for_gpu(&mut self) -> Option<Attempt<Undecoded<'a>>> {
        let mut prepared = self.for_gpu.take()?();
        if let (Ok(undecoded), Some(options)) = (&mut prepared, self.options) {
            options.annotate(&mut undecoded.metadata);
        }
        Some(prepared)
    }

    /// Decodes a frame, or returns `None` if there are not so many. The indices must rise.
    pub fn frame(&mut self, index: usize) -> Result<Option<Decoded>> {
        if self.header.frames.is_some_and(|frames| index >= frames) {
            return Ok(None);
        }
        crate::memory::check_available(self.header.scratch_bytes)?;
        let Some(mut stored) = guarded(self.format, || (self.read)(index))? else { return Ok(None) };
        if let Some(options) = self.options {
            options.annotate(&mut stored.metadata);
        }
        stored.displayed().map(Some)
    }
}

thread_local! {
    /// A panic on this thread now will become an error, so a panic hook need not print it.
    pub static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Turns a decoder's panic into an error, since one damaged file must not end a whole run.
pub fn guarded<T>(format: Format, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_decoding = DECODING.replace(true);
    let result = catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(was_decoding);
    result.unwrap_or_else(|_| Err(corrupt(format, "its decoder gave up")))
}
