//! Pixels in host memory that something else owns.

use bytemuck::Pod;

use super::sample::{Sample, with_sample};
use super::shape::{Channels, Depth, Shape};
use super::window::Window;

/// Rows that lie `pitch` bytes apart, such as those of an image or of a window of one.
#[derive(Clone, Copy)]
pub struct ImageView<'a> {
    bytes: &'a [u8],
    pitch: usize,
    shape: Shape,
}

impl<'a> ImageView<'a> {
    pub fn new(bytes: &'a [u8], pitch: usize, shape: Shape) -> Self {
        Self { bytes, pitch, shape }
    }

    pub fn shape(self) -> Shape {
        self.shape
    }

    pub fn width(self) -> usize {
        self.shape.width
    }

    pub fn height(self) -> usize {
        self.shape.height
    }

    pub fn channels(self) -> Channels {
        self.shape.channels
    }

    pub fn depth(self) -> Depth {
        self.shape.depth
    }

    /// Returns a row's samples as their own type, or as bytes.
    #[inline]
    pub fn row<T: Pod>(self, y: usize) -> &'a [T] {
        bytemuck::cast_slice(&self.bytes[y * self.pitch..][..self.shape.row_bytes()])
    }

    /// Returns a row's samples as floats, in their own scale.
    pub fn widened_row(self, y: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.shape.row_samples()];
        with_sample!(self.depth(), T => T::widen(self.row(y), &mut values));
        values
    }

    pub fn window(self, window: Window) -> Self {
        let [left, top] = window.start;
        Self {
            bytes: &self.bytes[top * self.pitch + left * self.shape.pixel_bytes()..],
            pitch: self.pitch,
            shape: window.shape(self.shape.channels, self.shape.depth),
        }
    }
}
