//! The guided filter of He, Sun and Tang, with each channel as its own guide.

use super::abi::{
    GUIDED, GUIDED_CENTRED, GUIDED_GAIN, GUIDED_OFFSET, GUIDED_RESULT, GUIDED_SQUARE, GuidedArgs, Guiding,
};
use super::blurring;
use super::parameters::Blur;
use crate::channel::each_channel;
use crate::convolution::kernel::Kernel;
use crate::device::cuda::GpuBuffer;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::{Depth, Image};
use crate::missing::Finite;
use crate::ops::reduce::{Reduce, measuring};
use crate::step::stage::PlaneContext;

/// The most planes of values that the filter holds at once, including those of a box filter that leaves out NaN.
pub const PLANES: usize = 10;

pub fn filtered(source: &Buffer, blur: &Blur, context: PlaneContext) -> Result<Buffer> {
    let backend = context.backend;
    let depth = source.shape().depth;
    let boxes = Blur { kernel: Kernel::Box, ..blur.in_pixels(context.effect.input.shape)? };
    let raster = &context.role.metadata.raster;
    let range =
        if raster.integers.is_some() { context.role.range(source.shape()) } else { context.white(depth) };
    let epsilon = (blur.threshold as f32 * range).powi(2).max(f32::MIN_POSITIVE);
    each_channel(backend, source, raster.nodata, &|channel| {
        let values = channel.values(backend, None)?;
        let found = measuring::plane(backend, &values, None, None, &Reduce::new())?.channels.remove(0);
        // A variance is a difference of squares, which keep more digits once the mean is taken away.
        let centre = found.mean.unwrap_or(0.0) as f32;
        let term = |term: usize, [first, second, third]: [&Buffer; 3]| {
            Guiding { term: term as i32, centre, epsilon }.run(backend, [&values, first, second, third])
        };
        let boxed = |mut plane: Buffer| -> Result<Buffer> {
            blurring::blur(&mut plane, &boxes, context, Finite::Known(found.non_finite == 0))?;
            Ok(plane)
        };
        let means = boxed(term(GUIDED_CENTRED, [&values; 3])?)?;
        let squares = boxed(term(GUIDED_SQUARE, [&values; 3])?)?;
        let gains = boxed(term(GUIDED_GAIN, [&means, &squares, &means])?)?;
        let offsets = boxed(term(GUIDED_OFFSET, [&means, &squares, &means])?)?;
        term(GUIDED_RESULT, [&gains, &offsets, &means])
    })
}

impl Guiding {
    fn run(self, backend: &Backend, sources: [&Buffer; 4]) -> Result<Buffer> {
        let shape = sources[0].shape();
        assert!(sources.iter().all(|source| source.shape() == shape));
        let Backend::Cuda(stream) = backend else {
            let row = |y| {
                let rows = sources.map(|source| source.cpu_view().row::<f32>(y));
                (0..shape.width).map(|x| self.value(rows.map(|row| row[x]))).collect()
            };
            return Image::painted(shape, &row).map(Buffer::from);
        };
        let target = GpuBuffer::new(stream, shape)?;
        let args = GuidedArgs {
            sources: sources.map(|source| source.gpu().plane()),
            target: target.plane(),
            guiding: self,
        };
        // SAFETY: all are planes of floats of one size, and a thread touches one of each.
        unsafe { stream.kernel(&GUIDED, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
        Ok(target.into())
    }

    fn value(self, [value, first, second, third]: [f32; 4]) -> f32 {
        let own = if value.is_finite() { value - self.centre } else { f32::NAN };
        let gain = || {
            let variance = (second - first * first).max(0.0);
            variance / (variance + self.epsilon)
        };
        match self.term as usize {
            GUIDED_RESULT if value.is_infinite() => value,
            GUIDED_RESULT => {
                // A hidden pixel may come to show, so it takes the colour round it.
                let guide = if own.is_nan() { third } else { own };
                let fitted = first * guide + second;
                self.centre + if fitted.is_nan() { guide } else { fitted }
            }
            _ if own.is_nan() => own,
            GUIDED_SQUARE => own * own,
            GUIDED_GAIN => gain(),
            GUIDED_OFFSET => (1.0 - gain()) * if first.is_nan() { own } else { first },
            _ => own,
        }
    }
}
