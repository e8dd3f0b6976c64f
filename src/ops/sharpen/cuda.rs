//! Launches `kernels/sharpen/unsharp.cu`, or the blur that has it built in.

use super::abi::{UNSHARP, UnsharpArgs};
use crate::backend::{Blurring, Sharpening};
use crate::convolution::abi::Unsharp;
use crate::convolution::cuda::mma;
use crate::convolution::stages::Stages;
use crate::device::cuda::{Buffer, Stream};
use crate::error::Result;

impl Sharpening for Stream {
    fn unsharp(&self, source: &Buffer, blurred: &Buffer, unsharp: Unsharp) -> Result<Buffer> {
        assert_eq!(source.shape, blurred.shape);
        let (shape, target) = (source.shape, Buffer::new(self, source.shape)?);
        let [source, blurred, target_plane] = [source, blurred, &target].map(|buffer| buffer.view().plane());
        let args = UnsharpArgs { source, blurred, target: target_plane, unsharp };
        // SAFETY: the three planes have the same quads, and each thread touches one of each.
        unsafe {
            self.kernel(&UNSHARP, shape.depth, [shape.channels.count()])?
                .launch(target.view().quad_blocks(), &args)
        }?;
        Ok(target)
    }

    fn sharpen(&self, source: &Buffer, stages: &Stages, unsharp: Unsharp) -> Result<Buffer> {
        if let [pass] = stages.passes(source.shape)[..] {
            let target = Buffer::new(self, source.shape)?;
            if mma::try_launch(self, &pass, source.view(), target.view(), Some(unsharp))? {
                return Ok(target);
            }
        }
        self.unsharp(source, &self.blur(source, stages)?, unsharp)
    }
}
