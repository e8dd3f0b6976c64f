//! Takes windows all the way to a sink, with no whole picture anywhere.

use std::io::BufWriter;

use super::cutting::{Cut, WINDOW_BYTES};
use super::making::{Windows, frame};
use crate::codec::failure::write_error;
use crate::codec::fit;
use crate::codec::format::Format;
use crate::codec::interface::Remarks;
use crate::codec::metadata::fit::Fitting;
use crate::codec::tiff::grid::Grid;
use crate::codec::tiff::storage::Storage;
use crate::codec::tiff::writer::{CodedPage, TiffWriter, form_for};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::window::Window;
use crate::run::engine::Engine;
use crate::run::finishing::{self, Finished};
use crate::run::sink::{BUFFER_BYTES, Sink};
use crate::run::source::Opened;
use crate::run::task::Task;
use crate::run::writing::FileWriter;
use crate::step::frame::Frame;
use crate::step::session::{Session, on_cpu};

/// Runs a task all of whose steps work in windows. Returns false, having done nothing, if its sink needs them joined.
pub fn run(engine: &Engine, session: &Session, task: &Task, opened: &Opened, sink: Sink) -> Result<bool> {
    let pages = opened.header.frames.expect("a TIFF's pages are counted");
    let open = |index| {
        Windows::open(engine, session, task, opened, index, task.pipeline.steps.len())
            .map_err(|error| task.blame(error))
    };
    let destination = match sink {
        Sink::Nowhere => {
            for index in 0..pages {
                open(index)?.measure()?;
            }
            return Ok(true);
        }
        Sink::File(Format::Tiff, destination) => destination,
        _ => return Ok(false),
    };
    let first = open(0)?;
    let max_pixels = task.options.max_pixels;
    // After a great shrink, one chunk of the result may need much of the source.
    let is_small =
        first.plan.output.bytes() <= WINDOW_BYTES && first.plan.output.pixels() as u64 <= max_pixels;
    if is_small && !cut_into_chunks(&first, max_pixels).is_ok_and(|(cut, _)| !cut.is_heavy) {
        return Ok(false);
    }
    session.outcome.borrow_mut().note_result(first.plan.reframing());
    let fitter = FileWriter {
        session,
        origin: task.origin(opened),
        format: Format::Tiff,
        drops_frames: false,
        frames: Some(pages),
    };
    destination.write_file(&mut |file| {
        let mut writer = None;
        for index in 0..pages {
            let windows = open(index)?;
            let (cut, chunk) = cut_into_chunks(&windows, max_pixels).map_err(|error| task.blame(error))?;
            windows.measure().map_err(|error| task.blame(error))?;
            let lead = windows.lead();
            let number = windows.number;
            let name = &task.source.input().expect("a TIFF is a file").name;
            let code = |session: &Session, window| {
                frame(session, lead, number, window)
                    .and_then(|own| coded(session, own, chunk))
                    .map_err(|error| error.about(name))
            };
            let mut page = None;
            windows.each(&cut, &code, &mut |window, own: CodedPage| {
                // Only the first coded window tells how the page is stored, and so whether the file must be a BigTIFF.
                if page.is_none() {
                    let grid = Grid { size: Window::whole(lead.output()).end, ..own.coded.storage.grid };
                    let storage = Storage { grid, ..own.coded.storage };
                    let moved = Metadata { transform: lead.plan.transform, ..Metadata::clone(&own.metadata) };
                    let kept = fitter.fitted_metadata(&moved, storage.shape(), destination)?;
                    if writer.is_none() {
                        let form = form_for(storage, &kept, Some(pages)).map_err(write_error)?;
                        let out = BufWriter::with_capacity(BUFFER_BYTES, file);
                        writer = Some(TiffWriter::new(out, form, "").map_err(write_error)?);
                    }
                    let writer = writer.as_mut().expect("it was just made");
                    page = Some((writer.open_page(storage, &kept).map_err(write_error)?, moved));
                }
                let writer = writer.as_mut().expect("the first window made it");
                let (page, _) = page.as_mut().expect("the first window opened it");
                session.timed_on_host("write", || {
                    writer.write_window(page, window, &own.coded).map_err(write_error)
                })
            })?;
            let (writer, (page, metadata)) = writer.as_mut().zip(page).expect("a page has a window");
            // A later window may have lost what the first did not.
            fitter.accept(Remarks::default(), &metadata, destination)?;
            writer.close_page(page, index + 1 == pages).and_then(|()| writer.flush()).map_err(write_error)?;
        }
        Ok(())
    })?;
    Ok(true)
}

/// Returns windows that are whole chunks of the output, and the size of those.
fn cut_into_chunks(windows: &Windows, max_pixels: u64) -> Result<(Cut, [usize; 2])> {
    let lead = windows.lead();
    let grid = Storage::new(lead.output(), lead.page.bands(), &lead.page.metadata.raster, None).grid;
    let mut chunk = grid.chunk;
    loop {
        match lead.cut(grid.whole(), chunk, 0, max_pixels) {
            // Strips can be as short as the limit needs.
            Err(_) if !grid.is_tiled && chunk[1] > 1 => chunk[1] /= 2,
            cut => return Ok((cut?, chunk)),
        }
    }
}

fn coded(session: &Session, frame: Frame, chunk: [usize; 2]) -> Result<CodedPage> {
    let (image, declined) = match finishing::for_tiff(session, frame, Some(chunk))? {
        Finished::Page(page) => return Ok(page),
        Finished::Pixels(image, declined) => (image, declined),
        _ => unreachable!("a page is one or the other"),
    };
    let fitting =
        Fitting { format: Format::Tiff, options: session.options, frames: None, replaces_input: false };
    let mut remarks = Remarks::default();
    let image = fit::in_plain_colours(&image, fitting, &mut remarks)?;
    session.note_remarks(remarks);
    session.timed_on_host(on_cpu("encode", declined), || Ok(CodedPage::in_chunks(&image, Some(chunk))))
}
