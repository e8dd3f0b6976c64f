//! Gives a buffer another pixel type, on either device.

use super::abi::{CONVERT, ConvertArgs, Recoding};
use crate::color::rgb::luma;
use crate::color::srgb;
use crate::device::cuda::GpuBuffer;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Shape, convert};

impl Recoding {
    /// It only scales, so that white stays white.
    pub const PLAIN: Self =
        Self { keeps_numbers: 0, flattens: 0, ground: [0.0; 3], leaves_light: 0, to_grey: 0 };

    /// It changes only the type, and the scale of alpha.
    pub const OF_NUMBERS: Self = Self { keeps_numbers: 1, ..Self::PLAIN };

    pub fn run(self, backend: &Backend, source: &Buffer, channels: Channels, depth: Depth) -> Result<Buffer> {
        let shape = Shape { channels, depth, ..source.shape() };
        assert!(self.keeps_numbers == 0 || channels == source.shape().channels);
        let Backend::Cuda(stream) = backend else {
            return self.on_cpu(&source.cpu().packed()?, shape).map(Buffer::from);
        };
        let target = GpuBuffer::new(stream, shape)?;
        let args = ConvertArgs {
            source: source.gpu().view().typed(),
            target: target.view().typed(),
            recoding: self,
        };
        // SAFETY: both planes have one size and the types that they state, and a thread touches one pixel of each.
        unsafe { stream.kernel(&CONVERT, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
        Ok(target.into())
    }

    fn on_cpu(self, source: &Image, shape: Shape) -> Result<Image> {
        if self.keeps_numbers == 0 {
            return convert::map_pixels(source, shape.channels, shape.depth, &|pixel| self.apply(pixel));
        }
        Image::painted(shape, &|y| {
            let mut row = source.view().widened_row(y);
            if shape.channels.has_alpha() {
                let scale = shape.depth.full_scale() / source.depth().full_scale();
                for pixel in row.chunks_mut(shape.channels.count()) {
                    pixel[pixel.len() - 1] *= scale;
                }
            }
            row
        })
    }

    fn apply(self, [colour @ .., alpha]: &mut [f32; 4]) {
        let from_linear = srgb::fast_from_linear();
        for (value, ground) in colour.iter_mut().zip(self.ground) {
            if self.flattens != 0 {
                *value = *alpha * *value + (1.0 - *alpha) * ground;
            }
            if self.leaves_light != 0 {
                *value = from_linear(*value);
            }
        }
        if self.to_grey != 0 {
            colour[0] = luma(*colour);
        }
    }
}
