//! JPEG on the card, through NVIDIA's nvJPEG, which is loaded at run time.

mod api;
mod encoder;
mod hardware;
mod huffman;
mod library;

use std::ptr::null_mut;
use std::sync::Arc;

pub use encoder::Encoder;
pub use library::library;

use super::jpeg_planes::Planes;
use super::{Gpu, Lane, jpeg_scan};
use crate::codec::jpeg::{Baseline, Scan};
use crate::error::{Error, ErrorKind, Result};
use crate::pool::{Pool, Taken};
use api::{Api, Owned, Raw};

/// Each holds 14 bytes a pixel on the card, and more of them do not encode faster.
const ENCODERS: usize = 4;
/// With the encoders and the hardware decoder, a stream for each of the driver's eight queues.
const CHECKERS: usize = 3;
const HUFFMAN_DECODERS: usize = 12;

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
    huffman: Pool<huffman::Decoder>,
    checkers: Pool<Lane>,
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
            huffman: Pool::new(HUFFMAN_DECODERS),
            checkers: Pool::new(CHECKERS),
            encoders: Pool::new(ENCODERS),
            handle: Arc::new(Handle { api, owned, gpu }),
        })
    }

    pub fn has_hardware_decoder(&self) -> bool {
        self.hardware.is_some()
    }

    /// Only a file whose scan is whole may be decoded.
    pub fn is_whole(&self, scan: Scan) -> Result<bool> {
        let walks = jpeg_scan::walk(&*self.checkers.take(|| self.handle.lane())?, &scan)?;
        Ok(scan.is_whole(&walks))
    }

    /// Also names the decoder. Which one it is depends on the file alone, as their rounding differs.
    pub fn decode(&self, jpeg: &Arc<Baseline>) -> Result<(Planes, &'static str)> {
        let queue = self.hardware.as_ref().filter(|_| hardware::takes(jpeg.shape));
        if let Some(Ok(planes)) = queue.map(|queue| queue.decode(&self.handle, jpeg)) {
            return Ok((planes, "nvJPEG hardware decode"));
        }
        let planes = self.huffman.take(|| huffman::Decoder::new(&self.handle))?.decode(jpeg)?;
        Ok((planes, "nvJPEG Huffman decode"))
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
