//! Makes the windows of one page.

use std::sync::Arc;

use rayon::prelude::*;

use super::cutting::{Cut, Lead, WINDOW_BYTES};
use super::route;
use crate::codec::file_options::FileOptions;
use crate::codec::tiff::page::Page;
use crate::device::Backend;
use crate::device::cpu::buffer::CpuBuffer;
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::window::Window;
use crate::image::{Image, codes};
use crate::ops::Step;
use crate::ops::reduce::pieces::{Piece, Pieces};
use crate::outcome::Outcome;
use crate::outcome::statistics::Statistics;
use crate::region::patch::Patch;
use crate::run::engine::Engine;
use crate::run::finishing;
use crate::run::source::Opened;
use crate::run::source_frame::SourceFrame;
use crate::run::task::Task;
use crate::run::turn::Turn;
use crate::sequence::Sequence;
use crate::step::frame::Frame;
use crate::step::plan::Plan;
use crate::step::session::Session;
use crate::step::stage::Stage;

pub struct Windows<'a> {
    engine: &'a Engine,
    /// The task's own session, which collects the warnings and timings of each window's session.
    session: &'a Session<'a>,
    pub page: Page<'a>,
    steps: &'a [Step],
    pub plan: Arc<Plan>,
    /// The page's number in its sequence, unless it is a still.
    pub number: Option<usize>,
}

/// Makes a result in host memory from a window, with a session of its own.
type Work<'a, T> = &'a (dyn Fn(&Session, Window) -> Result<T> + Sync);

impl<'a> Windows<'a> {
    /// Opens the page that comes after so many others, for so many of the task's first steps.
    pub fn open<'file: 'a>(
        engine: &'a Engine,
        session: &'a Session<'a>,
        task: &'a Task,
        opened: &Opened<'file>,
        index: usize,
        steps: usize,
    ) -> Result<Self> {
        let (pages, _) = opened.pages().expect("only a TIFF goes in windows");
        let page = pages.page(opened.first + index, &task.options)?;
        page.check_claim()?;
        let total = opened.header.frames;
        let plan = task.plan_of_frame(opened.placing()(page.shape, index), total, index)?;
        let steps = &task.pipeline.steps[..steps];
        if route::windowed_steps(&page, steps, &plan).1.is_some() {
            return Err(Error::unsupported(format!("page {index} is turned, unlike the first")));
        }
        session.note_plan(&plan);
        if opened.source_frames != Some(1) {
            session.outcome.borrow_mut().frames = opened.first..opened.first + index + 1;
        }
        let mut windows =
            Self { engine, session, page, steps, plan, number: (total != Some(1)).then_some(index) };
        windows.page.keeps_integers &= !steps.iter().any(route::ranks) && !windows.wraps();
        Ok(windows)
    }

    pub(super) fn lead(&self) -> Lead<'_> {
        Lead { page: &self.page, steps: self.steps, plan: &self.plan }
    }

    /// Whether some step joins pieces from opposite sides.
    fn wraps(&self) -> bool {
        let corner = Window { start: [0; 2], end: [1; 2] };
        (1..=self.steps.len())
            .filter_map(|count| self.lead().first(count).last_part(corner))
            .any(|(part, _)| part.wanted != corner)
    }

    /// Gives `take` what the work makes of each window, in order. It takes some while the next are being made.
    pub(super) fn each<T: Send>(
        &self,
        cut: &Cut,
        work: Work<T>,
        take: &mut dyn FnMut(Window, T) -> Result<()>,
    ) -> Result<()> {
        let engine = self.engine;
        let options = self.session.options;
        let mut made = Vec::new();
        let mut done = 0;
        // Each round takes the previous round's results, so an empty group is added to take the last ones.
        for group in cut.windows.chunks(cut.at_once).chain([&[][..]]) {
            let ready = std::mem::take(&mut made);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    made = group.par_iter().map(|&window| make(engine, options, window, work)).collect()
                });
                for result in ready {
                    let Made { value, outcome, losses } = result?;
                    self.session.absorb(outcome, losses);
                    take(cut.windows[done], value)?;
                    done += 1;
                    engine.note_progress(done, cut.windows.len(), "windows");
                }
                Ok::<_, Error>(())
            })?;
        }
        Ok(())
    }

    /// Runs the steps that measure, each in passes of its own.
    pub fn measure(&self) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let Step::Reduce(reduce) = step else { continue };
            let effect = &self.plan.effects[index];
            let pieces = Measured { windows: self, steps: index, patch: reduce.patch(effect) };
            let entries = reduce.measure(&pieces, effect)?;
            let numbered = entries.into_iter().map(|entry| Statistics { frame: self.number, ..entry });
            self.session.outcome.borrow_mut().statistics.extend(numbered);
        }
        Ok(())
    }

    /// Returns all that its steps make, as one image.
    pub fn joined(&mut self) -> Result<Image> {
        let max_pixels = self.session.options.max_pixels;
        route::check_joined(self.lead(), max_pixels)?;
        self.measure()?;
        let whole = Window::whole(self.lead().output());
        let cut = self.lead().cut(whole, [1; 2], 0, max_pixels)?;
        // An f32 can index only 2²⁴ distinct integers.
        self.page.keeps_integers &= whole.pixels() * (1 + self.page.bands()) < 1 << 24;
        let mut tables = Vec::new();
        let lead = self.lead();
        let number = self.number;
        let mut planes = Vec::<CpuBuffer>::new();
        let mut metadata = Arc::<Metadata>::default();
        let download =
            |session: &Session, window| finishing::download(session, frame(session, lead, number, window)?);
        self.each(&cut, &download, &mut |window, image: Image| {
            for (index, own) in image.planes().enumerate() {
                if index == planes.len() {
                    planes.push(Image::zeroed(whole.shape(own.channels(), own.depth()))?.into());
                }
                planes[index].paste(own.view(), window.start)?;
            }
            metadata = image.metadata().clone();
            tables.push((window, metadata.raster.distinct.clone()));
            Ok(())
        })?;
        let mut image = planes.remove(0).packed()?;
        image.bands = planes.iter().map(CpuBuffer::packed).collect::<Result<_>>()?;
        codes::with_one_table(image.with_metadata(metadata), &tables)
    }
}

struct Made<T> {
    value: T,
    outcome: Outcome,
    losses: Vec<Loss>,
}

fn make<T>(engine: &Engine, options: &FileOptions, window: Window, work: Work<T>) -> Result<Made<T>> {
    let session = Session::new(Backend::Cpu(engine.isa), options, Outcome::default());
    let mut turn = Turn::take(engine, &session, WINDOW_BYTES as u64)?;
    let value = loop {
        match work(&session, window) {
            Ok(value) => break value,
            Err(error) => turn.recover(&session, error)?,
        }
    };
    let outcome = Outcome { on_gpu: session.backend().is_gpu(), ..session.outcome.take() };
    Ok(Made { value, outcome, losses: session.losses.take() })
}

/// Returns a window of what the steps make, on the session's device.
pub(super) fn frame(session: &Session, lead: Lead, number: Option<usize>, wanted: Window) -> Result<Frame> {
    let Some((part, before)) = lead.last_part(wanted) else {
        let source = SourceFrame::of_page(session, lead.page, wanted)?;
        return Ok(source.planned(lead.plan.of_one_step(None).into(), number));
    };
    let mut input = repeated(session, before, number, part.seen)?;
    let step = &lead.steps[before.steps.len()];
    if matches!(step, Step::Reduce(_)) {
        return Ok(input);
    }
    let effect = lead.plan.effects[before.steps.len()].of_part(part);
    input.plan = lead.plan.of_one_step(Some(effect)).into();
    let operation = step.operation();
    let replan =
        |_: &Plan, _, _| unreachable!("a step that looks at the whole picture does not work in windows");
    let stage = Stage { session, index: 0, name: operation.name(), replan: &replan };
    let mut input = Some(input);
    let made = operation.run(stage, Sequence::new(Some(1), move |_| Ok(input.take())))?.pull()?;
    let mut made = made.expect("it gives a frame for each that it takes");
    if part.wanted != part.made {
        made.original = None;
        for plane in [&mut made.buffer].into_iter().chain(&mut made.bands) {
            *plane = session.backend().crop(plane, part.wanted.relative_to(part.made.start))?;
        }
    }
    Ok(made)
}

/// Does what [`frame`] does, for a window that may wrap round the picture's edges.
fn repeated(session: &Session, lead: Lead, number: Option<usize>, window: Window) -> Result<Frame> {
    let pieces = lead.unwrapped(window);
    if let [(only, _)] = pieces[..] {
        return frame(session, lead, number, only);
    }
    let backend = session.backend();
    let mut planes = Vec::new();
    let mut last = None;
    for (piece, corner) in pieces {
        let own = last.insert(frame(session, lead, number, piece)?);
        for (index, plane) in [&own.buffer].into_iter().chain(&own.bands).enumerate() {
            if index == planes.len() {
                planes.push(backend.zeroed(window.shape(plane.shape().channels, plane.shape().depth))?);
            }
            backend.paste(plane, &mut planes[index], corner)?;
        }
    }
    Ok(Frame {
        buffer: planes.remove(0),
        bands: planes,
        original: None,
        ..last.expect("a window has pixels")
    })
}

/// What so many of the first steps make, for the next one to measure.
struct Measured<'a> {
    windows: &'a Windows<'a>,
    steps: usize,
    patch: Option<Patch>,
}

impl Pieces for Measured<'_> {
    fn each<T: Send>(
        &self,
        area: Window,
        margin: usize,
        work: &(dyn Fn(&Piece, Window) -> Result<T> + Sync),
        take: &mut dyn FnMut(T),
    ) -> Result<()> {
        let lead = self.windows.lead().first(self.steps);
        let number = self.windows.number;
        let patch = self.patch.as_ref();
        let unit = if self.steps == 0 { lead.page.grid().chunk } else { [1; 2] };
        let cut = lead.cut(area, unit, margin, self.windows.session.options.max_pixels)?;
        let measure = |session: &Session, core: Window| {
            let seen = core.grown([margin; 2], Window::whole(lead.output()));
            let Frame { buffer, mut bands, metadata, .. } = frame(session, lead, number, seen)?;
            bands.insert(0, buffer);
            session.timed("reduce", |backend| {
                work(&Piece::new(backend, bands, &metadata.raster, seen, patch), core)
            })
        };
        self.windows.each(&cut, &measure, &mut |_, found| {
            take(found);
            Ok(())
        })
    }
}
