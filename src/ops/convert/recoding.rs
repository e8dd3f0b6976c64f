//! Gives a buffer another pixel type, on either device.

use super::abi::{CONVERT, ConvertArgs, Recoding};
use crate::color::rgb::luma;
use crate::color::srgb;
use crate::device::cuda::GpuBuffer;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::missing;

impl Recoding {
    /// It only scales, so that white stays white.
    pub const PLAIN: Self = Self {
        is_by_sample: 0,
        gain: 1.0,
        no_data: f32::NAN,
        new_no_data: f32::NAN,
        flattens: 0,
        ground: [0.0; 3],
        leaves_light: 0,
        to_grey: 0,
    };

    /// It changes only the type, and the scale of alpha.
    pub const OF_NUMBERS: Self = Self { is_by_sample: 1, ..Self::PLAIN };

    pub fn run(self, backend: &Backend, source: &Buffer, channels: Channels, depth: Depth) -> Result<Buffer> {
        let shape = Shape { channels, depth, ..source.shape() };
        assert!(self.is_by_sample == 0 || channels == source.shape().channels);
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
        if self.is_by_sample == 0 {
            return convert::map_pixels(source, shape.channels, shape.depth, &|pixel| self.apply(pixel));
        }
        let white = shape.depth.full_scale();
        let count = shape.channels.count();
        let colours = count - usize::from(shape.channels.has_alpha());
        Image::painted(shape, &|y| {
            let mut row = source.view().widened_row(y);
            for pixel in row.chunks_mut(count) {
                let (samples, alpha) = pixel.split_at_mut(colours);
                for sample in samples {
                    *sample = self.measurement(*sample, white);
                }
                for alpha in alpha {
                    *alpha *= white / source.depth().full_scale();
                }
            }
            row
        })
    }

    fn measurement(self, sample: f32, white: f32) -> f32 {
        let value = sample * self.gain;
        if self.new_no_data.is_nan() {
            value
        } else if sample.is_nan() || sample == self.no_data {
            self.new_no_data
        } else {
            missing::other_than(self.new_no_data, value.clamp(0.0, white), white, false)
        }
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
