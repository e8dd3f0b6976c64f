//! Lays a layer on an image, on either device.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::abi::{MODE_DIFFERENCE, MODE_MULTIPLY, MODE_OVER, MODE_SCREEN, MODE_UNDER, OVERLAY, OverlayArgs};
use crate::device::abi::BLOCK_THREADS;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::narrow_into;
use crate::image::view::ImageView;
use crate::image::window::Window;

/// How an overlay's colours meet the picture's, as CSS's `mix-blend-mode` has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BlendMode {
    /// The overlay covers the picture.
    #[default]
    Over = MODE_OVER as isize,
    /// The overlay shows only where the picture is transparent.
    Under = MODE_UNDER as isize,
    /// Their product, which darkens.
    Multiply = MODE_MULTIPLY as isize,
    /// The product of their negatives, which lightens.
    Screen = MODE_SCREEN as isize,
    /// How far apart they are.
    Difference = MODE_DIFFERENCE as isize,
}

#[derive(Clone, Copy)]
pub struct Blending {
    pub mode: BlendMode,
    pub opacity: f32,
}

impl Blending {
    /// Lays a layer of the image's depth and colours on it, with its top left at this pixel, which may lie outside.
    pub fn lay(self, backend: &Backend, image: &mut Buffer, layer: &Buffer, corner: [i64; 2]) -> Result<()> {
        let shape = image.shape();
        let own = layer.shape();
        assert_eq!((shape.depth, shape.channels.has_colour()), (own.depth, own.channels.has_colour()));
        let inside = |axis: usize, offset: usize| {
            (corner[axis] + offset as i64).clamp(0, Window::whole(shape).end[axis] as i64) as usize
        };
        let place = Window {
            start: [inside(0, 0), inside(1, 0)],
            end: [inside(0, own.width), inside(1, own.height)],
        };
        if place.size().contains(&0) {
            return Ok(());
        }
        let start = [0, 1].map(|axis| (place.start[axis] as i64 - corner[axis]) as usize);
        let part = Window { start: [0; 2], end: place.size() }.shifted(start);
        let Backend::Cuda(stream) = backend else {
            return self.on_cpu(image.cpu_mut().packed_mut()?, layer.cpu_view().window(part), place.start);
        };
        let [left, top] = place.start;
        let args = OverlayArgs {
            image: image.gpu_mut(stream)?.view().rows(top, place.size()[1]).plane(),
            layer: layer.gpu().view().window(part).plane(),
            left: left as i32,
            mode: self.mode as i32,
            opacity: self.opacity,
        };
        let blocks = ((place.end[0].div_ceil(4) - left / 4) * place.size()[1]).div_ceil(BLOCK_THREADS);
        let variant = [shape.channels.count(), own.channels.has_alpha().into()];
        let kernel = stream.kernel(&OVERLAY, shape.depth, variant)?;
        // SAFETY: the layer's part lies within the image's rows, and both have the kernel's pixel types.
        unsafe { kernel.launch(blocks, &args) }
    }

    fn on_cpu(self, image: &mut Image, layer: ImageView, [left, top]: [usize; 2]) -> Result<()> {
        let shape = image.shape();
        let part = Window::whole(layer.shape()).shape(shape.channels, shape.depth);
        let rows = image.data_mut::<u8>()?.par_chunks_mut(shape.row_bytes()).skip(top).take(layer.height());
        rows.enumerate().for_each(|(y, row)| {
            let bytes = &mut row[left * shape.pixel_bytes()..][..part.row_bytes()];
            let mut values = ImageView::new(bytes, 0, part).widened_row(0);
            let above = layer.widened_row(y);
            for (pixel, above) in
                values.chunks_mut(shape.channels.count()).zip(above.chunks(layer.channels().count()))
            {
                self.lay_pixel(pixel, above, shape.depth.full_scale());
            }
            narrow_into(shape.depth, &values, bytes);
        });
        Ok(())
    }

    fn lay_pixel(self, pixel: &mut [f32], layer: &[f32], full: f32) {
        let colours = if pixel.len() > 2 { 3 } else { 1 };
        let alpha_of = |pixel: &[f32]| pixel.get(colours).map_or(1.0, |alpha| alpha / full);
        let above = self.opacity * alpha_of(layer);
        if above <= 0.0 {
            return;
        }
        let below = alpha_of(pixel);
        let alpha = above + below * (1.0 - above);
        let share = above / alpha;
        for (own, &colour) in pixel.iter_mut().zip(&layer[..colours]) {
            let blend = match self.mode {
                BlendMode::Over => colour,
                BlendMode::Under => *own,
                BlendMode::Multiply => *own * colour / full,
                BlendMode::Screen => *own + colour - *own * colour / full,
                BlendMode::Difference => (*own - colour).abs(),
            };
            let mixed = colour + below * (blend - colour);
            *own = if share >= 1.0 { mixed } else { *own + share * (mixed - *own) };
        }
        if let Some(own) = pixel.get_mut(colours) {
            *own = alpha * full;
        }
    }
}
