//! A blur across frames; the twin of `kernels/blur/volume.cu`.

use rayon::prelude::*;

use crate::device::cpu::pixel;
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::missing::cpu::finite::LEAST_WEIGHT;
use crate::ops::blur::volume::Slab;
use crate::simd::{Isa, vectorized};

pub fn blend<T: Sample>(isa: Isa, frames: &[ImageView], slab: &Slab, counts_samples: bool) -> Result<Image> {
    let frame = slab.frame;
    let channels = slab.frame.channels.count();
    let own = slab.margin * channels..slab.margin * channels + frame.row_samples();
    Image::filled(slab.mosaic(), |mosaic: &mut [f32]| {
        let rows = mosaic.par_chunks_mut(slab.mosaic().row_samples()).enumerate();
        rows.for_each_init(
            || vec![0.0; frame.row_samples()],
            |values, (y, row)| {
                for (input, (_, weights)) in frames.iter().zip(&slab.inputs) {
                    pixel::decode::<T>(isa, input.row(y), channels, slab.coding, values);
                    if T::DEPTH.is_float() {
                        for value in values.iter_mut() {
                            *value = if !value.is_finite() {
                                0.0
                            } else if counts_samples {
                                1.0
                            } else {
                                *value
                            };
                        }
                    }
                    for (sums, &weight) in row
                        .chunks_mut(slab.pitch * channels)
                        .zip(weights)
                        .filter(|&(_, &weight)| weight != 0.0)
                    {
                        vectorized!(
                            isa,
                            sums[own.clone()]
                                .iter_mut()
                                .zip(&*values)
                                .for_each(|(sum, value)| *sum += weight * value)
                        );
                    }
                }
                for sums in row.chunks_mut(slab.pitch * channels) {
                    fill_margins(sums, slab);
                }
            },
        );
        Ok(())
    })
}

/// Extends one frame's row of the mosaic into its margins, by the edge rule.
fn fill_margins(row: &mut [f32], slab: &Slab) {
    let Slab { frame, margin, pitch, border, .. } = *slab;
    let channels = frame.channels.count();
    for x in (0..margin).chain(margin + frame.width..pitch) {
        let source =
            border.resolve(x as isize - margin as isize, frame.width).expect("an edge rule gives a pixel");
        let start = (margin + source) * channels;
        row.copy_within(start..start + channels, x * channels);
    }
}

pub fn cut<T: Sample>(
    isa: Isa,
    values: ImageView,
    weights: Option<ImageView>,
    slab: &Slab,
) -> Result<Vec<Image>> {
    let frame = slab.frame;
    let channels = slab.frame.channels.count();
    let cut_one = |index: usize| {
        let first = (index * slab.pitch + slab.margin) * channels;
        Image::filled(frame, |samples: &mut [T]| {
            samples.par_chunks_mut(frame.row_samples()).enumerate().for_each(|(y, row)| {
                let mut means = values.row::<f32>(y)[first..][..row.len()].to_vec();
                let weights = weights.map_or(&[][..], |weights| &weights.row::<f32>(y)[first..]);
                means.iter_mut().zip(weights).for_each(|(mean, weight)| *mean /= weight);
                pixel::encode(isa, &mut means, channels, slab.coding, row);
                for (sample, &weight) in row.chunks_mut(1).zip(weights) {
                    if weight < LEAST_WEIGHT {
                        T::narrow(&[f32::NAN], sample);
                    }
                }
            });
            Ok(())
        })
    };
    (0..slab.outputs.len()).into_par_iter().map(cut_one).collect()
}
