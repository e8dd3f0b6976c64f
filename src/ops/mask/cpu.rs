//! The circular falloff; the twin of `kernels/mask/mask.cu`.

use rayon::prelude::*;

use super::abi::Falloff;
use super::plan::MaskPlan;
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::simd::{Isa, vectorized};

/// Pixels worked at once, few enough for the first-level cache.
const RUN: usize = 512;

pub fn mask<T: Sample>(
    isa: Isa,
    source: Option<ImageView>,
    plan: &MaskPlan,
    coverage: Option<ImageView>,
) -> Result<Image> {
    let inputs = source.map_or(0, |image| image.channels().count());
    let outputs = plan.target.channels.count();
    let apply = match (inputs, outputs) {
        (0, _) => apply::<0, 1>,
        (1, 1) => apply::<1, 1>,
        (1, 2) => apply::<1, 2>,
        (1, _) => apply::<1, 3>,
        (2, 1) => apply::<2, 1>,
        (2, 2) => apply::<2, 2>,
        (2, _) => apply::<2, 3>,
        (3, 3) => apply::<3, 3>,
        (3, _) => apply::<3, 4>,
        (_, 3) => apply::<4, 3>,
        _ => apply::<4, 4>,
    };
    let levels = Levels { full: T::DEPTH.full_scale(), vanishing: T::VANISHING, background: plan.background };
    Image::filled(plan.target, |target: &mut [T]| {
        let scratch = || ([0.0; RUN], [0.0; 4 * RUN], [0.0; 4 * RUN]);
        let rows = target.par_chunks_mut(plan.target.row_samples()).enumerate();
        rows.for_each_init(scratch, |(mask, before, after), (y, row)| {
            for (index, run) in row.chunks_mut(RUN * outputs).enumerate() {
                let x = plan.left + index * RUN;
                let y = plan.top + y;
                let pixels = run.len() / outputs;
                vectorized!(isa, {
                    if let Some(coverage) = coverage {
                        let levels = &coverage.row::<u16>(y - plan.top)[index * RUN..];
                        mask.iter_mut().zip(levels).for_each(|(m, &level)| *m = f32::from(level) / 65535.0);
                    } else {
                        falloff(&plan.falloff, x, y, &mut mask[..pixels]);
                    }
                    if let Some(source) = source {
                        T::widen(&source.row(y)[x * inputs..][..pixels * inputs], before);
                    }
                });
                apply(isa, &mask[..pixels], before, levels, after);
                vectorized!(isa, T::narrow(after, run));
            }
        });
        Ok(())
    })
}

#[inline(always)]
fn falloff(falloff: &Falloff, left: usize, y: usize, mask: &mut [f32]) {
    let dy = y as f64 * falloff.step_y + falloff.start_y;
    for (x, m) in (left as i32..).zip(mask) {
        let dx = f64::from(x) * falloff.step_x + falloff.start_x;
        let squared = dx * dx + dy * dy;
        let to_rim = (falloff.reach * falloff.reach - squared) as f32
            / (falloff.reach as f32 + (squared as f32).sqrt());
        let inside = (to_rim * falloff.slope).clamp(0.0, 1.0);
        *m = if falloff.invert != 0 { 1.0 - inside } else { inside };
    }
}

#[derive(Clone, Copy)]
struct Levels {
    full: f32,
    vanishing: f32,
    background: [f32; 3],
}

/// `IN` channels become `OUT`: with alpha the image is cut, without it flattened; 0 draws the mask.
fn apply<const IN: usize, const OUT: usize>(
    isa: Isa,
    mask: &[f32],
    input: &[f32],
    levels: Levels,
    output: &mut [f32],
) {
    let colours = if IN > 2 { 3 } else { 1 };
    let input = &input[..mask.len() * IN];
    vectorized!(isa, {
        for (x, (result, &m)) in output.as_chunks_mut::<OUT>().0.iter_mut().zip(mask).enumerate() {
            let pixel = &input[x * IN..][..IN];
            let opacity = if IN == 2 || IN == 4 { pixel[IN - 1] } else { levels.full };
            // What is cut is gone, even a NaN.
            let alpha = if m > 0.0 { m * opacity } else { 0.0 };
            let share = alpha / levels.full;
            for (c, result) in result.iter_mut().enumerate() {
                *result = match OUT {
                    _ if IN == 0 => alpha,
                    2 | 4 if c == OUT - 1 => alpha,
                    2 | 4 if alpha.abs() <= levels.vanishing => 0.0,
                    2 | 4 => pixel[c],
                    _ if share == 0.0 => levels.background[c],
                    _ => share * pixel[c % colours] + (1.0 - share) * levels.background[c],
                };
            }
        }
    });
}
