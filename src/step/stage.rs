//! The ways in which a step goes through its frames, which stay on the device.

use super::frame::{Frame, Frames};
use super::plan::Effect;
use super::role::Role;
use super::session::Session;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::missing::{self, Finite, NoData};

/// One step of a session.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub session: &'a Session<'a>,
    /// Its place in the pipeline.
    pub index: usize,
    pub name: &'static str,
}

/// What a step knows of the plane that it works on.
#[derive(Clone, Copy)]
pub struct PlaneContext<'a> {
    pub backend: &'a Backend,
    pub effect: &'a Effect,
    pub role: Role<'a>,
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

    /// Works on each frame's picture, and on each of its bands.
    pub fn each_plane(
        self,
        frames: Frames<'a>,
        work: impl Fn(&mut Buffer, PlaneContext) -> Result<()> + 'a,
    ) -> Frames<'a> {
        let on_frame = move |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            let Frame { buffer, bands, metadata, number, .. } = frame;
            for (index, plane) in [buffer].into_iter().chain(bands).enumerate() {
                work(
                    plane,
                    PlaneContext { backend, effect, role: Role { metadata, index, frame: *number } },
                )?;
            }
            Ok(())
        };
        self.each_frame(frames, Box::new(on_frame))
    }

    /// Does the same for work that averages pixels, in `linear` light or not, and so leaves out NaN and no-data.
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
                return work(
                    plane,
                    context,
                    Finite::Scan(&|plane| self.session.check_finite(plane, role.frame)),
                );
            };
            let no_data = NoData::new(plane.clone(), value, raster.integers.is_some(), linear);
            let mut floats = no_data.opened(backend)?;
            let scan = |plane: &Buffer| Ok(missing::count_non_finite(backend, plane)? == 0);
            work(&mut floats, context, Finite::Scan(&scan))?;
            *plane = no_data.closed(backend, &floats, effect.input.transform.to(effect.output.transform))?;
            Ok(())
        })
    }
}
