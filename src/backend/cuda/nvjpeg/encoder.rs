//! nvJPEG's encoder, with the lane that it works on.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;

use super::Handle;
use super::api::{self, Owned, Picture};
use crate::backend::cuda::{Buffer, Lane};
use crate::codec::jpeg::Settings;
use crate::error::{Error, Result};
use crate::image::{Channels, Depth};

pub struct Encoder {
    state: Owned,
    settings: Owned,
    pub lane: Lane,
    handle: Arc<Handle>,
}

impl Encoder {
    pub(super) fn new(handle: &Arc<Handle>) -> Result<Self> {
        let ((api, raw), lane) = (handle.enter()?, handle.lane()?);
        let stream = lane.stream.cu_stream();
        // SAFETY: each object is made with its own pair of functions, from others that outlive it.
        let (state, settings) = unsafe {
            (
                Owned::new(api.nvjpegEncoderStateDestroy, |made| {
                    (api.nvjpegEncoderStateCreate)(raw, made, stream)
                })?,
                Owned::new(api.nvjpegEncoderParamsDestroy, |made| {
                    (api.nvjpegEncoderParamsCreate)(raw, made, stream)
                })?,
            )
        };
        Ok(Self { state, settings, lane, handle: handle.clone() })
    }

    /// A whole JPEG file with no metadata. The buffer must be this encoder's lane's.
    pub fn encode(
        &mut self,
        buffer: &Buffer,
        Settings { quality, subsampling }: Settings,
    ) -> Result<Vec<u8>> {
        let shape = buffer.shape;
        let sampling = match (shape.depth, shape.channels, subsampling) {
            (Depth::U8, Channels::Grey, _) => api::CSS_GRAY,
            (Depth::U8, Channels::Rgb, [1, 1]) => api::CSS_444,
            (Depth::U8, Channels::Rgb, [2, 1]) => api::CSS_422,
            (Depth::U8, Channels::Rgb, [1, 2]) => api::CSS_440,
            (Depth::U8, Channels::Rgb, [2, 2]) => api::CSS_420,
            _ => return Err(Error::unsupported("nvJPEG does not encode such an image")),
        };
        let (api, handle) = self.handle.enter()?;
        let (encode, layout) = match sampling {
            api::CSS_GRAY => (api.nvjpegEncodeYUV, sampling),
            _ => (api.nvjpegEncodeImage, api::INPUT_RGBI),
        };
        let (state, settings, stream) = (self.state.raw, self.settings.raw, self.lane.stream.cu_stream());
        let (source, mut length) = (Picture::of(std::slice::from_ref(buffer)), 0);
        // SAFETY: the source holds an image of this size and layout, and is freed in this stream's
        // order. With no data pointer, only the length is written.
        unsafe {
            (api.nvjpegEncoderParamsSetQuality)(settings, quality.into(), stream).result()?;
            (api.nvjpegEncoderParamsSetSamplingFactors)(settings, sampling, stream).result()?;
            encode(
                handle,
                state,
                settings,
                &source,
                layout,
                shape.width as c_int,
                shape.height as c_int,
                stream,
            )
            .result()?;
            (api.nvjpegEncodeRetrieveBitstream)(handle, state, null_mut(), &mut length, stream).result()?;
        }
        let mut bytes = vec![0; length];
        // SAFETY: there is room for `length` bytes, and they outlive the wait below.
        let copied = unsafe {
            (api.nvjpegEncodeRetrieveBitstream)(handle, state, bytes.as_mut_ptr(), &mut length, stream)
        };
        self.lane.stream.synchronize()?;
        bytes.truncate(length);
        copied.result().map(|()| bytes)
    }
}
