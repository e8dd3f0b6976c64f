//! The decoder for every other card: nvJPEG's Huffman kernels, one file at a time on each lane.

use std::ptr::null_mut;
use std::sync::Arc;

use super::Handle;
use super::api::{self, Owned, Picture};
use crate::backend::cuda::Lane;
use crate::backend::cuda::jpeg_planes::Planes;
use crate::codec::jpeg::Baseline;
use crate::error::Result;

/// The fields are dropped in this order, each before what it was made from or is attached to.
pub struct Decoder {
    state: Owned,
    _buffers: [Owned; 2],
    parsed: Owned,
    settings: Owned,
    decoder: Owned,
    lane: Lane,
    handle: Arc<Handle>,
}

impl Decoder {
    pub(super) fn new(handle: &Arc<Handle>) -> Result<Self> {
        let ((api, raw), lane) = (handle.enter()?, handle.lane()?);
        // SAFETY: each object is made with its own pair of functions, from others that outlive it.
        // Null asks for the default allocators.
        unsafe {
            let decoder = Owned::new(api.nvjpegDecoderDestroy, |made| {
                (api.nvjpegDecoderCreate)(raw, api::BACKEND_GPU_HYBRID, made)
            })?;
            let settings =
                Owned::new(api.nvjpegDecodeParamsDestroy, |made| (api.nvjpegDecodeParamsCreate)(raw, made))?;
            let parsed =
                Owned::new(api.nvjpegJpegStreamDestroy, |made| (api.nvjpegJpegStreamCreate)(raw, made))?;
            let pinned = Owned::new(api.nvjpegBufferPinnedDestroy, |made| {
                (api.nvjpegBufferPinnedCreate)(raw, null_mut(), made)
            })?;
            let device = Owned::new(api.nvjpegBufferDeviceDestroy, |made| {
                (api.nvjpegBufferDeviceCreate)(raw, null_mut(), made)
            })?;
            let state = Owned::new(api.nvjpegJpegStateDestroy, |made| {
                (api.nvjpegDecoderStateCreate)(raw, decoder.raw, made)
            })?;
            (api.nvjpegStateAttachPinnedBuffer)(state.raw, pinned.raw).result()?;
            (api.nvjpegStateAttachDeviceBuffer)(state.raw, device.raw).result()?;
            (api.nvjpegDecodeParamsSetOutputFormat)(settings.raw, api::OUTPUT_UNCHANGED).result()?;
            Ok(Self {
                state,
                _buffers: [pinned, device],
                parsed,
                settings,
                decoder,
                lane,
                handle: handle.clone(),
            })
        }
    }

    pub fn decode(&mut self, jpeg: &Baseline) -> Result<Planes> {
        let (api, handle) = self.handle.enter()?;
        let planes = Planes::new(&self.lane, jpeg)?;
        let (decoder, state, parsed) = (self.decoder.raw, self.state.raw, self.parsed.raw);
        let (mut target, stream) = (Picture::of(&planes.0), self.lane.stream.cu_stream());
        // SAFETY: the target has this file's planes. It and the file outlive the wait below, which
        // is made even after a failure.
        let mut queue = || unsafe {
            (api.nvjpegJpegStreamParse)(handle, jpeg.bytes.as_ptr(), jpeg.bytes.len(), 0, 0, parsed)
                .result()?;
            (api.nvjpegDecodeJpegHost)(handle, decoder, state, self.settings.raw, parsed).result()?;
            (api.nvjpegDecodeJpegTransferToDevice)(handle, decoder, state, parsed, stream).result()?;
            (api.nvjpegDecodeJpegDevice)(handle, decoder, state, &mut target, stream).result()
        };
        let queued = queue();
        self.lane.sleep_until_done()?;
        queued.map(|()| planes)
    }
}
