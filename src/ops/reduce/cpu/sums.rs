//! Minimum, maximum, sums and histogram of each channel; the twin of `kernels/reduce/sums.cu`.

use rayon::prelude::*;

use crate::image::sample::Sample;
use crate::image::{Depth, Image};
use crate::ops::reduce::abi::{HISTOGRAM_BINS, Moments};
use crate::ops::reduce::parameters::Reduce;
use crate::ops::reduce::sums::{NO_MOMENTS, Sums};
use crate::region::abi::HALF_COVERED;
use crate::region::covered::Covered;
use crate::simd::{Isa, vectorized};

/// Running sums kept side by side: whole vectors, and whole pixels whatever the channels.
const LANES: usize = 48;
/// Pixels to a partial result. It is fixed, so that float sums do not depend on the threads, and
/// small enough for 32-bit sums.
const PART: usize = LANES * 2048;

fn merge(a: &mut Moments, b: &Moments) {
    a.pixels += b.pixels;
    a.non_finite += b.non_finite;
    a.sum += b.sum;
    a.squares_low += b.squares_low;
    a.squares_high += b.squares_high;
    a.real_sum += b.real_sum;
    a.real_squares += b.real_squares;
    a.min = a.min.min(b.min);
    a.max = a.max.max(b.max);
}

pub fn sums(isa: Isa, source: &Image, covered: Option<&Covered>, reduce: &Reduce) -> Sums {
    match source.depth() {
        Depth::U8 => in_parts(source, covered, reduce, |part: &[u8], bins| integers(isa, part, bins)),
        Depth::U16 => in_parts(source, covered, reduce, |part: &[u16], bins| integers(isa, part, bins)),
        Depth::F16 => in_parts(source, covered, reduce, |part: &[half::f16], bins| reals(isa, part, bins)),
        Depth::F32 => in_parts(source, covered, reduce, |part: &[f32], bins| reals(isa, part, bins)),
    }
}

/// One histogram a channel, or none.
type Bins = [[u64; HISTOGRAM_BINS]];

fn in_parts<T: Sample + PartialEq>(
    source: &Image,
    covered: Option<&Covered>,
    reduce: &Reduce,
    measure: impl Fn(&[T], &mut Bins) -> [Moments; LANES] + Sync,
) -> Sums {
    let channels = source.channels().count();
    let nothing = || Sums::of_nothing(source.shape(), reduce);
    let skips_clear = reduce.skip_transparent && source.channels().has_alpha();
    let measure_part = |part: &[T], coverage: Option<&[u16]>| {
        let mut part = part;
        let counts = |&(x, pixel): &(usize, &[T])| {
            coverage.is_none_or(|coverage| usize::from(coverage[x]) >= HALF_COVERED)
                && !(skips_clear && pixel[channels - 1] == T::zeroed())
        };
        let counted: Vec<T>;
        if skips_clear || coverage.is_some() {
            counted = part
                .chunks(channels)
                .enumerate()
                .filter(counts)
                .flat_map(|(_, pixel)| pixel)
                .copied()
                .collect();
            part = &counted;
        }
        let mut sums = nothing();
        for channel in &mut sums.channels {
            channel.pixels = (part.len() / channels) as u64;
        }
        for (lane, moments) in measure(part, sums.histogram.as_chunks_mut().0).iter().enumerate() {
            merge(&mut sums.channels[lane % channels], moments);
        }
        sums
    };
    let parts: Vec<Sums> = match covered {
        None => source.data().par_chunks(PART * channels).map(|part| measure_part(part, None)).collect(),
        Some(Covered { window, coverage }) => {
            let coverage = coverage.cpu_view();
            let measure_row = |y| {
                let row =
                    &source.row(window.start[1] + y)[window.start[0] * channels..window.end[0] * channels];
                let parts = row.chunks(PART * channels).zip(coverage.row(y).chunks(PART));
                parts.map(|(part, coverage)| measure_part(part, Some(coverage)))
            };
            (0..coverage.height()).into_par_iter().flat_map_iter(measure_row).collect()
        }
    };
    let mut sums = nothing();
    for part in &parts {
        for (total, own) in sums.channels.iter_mut().zip(&part.channels) {
            merge(total, own);
        }
        for (total, own) in sums.histogram.iter_mut().zip(&part.histogram) {
            *total += own;
        }
    }
    sums
}

/// Calls `add(lane, sample)` for every sample, in loops of a fixed length that become vector code.
#[inline(always)]
fn by_lane<T: Copy>(samples: &[T], mut add: impl FnMut(usize, T)) {
    let (rows, rest) = samples.as_chunks::<LANES>();
    for row in rows {
        for (lane, &sample) in row.iter().enumerate() {
            add(lane, sample);
        }
    }
    for (lane, &sample) in rest.iter().enumerate() {
        add(lane, sample);
    }
}

fn count_into<T: Copy>(bins: &mut Bins, samples: &[T], bin: impl Fn(T) -> Option<usize>) {
    if bins.is_empty() {
        return;
    }
    for pixel in samples.chunks_exact(bins.len()) {
        for (bins, &sample) in bins.iter_mut().zip(pixel) {
            if let Some(bin) = bin(sample) {
                bins[bin % HISTOGRAM_BINS] += 1;
            }
        }
    }
}

fn integers<T: Copy + Into<u32>>(isa: Isa, samples: &[T], bins: &mut Bins) -> [Moments; LANES] {
    count_into(bins, samples, |sample| Some((sample.into() >> (8 * size_of::<T>() - 8)) as usize));
    vectorized!(isa, {
        let mut least = [u32::MAX; LANES];
        let mut most = [0; LANES];
        let mut sums = [0_u32; LANES];
        let mut squares = [0_u64; LANES];
        by_lane(samples, |lane, sample| {
            let value: u32 = sample.into();
            least[lane] = least[lane].min(value);
            most[lane] = most[lane].max(value);
            sums[lane] += value;
            squares[lane] += u64::from(value * value);
        });
        std::array::from_fn(|lane| {
            if lane < samples.len() {
                Moments {
                    sum: sums[lane].into(),
                    squares_low: squares[lane] & 0xffff_ffff,
                    squares_high: squares[lane] >> 32,
                    min: least[lane] as f32,
                    max: most[lane] as f32,
                    ..NO_MOMENTS
                }
            } else {
                NO_MOMENTS
            }
        })
    })
}

fn reals<T: Sample>(isa: Isa, samples: &[T], bins: &mut Bins) -> [Moments; LANES] {
    let mut values = vec![0.0; samples.len()];
    T::widen(samples, &mut values);
    let bin = |value: f32| ((value * HISTOGRAM_BINS as f32) as usize).min(HISTOGRAM_BINS - 1);
    count_into(bins, &values, |value| value.is_finite().then(|| bin(value)));
    vectorized!(isa, {
        let mut least = [NO_MOMENTS.min; LANES];
        let mut most = [NO_MOMENTS.max; LANES];
        let mut sums = [0.0; LANES];
        let mut squares = [0.0; LANES];
        let mut skipped = [0_u32; LANES];
        by_lane(&values, |lane, value| {
            let finite = value.is_finite();
            least[lane] = if finite & (value < least[lane]) { value } else { least[lane] };
            most[lane] = if finite & (value > most[lane]) { value } else { most[lane] };
            let wide = f64::from(if finite { value } else { 0.0 });
            sums[lane] += wide;
            squares[lane] += wide * wide;
            skipped[lane] += u32::from(!finite);
        });
        std::array::from_fn(|lane| Moments {
            non_finite: skipped[lane].into(),
            real_sum: sums[lane],
            real_squares: squares[lane],
            min: least[lane],
            max: most[lane],
            ..NO_MOMENTS
        })
    })
}
