//! Launches `kernels/threshold/threshold.cu`.

use super::abi::{
    FOREST_FLATTEN, FOREST_JOIN, FOREST_LABEL, FOREST_NUMBER, FOREST_PLANT, FOREST_PRUNE, FOREST_SCAN,
    ForestArgs, THRESHOLD, ThresholdArgs,
};
use super::objects::{Objects, labels_shape};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Depth, Shape};

/// Returns a mask of this shape, in whose window the values lie.
pub fn mask(
    stream: &Stream,
    values: &GpuBuffer,
    shape: Shape,
    window: Window,
    level: f32,
    inverts: bool,
) -> Result<GpuBuffer> {
    assert_eq!(window.size(), [values.shape.width, values.shape.height]);
    let mask = GpuBuffer::zeroed(stream, shape)?;
    let args = ThresholdArgs {
        values: values.plane(),
        mask: mask.view().window(window).plane(),
        level,
        inverts: inverts.into(),
    };
    // SAFETY: the window has the size of the values, and a thread touches one pixel of each.
    unsafe { stream.kernel(&THRESHOLD, Depth::U8, [])?.launch(values.view().pixel_blocks(), &args) }?;
    Ok(mask)
}

struct Forest<'a> {
    stream: &'a Stream,
    args: ForestArgs,
    blocks: usize,
    roots: DeviceSlice<u32>,
    /// The parents and the tallies, which `args` points to.
    _memory: [DeviceSlice<u32>; 2],
}

impl<'a> Forest<'a> {
    fn new(stream: &'a Stream, mask: &'a GpuBuffer, of_spaces: bool, least: u32) -> Result<Self> {
        let pixels = mask.shape.pixels();
        let blocks = mask.view().pixel_blocks();
        let parents = stream.allocate(pixels)?;
        let tallies = if least > 0 { stream.zeroed(pixels) } else { stream.allocate(pixels) }?;
        let roots = stream.allocate(blocks + 1)?;
        let args = ForestArgs {
            mask: mask.plane(),
            parents: parents.address(),
            tallies: tallies.address(),
            roots: roots.address(),
            labels: mask.view().typed(),
            of_spaces: of_spaces.into(),
            least,
        };
        let forest = Self { stream, args, blocks, roots, _memory: [parents, tallies] };
        for kernel in [&FOREST_PLANT, &FOREST_JOIN, &FOREST_FLATTEN] {
            forest.launch(kernel, blocks)?;
        }
        Ok(forest)
    }

    fn launch(&self, kernel: &KernelHandle<ForestArgs, 0>, blocks: usize) -> Result<()> {
        // SAFETY: the arrays have an item for each pixel or block of the mask, and a parent is always a pixel's index.
        unsafe { self.stream.kernel(kernel, Depth::U8, [])?.launch(blocks, &self.args) }
    }

    fn prune(self) -> Result<()> {
        self.launch(&FOREST_PRUNE, self.blocks)
    }

    fn labels(mut self, mask: Shape) -> Result<GpuBuffer> {
        self.launch(&FOREST_SCAN, 1)?;
        self.launch(&FOREST_NUMBER, self.blocks)?;
        let mut count = [0; 4];
        self.stream.download_bytes(&self.roots, self.blocks * count.len(), &mut count)?;
        let labels = GpuBuffer::new(self.stream, labels_shape(mask, u32::from_ne_bytes(count))?)?;
        self.args.labels = labels.view().typed();
        self.launch(&FOREST_LABEL, self.blocks)?;
        Ok(labels)
    }
}

/// The mask must be new, since it is changed in place.
pub fn objects(stream: &Stream, mask: GpuBuffer, objects: Objects) -> Result<GpuBuffer> {
    if objects.fills_holes {
        Forest::new(stream, &mask, true, 1)?.prune()?;
    }
    if objects.min_area > 1 {
        Forest::new(stream, &mask, false, objects.min_area)?.prune()?;
    }
    if objects.are_numbered {
        return Forest::new(stream, &mask, false, 0)?.labels(mask.shape);
    }
    Ok(mask)
}
