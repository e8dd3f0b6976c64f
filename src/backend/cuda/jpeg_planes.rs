//! Launches `kernels/jpeg_planes.cu`.

use super::buffer::Buffer;
use super::lane::Lane;
use crate::abi::{PLANES_TILE, PlanesArgs};
use crate::codec::jpeg::Baseline;
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};

/// A JPEG's components on the card, each at its own size.
pub struct Planes(pub(super) Vec<Buffer>);

fn shapes(jpeg: &Baseline) -> impl Iterator<Item = Shape> {
    let luma = Shape { channels: Channels::Grey, ..jpeg.shape };
    let [across, down] = jpeg.subsampling;
    let chroma = Shape { width: luma.width.div_ceil(across), height: luma.height.div_ceil(down), ..luma };
    [luma, chroma, chroma].into_iter().take(jpeg.shape.channels.count())
}

impl Planes {
    pub(super) fn new(lane: &Lane, jpeg: &Baseline) -> Result<Self> {
        shapes(jpeg).map(|shape| Buffer::new(lane, shape)).collect::<Result<_>>().map(Self)
    }

    /// The image as it is displayed.
    pub fn assemble(self, lane: &Lane, jpeg: &Baseline) -> Result<Buffer> {
        assert!(self.0.iter().map(|plane| plane.shape).eq(shapes(jpeg)));
        let kernel = lane.kernel("jpeg_planes", Depth::U8, &format!("jpeg_planes_c{}", self.0.len()))?;
        let target = Buffer::new(lane, jpeg.orientation.displayed(jpeg.shape))?;
        let [luma, blue, red] = [0, 1, 2].map(|index| self.0[index % self.0.len()].view().plane());
        let args = PlanesArgs {
            luma,
            blue,
            red,
            target: target.view().plane(),
            halved_x: (jpeg.subsampling[0] == 2).into(),
            halved_y: (jpeg.subsampling[1] == 2).into(),
            transpose: jpeg.orientation.transpose.into(),
            flip_x: jpeg.orientation.flip_x.into(),
            flip_y: jpeg.orientation.flip_y.into(),
        };
        let tiles = target.shape.width.div_ceil(PLANES_TILE) * target.shape.height.div_ceil(PLANES_TILE);
        // SAFETY: the planes have the sizes that this sampling gives. They are another stream's, so
        // they are freed only after the wait below.
        unsafe { lane.launch(&kernel, tiles, &args) }?;
        lane.stream.synchronize()?;
        Ok(target)
    }
}
