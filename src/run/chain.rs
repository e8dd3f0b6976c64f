//! Joins a source and the steps. Each step pulls only what it needs from the one before.

use std::sync::Arc;

use super::backlog::Backlog;
use super::engine::Engine;
use super::source::Opened;
use super::source_frame::SourceFrame;
use super::task::Task;
use super::windows::Windows;
use crate::error::Result;
use crate::image::transform::Transform;
use crate::region::placement::Finding;
use crate::sequence::Sequence;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::plan::{Effect, Plan};
use crate::step::session::Session;
use crate::step::stage::Stage;

pub struct Chain<'a> {
    engine: &'a Engine,
    task: &'a Task,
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
    pub fn new(
        engine: &'a Engine,
        task: &'a Task,
        session: &'a Session,
        plan: Arc<Plan>,
        makes_video: bool,
    ) -> Self {
        let has_alpha_plane = task.source.stream().is_some_and(|stream| stream.has_alpha_plane);
        let takes_planes = |(operation, effect): (&dyn Operation, &Effect)| {
            // An average of the planes one by one would bring out the colour of transparent pixels.
            operation.takes_planes()
                && !(has_alpha_plane && effect.changes_pixels && operation.mixes_pixels())
        };
        let keeps_planes =
            makes_video && task.pipeline.operations().into_iter().zip(&plan.effects).all(takes_planes);
        let replan = Box::new(|plan: &Plan, index, finding| {
            plan.having_found(&task.pipeline.operations(), index, finding, task.frame_limit())
        });
        Self { engine, task, session, plan, backlog: Backlog::default(), keeps_planes, replan }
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
        let windowed = self.task.route().windowed;
        let mut frames = match windowed {
            Some(steps) => self.joined(opened, steps),
            None => self.planned(opened, first)?,
        };
        let operations = self.task.pipeline.operations();
        for (index, operation) in operations.into_iter().enumerate().skip(windowed.unwrap_or(0)) {
            let stage = Stage { session: self.session, index, name: operation.name(), replan: &self.replan };
            frames = operation.run(stage, frames)?;
        }
        Ok(frames.then(|_, frame| Ok(with_moves_noted(frame))))
    }

    /// Runs so many of the first steps on each page in windows, and returns the joined results.
    fn joined<'task: 'a>(&'a self, opened: Opened<'task>, steps: usize) -> Frames<'a> {
        Sequence::new(opened.header.frames, move |index| {
            let mut windows = Windows::open(self.engine, self.session, self.task, &opened, index, steps)?;
            let frame = SourceFrame::upload(self.session, windows.joined()?)?;
            Ok(Some(frame.planned(windows.plan, windows.number)))
        })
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
            let Some(frame) = frame else {
                task.check_length(index)?;
                return Ok(None);
            };
            if let Some(number) = first_number {
                session.outcome.borrow_mut().frames = number..number + index + 1;
            }
            // The pages of a stack may differ in shape.
            let is_new = frame.buffer.shape() != plan.source || (has_timed_labels && index > 0);
            if is_new {
                plan = task.plan_of_frame(place(frame.buffer.shape(), index), total, index)?;
            }
            if is_new || index == 0 {
                session.note_plan(&plan);
            }
            Ok(Some(frame.planned(plan.clone(), (total != Some(1)).then_some(index))))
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
