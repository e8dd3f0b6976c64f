//! A JPEG's way through the card, where its pixels need never reach the host.

use super::Engine;
use crate::backend::cuda::Planes;
use crate::backend::cuda::nvjpeg::{self, NvJpeg};
use crate::backend::{Backend, steps};
use crate::codec::format::Format;
use crate::codec::jpeg::{Baseline, Settings};
use crate::codec::options::FileOptions;
use crate::error::{Error, Result};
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

/// A file that nvJPEG made, still without its metadata.
pub struct Encoded {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Engine {
    /// nvJPEG, once it has started; `None` if the CPU's codecs are to do the work.
    pub(crate) fn nvjpeg(&self) -> Option<&NvJpeg> {
        // Loading it needs no context, so that is done while the card starts.
        (self.device != super::Device::Cpu).then(nvjpeg::library)??;
        let gpu = self.gpu().ok()??;
        let try_hardware = || matches!(NvJpegUse::from_env(), Ok(NvJpegUse::Hardware));
        self.nvjpeg.get_or_init(|| NvJpeg::start(gpu.clone(), try_hardware()).ok()).as_ref()
    }
}

/// Runs the steps on a decoded JPEG. For an output that nvJPEG cannot encode, the outcome has the image.
pub fn finish(
    nvjpeg: &NvJpeg,
    (planes, jpeg): (Planes, &Baseline),
    pipeline: &Pipeline,
    output: Option<(Format, &FileOptions)>,
) -> Result<(Outcome, Option<Encoded>)> {
    let mut outcome = Outcome { on_gpu: true, ..Outcome::default() };
    let mut encoder = nvjpeg.encoder()?;
    let buffer =
        steps::timed(&encoder.lane, &mut outcome, "colour", |_| planes.assemble(&encoder.lane, jpeg))?;
    let buffer = steps::run(&encoder.lane, &pipeline.steps, buffer, &mut outcome)?;
    let Some((format, options)) = output else { return Ok((outcome, None)) };

    let start = std::time::Instant::now();
    let settings = Settings::new(buffer.shape, &jpeg.metadata, options);
    if let Some(Ok(bytes)) = (format == Format::Jpeg).then(|| encoder.encode(&buffer, settings)) {
        outcome.timings.push(("nvJPEG encode", start.elapsed()));
        return Ok((outcome, Some(Encoded { shape: buffer.shape, bytes })));
    }
    let image = steps::timed(&encoder.lane, &mut outcome, "download", |_| encoder.lane.download(&buffer))?;
    outcome.image = Some(image.with_metadata(pipeline.carry(&jpeg.metadata)));
    Ok((outcome, None))
}
