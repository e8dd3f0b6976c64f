//! JPEG on the card. NVIDIA's nvJPEG, which is loaded at run time, encodes, and on request drives
//! the hardware decoder.

mod api;
mod encoder;
mod hardware;
mod library;

use std::ptr::null_mut;
use std::sync::Arc;

pub use encoder::Encoder;
pub use library::library;

use super::jpeg_decode::WholeScan;
use super::jpeg_planes::Planes;
use super::{Gpu, Lane};
use crate::codec::jpeg::{Baseline, Scan};
use crate::error::{Error, ErrorKind, Result};
use crate::pool::{Pool, Taken};
use api::{Api, Owned, Raw};

/// Each holds 14 bytes a pixel on the card.
const ENCODERS: usize = 4;
/// Each spends most of its time waiting for a copy or for the slowest thread of a kernel.
const DECODERS: usize = 6;

/// nvJPEG on one card. Whatever is made from it keeps it alive.
struct Handle {
    api: &'static Api,
    owned: Owned,
    gpu: Arc<Gpu>,
}

// SAFETY: NVIDIA documents the library handle, unlike the states made from it, as thread-safe.
unsafe impl Sync for Handle {}

impl Handle {
    /// For calls on this thread: nvJPEG works on whichever card is the thread's current one.
    fn enter(&self) -> Result<(&'static Api, Raw)> {
        self.gpu.context.bind_to_thread()?;
        Ok((self.api, self.owned.raw))
    }

    fn lane(&self) -> Result<Lane> {
        Lane::new(self.gpu.clone())
    }
}

pub struct NvJpeg {
    hardware: Option<hardware::Queue>,
    decoders: Pool<Lane>,
    encoders: Pool<Encoder>,
    handle: Arc<Handle>,
}

impl NvJpeg {
    pub fn start(gpu: Arc<Gpu>, try_hardware: bool) -> Result<Self> {
        let api = &library().ok_or_else(|| Error::new(ErrorKind::Gpu, "nvJPEG was not found"))?.api;
        gpu.context.bind_to_thread()?;
        // SAFETY: null asks for the default allocators.
        let create = |backend| unsafe {
            Owned::new(api.nvjpegDestroy, |handle| {
                (api.nvjpegCreateEx)(backend, null_mut(), null_mut(), 0, handle)
            })
        };
        // This is refused on a card that has no such decoder.
        let with_hardware = try_hardware.then(|| create(api::BACKEND_HARDWARE).ok()).flatten();
        let hardware = with_hardware.is_some().then(hardware::Queue::default);
        let owned = with_hardware.map_or_else(|| create(api::BACKEND_DEFAULT), Ok)?;
        Ok(Self {
            hardware,
            decoders: Pool::new(DECODERS),
            encoders: Pool::new(ENCODERS),
            handle: Arc::new(Handle { api, owned, gpu }),
        })
    }

    pub fn has_hardware_decoder(&self) -> bool {
        self.hardware.is_some()
    }

    /// Also names the decoder; `None` if the scan is not whole. Which decoder it is depends on the
    /// file alone, as their rounding differs.
    pub fn decode(&self, jpeg: &Arc<Baseline>, scan: Scan) -> Result<Option<(Planes, &'static str)>> {
        let lane = self.decoders.take(|| self.handle.lane())?;
        let Some(whole) = WholeScan::check(&lane, &scan)? else { return Ok(None) };
        let Some(queue) = self.hardware.as_ref().filter(|_| hardware::takes(jpeg.shape)) else {
            return Ok(Some((whole.decode(jpeg)?, "GPU Huffman decode")));
        };
        drop(whole);
        drop((lane, scan));
        Ok(Some((queue.decode(&self.handle, jpeg)?, "nvJPEG hardware decode")))
    }

    /// An image stays on its encoder's lane from its planes on, which bounds how many are on the card.
    pub fn encoder(&self) -> Result<Taken<'_, Encoder>> {
        self.encoders.take(|| Encoder::new(&self.handle))
    }
}

impl Drop for NvJpeg {
    fn drop(&mut self) {
        _ = self.handle.enter();
    }
}
