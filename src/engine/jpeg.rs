//! A JPEG's way through the card, where its pixels need never reach the host.

use std::sync::Arc;
use std::time::Instant;

use super::{Device, Engine};
use crate::backend::cuda::nvjpeg::{self, NvJpeg};
use crate::backend::{Backend, steps};
use crate::codec::jpeg::{Baseline, Header, Settings};
use crate::codec::options::FileOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Shape;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;

/// What `GPUBLUR_NVJPEG` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NvJpegUse {
    /// For a job that is large enough to repay its start.
    Auto,
    Always,
    /// Always, and with the hardware decoder if the card has one.
    Hardware,
    Never,
}

impl NvJpegUse {
    pub fn from_env() -> Result<Self> {
        let value = std::env::var_os("GPUBLUR_NVJPEG").unwrap_or_default();
        match &*value.to_string_lossy().to_lowercase() {
            "" | "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "hardware" => Ok(Self::Hardware),
            "never" => Ok(Self::Never),
            _ => Err(Error::usage(format!(
                "GPUBLUR_NVJPEG must be auto, always, hardware or never, not {value:?}"
            ))),
        }
    }
}

/// A JPEG file, and the shape that it stores.
pub struct Encoded {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

/// What is wanted besides the statistics. Neither kind of result has any metadata.
#[derive(Clone, Copy)]
pub enum Wish {
    Nothing,
    Image,
    /// Of this quality, or the input's own. If nvJPEG cannot make it, the image comes back.
    Jpeg(Option<u8>),
}

/// Sends a file to the CPU's codecs, as any failure of the card does.
pub fn declined() -> Error {
    Error::new(ErrorKind::Gpu, "the card does not take this JPEG")
}

impl Engine {
    /// nvJPEG, once it has started.
    fn nvjpeg(&self) -> Option<&NvJpeg> {
        // Loading it needs no context, so that is done while the card starts.
        (self.device != Device::Cpu).then(nvjpeg::library)??;
        let gpu = self.gpu().ok()??;
        let try_hardware = || matches!(NvJpegUse::from_env(), Ok(NvJpegUse::Hardware));
        self.nvjpeg.get_or_init(|| NvJpeg::start(gpu.clone(), try_hardware()).ok()).as_ref()
    }

    pub(crate) fn may_run_jpeg(&self) -> bool {
        self.has_helper() || self.nvjpeg().is_some()
    }

    /// `header` is the file's, if it has been read already.
    pub(crate) fn run_jpeg(
        &self,
        file: Encoded,
        header: Option<Header>,
        pipeline: &Pipeline,
        wish: Wish,
    ) -> Result<(Outcome, Option<Encoded>)> {
        #[cfg(target_os = "linux")]
        if let Some(helper) = &self.helper {
            let reply = helper.ask(pipeline, super::remote::Task::Jpeg(file, wish)).ok_or_else(declined)?;
            return Ok((reply.outcome, reply.encoded));
        }
        let mut outcome = Outcome { on_gpu: true, ..Outcome::default() };
        let (nvjpeg, start) = (self.nvjpeg().ok_or_else(declined)?, Instant::now());
        let header = header.map_or_else(|| Header::read(&file.bytes, &FileOptions::new()), Ok)?;
        let (jpeg, scan) = Baseline::new(file.bytes, header).ok_or_else(declined)?;
        let jpeg = Arc::new(jpeg);
        let (planes, decoder) = nvjpeg.decode(&jpeg, scan)?.ok_or_else(declined)?;
        outcome.timings.push((decoder, start.elapsed()));

        let mut encoder = nvjpeg.encoder()?;
        let buffer =
            steps::timed(&encoder.lane, &mut outcome, "colour", |_| planes.assemble(&encoder.lane, &jpeg))?;
        let (buffer, start) =
            (steps::run(&encoder.lane, &pipeline.steps, buffer, &mut outcome)?, Instant::now());
        if let Wish::Jpeg(quality) = wish
            && let Ok(bytes) = encoder.encode(&buffer, Settings::new(buffer.shape, jpeg.lossy, quality))
        {
            outcome.timings.push(("nvJPEG encode", start.elapsed()));
            return Ok((outcome, Some(Encoded { shape: buffer.shape, bytes })));
        }
        if !matches!(wish, Wish::Nothing) {
            outcome.image = Some(steps::timed(&encoder.lane, &mut outcome, "download", |_| {
                encoder.lane.download(&buffer)
            })?);
        }
        Ok((outcome, None))
    }
}
