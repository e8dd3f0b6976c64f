//! The one executor: it takes a task from its source, through its steps, to a sink.
//!
//! If the GPU fails, the source and the steps start again on the CPU, and the sink goes on from the frame that it
//! had reached. So an output is written once, and may be a pipe.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use super::chain::Chain;
use super::engine::Engine;
use super::finishing::Finished;
use super::output::Output;
use super::sink::{OpenFile, Sink};
use super::source::Opened;
use super::source_frame::SharedFrame;
use super::task::{Task, peak_bytes};
use super::turn::Turn;
use super::windows::route::Route;
use super::{overviews, windows};
use crate::codec::fit;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::device::Backend;
use crate::device::cuda::Stream;
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
use crate::sequence::Sequence;
use crate::step::frame::{Frame, Frames};
use crate::step::session::Session;

impl Engine {
    /// Runs a task in a helper, on the GPU or on the CPU: the first of those that can do it.
    pub(crate) fn execute(&self, task: &Task, sink: Sink) -> Result<Outcome> {
        assert!(!task.pipeline.detects(), "a region would miss what its detector has yet to find");
        if let Sink::File(format, _) | Sink::Numbered(format, _) = sink {
            fit::check_depth(format, &task.options)?;
        }
        let result = self.check_fault().and_then(|()| match self.hand_over(task, sink) {
            Some(result) => result,
            None => self.execute_here(task, sink, None),
        });
        let mut outcome = result.map_err(|error| task.blame(error))?;
        if let Some((detections, time)) = &task.detected {
            outcome.detections = Some(detections.clone());
            outcome.timings.insert(0, ("decode and detect".into(), *time));
        }
        Ok(outcome)
    }

    /// Runs a task in this process. As a `lane` of a batch it has that batch's stream, and does not fall back.
    pub(super) fn execute_here(
        &self,
        task: &Task,
        sink: Sink,
        lane: Option<&Arc<Stream>>,
    ) -> Result<Outcome> {
        let (opened, _) = task.open()?;
        let overviews = opened.pages().and_then(|(_, page)| page.overviews);
        let (Sink::File(Format::Tiff, destination), Some(overviews)) = (sink, overviews) else {
            return self.execute_opened(task, opened, sink, lane);
        };
        let plain = OpenFile::in_place_of(destination)?;
        let mut outcome = self.execute_opened(task, opened, Sink::File(Format::Tiff, &plain), lane)?;
        outcome.warnings.retain(|warning| *warning != Warning::Loss(Loss::Pyramid));
        let start = Instant::now();
        let run = |task: &Task, sink: Sink| self.execute_here(task, sink, None).map(drop);
        overviews::write(plain.file, overviews, &task.options, &run, destination)?;
        outcome.add_time("overviews", start.elapsed());
        Ok(outcome)
    }

    fn execute_opened<'a>(
        &self,
        task: &'a Task,
        mut opened: Opened<'a>,
        sink: Sink,
        lane: Option<&Arc<Stream>>,
    ) -> Result<Outcome> {
        let Route { plan, windowed } = task.route();
        if windowed.is_none() && !task.shared.as_ref().is_some_and(SharedFrame::is_ready) {
            opened.read_ahead(&task.options, self.may_use_gpu())?;
        }
        let outcome = std::mem::take(&mut opened.outcome);
        let session = Session::new(Backend::Cpu(self.isa), &task.options, outcome);
        if *windowed == Some(task.pipeline.steps.len())
            && windows::writing::run(self, &session, task, &opened, sink)?
        {
            let mut outcome = session.outcome.take();
            outcome.put_statistics_in_order();
            return Ok(outcome);
        }
        let mut turn = match lane {
            Some(stream) => Turn::of_lane(self, &session, stream),
            None => Turn::take(self, &session, peak_bytes(opened.header, plan, true))?,
        };
        let mut output = Output::new(sink, &session, task.origin(&opened), plan.frames);
        if task.source.file_format() == Some(Format::Jpeg) {
            output.jpeg = task.source.input().map(InputFile::bytes).transpose()?;
        }
        let chain = Chain::new(self, task, &session, plan.clone(), sink.is_video());

        let expected = chain.plan.frames.or(task.source.stream().and_then(|stream| stream.expected));
        let is_wanted = Cell::new(true);
        let mut cursor = Cursor { task, chain: &chain, opened: Some(opened), frames: None };
        let mut results = Sequence::new(chain.plan.frames, |index| {
            self.note_progress(index, expected.unwrap_or(0), "frames");
            let finish = |frame: Frame| {
                if index == 0 {
                    session.outcome.borrow_mut().note_result(frame.plan.reframing());
                }
                if is_wanted.get() { output.finish(frame) } else { Ok(Finished::Nothing) }
            };
            loop {
                match cursor.frame(index).and_then(|frame| frame.map(finish).transpose()) {
                    Ok(result) => return Ok(result),
                    Err(error) => {
                        cursor.frames = None;
                        // What goes wrong on the way to the sink is the input's fault, and not the output's.
                        turn.recover(&session, error).map_err(|error| task.blame(error))?;
                    }
                }
            }
        });
        output.take(&mut results)?;
        // A sink may have left frames that are still to be measured, or to be found damaged.
        if matches!(sink, Sink::Nowhere) || task.pipeline.measures() {
            is_wanted.set(false);
            results.try_for_each(|result| result.map(drop))?;
        }
        let mut outcome = session.outcome.take();
        outcome.on_gpu = session.backend().is_gpu();
        outcome.put_statistics_in_order();
        Ok(outcome)
    }
}

/// Gives a chain's frames in turn, and can start the chain again at any of them.
struct Cursor<'a, 'task> {
    task: &'task Task,
    chain: &'a Chain<'a>,
    /// The source as it was first opened, until the chain starts.
    opened: Option<Opened<'task>>,
    frames: Option<Frames<'a>>,
}

impl<'a, 'task: 'a> Cursor<'a, 'task> {
    fn frame(&mut self, index: usize) -> Result<Option<Frame>> {
        let first = self.chain.first_needed(index);
        self.chain.backlog.forget_before(first);
        if let Some(frames) = &mut self.frames {
            return frames.pull();
        }
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => self.task.open()?.0,
        };
        let frames = self.frames.insert(self.chain.start(opened, first)?);
        for _ in first..index {
            frames.pull()?;
        }
        frames.pull()
    }
}
