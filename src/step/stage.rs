//! The ways in which a step goes through its frames, which stay on the device.

use super::frame::{Frame, Frames};
use super::plan::{Effect, Plan};
use super::role::Role;
use super::session::Session;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Depth;
use crate::missing::{self, Finite, NoData};
use crate::region;
use crate::region::length::Length;
use crate::region::placement::Finding;

/// One step of a session.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub session: &'a Session<'a>,
    /// Its place in the pipeline.
    pub index: usize,
    pub name: &'static str,
    /// Makes a plan again, once the step of this index has found something in a frame.
    pub replan: &'a dyn Fn(&Plan, usize, Finding) -> Result<Plan>,
}

/// What a step knows of the plane that it works on.
#[derive(Clone, Copy)]
pub struct PlaneContext<'a> {
    pub backend: &'a Backend,
    pub effect: &'a Effect,
    pub role: Role<'a>,
}

impl PlaneContext<'_> {
    /// Returns the sample that is white in a plane of this depth. Measurements that became floats kept their numbers.
    pub fn white(self, depth: Depth) -> f32 {
        let kept_numbers = depth.is_float() && self.role.metadata.raster.holds_measurements();
        let depth = if kept_numbers { self.effect.input.stated_depth } else { depth };
        depth.full_scale()
    }

    /// Returns the sample of such a plane that a user means by a value or a percentage.
    pub fn sample(self, typed: Length, depth: Depth) -> f64 {
        let stated = f64::from(self.effect.input.stated_depth.full_scale());
        match (typed, self.role.metadata.raster.integers) {
            (Length::Percent(_), Some(integers)) => {
                integers.range()[0] + typed.resolve(integers.range()[1] - integers.range()[0])
            }
            _ => typed.resolve(stated) * (f64::from(self.white(depth)) / stated),
        }
    }
}

type FrameWork<'a> = Box<dyn Fn(&Backend, &mut Frame, &Effect) -> Result<()> + 'a>;

impl<'a> Stage<'a> {
    /// Works on each frame by itself.
    pub fn each_frame(self, frames: Frames<'a>, work: FrameWork<'a>) -> Frames<'a> {
        frames.then(move |_, mut frame| {
            let plan = frame.plan.clone();
            let effect = &plan.effects[self.index];
            if effect.changes_pixels {
                // On the CPU the two share their samples, which could then not be changed in place.
                frame.original = None;
            }
            self.session.timed(self.name, |backend| work(backend, &mut frame, effect))?;
            Ok(frame)
        })
    }

    /// Lets the step look at each frame before its work, and plans the rest of the way by what it finds.
    pub fn each_finding(
        self,
        frames: Frames<'a>,
        mut find: impl FnMut(&Backend, &Frame) -> Result<Finding> + 'a,
    ) -> Frames<'a> {
        frames.then(move |_, mut frame| {
            let finding = self.session.timed(self.name, |backend| find(backend, &frame))?;
            frame.plan = (self.replan)(&frame.plan, self.index, finding)?.into();
            Ok(frame)
        })
    }

    /// Works on each frame's picture, and on each of its bands.
    pub fn each_plane(
        self,
        frames: Frames<'a>,
        work: impl Fn(&mut Buffer, PlaneContext) -> Result<()> + 'a,
    ) -> Frames<'a> {
        let on_frame = move |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            let Frame { buffer, bands, metadata, number, .. } = frame;
            for (index, plane) in [buffer].into_iter().chain(bands).enumerate() {
                let role = Role { metadata, index, frame: *number };
                work(plane, PlaneContext { backend, effect, role })?;
            }
            Ok(())
        };
        self.each_frame(frames, Box::new(on_frame))
    }

    /// Replaces each plane by what `change` makes of it, within the step's region if it has one.
    pub fn each_replaced(
        self,
        frames: Frames<'a>,
        change: impl Fn(&Buffer, PlaneContext) -> Result<Buffer> + 'a,
    ) -> Frames<'a> {
        self.each_plane(frames, move |plane, context| {
            let changed = change(plane, context)?;
            if context.effect.is_limited {
                return region::limit(context.backend, plane, &changed, &context.effect.patches);
            }
            *plane = changed;
            Ok(())
        })
    }

    /// Works on each plane, for a step that averages pixels, in `linear` light or not, and so leaves out NaN and no-data.
    pub fn each_average(
        self,
        frames: Frames<'a>,
        linear: bool,
        work: impl Fn(&mut Buffer, PlaneContext, Finite) -> Result<()> + 'a,
    ) -> Frames<'a> {
        self.each_plane(frames, move |plane, context| {
            let PlaneContext { backend, effect, role } = context;
            let raster = &role.metadata.raster;
            let Some(value) = raster.nodata else {
                let is_whole = effect.part.is_none();
                let scan = |plane: &Buffer| self.session.check_finite(plane, role.frame, is_whole);
                return work(plane, context, Finite::Scan(&scan));
            };
            let no_data = NoData::new(plane.clone(), value, raster.integers.is_some(), linear);
            let mut floats = no_data.opened(backend)?;
            // No-data has become NaN, so this scan gives no warning of it.
            let scan = |plane: &Buffer| Ok(missing::count_non_finite(backend, plane)? == 0);
            work(&mut floats, context, Finite::Scan(&scan))?;
            *plane = no_data.closed(backend, &floats, effect.motion())?;
            Ok(())
        })
    }
}
