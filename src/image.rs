use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::{Error, ErrorKind, Result};
use crate::memory;
use crate::metadata::Metadata;

/// Keeps a row's bytes, and so every offset along an axis, within 32 bits.
const MAX_SIDE: usize = 1 << 26;

/// The channels of a pixel, in order. Colour is never premultiplied by alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// Grey.
    Grey,
    /// Grey and alpha.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and alpha.
    Rgba,
}

impl Channels {
    /// The number of samples in a pixel.
    pub fn count(self) -> usize {
        self.names().len()
    }

    /// Whether the last channel is alpha.
    pub fn has_alpha(self) -> bool {
        matches!(self, Self::GreyAlpha | Self::Rgba)
    }

    pub(crate) fn new(colour: bool, alpha: bool) -> Self {
        match (colour, alpha) {
            (false, false) => Self::Grey,
            (false, true) => Self::GreyAlpha,
            (true, false) => Self::Rgb,
            (true, true) => Self::Rgba,
        }
    }

    pub(crate) fn has_colour(self) -> bool {
        self.count() > 2
    }

    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Grey => &["y"],
            Self::GreyAlpha => &["y", "a"],
            Self::Rgb => &["r", "g", "b"],
            Self::Rgba => &["r", "g", "b", "a"],
        }
    }
}

/// The type of a sample. Integers span their whole range; for floats, 1 is white and opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// 8-bit integers.
    U8,
    /// 16-bit integers.
    U16,
    /// Half-precision floats.
    F16,
    /// Single-precision floats.
    F32,
}

impl Depth {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    /// The largest finite sample.
    pub(crate) fn largest(self) -> f32 {
        match self {
            Self::U8 | Self::U16 => self.full_scale(),
            Self::F16 => half::f16::MAX.to_f32(),
            Self::F32 => f32::MAX,
        }
    }

    pub(crate) fn full_scale(self) -> f32 {
        match self {
            Self::U8 => 255.0,
            Self::U16 => 65535.0,
            Self::F16 | Self::F32 => 1.0,
        }
    }
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::U8 => "8-bit",
            Self::U16 => "16-bit",
            Self::F16 => "f16",
            Self::F32 => "f32",
        })
    }
}

/// An image's samples: rows from the top, pixels from the left, channels interleaved, no padding.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Samples {
    /// 8-bit integers.
    U8(Vec<u8>),
    /// 16-bit integers.
    U16(Vec<u16>),
    /// Half-precision floats, as their IEEE 754 bits.
    F16(Vec<u16>),
    /// Single-precision floats.
    F32(Vec<f32>),
}

impl Samples {
    pub(crate) fn zeroed(shape: Shape) -> Result<Self> {
        Ok(match shape.depth {
            Depth::U8 => Self::U8(memory::zeroed(shape.samples())?),
            Depth::U16 => Self::U16(memory::zeroed(shape.samples())?),
            Depth::F16 => Self::F16(memory::zeroed(shape.samples())?),
            Depth::F32 => Self::F32(memory::zeroed(shape.samples())?),
        })
    }

    fn depth(&self) -> Depth {
        match self {
            Self::U8(_) => Depth::U8,
            Self::U16(_) => Depth::U16,
            Self::F16(_) => Depth::F16,
            Self::F32(_) => Depth::F32,
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::U8(samples) => samples,
            Self::U16(samples) | Self::F16(samples) => bytemuck::cast_slice(samples),
            Self::F32(samples) => bytemuck::cast_slice(samples),
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::U8(samples) => samples,
            Self::U16(samples) | Self::F16(samples) => bytemuck::cast_slice_mut(samples),
            Self::F32(samples) => bytemuck::cast_slice_mut(samples),
        }
    }
}

impl fmt::Debug for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} samples", self.bytes().len() / self.depth().bytes(), self.depth())
    }
}

/// An image's size and pixel type, known to be within what the kernels can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub width: usize,
    pub height: usize,
    pub channels: Channels,
    pub depth: Depth,
}

impl Shape {
    pub fn new(width: usize, height: usize, channels: Channels, depth: Depth) -> Result<Self> {
        if width == 0 || height == 0 {
            return Err(Error::unsupported(format!("an image of {width}×{height} has no pixels")));
        }
        if width.max(height) > MAX_SIDE {
            let message = format!("{width}×{height} is too large: a side can be {MAX_SIDE} pixels at most");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(Self { width, height, channels, depth })
    }

    pub fn within(self, max_pixels: u64) -> Result<Self> {
        if self.pixels() as u64 <= max_pixels {
            return Ok(self);
        }
        let Self { width, height, .. } = self;
        let message =
            format!("{width}×{height} is over the limit of {max_pixels} pixels; raise --max-pixels");
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    pub fn pixels(self) -> usize {
        self.width * self.height
    }

    pub fn row_samples(self) -> usize {
        self.width * self.channels.count()
    }

    pub fn samples(self) -> usize {
        self.row_samples() * self.height
    }

    pub fn pixel_bytes(self) -> usize {
        self.channels.count() * self.depth.bytes()
    }

    pub fn row_bytes(self) -> usize {
        self.width * self.pixel_bytes()
    }

    pub fn bytes(self) -> usize {
        self.row_bytes() * self.height
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{} {} {:?}", self.width, self.height, self.depth, self.channels)
    }
}

/// An image in host memory. Clones are cheap: they share their samples.
///
/// ```
/// use gpublur::{Channels, Image, Samples};
///
/// let image = Image::new(2, 1, Channels::Rgb, Samples::U8(vec![255, 0, 0, 0, 0, 255]))?;
/// assert_eq!((image.width(), image.height()), (2, 1));
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Image {
    shape: Shape,
    samples: Arc<Samples>,
    metadata: Arc<Metadata>,
}

impl Image {
    /// Wraps `samples`, without copying them.
    ///
    /// # Errors
    /// If a side is 0 or over 2²⁶, or the number of samples does not fit the size.
    pub fn new(width: usize, height: usize, channels: Channels, samples: Samples) -> Result<Self> {
        let shape = Shape::new(width, height, channels, samples.depth())?;
        if samples.bytes().len() != shape.bytes() {
            let needed = shape.samples();
            return Err(Error::usage(format!(
                "{width}×{height} {channels:?} needs {needed}, not {samples:?}"
            )));
        }
        Ok(Self { shape, samples: Arc::new(samples), metadata: Arc::default() })
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.shape.width
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.shape.height
    }

    /// The channels of each pixel.
    pub fn channels(&self) -> Channels {
        self.shape.channels
    }

    /// The type of each sample.
    pub fn depth(&self) -> Depth {
        self.shape.depth
    }

    /// The samples.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// Gives the samples back. They are copied only if a clone of this image still holds them.
    pub fn into_samples(self) -> Samples {
        Arc::unwrap_or_clone(self.samples)
    }

    /// Makes an image whose samples, zero at first, `fill` writes.
    pub(crate) fn filled<T: Pod>(shape: Shape, fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Self> {
        let mut samples = Samples::zeroed(shape)?;
        fill(bytemuck::cast_slice_mut(samples.bytes_mut()))?;
        Self::new(shape.width, shape.height, shape.channels, samples)
    }

    pub(crate) fn zeroed(shape: Shape) -> Result<Self> {
        Self::filled(shape, |_: &mut [u8]| Ok(()))
    }

    /// From the start of `bytes`, which must hold that much.
    pub(crate) fn copied(shape: Shape, bytes: &[u8]) -> Result<Self> {
        Self::filled(shape, |own: &mut [u8]| {
            own.copy_from_slice(&bytes[..own.len()]);
            Ok(())
        })
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    /// The samples as their own type, or as bytes.
    pub(crate) fn view<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.samples.bytes())
    }

    pub(crate) fn row<T: Pod>(&self, y: usize) -> &[T] {
        &self.view()[y * self.shape.row_samples()..][..self.shape.row_samples()]
    }

    /// A copy of some rows.
    pub(crate) fn rows(&self, first: usize, count: usize) -> Result<Self> {
        Self::copied(Shape { height: count, ..self.shape }, &self.view()[first * self.shape.row_bytes()..])
    }

    /// Copies the samples first if a clone shares them.
    pub(crate) fn view_mut<T: Pod>(&mut self) -> Result<&mut [T]> {
        if Arc::get_mut(&mut self.samples).is_none() {
            self.samples = Self::copied(self.shape, self.view())?.samples;
        }
        Ok(bytemuck::cast_slice_mut(Arc::make_mut(&mut self.samples).bytes_mut()))
    }

    pub(crate) fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    pub(crate) fn with_metadata(self, metadata: impl Into<Arc<Metadata>>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }
}
