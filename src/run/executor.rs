//! The one executor: it takes a task from its source, through its steps, to a sink.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::engine::Engine;
use super::session::{Frame, Frames, Session};
use super::sink::Sink;
use super::source::{Opened, SourceFrame};
use super::task::{Task, peak_bytes};
use super::{steps, streaming};
use crate::backend::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Shape;
use crate::ops::Step;
use crate::ops::operation::Effect;
use crate::ops::plan::Plan;
use crate::ops::redact::RedactStyle;
use crate::outcome::Outcome;
use crate::sequence::Sequence;

impl Engine {
    /// Runs a task in a helper, on the card or on the CPU: the first of those that can do it.
    pub(crate) fn execute(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        self.execute_somewhere(task, sink).map_err(|error| task.blame(error))
    }

    fn execute_somewhere(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        self.check_fault()?;
        if task.source.stream().is_some() || sink.is_video() {
            return self.execute_stream(task, sink);
        } else if let Some(result) = self.delegate.as_ref().and_then(|delegate| delegate.run(task, sink)) {
            return result;
        }
        let (mut opened, plan) = task.open()?;
        opened.read_ahead(task.options, self.may_use_card())?;

        let (waiting, mut failure) = (Instant::now(), None);
        if let Some(card) = self.card()? {
            let on_card = |mut opened: Opened, bytes| {
                let (_lease, stream) = (card.budget.admit(bytes), card.stream()?);
                opened.outcome.add_time("wait for CUDA", waiting.elapsed());
                Ok(Outcome { on_gpu: true, ..self.run_on(&*stream, task, opened, plan.clone(), sink)? })
            };
            let bytes = peak_bytes(opened.header, &plan, true);
            let mut result: Result<Outcome> = on_card(opened, bytes);
            // Another program may have taken memory since the budget was set, so it is tried once more alone.
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::GpuMemory) {
                result = on_card(task.open()?.0, u64::MAX);
            }
            match result {
                Ok(outcome) => return Ok(outcome),
                Err(error) => failure = Some(self.fall_back_from(error)?),
            }
            (opened, _) = task.open()?;
        }
        let mut outcome = self.run_on(&self.cpu, task, opened, plan, sink)?;
        outcome.warnings.splice(0..0, self.fallback_warning(failure));
        Ok(outcome)
    }

    /// A stream cannot be read again, nor a pipe written again. So its source and its sink stay on the
    /// host, and only its steps go to the card, from which the CPU can take over at any frame.
    fn execute_stream(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        let (opened, plan) = task.open()?;
        let Some(card) = self.card()? else {
            let mut outcome = self.run_on(&self.cpu, task, opened, plan, sink)?;
            outcome.warnings.splice(0..0, self.fallback_warning(None));
            return Ok(outcome);
        };
        let (_lease, stream) = (card.budget.admit(peak_bytes(opened.header, &plan, true)), card.stream()?);
        let on_card = Session::new(&*stream, task.options, Outcome { on_gpu: true, ..Outcome::default() });
        let on_host = Session::new(&self.cpu, task.options, Outcome::default());
        let fall_back = |error| {
            self.fallback_warning(Some(self.fall_back_from(error)?))
                .into_iter()
                .for_each(|warning| on_host.warn(warning));
            on_card.outcome.borrow_mut().on_gpu = false;
            Ok(())
        };
        let steps = |frames| streaming::through(&on_card, &on_host, &task.pipeline.steps, frames, &fall_back);
        self.run_with(&on_host, task, opened, plan, sink, steps)?;
        Ok(on_card.outcome.take().joined(on_host.outcome.take()))
    }

    fn run_on<B: Backend>(
        &self,
        backend: &B,
        task: &Task,
        mut opened: Opened,
        plan: Arc<Plan>,
        sink: Sink,
    ) -> Result<Outcome> {
        let session = Session::new(backend, task.options, std::mem::take(&mut opened.outcome));
        self.run_with(&session, task, opened, plan, sink, |frames| {
            steps::through(&session, &task.pipeline.steps, frames)
        })?;
        Ok(session.outcome.take().joined(Outcome::default()))
    }

    fn run_with<'a, 'o: 'a, B: Backend>(
        &'a self,
        session: &'a Session<B>,
        task: &'a Task,
        opened: Opened<'o>,
        plan: Arc<Plan>,
        sink: Sink,
        steps: impl FnOnce(Frames<'a, B>) -> Result<Frames<'a, B>>,
    ) -> Result<()> {
        let origin = task.origin(&opened);
        session.outcome.borrow_mut().size = [plan.output.width, plan.output.height];
        let has_alpha_plane = task.source.stream().is_some_and(|stream| stream.has_alpha_plane);
        let takes_planes = |(step, effect): (&Step, &Effect)| {
            // An average of the planes one by one would bring out the colour of transparent pixels.
            let mixes_pixels =
                effect.changes_pixels && !matches!(step, Step::Redact(op) if op.style == RedactStyle::Fill);
            step.operation().takes_planes() && !(has_alpha_plane && mixes_pixels)
        };
        let keeps_planes = sink.is_video() && task.pipeline.steps.iter().zip(&plan.effects).all(takes_planes);
        let expected = plan.frames.or(task.source.stream().and_then(|stream| stream.expected));
        let mut frames = steps(planned(session, task, opened, plan, keeps_planes)?)?;
        // What goes wrong on the way to the sink is the input's fault, and not the output's.
        let mut frames = Sequence::new(frames.total, move |index| {
            self.progress
                .iter()
                .zip([index, expected.unwrap_or(0)])
                .for_each(|(count, now)| count.store(now, Relaxed));
            frames.pull().map_err(|error| task.blame(error))
        });
        sink.take(session, origin, &mut frames)?;
        // A sink may have left frames that are still to be measured, or to be found damaged.
        if matches!(sink, Sink::Nowhere)
            || task.pipeline.steps.iter().any(|step| matches!(step, Step::Reduce(_)))
        {
            frames.try_for_each(|frame| frame.map(drop))?;
        }
        Ok(())
    }
}

/// Returns the source's frames on the session's device, each with its plan.
fn planned<'a, 'o: 'a, B: Backend>(
    session: &'a Session<B>,
    task: &'a Task,
    opened: Opened<'o>,
    mut plan: Arc<Plan>,
    keeps_planes: bool,
) -> Result<Frames<'a, B>> {
    let (place, total, first_shape) = (opened.placing(), opened.header.frames, plan.source);
    let has_timed_labels =
        task.pipeline.regions().any(|region| region.marks.last().is_some_and(|marks| marks.frame.is_some()));
    let first_frame = (opened.source_frames != Some(1)).then_some(opened.first);
    let mut source = opened.frames(session, keeps_planes)?;
    Ok(Sequence::new(total, move |index| {
        let Some(SourceFrame { buffer, bands, original, metadata }) = source.pull()? else {
            return task.check_length(index).map(|()| None);
        };
        if let Some(first) = first_frame {
            session.outcome.borrow_mut().frames = first..first + index + 1;
        }
        // The pages of a stack may differ in shape.
        let (shape, is_new) =
            (B::shape(&buffer), B::shape(&buffer) != plan.source || (has_timed_labels && index > 0));
        if is_new {
            check_not_a_copy(task, index, shape, first_shape)?;
            plan = task.plan_for(place(shape, index), total)?;
        }
        for effect in plan.effects.iter().filter(|_| is_new || index == 0) {
            effect.warnings.iter().for_each(|warning| session.warn(warning.clone()));
            session.note_losses(effect.loss.clone());
        }
        Ok(Some(Frame {
            buffer,
            bands,
            number: (total != Some(1)).then_some(index),
            original,
            metadata,
            plan: plan.clone(),
        }))
    }))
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
        return Err(Error::unsupported(format!(
            "page {index} may be a {}×{} copy of the first, which shapes in pixels would miss; give them in %, or pick a page with --frame",
            own.width, own.height
        )));
    }
    Ok(())
}
