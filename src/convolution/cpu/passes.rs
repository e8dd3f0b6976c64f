//! Runs a blur's stages tile by tile. A tile's rows pass through a ring that stays in the cache,
//! so each stage reads its source once and writes its target once.

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use super::bytes;
#[cfg(target_arch = "x86_64")]
use super::margins::Margins;
use super::shrink_bytes;
use super::tile::{Tile, Tiling};
use super::weighted_sum::{BLOCK, Tap, weighted_sum};
use crate::convolution::filter::Filter;
use crate::convolution::stages::Pass;
use crate::device::cpu::pixel;
use crate::device::cpu::rows::{Aligned, ROWS_AHEAD, prefetch, source_row};
use crate::error::Result;
use crate::image::sample::{Sample, with_sample};
use crate::image::view::ImageView;
use crate::image::{Depth, Image};
use crate::simd::Isa;

/// Output rows summed together, so that each row of the ring is loaded once for all of them.
const ROWS_AT_ONCE: usize = 4;

pub fn run(isa: Isa, source: ImageView, passes: &[Pass]) -> Result<Image> {
    let filtered = |source: ImageView, pass: Pass| {
        with_sample!(pass.target.depth, T => Image::filled(pass.target, |target: &mut [T]| {
            run_pass(isa, source, pass, target);
            Ok(())
        }))
    };
    let mut result = filtered(source, passes[0])?;
    for &pass in &passes[1..] {
        result = filtered(result.view(), pass)?;
    }
    Ok(result)
}

/// Reuses the image's memory, since a second image would have to be cleared, and brought into the cache.
pub fn run_in_place(isa: Isa, image: &mut Image, passes: &[Pass]) -> Result<()> {
    if image.shares_samples() {
        *image = run(isa, image.view(), passes)?;
        return Ok(());
    }
    match *passes {
        [ref earlier @ .., last] if !earlier.is_empty() => {
            let cells = run(isa, image.view(), earlier)?;
            with_sample!(last.target.depth, T => run_pass::<T>(isa, cells.view(), last, image.data_mut()?));
        }
        #[cfg(target_arch = "x86_64")]
        [pass] if Margins::are_slight(pass) && bytes::suits(isa, image.view(), pass) => {
            bytes::run_in_place(isa, image, pass)?
        }
        _ => *image = run(isa, image.view(), passes)?,
    }
    Ok(())
}

fn run_pass<T: Sample>(isa: Isa, source: ImageView, pass: Pass, target: &mut [T]) {
    #[cfg(target_arch = "x86_64")]
    if bytes::suits(isa, source, pass) {
        return bytes::run(isa, source, pass, bytemuck::cast_slice_mut(target));
    }
    if shrink_bytes::try_run(isa, source, pass, target) {
        return;
    }
    Tiling::new(pass).for_each(target, |Tile { columns, top, mut rows }| {
        filter_tile(isa, source, pass, columns, top..top + rows.len(), &mut |y, values| {
            if let Some(row) = rows.get(y - top + ROWS_AHEAD) {
                prefetch(row);
            }
            pixel::encode(isa, values, source.channels().count(), pass.write_as, rows[y - top]);
        });
    });
}

fn filter_tile(
    isa: Isa,
    source: ImageView,
    pass: Pass,
    columns: Range<usize>,
    rows: Range<usize>,
    write: &mut dyn FnMut(usize, &mut [f32]),
) {
    let along_x = RowFilter::new(isa, pass.x, columns, source.channels().count());
    // Filter along x where there are fewer rows: after a shrink along y, otherwise before.
    let x_first = pass.y.step == 1;
    let ring_width = if x_first { along_x.output_len } else { along_x.input_len };
    let spare_width = if x_first { along_x.input_len } else { along_x.output_len };
    // The extra line keeps the rows from all falling into the same few sets of the cache.
    let pitch = ring_width + Aligned::<f32>::LINE;
    let slots = pass.y.taps + (ROWS_AT_ONCE.min(rows.len()) - 1) * pass.y.step;
    let mut buffers = [slots * pitch, ROWS_AT_ONCE * ring_width, spare_width].map(Aligned::new);
    let [ring, sums, spare] = buffers.each_mut().map(Aligned::get);
    let slot = |input: isize| input.rem_euclid(slots as isize) as usize * pitch;

    let keep_finite = |row: &mut [f32]| {
        if source.depth() == Depth::F32 {
            pixel::limit(isa, row, f32::MAX);
        }
    };
    let read = with_sample!(source.depth(), T => read_row::<T>);
    let mut taps: Vec<Tap<ROWS_AT_ONCE>> = Vec::with_capacity(slots);
    let mut next_input = pass.y.first_input(rows.start);
    for top in rows.clone().step_by(ROWS_AT_ONCE) {
        let group = top..rows.end.min(top + ROWS_AT_ONCE);
        let inputs = pass.y.reach(group.clone());
        for input in next_input.max(inputs.start)..inputs.end {
            let row = &mut ring[slot(input)..][..ring_width];
            match pass.y.border.resolve(input, pass.y.inputs) {
                Some(y) if x_first => {
                    read(isa, source, pass, y, along_x.inputs.clone(), spare);
                    along_x.apply(spare, row);
                }
                Some(y) => read(isa, source, pass, y, along_x.inputs.clone(), row),
                None => row.fill(0.0),
            }
            keep_finite(row);
        }
        next_input = inputs.end.max(next_input);

        taps.clear();
        let starts = (0..slots).map(|slot| slot * pitch).cycle().skip(slot(inputs.start) / pitch);
        taps.extend(starts.take(inputs.len()).map(|start| (start, [0.0; ROWS_AT_ONCE])));
        for y in group.clone() {
            let first = (pass.y.first_input(y) - inputs.start) as usize;
            for (tap, &weight) in taps[first..].iter_mut().zip(pass.y.weights_for(y)) {
                tap.1[y - top] = weight;
            }
        }
        weighted_sum(isa, ring, &taps, sums);
        for (y, row) in group.zip(sums.chunks_mut(ring_width)) {
            if x_first {
                write(y, row);
            } else {
                keep_finite(row);
                along_x.apply(row, spare);
                write(y, spare);
            }
        }
    }
}

/// Decodes `columns` of row `y`, extended by the border rule.
fn read_row<T: Sample>(
    isa: Isa,
    source: ImageView,
    pass: Pass,
    y: usize,
    columns: Range<isize>,
    values: &mut [f32],
) {
    let mut spare = Vec::new();
    let samples = source_row::<T>(source, pass.x.border, y, columns, &mut spare);
    pixel::decode(isa, samples, source.channels().count(), pass.read_as, values);
}

/// A filter along x, prepared for one tile's columns.
struct RowFilter<'a> {
    isa: Isa,
    channels: usize,
    inputs: Range<isize>,
    /// The floats that `apply` needs on either side, slack included.
    input_len: usize,
    output_len: usize,
    method: Method<'a>,
}

enum Method<'a> {
    /// The same weights everywhere: whole vectors, whatever the channels.
    Shifted(Vec<Tap<1>>),
    /// Each pixel's first input and weights: one four-lane vector a pixel.
    ByPixel(Vec<(usize, &'a [f32])>),
}

impl<'a> RowFilter<'a> {
    fn new(isa: Isa, filter: &'a Filter, columns: Range<usize>, channels: usize) -> Self {
        let inputs = filter.reach(columns.clone());
        let samples = columns.len() * channels;
        let reach = inputs.len() * channels;
        let method = if filter.radius().is_some() {
            let taps = filter.weights.iter().enumerate().map(|(tap, &weight)| (tap * channels, [weight]));
            Method::Shifted(taps.collect())
        } else {
            let start = |x| (filter.first_input(x) - inputs.start) as usize * channels;
            Method::ByPixel(columns.map(|x| (start(x), filter.weights_for(x))).collect())
        };
        // The last block, or the last pixel's four lanes, may run this far past the end of the input and the output.
        let slack = match method {
            Method::Shifted(_) => samples.next_multiple_of(BLOCK) - samples,
            Method::ByPixel(_) => 4,
        };
        let input_len = (reach + slack).next_multiple_of(BLOCK);
        let output_len = (samples + slack).next_multiple_of(BLOCK);
        Self { isa, channels, inputs, input_len, output_len, method }
    }

    fn apply(&self, input: &[f32], output: &mut [f32]) {
        match &self.method {
            Method::Shifted(taps) => weighted_sum(self.isa, input, taps, output),
            Method::ByPixel(pixels) => match self.channels {
                1 => by_pixel::<1>(pixels, input, output),
                2 => by_pixel::<2>(pixels, input, output),
                3 => by_pixel::<3>(pixels, input, output),
                _ => by_pixel::<4>(pixels, input, output),
            },
        }
    }
}

/// With fewer than four channels the spare lanes hold rubbish, which the next pixel overwrites.
fn by_pixel<const C: usize>(pixels: &[(usize, &[f32])], input: &[f32], output: &mut [f32]) {
    for (x, &(start, weights)) in pixels.iter().enumerate() {
        let mut total = [0.0; 4];
        let (fours, rest) = weights.as_chunks::<4>();
        for (index, w) in fours.iter().enumerate() {
            let run = &input[start + 4 * index * C..][..3 * C + 4];
            for lane in 0..4 {
                let at = |tap: usize| w[tap] * run[tap * C + lane];
                total[lane] += (at(0) + at(1)) + (at(2) + at(3));
            }
        }
        for (index, weight) in rest.iter().enumerate() {
            let run = &input[start + (4 * fours.len() + index) * C..][..4];
            for lane in 0..4 {
                total[lane] += weight * run[lane];
            }
        }
        output[x * C..][..4].copy_from_slice(&total);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convolution::kernel::Kernel;
    use crate::device::edge::Edge;
    use crate::image::{Channels, Shape};
    use crate::ops::blur::{Blur, pyramid};

    #[test]
    fn a_blur_in_place_gives_the_same_samples_and_leaves_a_clone_alone() {
        let cases = [
            (Channels::Rgb, [1030, 410], [3.0, 3.0], Edge::Clamp),
            (Channels::Rgba, [1541, 397], [6.3, 1.0], Edge::Wrap),
            (Channels::Grey, [3075, 401], [0.0, 6.3], Edge::Mirror),
            (Channels::GreyAlpha, [1600, 260], [2.0, 0.0], Edge::Wrap),
            (Channels::Rgb, [300, 200], [9.0, 30.0], Edge::Mirror),
            (Channels::Rgb, [300, 5], [3.0, 3.0], Edge::Wrap),
        ];
        let pools =
            [1, 7].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
        for (channels, [width, height], [x, y], edge) in cases {
            let shape = Shape::new(width, height, channels, Depth::U8).unwrap();
            let sample = |index: usize| {
                let is_alpha = channels.has_alpha() && (index + 1).is_multiple_of(channels.count());
                if is_alpha {
                    255
                } else {
                    ((index as u32).wrapping_pow(2).wrapping_mul(2_654_435_761) >> 24) as u8
                }
            };
            let bytes: Vec<u8> = (0..shape.samples()).map(sample).collect();
            let stages =
                pyramid::of_samples(&Blur { edge, ..Blur::new(Kernel::Gaussian, x, y).unwrap() }, shape);
            for (isa, pool) in Isa::all().into_iter().flat_map(|isa| pools.each_ref().map(|pool| (isa, pool)))
            {
                let [source, mut own] = [(); 2].map(|()| Image::copied(shape, &bytes).unwrap());
                let mut clone = source.clone();
                pool.install(|| run_in_place(isa, &mut own, &stages.passes(shape))).unwrap();
                run_in_place(isa, &mut clone, &stages.passes(shape)).unwrap();
                assert!(own.samples() == clone.samples(), "{shape:?} on {}", isa.name());
                assert!(source.data::<u8>() == bytes && own.data::<u8>() != bytes);
            }
        }
    }
}
