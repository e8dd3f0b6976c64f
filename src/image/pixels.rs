//! Images in host memory.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use rayon::prelude::*;

use super::metadata::Metadata;
use super::sample::narrow_into;
use super::shape::{Channels, Depth, Shape};
use super::view::ImageView;
use crate::error::{Error, Result};
use crate::memory;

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
    /// The bands of a map besides its colour and alpha, or a video's chroma, each as a grey image of this depth.
    pub(crate) bands: Vec<Image>,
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
        Ok(Self { shape, samples: Arc::new(samples), metadata: Arc::default(), bands: Vec::new() })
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

    /// Makes an image from the floats that `row` gives for each of its rows, on every core.
    pub(crate) fn painted(shape: Shape, row: &(dyn Fn(usize) -> Vec<f32> + Sync)) -> Result<Self> {
        Self::filled(shape, |bytes: &mut [u8]| {
            let rows = bytes.par_chunks_mut(shape.row_bytes()).enumerate();
            rows.for_each(|(y, bytes)| narrow_into(shape.depth, &row(y), bytes));
            Ok(())
        })
    }

    pub(crate) fn zeroed(shape: Shape) -> Result<Self> {
        Self::filled(shape, |_: &mut [u8]| Ok(()))
    }

    /// Copies an image from the start of `bytes`, which must hold that much.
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
    pub(crate) fn data<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.samples.bytes())
    }

    pub(crate) fn row<T: Pod>(&self, y: usize) -> &[T] {
        &self.data()[y * self.shape.row_samples()..][..self.shape.row_samples()]
    }

    /// Returns the image itself, and then each of its bands.
    pub(crate) fn planes(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.bands)
    }

    pub(crate) fn view(&self) -> ImageView<'_> {
        ImageView::new(self.data(), self.shape.row_bytes(), self.shape)
    }

    /// Copies the pixels of a view.
    pub(crate) fn of_view(view: ImageView) -> Result<Self> {
        // A task of a few rows would cost more than it copies.
        let least_rows = (1 << 20) / view.shape().row_bytes();
        Self::filled(view.shape(), |bytes: &mut [u8]| {
            let rows = bytes.par_chunks_mut(view.shape().row_bytes()).with_min_len(least_rows);
            rows.enumerate().for_each(|(y, row)| row.copy_from_slice(view.row(y)));
            Ok(())
        })
    }

    pub(crate) fn shares_samples(&self) -> bool {
        Arc::strong_count(&self.samples) > 1
    }

    /// Copies the samples first if a clone shares them.
    pub(crate) fn data_mut<T: Pod>(&mut self) -> Result<&mut [T]> {
        if Arc::get_mut(&mut self.samples).is_none() {
            self.samples = Self::copied(self.shape, self.data())?.samples;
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
