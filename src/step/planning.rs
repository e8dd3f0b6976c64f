//! Works out a pipeline's plan, and refuses one that is over the limits.

use super::operation::Operation;
use super::plan::Plan;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Shape;
use crate::memory;
use crate::message::{Setting, message};
use crate::outcome::warning::Warning;
use crate::region::placement::{Finding, Placement};

impl Plan {
    pub fn new(
        operations: &[&dyn Operation],
        source: Placement,
        frames: Option<usize>,
        max_pixels: u64,
    ) -> Result<Self> {
        Self::with_findings(operations, source, frames, max_pixels, &[])
    }

    /// Returns the plan once the step of this index has found this in the frame.
    pub fn having_found(
        &self,
        operations: &[&dyn Operation],
        index: usize,
        finding: Finding,
        max_pixels: u64,
    ) -> Result<Self> {
        let mut findings: Vec<_> = self.effects[..index].iter().map(|effect| effect.input.finding).collect();
        findings.push(Some(finding));
        Self::with_findings(operations, self.effects[0].input, self.source_frames, max_pixels, &findings)
    }

    fn with_findings(
        operations: &[&dyn Operation],
        mut placement: Placement,
        source_frames: Option<usize>,
        max_pixels: u64,
        findings: &[Option<Finding>],
    ) -> Result<Self> {
        let source = placement.source;
        let mut frames = source_frames;
        let keeps_source = operations.iter().any(|operation| operation.reads_source());
        let mut effects = Vec::new();
        // Every step of a sequence keeps what it holds while the others work. A still's are done in turn.
        let mut held_bytes = if keeps_source { source.bytes() } else { 0 };
        let mut peak_bytes = source.bytes();
        for (index, operation) in operations.iter().enumerate() {
            placement.finding = findings.get(index).copied().flatten();
            let mut effect = operation.plan(placement, frames)?;
            if operation.regions().iter().any(|region| region.may_be_turned(placement)) {
                effect.warnings.push(Warning::LabelsOnTurnedPhoto);
            }
            check_held_frames(effect.held_frames, placement.shape, max_pixels)?;
            effect.output.shape.within(max_pixels)?;
            let frame_bytes = effect.held_frames.saturating_mul(placement.shape.bytes());
            let own_bytes = frame_bytes.saturating_add(effect.scratch_bytes);
            peak_bytes = peak_bytes.max(held_bytes.saturating_add(own_bytes));
            if effect.held_frames > 1 || effect.frames != frames {
                held_bytes = held_bytes.saturating_add(own_bytes);
            }
            placement = effect.output;
            frames = effect.frames;
            effects.push(effect);
        }
        let plan = Self {
            source,
            orientation: placement.orientation,
            effects,
            output: placement.shape,
            transform: placement.transform,
            frames,
            peak_bytes,
            keeps_source,
            source_frames,
        };
        plan.check_long_sides()?;
        Ok(plan)
    }

    /// Under a limit on memory, refuses an image so long that its filters' tables and its rows would not fit.
    /// Those are allocated in many places, which abort if they fail.
    fn check_long_sides(&self) -> Result<()> {
        const BYTES_A_PIXEL_OF_SIDE: usize = 320;
        const LONG_SIDE: usize = 1 << 16;
        let shapes = self.effects.iter().map(|effect| effect.output.shape).chain([self.source]);
        let longest = shapes.map(|shape| shape.width.max(shape.height)).fold(0, usize::max);
        if longest < LONG_SIDE || !memory::is_limited() {
            return Ok(());
        }
        memory::check_available(self.peak_bytes.saturating_add(longest * BYTES_A_PIXEL_OF_SIDE))
    }
}

/// The pixel limit is on all the frames that are held at once.
pub fn check_held_frames(count: usize, frame: Shape, max_pixels: u64) -> Result<()> {
    if count > 1 && count.saturating_mul(frame.pixels()) as u64 > max_pixels {
        let message = message![
            Setting::RadiusZ,
            format!(" needs {count} frames at once, which is over "),
            Setting::MaxPixels
        ];
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Channels, Depth};
    use crate::ops::blur::Blur;
    use crate::ops::mask::Mask;
    use crate::ops::particles::Particles;
    use crate::ops::redact::Redact;
    use crate::ops::reduce::Reduce;
    use crate::region::parameters::Region;
    use crate::run::pipeline::Pipeline;

    const PHOTO: Shape = Shape { width: 400, height: 300, channels: Channels::Rgb, depth: Depth::U8 };

    fn plan(pipeline: Pipeline, frames: Option<usize>) -> Result<Plan> {
        Plan::new(&pipeline.operations(), Placement::of_source(PHOTO), frames, 1 << 20)
    }

    fn crop(x: f64, y: f64, radius: f64) -> Mask {
        Mask::circle(x, y, radius).unwrap().crop(true)
    }

    #[test]
    fn crops_add_up_to_the_place_of_the_source() {
        let plan =
            plan(Pipeline::new().then(crop(200.0, 150.0, 100.0)).then(crop(50.0, 80.0, 20.0)), Some(1))
                .unwrap();
        assert_eq!(plan.output, Shape { width: 40, height: 40, channels: Channels::Rgba, ..PHOTO });
        assert_eq!(plan.transform.undo([0.0; 2]), [130.0, 110.0]);
    }

    #[test]
    fn particles_make_frames_of_one_image_only() {
        let dust = Pipeline::new().then(Particles::new(7).unwrap()).then(Reduce::new());
        let still = plan(dust.clone(), Some(1)).unwrap();
        assert_eq!((still.frames, still.output.channels), (Some(7), Channels::Rgba));
        assert!(plan(dust.clone(), Some(2)).is_err() && plan(dust, None).is_err());
    }

    #[test]
    fn memory_goes_by_the_region_and_counts_every_plane() {
        let peak = |region: Region| {
            plan(Pipeline::new().then(Blur::gaussian(3.0).unwrap().region(region)), Some(1))
                .unwrap()
                .peak_bytes
        };
        let patch = Region::new().rectangle(0.0, 0.0, 10.0, 10.0).unwrap();
        assert!(peak(patch.clone()) < PHOTO.bytes() + 10_000);
        // The image, its coverage, and values and weights before and after the blur.
        assert!(peak(patch.invert(true)) >= PHOTO.pixels() * (3 + 2 + 2 * 16));
        assert_eq!(plan(Pipeline::new().then(Reduce::new()), Some(1)).unwrap().peak_bytes, PHOTO.bytes());
    }

    #[test]
    fn the_limit_counts_the_frames_that_a_blur_along_z_holds() {
        let across = |radius| Pipeline::new().then(Blur::gaussian(0.0).unwrap().radius_z(radius).unwrap());
        assert!(plan(across(3.0), Some(4)).is_ok() && plan(across(3.0), Some(1)).is_ok());
        for frames in [Some(100), None] {
            assert_eq!(plan(across(3.0), frames).unwrap_err().kind(), ErrorKind::TooLarge);
        }
    }

    #[test]
    fn a_shape_that_misses_the_image_fails_before_any_work() {
        let outside = Redact::new(Region::new().rectangle(500.0, 0.0, 5.0, 5.0).unwrap());
        assert!(
            plan(Pipeline::new().then(outside), Some(1))
                .unwrap_err()
                .to_string()
                .contains("touches no pixel")
        );
    }
}
