//! Launches `kernels/blur_finite.cu`.

use super::buffer::Buffer;
use super::lane::Lane;
use crate::abi::FiniteArgs;
use crate::error::Result;
use crate::image::{Depth, Shape};

pub fn split(lane: &Lane, source: &Buffer) -> Result<[Buffer; 2]> {
    let shape = Shape { depth: Depth::F32, ..source.shape };
    let planes = [Buffer::new(lane, shape)?, Buffer::new(lane, shape)?];
    launch(lane, "split", source, &planes)?;
    Ok(planes)
}

pub fn merge(lane: &Lane, planes: &[Buffer; 2], shape: Shape) -> Result<Buffer> {
    let image = Buffer::new(lane, shape)?;
    launch(lane, "merge", &image, planes)?;
    Ok(image)
}

fn launch(lane: &Lane, direction: &str, image: &Buffer, planes: &[Buffer; 2]) -> Result<()> {
    assert!(planes.iter().all(|plane| plane.shape == Shape { depth: Depth::F32, ..image.shape }));
    let name = format!("finite_{direction}_c{}", image.shape.channels.count());
    let kernel = lane.kernel("blur_finite", image.shape.depth, &name)?;
    let [values, weights] = planes.each_ref().map(|plane| plane.view().plane());
    let args = FiniteArgs { image: image.view().plane(), values, weights };
    // SAFETY: the three planes have the same quads, and each thread touches one of each.
    unsafe { lane.launch(&kernel, image.view().quad_blocks(), &args) }
}
