//! Runs a pipeline's steps on any back end. Each step pulls only what it needs from the one before,
//! and the frames stay on the device in between.

use super::holes::Holes;
use super::role::Role;
use super::session::{Frame, Frames, Session};
use super::{regions, resizing};
use crate::backend::Backend;
use crate::error::Result;
use crate::image::mapping::Mapping;
use crate::image::metadata::Metadata;
use crate::ops::Step;
use crate::ops::blur::across_frames;
use crate::ops::blur::blurring::{self, Finite};
use crate::ops::operation::Effect;
use crate::ops::reduce::measuring;
use crate::outcome::statistics::Statistics;

pub fn through<'a, B: Backend>(
    session: &'a Session<B>,
    steps: &'a [Step],
    mut frames: Frames<'a, B>,
) -> Result<Frames<'a, B>> {
    let backend = session.backend;
    for (index, step) in steps.iter().enumerate() {
        let each = Stage { session, index };
        frames = match step {
            Step::Blur(op) if op.spans_frames(frames.total) => {
                let blurred = across_frames::blur(session, op, index, frames)?;
                each.plane("blur", blurred, move |plane, effect, role| {
                    blurring::tint(backend, plane, op, effect, role)
                })
            }
            Step::Blur(op) if op.radii == [0.0; 2] && op.tint.is_none() => frames,
            Step::Blur(op) => each.average("blur", op.linear, frames, move |plane, effect, role, finite| {
                blurring::blur(backend, plane, op, effect, role, finite)
            }),
            Step::Sharpen(op) => {
                each.average("sharpen", false, frames, move |plane, effect, role, finite| {
                    blurring::sharpened(backend, plane, op, effect, role, finite.check(plane)?)
                        .map(|result| *plane = result)
                })
            }
            Step::Resize(op) => {
                each.average("resize", op.linear, frames, move |plane, effect, role, finite| {
                    resizing::resized(backend, plane, op, effect, role, finite.check(plane)?)
                        .map(|result| *plane = result)
                })
            }
            Step::Mask(op) => each.plane("mask", frames, move |plane, effect, role| {
                resizing::masked(backend, plane, op, effect.patches.first(), role)
                    .map(|result| *plane = result)
            }),
            Step::Redact(op) => {
                let marked = frames.then(|_, frame| {
                    Ok(Frame {
                        metadata: Metadata { redacted: true, ..Metadata::clone(&frame.metadata) }.into(),
                        ..frame
                    })
                });
                each.plane("redact", marked, move |plane, effect, role| {
                    regions::redact(backend, plane, op, &effect.patches, role)
                })
            }
            Step::Particles(op) => across_frames::dissolve(session, op, index, frames)?,
            Step::Reduce(op) => each.frame("reduce", frames, move |frame, effect| {
                let statistics = Statistics {
                    frame: frame.number,
                    ..measuring::frame(backend, frame, op, &effect.patches)?
                };
                session.outcome.borrow_mut().statistics.push(statistics);
                Ok(())
            }),
        };
    }
    Ok(frames.then(|_, mut frame| {
        let changes_aspect =
            frame.plan.effects.iter().any(|own| own.input.pixel_aspect != own.output.pixel_aspect);
        if frame.plan.mapping != Mapping::SAME || changes_aspect {
            let mapping = frame.metadata.mapping.then(frame.plan.mapping);
            let mut metadata = Metadata { mapping, ..Metadata::clone(&frame.metadata) };
            if let (Some(video), Some(last)) = (&mut metadata.video, frame.plan.effects.last()) {
                video.pixel_aspect = last.output.pixel_aspect;
            }
            frame.metadata = metadata.into();
        }
        Ok(frame)
    }))
}

/// One step of a session, which works on each frame by itself.
struct Stage<'a, B> {
    session: &'a Session<'a, B>,
    index: usize,
}

impl<'a, B: Backend> Stage<'a, B> {
    fn frame(
        self,
        name: &'static str,
        frames: Frames<'a, B>,
        work: impl Fn(&mut Frame<B>, &Effect) -> Result<()> + 'a,
    ) -> Frames<'a, B> {
        frames.then(move |_, mut frame| {
            let plan = frame.plan.clone();
            // On the CPU the two share their samples, which could then not be changed in place.
            frame.original.take_if(|_| plan.effects[self.index].changes_pixels);
            self.session.timed(name, || work(&mut frame, &plan.effects[self.index])).map(|()| frame)
        })
    }

    /// Works on a frame's picture, and on each of its bands.
    fn plane(
        self,
        name: &'static str,
        frames: Frames<'a, B>,
        work: impl Fn(&mut B::Buffer, &Effect, Role) -> Result<()> + 'a,
    ) -> Frames<'a, B> {
        self.frame(name, frames, move |Frame { buffer, bands, metadata, number, .. }, effect| {
            let mut planes = [buffer].into_iter().chain(bands).enumerate();
            planes
                .try_for_each(|(index, plane)| work(plane, effect, Role { metadata, index, frame: *number }))
        })
    }

    /// Does the same for work that averages pixels, and so leaves out NaN and no-data. The work is given a
    /// scan, which it calls if it must know whether the plane has any.
    fn average(
        self,
        name: &'static str,
        linear: bool,
        frames: Frames<'a, B>,
        work: impl Fn(&mut B::Buffer, &Effect, Role, Finite<B>) -> Result<()> + 'a,
    ) -> Frames<'a, B> {
        let (session, backend) = (self.session, self.session.backend);
        self.plane(name, frames, move |plane, effect, role| {
            let raster = &role.metadata.raster;
            let scan = |plane: &B::Buffer| session.check_finite(plane, role.frame, raster.nodata.is_some());
            let Some(nodata) = raster.nodata else { return work(plane, effect, role, Finite::Scan(&scan)) };
            let holes = Holes::new(backend.download(plane)?, nodata, raster.integers.is_some(), linear);
            let mut floats = backend.upload(&holes.opened()?)?;
            work(&mut floats, effect, role, Finite::Scan(&scan))?;
            *plane = backend.upload(
                &holes.closed(&backend.download(&floats)?, effect.input.mapping.to(effect.output.mapping))?,
            )?;
            Ok(())
        })
    }
}
