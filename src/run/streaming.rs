//! Runs the steps on the card between a source and a sink that stay on the host, and keeps what the CPU
//! needs to go on from any frame at which the card fails.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::session::{self, Frame, Frames, Session};
use super::steps;
use crate::backend::Backend;
use crate::device::cpu::processor::Cpu;
use crate::device::edge::Edge;
use crate::error::{Error, Result};
use crate::ops::Step;
use crate::sequence::Sequence;

/// The source, with its frames from number `first` on that may be needed again.
struct Backlog<'a> {
    source: Frames<'a, Cpu>,
    kept: VecDeque<Frame<Cpu>>,
    first: usize,
}

impl Backlog<'_> {
    fn frame(&mut self, index: usize) -> Result<Option<Frame<Cpu>>> {
        if index == self.first + self.kept.len() {
            self.kept.extend(self.source.pull()?);
        }
        Ok(self.kept.get(index - self.first).map(|frame| Frame {
            buffer: frame.buffer.clone(),
            bands: frame.bands.clone(),
            original: frame.original.clone(),
            metadata: frame.metadata.clone(),
            plan: frame.plan.clone(),
            ..*frame
        }))
    }
}

/// Returns how many frames before a result it depends on.
fn look_back(steps: &[Step]) -> usize {
    let own = |step: &Step| match step {
        Step::Blur(blur) if blur.radius_z > 0.0 && blur.edge == Edge::Wrap => usize::MAX,
        Step::Blur(blur) => (6.0 * blur.radius_z).ceil() as usize,
        Step::Particles(_) => usize::MAX,
        _ => 0,
    };
    steps.iter().map(own).fold(0, usize::saturating_add)
}

/// `fall_back` gets each error, and returns it unless the CPU is to take over.
pub fn through<'a, B: Backend>(
    on_card: &'a Session<B>,
    on_host: &'a Session<Cpu>,
    steps: &'a [Step],
    source: Frames<'a, Cpu>,
    fall_back: &'a dyn Fn(Error) -> Result<()>,
) -> Result<Frames<'a, Cpu>> {
    let (total, look_back) = (source.total, look_back(steps));
    let backlog = Rc::new(RefCell::new(Backlog { source, kept: VecDeque::new(), first: 0 }));
    let (kept, from) = (backlog.clone(), move |first: usize| {
        let backlog = backlog.clone();
        Sequence::new(total.map(|total| total - first), move |index| {
            backlog.borrow_mut().frame(first + index)
        })
    });
    let uploaded = from(0).then(move |_, frame| {
        let mut image = frame.buffer;
        image.bands = frame.bands;
        let (buffer, bands) = on_card.upload(&image)?;
        Ok(Frame {
            buffer,
            bands,
            number: frame.number,
            original: frame.original,
            metadata: frame.metadata,
            plan: frame.plan,
        })
    });
    let downloaded = move |_, frame: Frame<B>| {
        let fetch =
            || on_card.timed("download", || session::download(on_card.backend, &frame.buffer, &frame.bands));
        let mut buffer = frame.original.clone().map_or_else(fetch, Ok)?;
        let bands = std::mem::take(&mut buffer.bands);
        Ok(Frame {
            buffer,
            bands,
            number: frame.number,
            original: None,
            metadata: frame.metadata,
            plan: frame.plan,
        })
    };
    let mut frames = match steps::through(on_card, steps, uploaded) {
        Ok(frames) => frames.then(downloaded),
        Err(error) => return fall_back(error).and_then(|()| steps::through(on_host, steps, from(0))),
    };
    let mut is_on_card = true;
    Ok(Sequence::new(frames.total, move |index| {
        let first = index.saturating_sub(look_back);
        {
            let backlog = &mut *kept.borrow_mut();
            backlog.kept.drain(..first - backlog.first);
            backlog.first = first;
        }
        match frames.pull() {
            Err(error) if std::mem::take(&mut is_on_card) => {
                fall_back(error)?;
                frames = steps::through(on_host, steps, from(first))?;
                frames.by_ref().take(index - first).try_for_each(|frame| frame.map(drop))?;
                frames.pull()
            }
            result => result,
        }
    }))
}
