//! Launches `kernels/convolution/enlarge_mma.cu`.

use half::f16;

use crate::convolution::abi::{
    ENLARGE_MMA, ENLARGE_MMA_RADIUS, ENLARGE_MMA_TABLE, ENLARGE_MMA_TAPS, EnlargeMmaArgs, MMA_COLUMN_SCALE,
    MMA_SIDE, SPLINE_ORDER,
};
use crate::convolution::filter::Filter;
use crate::convolution::stages::Pass;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::Stream;
use crate::device::cuda::buffer::GpuView;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::edge::Border;
use crate::error::Result;
use crate::image::Depth;

/// The last one or two passes of a blur of bytes, as the tensor cores take them.
pub struct Enlargement<'a> {
    pass: Pass<'a>,
    /// The blur of the cells, if it is narrow enough to be done in the same products.
    blur: Option<Pass<'a>>,
}

impl<'a> Enlargement<'a> {
    /// Takes from the end of `passes` what the kernel can do, if anything.
    pub fn split_off(stream: &Stream, passes: &mut Vec<Pass<'a>>) -> Option<Self> {
        let pass = passes.pop_if(|pass| {
            pass.target.depth == Depth::U8
                && !pass.write_as.linear
                && [pass.x, pass.y].iter().all(|filter| filter.taps == SPLINE_ORDER)
                && pass.x.split == pass.y.split
                && ENLARGE_MMA.variants.contains(&[pass.target.channels.count(), pass.x.split])
                && stream.gpu.modules.has(ENLARGE_MMA.file, "u8")
        })?;
        let is_narrow = |filter: &&Filter| filter.radius().is_some_and(|radius| radius <= ENLARGE_MMA_RADIUS);
        Some(Self { pass, blur: passes.pop_if(|blur| [blur.x, blur.y].iter().all(is_narrow)) })
    }

    pub fn run(&self, stream: &Stream, cells: GpuView, target: GpuView) -> Result<()> {
        let shape = target.shape;
        let factor = self.pass.x.split;
        assert_eq!(
            (cells.shape.depth, cells.shape.channels, shape),
            (Depth::F32, shape.channels, self.pass.target)
        );
        let channels = shape.channels.count();
        let kernel = stream.kernel(&ENLARGE_MMA, Depth::U8, [channels, factor])?;
        // The strips must be as wide as those of the kernel's `Geometry`.
        let strips = shape.width.div_ceil(BLOCK_THREADS / WARP_THREADS * (4 / channels) * MMA_SIDE);
        // One wave fills the GPU, and more blocks would only read the cells above their segments again.
        let segment_rows = kernel.rows_for_one_wave(strips, shape.height).next_multiple_of(MMA_SIDE);

        let x = self.blur.map(|blur| blur.x);
        let y = self.blur.map(|blur| blur.y);
        let tables = [half_table(self.pass.x, x, 1), half_table(self.pass.y, y, MMA_COLUMN_SCALE)];
        let radii = [x, y].map(|blur| blur.map_or(0, |blur| blur.taps as i32 / 2));
        let args = EnlargeMmaArgs {
            source: cells.plane(),
            target: target.plane(),
            edges: [x, y].map(|blur| blur.map_or(Border::Clamp, |blur| blur.border) as i32),
            offsets: [self.pass.x.offset as i32 - radii[0], self.pass.y.offset as i32 - radii[1]],
            taps: radii.map(|radius| SPLINE_ORDER as i32 + 2 * radius),
            strips: strips as i32,
            segment_rows: segment_rows as i32,
            weights: bytemuck::cast(tables),
        };
        // SAFETY: the cells are f32 with the target's channels, the strips are as wide as the kernel's, and
        // it keeps every access inside the planes.
        unsafe { kernel.launch(strips * shape.height.div_ceil(segment_rows), &args) }
    }
}

/// Returns each phase's weights for the blur and then the enlargement.
fn composed(enlarge: &Filter, blur: Option<&Filter>) -> [f32; ENLARGE_MMA_TABLE] {
    let blur = blur.map_or(&[1.0][..], |blur| &blur.weights);
    let mut table = [0.0; ENLARGE_MMA_TABLE];
    for (weights, spline) in table.chunks_mut(ENLARGE_MMA_TAPS).zip(enlarge.weights.chunks(SPLINE_ORDER)) {
        for (cell, share) in spline.iter().enumerate() {
            for (sum, weight) in weights[cell..].iter_mut().zip(blur) {
                *sum += share * weight;
            }
        }
    }
    table
}

fn half_table(enlarge: &Filter, blur: Option<&Filter>, scale: usize) -> [u16; ENLARGE_MMA_TABLE] {
    let exact = composed(enlarge, blur).map(|weight| weight * scale as f32);
    let mut table = exact.map(|weight| f16::from_f32(weight).to_bits());
    for (halves, exact) in table.chunks_mut(ENLARGE_MMA_TAPS).zip(exact.chunks(ENLARGE_MMA_TAPS)) {
        balance(halves, exact, 0.05 / 255.0 * scale as f32);
    }
    table
}

/// The worst image collects all the rounding errors of one sign. Where those reach `limit`, this rounds some
/// weights the other way.
fn balance(halves: &mut [u16], exact: &[f32], limit: f32) {
    let error = |bits: u16, tap: usize| f16::from_bits(bits).to_f32() - exact[tap];
    loop {
        let mut over = 0.0;
        let mut under = 0.0;
        for (tap, &bits) in halves.iter().enumerate() {
            over += error(bits, tap).max(0.0);
            under -= error(bits, tap).min(0.0);
        }
        let worst = f32::max(over, under);
        if worst < limit {
            return;
        }
        let flips = halves.iter().enumerate().filter(|&(tap, _)| exact[tap] > 0.0).map(|(tap, &bits)| {
            let old = error(bits, tap);
            let other = if old > 0.0 { bits - 1 } else { bits + 1 };
            let new = error(other, tap);
            let new_over = over - old.max(0.0) + new.max(0.0);
            let new_under = under + old.min(0.0) - new.min(0.0);
            (f32::max(new_over, new_under), tap, other)
        });
        match flips.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((flipped, tap, other)) if flipped < 0.999 * worst => halves[tap] = other,
            _ => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convolution::kernel::Kernel;
    use crate::image::{Channels, Shape};
    use crate::ops::blur::{Blur, pyramid};

    /// `docs/kernels.md` counts on this bound.
    #[test]
    fn rounding_the_weights_moves_no_sample_by_a_twentieth_of_a_level() {
        let shape = Shape { width: 999, height: 999, channels: Channels::Grey, depth: Depth::U8 };
        let mut worst = 0.0_f32;
        for sigma in (641..2700).map(|hundredths| f64::from(hundredths) / 100.0) {
            let stages = pyramid::of_samples(&Blur::new(Kernel::Gaussian, sigma, sigma).unwrap(), shape);
            let [_, blur, enlarge] = stages.passes(shape)[..] else { panic!("σ {sigma}") };
            let blur = Some(blur.x).filter(|blur| blur.taps / 2 <= ENLARGE_MMA_RADIUS);
            let exact = composed(enlarge.x, blur);
            let table = half_table(enlarge.x, blur, 1);
            for (exact, halves) in exact.chunks(ENLARGE_MMA_TAPS).zip(table.chunks(ENLARGE_MMA_TAPS)) {
                for sign in [-255.0, 255.0] {
                    let errors = exact
                        .iter()
                        .zip(halves)
                        .map(|(weight, &bits)| sign * (f16::from_bits(bits).to_f32() - weight));
                    worst = worst.max(errors.filter(|&error| error > 0.0).sum());
                }
            }
        }
        assert!(worst < 0.05, "{worst}");
    }
}
