//! Launches `kernels/region/blend.cu`.

use super::buffer::Buffer;
use super::stream::Stream;
use crate::abi::{BLOCK_THREADS, Kernel, REGION_MIX, REGION_SPLIT, RegionArgs};
use crate::backend::{Blending, Covered, Paint};
use crate::error::Result;
use crate::image::{Channels, Depth};
use crate::ops::blur_stages::Coding;

impl Blending for Stream {
    fn split(
        &self,
        image: &Buffer,
        part: &Covered<Buffer>,
        coding: Coding,
        weights: Channels,
    ) -> Result<[Buffer; 2]> {
        let plane = |channels| Buffer::new(self, part.window.shape(channels, Depth::F32));
        let planes = [plane(image.shape.channels)?, plane(weights)?];
        launch(self, &REGION_SPLIT, image, part, coding, &Paint::Quotient(&planes))?;
        Ok(planes)
    }

    fn mix(
        &self,
        image: &mut Buffer,
        part: &Covered<Buffer>,
        coding: Coding,
        paint: &Paint<Buffer>,
    ) -> Result<()> {
        launch(self, &REGION_MIX, image, part, coding, paint)
    }
}

fn launch(
    stream: &Stream,
    kernel: &Kernel<RegionArgs, 0>,
    image: &Buffer,
    part: &Covered<Buffer>,
    coding: Coding,
    paint: &Paint<Buffer>,
) -> Result<()> {
    let [image_plane, coverage] = image.covered_planes(part);
    let mut args = RegionArgs {
        image: image_plane,
        coverage,
        values: coverage,
        weights: coverage,
        coding: coding.into(),
        channels: image.shape.channels.count() as i32,
        weight_channels: 0,
        colour: [0.0; 4],
        opacity: 1.0,
    };
    match *paint {
        Paint::Colour(colour, opacity) => (args.colour, args.opacity) = (colour, opacity),
        Paint::Quotient([values, weights]) => {
            assert_eq!(values.shape, part.window.shape(image.shape.channels, Depth::F32));
            assert_eq!(weights.shape, part.window.shape(weights.shape.channels, Depth::F32));
            (args.values, args.weights) = (values.view().plane(), weights.view().plane());
            args.weight_channels = weights.shape.channels.count() as i32;
        }
    }
    let blocks = part.coverage.shape.pixels().div_ceil(BLOCK_THREADS);
    // SAFETY: every plane is the window's size, and each thread touches one pixel of each.
    unsafe { stream.kernel(kernel, image.shape.depth, [])?.launch(blocks, &args) }
}
