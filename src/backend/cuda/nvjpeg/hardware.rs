//! The fixed-function decoder of A100, H100 and some later cards. It is fast only on batches, so
//! callers queue their files, and whichever finds the decoder idle runs it on all that are waiting.

use std::collections::{HashMap, VecDeque};
use std::ffi::c_int;
use std::sync::{Arc, Condvar, Mutex};

use super::Handle;
use super::api::{self, Owned, Picture};
use crate::backend::cuda::Lane;
use crate::backend::cuda::jpeg_planes::Planes;
use crate::codec::jpeg::Baseline;
use crate::error::Result;
use crate::image::Shape;

/// Two rounds for the decoder, which works on 14 while the next 14 are copied to it.
const BATCH: usize = 28;

/// Asking nvJPEG would take longer than decoding, as it reads through the whole file.
pub fn takes(shape: Shape) -> bool {
    const LONGEST_SIDE: usize = 16_384;
    // It keeps `BATCH` surfaces of the largest size that it has seen.
    const MOST_PIXELS: usize = 1 << 25;
    shape.width.max(shape.height) <= LONGEST_SIDE && shape.pixels() <= MOST_PIXELS
}

type Ticket = u64;

#[derive(Default)]
struct Line {
    next: Ticket,
    waiting: VecDeque<(Ticket, Arc<Baseline>)>,
    decoded: HashMap<Ticket, Result<Planes>>,
    is_running: bool,
}

#[derive(Default)]
pub struct Queue {
    line: Mutex<Line>,
    changed: Condvar,
    decoder: Mutex<Option<Result<Decoder>>>,
}

impl Queue {
    pub fn decode(&self, handle: &Arc<Handle>, jpeg: &Arc<Baseline>) -> Result<Planes> {
        let mut line = self.line.lock().unwrap();
        let ticket = line.next;
        line.next += 1;
        line.waiting.push_back((ticket, jpeg.clone()));
        loop {
            line = self
                .changed
                .wait_while(line, |line| line.is_running && !line.decoded.contains_key(&ticket))
                .unwrap();
            if let Some(result) = line.decoded.remove(&ticket) {
                return result;
            }
            line.is_running = true;
            drop(line);
            let decoded = self.run_batch(handle);
            line = self.line.lock().unwrap();
            line.is_running = false;
            line.decoded.extend(decoded);
            self.changed.notify_all();
        }
    }

    fn run_batch(&self, handle: &Arc<Handle>) -> Vec<(Ticket, Result<Planes>)> {
        // Made first: that takes long enough for a whole batch to gather.
        let mut decoder = self.decoder.lock().unwrap();
        let decoder = decoder.get_or_insert_with(|| Decoder::new(handle));
        let mut line = self.line.lock().unwrap();
        let count = line.waiting.len().min(BATCH);
        let (tickets, batch): (Vec<_>, Vec<_>) = line.waiting.drain(..count).unzip();
        drop(line);
        let results = match decoder {
            Ok(decoder) => decoder.decode_each(&batch),
            Err(error) => batch.iter().map(|_| Err(error.clone())).collect(),
        };
        tickets.into_iter().zip(results).collect()
    }
}

struct Decoder {
    state: Owned,
    lane: Lane,
    handle: Arc<Handle>,
}

impl Decoder {
    fn new(handle: &Arc<Handle>) -> Result<Self> {
        let (api, raw) = handle.enter()?;
        // SAFETY: it is made with its own pair of functions, from a handle that outlives it.
        let state =
            unsafe { Owned::new(api.nvjpegJpegStateDestroy, |made| (api.nvjpegJpegStateCreate)(raw, made)) }?;
        Ok(Self { state, lane: handle.lane()?, handle: handle.clone() })
    }

    /// A batch fails as a whole, so after a failure each file is tried alone.
    fn decode_each(&mut self, batch: &[Arc<Baseline>]) -> Vec<Result<Planes>> {
        match self.decode(batch) {
            Ok(all) => all.into_iter().map(Ok).collect(),
            Err(_) => batch.chunks(1).map(|one| Ok(self.decode(one)?.remove(0))).collect(),
        }
    }

    fn decode(&mut self, batch: &[Arc<Baseline>]) -> Result<Vec<Planes>> {
        let (api, handle) = self.handle.enter()?;
        let (data, lengths): (Vec<_>, Vec<_>) =
            batch.iter().map(|jpeg| (jpeg.bytes.as_ptr(), jpeg.bytes.len())).unzip();
        let planes = batch.iter().map(|jpeg| Planes::new(&self.lane, jpeg)).collect::<Result<Vec<_>>>()?;
        let mut targets: Vec<Picture> = planes.iter().map(|planes| Picture::of(&planes.0)).collect();
        // The hardware does not keep to stream order, and this memory may have had another user.
        self.lane.stream.synchronize()?;
        let (state, count, stream) = (self.state.raw, batch.len() as c_int, self.lane.stream.cu_stream());
        // SAFETY: the three arrays have `count` entries, each target has its file's planes, and all
        // of them outlive the wait below, which is made even after a failure.
        let queued = unsafe {
            (api.nvjpegDecodeBatchedInitialize)(handle, state, count, 1, api::OUTPUT_UNCHANGED).result()?;
            (api.nvjpegDecodeBatched)(
                handle,
                state,
                data.as_ptr(),
                lengths.as_ptr(),
                targets.as_mut_ptr(),
                stream,
            )
        };
        self.lane.sleep_until_done()?;
        queued.result().map(|()| planes)
    }
}
