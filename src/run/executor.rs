//! The one executor: it takes a task from its source, through its steps, to a sink.

use std::sync::Arc;
use std::time::Instant;

use super::engine::Engine;
use super::outcome::Outcome;
use super::session::{Frame, Session};
use super::sink::{Origin, Sink};
use super::source::{Opened, SourceFrame};
use super::steps;
use super::task::{Task, peak_bytes};
use crate::backend::Backend;
use crate::error::{ErrorKind, Result};
use crate::ops::Step;
use crate::ops::plan::Plan;
use crate::sequence::Sequence;

impl Engine {
    /// Runs a task in a helper, on the card or on the CPU: the first of those that can do it.
    pub(crate) fn execute(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        self.execute_somewhere(task, sink).map_err(|error| task.blame(error))
    }

    fn execute_somewhere(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        self.check_fault()?;
        if let Some(result) = self.delegate.as_ref().and_then(|delegate| delegate.run(task, sink)) {
            return result;
        }
        let (mut opened, plan) = task.open()?;
        opened.read_ahead(task.options, self.may_use_card())?;

        let (waiting, mut failure) = (Instant::now(), None);
        if let Some(card) = self.card()? {
            let on_card = |mut opened: Opened, bytes| {
                let (_lease, stream) = (card.budget.admit(bytes), card.stream()?);
                opened.outcome.add_time("wait for CUDA", waiting.elapsed());
                Ok(Outcome { on_gpu: true, ..run_on(&*stream, task, opened, plan.clone(), sink)? })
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
        let mut outcome = run_on(&self.cpu, task, opened, plan, sink)?;
        outcome.warnings.splice(0..0, self.fallback_warning(failure));
        Ok(outcome)
    }
}

fn run_on<B: Backend>(
    backend: &B,
    task: &Task,
    mut opened: Opened,
    mut plan: Arc<Plan>,
    sink: Sink,
) -> Result<Outcome> {
    let session = Session::new(backend, task.options, std::mem::take(&mut opened.outcome));
    let format = task.source.input().and_then(|input| input.format);
    let (origin, total) =
        (Origin { format, first: opened.first, is_picked: opened.is_picked }, opened.header.frames);
    session.outcome.borrow_mut().size = [plan.output.width, plan.output.height];

    let frames = opened.frames(&session)?.then(move |_, SourceFrame { buffer, original, metadata }| {
        // The pages of a stack may differ in shape.
        if B::shape(&buffer) != plan.source {
            plan = task.plan_for(B::shape(&buffer), total)?;
        }
        Ok(Frame { buffer, original, metadata, plan: plan.clone() })
    });
    let mut frames = steps::through(&session, &task.pipeline.steps, frames)?;
    // What goes wrong on the way to the sink is the input's fault, and not the output's.
    let mut frames = Sequence::new(frames.total, move |_| frames.pull().map_err(|error| task.blame(error)));
    sink.take(&session, origin, &mut frames)?;
    // A sink may have left frames that are still to be measured, or to be found damaged.
    if matches!(sink, Sink::Nowhere) || task.pipeline.steps.iter().any(|step| matches!(step, Step::Reduce(_)))
    {
        frames.try_for_each(|frame| frame.map(drop))?;
    }
    drop(frames);

    let mut outcome = session.outcome.take();
    outcome.statistics.sort_by_key(|statistics| (statistics.frame, statistics.step));
    Ok(outcome)
}
