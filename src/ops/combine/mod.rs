//! An image less, or over, its filtered self. It is no step of its own, but the end of a blur, a median or a morphology.

pub mod abi;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::device::cuda::GpuBuffer;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::{Depth, Image};
use crate::step::frame::{Frame, Frames};
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};
use crate::{missing, region};
use abi::{COMBINE, CombineArgs, Combining};

/// What a filter gives in place of its own result. Alpha stays the input's, and integers saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Combine {
    /// The input less its filtered self, which takes away a background.
    Subtract,
    /// The input over its filtered self, which evens out the light. A ratio of 1 is white.
    Divide,
}

/// Adds what combining takes to a filter's effect.
pub fn planned(combine: Option<Combine>, mut effect: Effect) -> Effect {
    if combine.is_some() {
        effect.changes_pixels = true;
        effect.scratch_bytes += (effect.held_frames + 1) * effect.input.shape.bytes();
    }
    effect
}

/// Returns `Operation::deepest` for a filter that selects one of its input's samples, as a median or a morphology does.
/// Such a filter rounds nothing unless it is combined.
pub fn deepest_of_selection(combine: Option<Combine>) -> Option<Depth> {
    combine.map(|_| Depth::F32)
}

/// Returns `Operation::handling` for such a filter. Combining, or blending at a region's edge, makes new values.
pub fn handling_of_selection(combine: Option<Combine>, has_region: bool) -> Handling {
    if combine.is_some() || has_region { Handling::Computes } else { Handling::Compares }
}

/// Runs a filter, and combines each of its frames with the input's, only within its region if it has one.
pub fn around<'a>(
    combine: Option<Combine>,
    has_region: bool,
    stage: Stage<'a>,
    frames: Frames<'a>,
    filter: impl FnOnce(Frames<'a>) -> Result<Frames<'a>>,
) -> Result<Frames<'a>> {
    let Some(combine) = combine else { return filter(frames) };
    // A filter across frames reads ahead of the one that it gives.
    let waiting = Rc::new(RefCell::new(VecDeque::<Frame>::new()));
    let arriving = waiting.clone();
    let filtered = filter(frames.then(move |_, frame| {
        arriving.borrow_mut().push_back(frame.clone());
        Ok(frame)
    }))?;
    let combined = stage.each_plane(filtered, move |plane, context| {
        let mut waiting = waiting.borrow_mut();
        let frame = waiting.front().expect("a filter gives a frame for each that it takes");
        let index = context.role.index;
        let mut original = if index == 0 { &frame.buffer } else { &frame.bands[index - 1] }.clone();
        if index == frame.bands.len() {
            waiting.pop_front();
        }
        *plane = combine.planes(&original, plane, context)?;
        if has_region {
            region::limit(context.backend, &mut original, plane, &context.effect.patches)?;
            *plane = original;
        }
        Ok(())
    });
    Ok(combined.then(move |_, mut frame| {
        if combine == Combine::Divide && frame.metadata.raster.holds_measurements() {
            let stated = frame.plan.effects[stage.index].input.stated_depth;
            Arc::make_mut(&mut frame.metadata).become_fractions(stated, !has_region);
        }
        Ok(frame)
    }))
}

impl Combine {
    fn planes(self, original: &Buffer, filtered: &Buffer, context: PlaneContext) -> Result<Buffer> {
        let shape = original.shape();
        assert_eq!(shape, filtered.shape());
        let combining = Combining {
            divides: (self == Self::Divide).into(),
            white: context.white(shape.depth),
            no_data: missing::sample_or_nan(context.role.metadata.raster.nodata),
        };
        let Backend::Cuda(stream) = context.backend else {
            let count = shape.channels.count();
            let colours = count - usize::from(shape.channels.has_alpha());
            let row = |y| {
                let mut samples = original.cpu_view().widened_row(y);
                let filtered = filtered.cpu_view().widened_row(y);
                for (pixel, filtered) in samples.chunks_mut(count).zip(filtered.chunks(count)) {
                    for (own, &filtered) in pixel[..colours].iter_mut().zip(filtered) {
                        *own = combining.sample(*own, filtered, !shape.depth.is_float());
                    }
                }
                samples
            };
            return Image::painted(shape, &row).map(Buffer::from);
        };
        let target = GpuBuffer::new(stream, shape)?;
        let args = CombineArgs {
            original: original.gpu().view().typed(),
            filtered: filtered.gpu().view().typed(),
            target: target.view().typed(),
            combining,
        };
        // SAFETY: the three planes have one shape, and a thread touches one pixel of each.
        unsafe { stream.kernel(&COMBINE, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
        Ok(target.into())
    }
}

impl Combining {
    fn sample(self, own: f32, filtered: f32, is_whole: bool) -> f32 {
        if own == self.no_data {
            return own;
        }
        let mut value = if self.divides == 0 {
            own - filtered
        } else if own == filtered {
            self.white
        } else {
            own * self.white / filtered
        };
        if is_whole {
            value = value.round_ties_even().clamp(0.0, self.white);
        }
        missing::other_than(self.no_data, value, self.white, !is_whole)
    }
}
