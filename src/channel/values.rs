//! Takes a channel out of an image, and puts channels together again.

use super::abi::{CHANNEL_CLOSE, CHANNEL_OPEN, CloseArgs, LUMA, OpenArgs, Selection};
use crate::device::cuda::GpuBuffer;
use crate::device::cuda::buffer::plane_or_none;
use crate::device::edge::{Border, Edge};
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Channels, Depth, Image, Shape};
use crate::missing;
use crate::region::abi::HALF_COVERED;
use crate::region::covered::Covered;

#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub image: &'a Buffer,
    selection: Selection,
}

/// Returns the shape of a plane of values of this size.
pub fn values_shape([width, height]: [usize; 2]) -> Shape {
    Shape { width, height, channels: Channels::Grey, depth: Depth::F32 }
}

impl<'a> Channel<'a> {
    /// Selects the channel of this index. No-data, and colour that alpha hides, are left out.
    pub fn new(image: &'a Buffer, index: usize, no_data: Option<f64>) -> Self {
        let channels = image.shape().channels;
        let selection = Selection {
            channel: index as i32,
            no_data: missing::sample_or_nan(no_data),
            skips_hidden: (channels.has_alpha() && index + 1 != channels.count()).into(),
        };
        Self { image, selection }
    }

    /// Returns an image's grey, or the luma of its colours, which for integers is rounded.
    pub fn luma(image: &'a Buffer, no_data: Option<f64>) -> Self {
        Self::new(image, if image.shape().channels.has_colour() { LUMA } else { 0 }, no_data)
    }

    /// Sets whether pixels whose alpha is 0 are left out.
    pub fn skipping_hidden(mut self, skips: bool) -> Self {
        self.selection.skips_hidden = (skips && self.image.shape().channels.has_alpha()).into();
        self
    }

    /// Returns its values in a part's window, with NaN where the part does not count.
    pub fn values(self, backend: &Backend, part: Option<&Covered>) -> Result<Buffer> {
        let window = part.map_or(Window::whole(self.image.shape()), |part| part.window);
        if backend.is_gpu() {
            return self.on_gpu(backend, window, part.map(|part| part.coverage.gpu()), 0, Edge::Clamp);
        }
        let image = self.image.cpu_view().window(window);
        let row = |y| {
            let mut values = self.selected(image.widened_row(y));
            if let Some(part) = part {
                for (value, &covered) in values.iter_mut().zip(part.coverage.cpu_view().row::<u16>(y)) {
                    if usize::from(covered) < HALF_COVERED {
                        *value = f32::NAN;
                    }
                }
            }
            values
        };
        Image::painted(values_shape(window.size()), &row).map(Buffer::from)
    }

    /// Returns its values with a margin on every side, by the edge rule. It must be on the GPU.
    pub fn with_margin(self, backend: &Backend, margin: usize, edge: Edge) -> Result<Buffer> {
        self.on_gpu(backend, Window::whole(self.image.shape()), None, margin, edge)
    }

    fn on_gpu(
        self,
        backend: &Backend,
        window: Window,
        coverage: Option<&GpuBuffer>,
        margin: usize,
        edge: Edge,
    ) -> Result<Buffer> {
        let Backend::Cuda(stream) = backend else { unreachable!("the CPU adds its margins band by band") };
        let values = GpuBuffer::new(stream, values_shape(window.size().map(|side| side + 2 * margin)))?;
        let args = OpenArgs {
            image: self.image.gpu().view().window(window).typed(),
            coverage: plane_or_none(coverage),
            values: values.plane(),
            selection: self.selection,
            margin: margin as i32,
            edge: Border::from(edge) as i32,
        };
        // SAFETY: a thread writes one value, and the edge rule keeps its reads inside the window and its coverage.
        unsafe { stream.kernel(&CHANNEL_OPEN, Depth::U8, [])?.launch(values.view().pixel_blocks(), &args) }?;
        Ok(values.into())
    }

    fn selected(self, row: Vec<f32>) -> Vec<f32> {
        let Shape { channels, depth, .. } = self.image.shape();
        let Selection { channel, no_data, skips_hidden } = self.selection;
        let value = |pixel: &[f32]| {
            let sample = |index: usize| if pixel[index] == no_data { f32::NAN } else { pixel[index] };
            if skips_hidden != 0 && pixel[pixel.len() - 1] == 0.0 {
                return f32::NAN;
            }
            if channel as usize != LUMA {
                return sample(channel as usize);
            }
            // In this form, a grey pixel's luma is exactly its grey.
            let green = sample(1);
            let luma = green + (0.299 * (sample(0) - green) + 0.114 * (sample(2) - green));
            if depth.is_float() { luma } else { luma.round_ties_even() }
        };
        row.chunks_exact(channels.count()).map(value).collect()
    }
}

/// Returns the image whose channels are the values that `work` makes of the source's. NaN and no-data stay as they are.
pub fn each_channel(
    backend: &Backend,
    source: &Buffer,
    no_data: Option<f64>,
    work: &dyn Fn(Channel) -> Result<Buffer>,
) -> Result<Buffer> {
    let shape = source.shape();
    let channels = (0..shape.channels.count()).map(|index| Channel::new(source, index, no_data));
    let Backend::Cuda(stream) = backend else {
        return joined(source, &channels.map(work).collect::<Result<Vec<_>>>()?, no_data);
    };
    let target = GpuBuffer::new(stream, shape)?;
    for channel in channels {
        let values = work(channel)?;
        assert_eq!(values.shape(), values_shape([shape.width, shape.height]));
        let args = CloseArgs {
            source: source.gpu().view().typed(),
            values: values.gpu().plane(),
            target: target.view().typed(),
            selection: channel.selection,
        };
        // SAFETY: the three planes have one size, and a thread touches one sample of each.
        unsafe { stream.kernel(&CHANNEL_CLOSE, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
    }
    Ok(target.into())
}

fn joined(source: &Buffer, channels: &[Buffer], no_data: Option<f64>) -> Result<Buffer> {
    let no_data = missing::sample_or_nan(no_data);
    let row = |y| {
        let mut samples = source.cpu_view().widened_row(y);
        for (index, values) in channels.iter().enumerate() {
            let channel = samples[index..].iter_mut().step_by(channels.len());
            for (own, &value) in channel.zip(values.cpu_view().row::<f32>(y)) {
                if !own.is_nan() && *own != no_data {
                    *own = if value.is_nan() { 0.0 } else { value };
                }
            }
        }
        samples
    };
    Image::painted(source.shape(), &row).map(Buffer::from)
}
