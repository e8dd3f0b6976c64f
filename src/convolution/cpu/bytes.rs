//! A small blur of opaque bytes in 16-bit fixed point: twice the lanes of f32, and one multiply for
//! each two taps that share a weight. `docs/kernels.md` has the error bound.

use std::arch::x86_64::{__m256i, __m512i};

use bytemuck::Pod;
use pulp::Arch;
use pulp::x86::{V3, V4};
use rayon::prelude::*;

use super::margins::Margins;
use super::tile::{self, ROW_GROUP, Tile, Tiling};
use crate::convolution::filter::Filter;
use crate::convolution::stages::Pass;
use crate::device::cpu::pixel::is_opaque;
use crate::device::cpu::rows::{Aligned, ROWS_AHEAD, prefetch};
use crate::error::Result;
use crate::image::view::ImageView;
use crate::image::{Depth, Image};
use crate::simd::{Isa, vectorized};

/// Each weight adds to the error; wider Gaussians are shrunk first.
const MAX_RADIUS: usize = 24;
/// With any more bits of fraction, the sum of two samples would not fit 16 bits.
const FRACTION_BITS: u32 = 7;
/// Samples summed at once, in registers.
const RUN: usize = 128;

/// Returns whether the pass is a small blur of opaque bytes, and the processor has AVX2.
pub fn suits(isa: Isa, source: ImageView, pass: Pass) -> bool {
    isa.avx2().is_some()
        && [source.depth(), pass.target.depth] == [Depth::U8; 2]
        && !pass.read_as.linear
        && pass.convolution().is_some_and(|(radius, _)| radius <= MAX_RADIUS)
        && (!pass.read_as.alpha || is_opaque(isa, source))
}

pub fn run(isa: Isa, source: ImageView, pass: Pass, target: &mut [u8]) {
    Tiling::new(pass).for_each(target, |tile| dispatch(isa, Input::Image(source), pass, tile));
}

pub fn run_in_place(isa: Isa, image: &mut Image, pass: Pass) -> Result<()> {
    let tiling = Tiling::new(pass).coarse();
    let margins = tiling.spans().into_par_iter().map(|span| Margins::new(image.view(), pass, span));
    let margins: Vec<Margins> = margins.collect::<Result<_>>()?;
    tiling.for_each(image.data_mut()?, |tile| {
        dispatch(isa, Input::Own(&margins[tiling.index_of(&tile)]), pass, tile);
    });
    Ok(())
}

/// Where a tile finds the samples that it reads.
#[derive(Clone, Copy)]
enum Input<'a> {
    Image(ImageView<'a>),
    /// The samples are in the tile itself, and in the margins round it.
    Own(&'a Margins),
}

fn dispatch(isa: Isa, input: Input, pass: Pass, tile: Tile<u8>) {
    match isa.0 {
        Arch::V4(lanes) => vectorized!(isa, filter_tile(lanes, input, pass, tile)),
        Arch::V3(lanes) => vectorized!(isa, filter_tile(lanes, input, pass, tile)),
        _ => unreachable!("`suits` asks for AVX2"),
    }
}

/// The compiler does not find the high multiply by itself, and pulp has no portable one.
trait Lanes: Copy + Sync {
    type Vector: Pod + Sync;
    type Run: Pod + AsMut<[Self::Vector]>;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn multiply_high(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
}

macro_rules! lanes {
    ($set:ty, $vector:ty, $feature:ident, $add:ident, $multiply_high:ident) => {
        impl Lanes for $set {
            type Vector = $vector;
            type Run = [$vector; 2 * RUN / size_of::<$vector>()];

            #[inline(always)]
            fn add(self, a: $vector, b: $vector) -> $vector {
                self.$feature.$add(a, b)
            }

            #[inline(always)]
            fn multiply_high(self, a: $vector, b: $vector) -> $vector {
                self.$feature.$multiply_high(a, b)
            }
        }
    };
}
lanes!(V3, __m256i, avx2, _mm256_add_epi16, _mm256_mulhi_epu16);
lanes!(V4, __m512i, avx512bw, _mm512_add_epi16, _mm512_mulhi_epu16);

/// Where the two inputs that share a weight start.
type Pair = [usize; 2];

/// One axis's weights, from the centre outwards. The centre is paired with itself.
struct Weights<L: Lanes> {
    lanes: L,
    /// Each holds one weight, in 65,536ths, in every lane.
    vectors: Vec<L::Vector>,
    /// What the products lose on average by being rounded down.
    bias: u16,
}

impl<L: Lanes> Weights<L> {
    fn new(lanes: L, filter: &Filter) -> Self {
        let mut exact: Vec<f32> =
            filter.weights[filter.taps / 2..].iter().map(|weight| weight * 65536.0).collect();
        exact[0] /= 2.0;
        // Those with the largest remainders are rounded up, until the sum is exactly a half.
        let mut weights: Vec<u16> = exact.iter().map(|&weight| weight as u16).collect();
        let mut order: Vec<usize> = (0..exact.len()).collect();
        order.sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
        let missing = (1 << 15) - weights.iter().sum::<u16>();
        for index in order.into_iter().take(missing.into()) {
            weights[index] += 1;
        }

        let inexact = weights.iter().filter(|weight| weight.trailing_zeros() < 16 - FRACTION_BITS).count();
        let splat = |weight| bytemuck::cast::<_, L::Run>([weight; RUN]).as_mut()[0];
        Self { lanes, vectors: weights.into_iter().map(splat).collect(), bias: inexact as u16 / 2 }
    }

    /// Returns each weight's pair of inputs, given where each tap's input starts.
    fn pairs(&self, start: impl Fn(usize) -> usize) -> impl Iterator<Item = Pair> {
        let radius = self.vectors.len() - 1;
        (0..=radius).map(move |offset| [start(radius - offset), start(radius + offset)])
    }

    #[inline(always)]
    fn sum(&self, input: &[u16], pairs: &[Pair]) -> [u16; RUN] {
        let load = |start: usize| -> L::Run {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&input[start..start + RUN]))
        };
        let mut sums: L::Run = bytemuck::cast([self.bias; RUN]);
        for (&[before, after], &weight) in pairs.iter().zip(&self.vectors) {
            let mut before = load(before);
            let mut after = load(after);
            for (sum, (&mut a, &mut b)) in
                sums.as_mut().iter_mut().zip(before.as_mut().iter_mut().zip(after.as_mut()))
            {
                *sum = self.lanes.add(*sum, self.lanes.multiply_high(self.lanes.add(a, b), weight));
            }
        }
        bytemuck::cast(sums)
    }
}

#[inline(always)]
fn filter_tile<L: Lanes>(lanes: L, source: Input, pass: Pass, mut tile: Tile<u8>) {
    let [x, y] = [pass.x, pass.y].map(|filter| Weights::new(lanes, filter));
    let channels = pass.target.channels.count();
    let samples = tile.rows[0].len();
    let columns = pass.x.reach(tile.columns);
    let width = samples.next_multiple_of(RUN);
    // The extra line keeps the rows from all falling into the same few sets of the cache.
    let pitch = width + Aligned::<u16>::LINE;
    let slots = pass.y.taps + ROW_GROUP - 1;
    let mut buffers = [slots * pitch, width + pass.x.taps * channels].map(Aligned::<u16>::new);
    let [ring, line] = buffers.each_mut().map(Aligned::get);
    let along_x: Vec<Pair> = x.pairs(|tap| tap * channels).collect();
    // These are the pairs along y, by the slot of the ring that holds an output's first input.
    let along_y: Vec<Vec<Pair>> =
        (0..slots).map(|first| y.pairs(|tap| (first + tap) % slots * pitch).collect()).collect();

    let mut spare = Vec::new();
    let mut inputs_done = 0;
    for first in (0..tile.rows.len()).step_by(ROW_GROUP) {
        let group = first..tile.rows.len().min(first + ROW_GROUP);
        let inputs_needed = group.end + pass.y.taps - 1;
        for input in std::mem::replace(&mut inputs_done, inputs_needed)..inputs_needed {
            // The tile's rows are fetched shortly before they are first touched.
            let (parts, ahead) = match source {
                Input::Image(image) => {
                    let y = pass.y.first_input(tile.top + input);
                    let row = tile::extended_row(image, pass, y, columns.clone(), &mut spare);
                    ([row, &[], &[]], input.checked_sub(pass.y.taps - 1))
                }
                Input::Own(margins) => {
                    (margins.row(input, &tile.rows), (input + ROWS_AHEAD).checked_sub(pass.y.taps / 2))
                }
            };
            widen(parts, line);
            let mut ahead = ahead.and_then(|y| tile.rows.get(y)).map_or(&[][..], |row| row).chunks(RUN);
            for (index, run) in
                ring[input % slots * pitch..][..width].as_chunks_mut().0.iter_mut().enumerate()
            {
                prefetch(ahead.next().unwrap_or_default());
                *run = x.sum(&line[index * RUN..], &along_x);
            }
        }
        // Down before across, so that each run of the ring comes into the first-level cache once.
        for column in (0..samples).step_by(RUN) {
            for (row, pairs) in
                tile.rows[group.clone()].iter_mut().zip(along_y[first % slots..].iter().chain(&along_y))
            {
                narrow(&y.sum(&ring[column..], pairs), &mut row[column..]);
            }
        }
    }
}

#[inline(always)]
fn widen(parts: [&[u8]; 3], mut line: &mut [u16]) {
    for bytes in parts {
        for (value, &byte) in line.iter_mut().zip(bytes) {
            *value = u16::from(byte) << FRACTION_BITS;
        }
        line = &mut line[bytes.len()..];
    }
}

/// Ties go to even, or a binomial's exact halves would lighten the image.
#[inline(always)]
fn narrow(sums: &[u16], bytes: &mut [u8]) {
    const UNDER_HALF: u16 = (1 << (FRACTION_BITS - 1)) - 1;
    for (byte, sum) in bytes.iter_mut().zip(sums) {
        *byte = ((sum + UNDER_HALF + (sum >> FRACTION_BITS & 1)) >> FRACTION_BITS) as u8;
    }
}
