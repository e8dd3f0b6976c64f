//! Joins a source and the steps. Each step pulls only what it needs from the one before.

use std::sync::Arc;

use super::backlog::Backlog;
use super::source::{Opened, SourceFrame};
use super::task::Task;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::transform::Transform;
use crate::message::{Setting, message};
use crate::ops::Step;
use crate::region::placement::Finding;
use crate::sequence::Sequence;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::plan::{Effect, Plan};
use crate::step::session::Session;
use crate::step::stage::Stage;

pub struct Chain<'a> {
    task: &'a Task<'a>,
    session: &'a Session<'a>,
    /// The plan for the first frame.
    pub plan: Arc<Plan>,
    pub backlog: Backlog,
    /// Whether a video's frames stay luma and chroma.
    keeps_planes: bool,
    replan: Replan<'a>,
}

type Replan<'a> = Box<dyn Fn(&Plan, usize, Finding) -> Result<Plan> + 'a>;

impl<'a> Chain<'a> {
    pub fn new(task: &'a Task, session: &'a Session, plan: Arc<Plan>, makes_video: bool) -> Self {
        let has_alpha_plane = task.source.stream().is_some_and(|stream| stream.has_alpha_plane);
        let takes_planes = |(operation, effect): (&dyn Operation, &Effect)| {
            // An average of the planes one by one would bring out the colour of transparent pixels.
            operation.takes_planes()
                && !(has_alpha_plane && effect.changes_pixels && operation.mixes_pixels())
        };
        let keeps_planes =
            makes_video && task.pipeline.operations().into_iter().zip(&plan.effects).all(takes_planes);
        let replan = Box::new(|plan: &Plan, index, finding| {
            plan.having_found(&task.pipeline.operations(), index, finding, task.options.max_pixels)
        });
        Self { task, session, plan, backlog: Backlog::default(), keeps_planes, replan }
    }

    /// Returns the source's frame at which the chain must start to make this one of its own.
    pub fn first_needed(&self, result: usize) -> usize {
        if self.task.source.stream().is_none() {
            return 0;
        }
        let look_backs = self.task.pipeline.steps.iter().map(|step| step.operation().look_back());
        look_backs.fold(result, usize::saturating_sub)
    }

    /// Returns what the steps make of the source's frames from this one on.
    pub fn start<'task: 'a>(&'a self, opened: Opened<'task>, first: usize) -> Result<Frames<'a>> {
        let mut frames = self.planned(opened, first)?;
        for (index, operation) in self.task.pipeline.operations().into_iter().enumerate() {
            let stage = Stage { session: self.session, index, name: operation.name(), replan: &self.replan };
            frames = operation.run(stage, frames)?;
        }
        Ok(frames.then(|_, frame| Ok(with_moves_noted(frame))))
    }

    /// Returns the source's frames on the session's device, each with its plan.
    fn planned<'task: 'a>(&'a self, opened: Opened<'task>, first: usize) -> Result<Frames<'a>> {
        let Self { task, session, .. } = *self;
        let place = opened.placing();
        let total = opened.header.frames;
        let has_timed_labels = task
            .pipeline
            .regions()
            .any(|region| region.annotations.last().is_some_and(|annotations| annotations.frame.is_some()));
        let first_number = (opened.source_frames != Some(1)).then_some(opened.first);
        let mut source = opened.frames(session, &self.backlog, self.keeps_planes)?;
        let mut plan = self.plan.clone();
        Ok(Sequence::new(total.map(|total| total - first), move |taken| {
            let index = first + taken;
            let frame = match &task.shared {
                Some(shared) if total == Some(1) => shared.get(session, || source(index))?,
                _ => source(index)?,
            };
            let Some(SourceFrame { buffer, bands, original, metadata }) = frame else {
                return task.check_length(index).map(|()| None);
            };
            if let Some(number) = first_number {
                session.outcome.borrow_mut().frames = number..number + index + 1;
            }
            // The pages of a stack may differ in shape.
            let is_new = buffer.shape() != plan.source || (has_timed_labels && index > 0);
            if is_new {
                check_not_a_copy(task, index, buffer.shape(), self.plan.source)?;
                plan = task.plan_for(place(buffer.shape(), index), total)?;
            }
            if is_new || index == 0 {
                for effect in &plan.effects {
                    effect.warnings.iter().for_each(|warning| session.warn(warning.clone()));
                    session.note_losses(effect.loss.clone());
                }
            }
            let number = (total != Some(1)).then_some(index);
            let source = plan.keeps_source.then(|| buffer.clone());
            Ok(Some(Frame { buffer, bands, number, original, source, metadata, plan: plan.clone() }))
        }))
    }
}

/// Tells a finished frame's metadata how its pixels have moved.
fn with_moves_noted(mut frame: Frame) -> Frame {
    let Plan { transform, effects, .. } = &*frame.plan;
    let changes_aspect = effects.iter().any(|effect| effect.input.pixel_aspect != effect.output.pixel_aspect);
    if *transform != Transform::SAME || changes_aspect {
        let metadata = Arc::make_mut(&mut frame.metadata);
        metadata.transform = metadata.transform.then(*transform);
        if let (Some(video), Some(last)) = (&mut metadata.video, effects.last()) {
            video.pixel_aspect = last.output.pixel_aspect;
        }
    }
    frame
}

/// A page with the first one's proportions at another size may be a level of a pyramid, on which shapes
/// in pixels would miss what they are to hide.
fn check_not_a_copy(task: &Task, index: usize, own: Shape, first: Shape) -> Result<()> {
    let skew = (own.width * first.height).abs_diff(own.height * first.width);
    let is_scaled = own.width != first.width
        && own.height != first.height
        && skew <= own.width.max(first.width) + own.height.max(first.height);
    let mut changing = task.pipeline.steps.iter().filter(|step| !matches!(step, Step::Reduce(_)));
    if is_scaled && changing.any(|step| step.operation().regions().iter().any(|region| region.is_in_pixels()))
    {
        let Shape { width, height, .. } = own;
        return Err(Error::unsupported(message![
            format!(
                "page {index} may be a {width}×{height} copy of the first, which shapes in pixels would miss; give them in %, or pick a page with "
            ),
            Setting::Frame
        ]));
    }
    Ok(())
}
