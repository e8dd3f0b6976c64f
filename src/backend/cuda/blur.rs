//! Runs a blur's stages, each on the fastest kernel that takes it.

use super::buffer::{Buffer, View};
use super::stream::Stream;
use super::{blur_box, blur_mma, blur_passes, blur_resample, blur_tile, resize};
use crate::backend::Blurring;
use crate::error::Result;
use crate::ops::blur_stages::{BlurStages, Pass};

impl Blurring for Stream {
    fn blur(&self, source: &Buffer, stages: &BlurStages) -> Result<Buffer> {
        if let Some(pass) = stages.passes(source.shape).find(|pass| !pass.x.starts.is_empty()) {
            return resize::run(self, &pass, source);
        }
        let result = Buffer::new(self, source.shape)?;
        let last = stages.passes(source.shape).count() - 1;
        let mut held: Option<Buffer> = None;
        let mut cells_in_result = None;
        for (index, pass) in stages.passes(source.shape).enumerate() {
            // The result's memory is free until the last stage, so the largest cells are kept there.
            let borrowed = result.reuse_as(pass.target).filter(|_| index == 0 || index == last);
            let owned = if borrowed.is_none() { Some(Buffer::new(self, pass.target)?) } else { None };
            let input = held.as_ref().map(Buffer::view).or(cells_in_result).unwrap_or(source.view());
            let output = owned.as_ref().map(Buffer::view).or(borrowed).expect("borrowed or owned");
            run_pass(self, &pass, input, output)?;
            (held, cells_in_result) = (owned, borrowed);
        }
        Ok(result)
    }
}

fn run_pass(stream: &Stream, pass: &Pass, source: View, target: View) -> Result<()> {
    assert_eq!((source.shape.width, source.shape.height), (pass.x.inputs, pass.y.inputs));
    assert_eq!((target.shape.width, target.shape.height), (pass.x.outputs, pass.y.outputs));
    for try_fused in [
        blur_mma::try_run,
        blur_box::try_run,
        blur_tile::try_run,
        blur_resample::try_shrink,
        blur_resample::try_enlarge,
    ] {
        if try_fused(stream, pass, source, target)? {
            return Ok(());
        }
    }
    blur_passes::run(stream, pass, source, target)
}
