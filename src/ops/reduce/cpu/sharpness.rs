//! The sums behind sharpness; the twin of `kernels/reduce/sharpness.cu`.

use rayon::prelude::*;

use crate::color::rgb;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::image::window::Window;
use crate::ops::reduce::abi::{Contrast, SHARPNESS_SPAN, SHARPNESS_STEP};
use crate::ops::reduce::parameters::Reduce;
use crate::region::abi::HALF_COVERED;
use crate::region::covered::Covered;
use crate::simd::{Isa, vectorized};

const LANES: usize = 16;
const TILE_WIDTH: usize = 16 * LANES;
const TILE_HEIGHT: usize = 128;
const PITCH: usize = TILE_WIDTH + SHARPNESS_SPAN;

pub fn contrast<T: Sample>(isa: Isa, source: ImageView, part: Option<&Covered>, reduce: &Reduce) -> Contrast {
    let window = part.map_or(Window::whole(source.shape()), |part| part.window);
    let across = window.size()[0].div_ceil(TILE_WIDTH);
    let down = window.size()[1].div_ceil(TILE_HEIGHT);
    let tiles: Vec<[f64; 6]> = (0..across * down)
        .into_par_iter()
        .map(|tile| {
            let left = tile % across * TILE_WIDTH;
            let top = tile / across * TILE_HEIGHT;
            let rest = Window { start: [window.start[0] + left, window.start[1] + top], ..window };
            let mut luma = vectorized!(isa, luma::<T>(source, reduce, rest));
            for (y, row) in (top..).zip(luma.chunks_mut(PITCH)) {
                let coverage = part.map_or(&[][..], |part| &part.coverage.cpu_view().row::<u16>(y)[left..]);
                let outside = row.iter_mut().zip(coverage).filter(|&(_, &m)| usize::from(m) < HALF_COVERED);
                outside.for_each(|(luma, _)| *luma = f32::NAN);
            }
            vectorized!(isa, tile_sums(&luma))
        })
        .collect();
    let [fine, coarse, count, luma, neighbour, product] =
        std::array::from_fn(|sum| tiles.iter().map(|tile| tile[sum]).sum());
    Contrast { fine, coarse, count, luma, neighbour, product }
}

/// A window's first tile, with its halo. NaN where a pixel does not count, which drops every product it is part of.
#[inline(always)]
fn luma<T: Sample>(source: ImageView, reduce: &Reduce, window: Window) -> Vec<f32> {
    let [left, top] = window.start;
    let size = window.size();
    let channels = source.channels().count();
    let width = PITCH.min(size[0]);
    let mut luma = vec![f32::NAN; PITCH * (TILE_HEIGHT + SHARPNESS_SPAN).min(size[1])];
    let mut values = vec![0.0; width * channels];
    let seen = |luma: f32, alpha: f32| if reduce.skip_transparent && alpha == 0.0 { f32::NAN } else { luma };
    for (y, row) in (top..).zip(luma.chunks_mut(PITCH)) {
        T::widen(&source.row(y)[left * channels..][..values.len()], &mut values);
        let row = row.iter_mut();
        match channels {
            1 => row.zip(&values).for_each(|(luma, &y)| *luma = y),
            2 => row.zip(values.as_chunks().0).for_each(|(luma, &[y, a])| *luma = seen(y, a)),
            3 => row.zip(values.as_chunks().0).for_each(|(luma, &rgb)| *luma = rgb::luma(rgb)),
            _ => row
                .zip(values.as_chunks().0)
                .for_each(|(luma, &[r, g, b, a])| *luma = seen(rgb::luma([r, g, b]), a)),
        }
    }
    luma
}

#[inline(always)]
fn tile_sums(luma: &[f32]) -> [f64; 6] {
    let mut totals = [[0.0; LANES]; 6];
    for y in 0..(luma.len() / PITCH).saturating_sub(SHARPNESS_SPAN) {
        let mut sums = [[0.0_f32; LANES]; 6];
        for x in (0..TILE_WIDTH).step_by(LANES) {
            let patch = &luma[y * PITCH + x..][..SHARPNESS_SPAN * PITCH + SHARPNESS_SPAN + LANES];
            for lane in 0..LANES {
                let at = |dx: usize, dy: usize| patch[dy * PITCH + dx + lane];
                let contrast = |d| {
                    (at(d, 0) - at(0, 0)) * (at(d, 1) - at(0, 1))
                        + (at(0, d) - at(0, 0)) * (at(1, d) - at(1, 0))
                };
                let near = contrast(SHARPNESS_STEP);
                let far = contrast(SHARPNESS_SPAN);
                let product = at(0, 0) * at(1, 1);
                let counts = (near + far + product).is_finite();
                for (sum, term) in sums.iter_mut().zip([near, far, 1.0, at(0, 0), at(1, 1), product]) {
                    sum[lane] += if counts { term } else { 0.0 };
                }
            }
        }
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total += f64::from(sum);
        }
    }
    totals.map(|lanes| lanes.iter().sum())
}
