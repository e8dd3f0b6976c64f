//! What comes before and after a shadow's blur, on either device.

use super::abi::{SHADOW_CAST, SHADOW_UNDER, ShadowArgs};
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::view::ImageView;
use crate::image::{Depth, Image, Shape};

/// A picture, with its top left at this pixel of a canvas.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub picture: &'a Buffer,
    pub corner: [usize; 2],
}

impl Placed<'_> {
    /// Returns its alpha on a grey canvas of this shape.
    pub fn cast(self, backend: &Backend, canvas: Shape) -> Result<Buffer> {
        if let Backend::Cuda(stream) = backend {
            return self.launch(stream, &SHADOW_CAST, self.picture, canvas, [0.0; 4]);
        }
        let full = canvas.depth.full_scale();
        let row = |y| self.row(y, canvas.width).iter().map(|pixel| pixel[3].clamp(0.0, 1.0) * full).collect();
        Image::painted(canvas, &row).map(Buffer::from)
    }

    /// Returns it over a shadow of this colour and opacity, on a canvas that has alpha and the shadow's size.
    pub fn over(self, backend: &Backend, shadow: &Buffer, canvas: Shape, colour: [f32; 4]) -> Result<Buffer> {
        assert_eq!((shadow.shape().width, shadow.shape().height), (canvas.width, canvas.height));
        if let Backend::Cuda(stream) = backend {
            return self.launch(stream, &SHADOW_UNDER, shadow, canvas, colour);
        }
        let strength = colour[3] / shadow.shape().depth.full_scale();
        let row = |y| {
            let mut samples = Vec::with_capacity(canvas.row_samples());
            let pixels = self.row(y, canvas.width);
            let shades = shadow.cpu_view().widened_row(y);
            for ([mut own @ .., alpha], shade) in pixels.into_iter().zip(shades) {
                let added = (shade * strength * (1.0 - alpha)).max(0.0);
                if added > 0.0 {
                    own = [0, 1, 2].map(|channel| {
                        own[channel] + added / (added + alpha) * (colour[channel] - own[channel])
                    });
                }
                samples.extend(&own[..canvas.channels.count() - 1]);
                samples.push(alpha + added);
            }
            samples.iter().map(|value| value * canvas.depth.full_scale()).collect()
        };
        Image::painted(canvas, &row).map(Buffer::from)
    }

    /// Returns a row of the canvas as RGBA, with white as 1.
    fn row(self, y: usize, width: usize) -> Vec<[f32; 4]> {
        let picture: ImageView = self.picture.cpu_view();
        let [left, top] = self.corner;
        let mut row = vec![[0.0; 4]; width];
        if (top..top + picture.height()).contains(&y) {
            let full = picture.depth().full_scale();
            let samples = picture.widened_row(y - top);
            for (own, pixel) in row[left..].iter_mut().zip(samples.chunks(picture.channels().count())) {
                let alpha = if picture.channels().has_alpha() { pixel[pixel.len() - 1] } else { full };
                let colour = |channel: usize| pixel[if pixel.len() > 2 { channel } else { 0 }];
                *own = [colour(0), colour(1), colour(2), alpha].map(|value| value / full);
            }
        }
        row
    }

    fn launch(
        self,
        stream: &Stream,
        kernel: &KernelHandle<ShadowArgs, 0>,
        shadow: &Buffer,
        canvas: Shape,
        colour: [f32; 4],
    ) -> Result<Buffer> {
        let target = GpuBuffer::new(stream, canvas)?;
        let args = ShadowArgs {
            picture: self.picture.gpu().view().typed(),
            shadow: shadow.gpu().view().typed(),
            target: target.view().typed(),
            corner: self.corner.map(|at| at as i32),
            colour,
        };
        // SAFETY: the kernels check the picture's bounds, and only the one whose shadow has the target's size reads that.
        unsafe { stream.kernel(kernel, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
        Ok(target.into())
    }
}
