//! Makes a mesh's slices a slab at a time, on either device.

use std::ops::Range;
use std::sync::Arc;

use super::grid::Grid;
use super::{cpu, cuda};
use crate::device::cuda::Stream;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::window::Window;

enum Triangles {
    /// The grid has them already.
    Cpu,
    Cuda(Arc<Stream>, DeviceSlice<i32>),
}

pub struct Slicer {
    grid: Grid,
    triangles: Triangles,
    /// Each column's crossings below the next slab.
    counts: Buffer,
    /// The latest slices, one below another, and their numbers.
    slab: Option<Buffer>,
    held: Range<usize>,
}

impl Slicer {
    pub fn new(backend: &Backend, grid: Grid) -> Result<Self> {
        let triangles = match backend {
            Backend::Cpu(_) => Triangles::Cpu,
            Backend::Cuda(stream) => Triangles::Cuda(stream.clone(), cuda::upload_triangles(stream, &grid)?),
        };
        Ok(Self { counts: backend.zeroed(grid.slice())?, grid, triangles, slab: None, held: 0..0 })
    }

    pub fn start_again(&mut self, backend: &Backend) -> Result<()> {
        self.counts = backend.zeroed(self.grid.slice())?;
        self.held = 0..0;
        Ok(())
    }

    /// Returns a slice. Their numbers must rise.
    pub fn slice(&mut self, backend: &Backend, number: usize) -> Result<Buffer> {
        // Each slab carries on from the one below it, so none can be skipped.
        while !self.held.contains(&number) {
            self.make_next_slab()?;
        }
        let slab = self.slab.as_ref().expect("the loop made it");
        let height = self.grid.slice().height;
        let window = Window::of_rows(slab.shape(), (number - self.held.start) * height, height);
        // A step that holds a few frames must not keep the whole slab alive.
        backend.copy(&backend.crop(slab, window)?)
    }

    fn make_next_slab(&mut self) -> Result<()> {
        let first = self.held.end;
        self.slab = None;
        self.slab = Some(match &self.triangles {
            Triangles::Cpu => cpu::slab(&self.grid, first, self.counts.cpu_mut().packed_mut()?)?.into(),
            Triangles::Cuda(stream, triangles) => {
                cuda::slab(stream, &self.grid, triangles, first, self.counts.gpu_mut(stream)?)?.into()
            }
        });
        self.held = first..first + self.grid.slab_depth(first);
        Ok(())
    }
}
