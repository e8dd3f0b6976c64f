//! The settings for reading and writing files.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::common::abi::MAX_GPU_BYTES;
use super::failure::{Attempt, Declined};
use super::format::Format;
use crate::color::rgb::Color;
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::{Gravity, Loss};
use crate::image::{Depth, Shape};
use crate::message::{Setting, message};

/// How hard the PNG encoder works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// About as fast as reading the file.
    #[default]
    Fast,
    /// Many times slower, for a smaller file.
    Small,
}

/// Which of the input's metadata reaches the output. Thumbnails, previews, maker notes, gain maps
/// and trailing data never do: they show the picture as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum KeepMetadata {
    /// The colour profile, gamma, resolution, georeferencing, comments, and EXIF, XMP and IPTC. That
    /// includes any GPS position.
    All,
    /// Only what it takes to show the right colours.
    Color,
    /// Nothing.
    None,
    /// The colours, the creator and the copyright, but no place, time or camera.
    Credit,
    /// Everything but the GPS position and the names of places. A map keeps its georeferencing.
    NoPlace,
}

impl KeepMetadata {
    /// Whether it keeps what describes the picture, such as its camera, its time and its captions.
    pub(crate) fn keeps_descriptions(self) -> bool {
        matches!(self, Self::All | Self::NoPlace)
    }
}

/// How much of its colour detail a JPEG keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Chroma {
    /// 4:2:0: half along each axis, which suits photos.
    Quarter,
    /// 4:2:2: half along x.
    Half,
    /// 4:4:4: all of it, which suits text and sharp colour edges.
    Full,
}

/// Which device decodes and encodes PNG and JPEG, when the work is on a GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Codecs {
    /// The GPU, but for the smallest files.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU, wherever it can.
    Gpu,
}

impl Codecs {
    fn from_environment() -> Result<Self> {
        let value = std::env::var_os("GPUBLUR_CODECS").unwrap_or_default();
        match &*value.to_string_lossy().to_lowercase() {
            "" | "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => Err(Error::usage(format!("GPUBLUR_CODECS must be auto, cpu or gpu, not {value:?}"))),
        }
    }
}

/// How image files are read and written.
///
/// ```
/// use gpublur::{Blur, Device, Engine, FileOptions};
///
/// # let scratch = tempfile::tempdir().unwrap();
/// # let out = scratch.path().join("out.jpg");
/// let files = FileOptions::new().quality(85)?;
/// let blurred = Engine::new(Device::Auto).blur(&files.open("samples/dandelions.jpg")?, &Blur::gaussian(3.0)?)?;
/// files.save(&blurred, out)?;
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileOptions {
    pub(crate) format: Option<Format>,
    pub(crate) quality: Option<u8>,
    pub(crate) depth: Option<Depth>,
    pub(crate) compression: Compression,
    pub(crate) metadata: Option<KeepMetadata>,
    pub(crate) background: Color,
    pub(crate) max_pixels: u64,
    pub(crate) frame: Option<usize>,
    pub(crate) numbers_frames: bool,
    pub(crate) no_clobber: bool,
    pub(crate) allows_loss: bool,
    pub(crate) drops_audio: bool,
    pub(crate) nodata: Option<f64>,
    /// Whether a PNG or a TIFF with a palette is read as its indices, which are a mask's classes.
    pub(crate) keeps_indices: bool,
    /// What the steps do with the samples. A decoder keeps the codes that can bear that.
    pub(crate) handling: Handling,
    /// Whether the file is read as a mask, whose set bits count however they are shown.
    pub(crate) is_mask: bool,
    /// The six numbers of the input's world file.
    pub(crate) world: Option<[f64; 6]>,
    /// It is false if a listing has shown that no input has a world file or GDAL's sidecar. Looking for those
    /// would take a tenth of a small file's time.
    pub(crate) may_have_sidecars: bool,
    pub(crate) to_srgb: bool,
    pub(crate) is_progressive: bool,
    pub(crate) chroma: Option<Chroma>,
    /// Whether the output is a pipe whose reader may be waiting for each frame.
    pub(crate) is_live: bool,
    /// Whether the input is read twice, so that frames from a pipe must be kept.
    pub(crate) is_read_twice: bool,
    /// Whether each stage waits for the GPU, so that its time is its own.
    pub(crate) waits_for_stages: bool,
    pub(crate) codecs: Option<Codecs>,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self {
            format: None,
            quality: None,
            depth: None,
            compression: Compression::default(),
            metadata: None,
            background: Color::rgb(255, 255, 255),
            max_pixels: Self::DEFAULT_MAX_PIXELS,
            frame: None,
            numbers_frames: false,
            no_clobber: false,
            allows_loss: false,
            drops_audio: false,
            nodata: None,
            keeps_indices: false,
            handling: Handling::Computes,
            is_mask: false,
            world: None,
            may_have_sidecars: true,
            to_srgb: false,
            is_progressive: false,
            chroma: None,
            is_live: false,
            is_read_twice: false,
            waits_for_stages: false,
            codecs: None,
        }
    }
}

impl FileOptions {
    /// The limit unless [`FileOptions::max_pixels`] sets another.
    pub const DEFAULT_MAX_PIXELS: u64 = 1 << 30;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes this format, whatever the output's extension.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets the quality of JPEG, AVIF and videos, and makes WebP and a lossless video lossy. The default is the input JPEG's own,
    /// else 90, and for AVIF 75.
    ///
    /// # Errors
    /// If it is not from 1 to 100.
    pub fn quality(self, quality: u8) -> Result<Self> {
        if !(1..=100).contains(&quality) {
            return Err(Error::usage(format!("the quality must be from 1 to 100, not {quality}")));
        }
        Ok(Self { quality: Some(quality), ..self })
    }

    /// Converts the colours to sRGB through the input's profile, which is then left out. HDR is tone-mapped.
    #[must_use]
    pub fn srgb(self, to_srgb: bool) -> Self {
        Self { to_srgb, ..self }
    }

    /// Writes progressive JPEGs, which are smaller and show early in a browser, but take longer to write.
    #[must_use]
    pub fn progressive(self, is_progressive: bool) -> Self {
        Self { is_progressive, ..self }
    }

    /// Sets a JPEG's colour detail. The default is the input JPEG's own, else [`Chroma::Quarter`].
    #[must_use]
    pub fn chroma(self, chroma: Chroma) -> Self {
        Self { chroma: Some(chroma), ..self }
    }

    /// Sets how hard the PNG encoder works.
    #[must_use]
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// Sets which metadata is written. The default is [`KeepMetadata::NoPlace`], or all of it for an output that
    /// replaces its input. For a redacted image it is the colour's.
    #[must_use]
    pub fn metadata(self, metadata: KeepMetadata) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    /// Sets the colour under an image whose output format has no alpha; white by default.
    #[must_use]
    pub fn background(self, background: Color) -> Self {
        Self { background, ..self }
    }

    /// Refuses, from its header, an image with more pixels than this; 2³⁰ by default.
    #[must_use]
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// Reads only this frame of an animation or page of a stack, counting from 0.
    #[must_use]
    pub fn frame(self, frame: usize) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Lets a `%d` or `%04d` in the name of [`Engine::run_file`](crate::Engine::run_file)'s output
    /// stand for each frame's number, so that it writes a file a frame.
    #[must_use]
    pub fn number_frames(self, numbers_frames: bool) -> Self {
        Self { numbers_frames, ..self }
    }

    /// Leaves out a video's sound, since a voice identifies a person as a face does.
    #[must_use]
    pub fn no_audio(self, drops_audio: bool) -> Self {
        Self { drops_audio, ..self }
    }

    /// Never replaces an existing file.
    #[must_use]
    pub fn no_clobber(self, no_clobber: bool) -> Self {
        Self { no_clobber, ..self }
    }

    /// Replaces an input even if the output lacks a part of it, such as its layers, its palette or its alpha.
    #[must_use]
    pub fn allow_loss(self, allows_loss: bool) -> Self {
        Self { allows_loss, ..self }
    }

    /// Takes samples of this value to be no data, in place of a map's own no-data value.
    /// Blurs and statistics leave them out, and they stay no data.
    #[must_use]
    pub fn nodata(self, value: f64) -> Self {
        Self { nodata: Some(value), ..self }
    }

    /// Makes each stage wait for the GPU, so that the [times](crate::Outcome::timings) are the stages' own.
    #[must_use]
    pub fn wait_for_stages(self, waits_for_stages: bool) -> Self {
        Self { waits_for_stages, ..self }
    }

    /// Sets which device decodes and encodes. By default `GPUBLUR_CODECS` does.
    #[must_use]
    pub fn codecs(self, codecs: Codecs) -> Self {
        Self { codecs: Some(codecs), ..self }
    }

    /// Gives a pipeline's result this type of sample, to which its last step rounds only once. The format must have it.
    #[must_use]
    pub fn depth(self, depth: Depth) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Reads a PNG's or a TIFF's palette indices as grey values, in place of their colours.
    #[must_use]
    pub fn palette_indices(self, keeps_indices: bool) -> Self {
        Self { keeps_indices, ..self }
    }

    /// Adds what the user, or a file beside the input, says of its samples and its place.
    pub(crate) fn annotate(&self, metadata: &mut Metadata) {
        let raster = &mut metadata.raster;
        raster.nodata = self.nodata.or(raster.nodata);
        if let Some(world) = self.world {
            let place = Arc::make_mut(raster.georeference.get_or_insert_default());
            if place.tie_points.is_empty() && place.transformation.is_empty() {
                place.set_world(world);
            }
        }
    }

    /// Declines a picture of this shape unless the GPU's codecs are to take it.
    pub(crate) fn offer_to_gpu(&self, shape: Shape) -> Attempt<()> {
        // A smaller picture takes the CPU less time than the launches do.
        const LEAST_PIXELS: usize = 4096;
        match self.codecs.unwrap_or_default() {
            Codecs::Cpu => Err(Declined("the CPU's codecs were asked for")),
            Codecs::Auto if shape.pixels() < LEAST_PIXELS => Err(Declined("it is too small to gain")),
            _ if shape.bytes() > MAX_GPU_BYTES => Err(Declined("it is too large")),
            _ => Ok(()),
        }
    }

    /// Returns which of this metadata is to be written.
    pub(crate) fn kept_metadata(&self, metadata: &Metadata, replaces_input: bool) -> KeepMetadata {
        match self.metadata {
            Some(asked) => asked,
            None if metadata.redacted => KeepMetadata::Color,
            None if replaces_input => KeepMetadata::All,
            None => KeepMetadata::NoPlace,
        }
    }

    /// Whether a picture with this metadata may replace its input, though it lacks this.
    pub(crate) fn excuses(&self, loss: &Loss, metadata: &Metadata) -> bool {
        let is_asked_for = match loss.gravity() {
            Gravity::Preview => true,
            Gravity::Revealing => metadata.redacted,
            Gravity::Metadata => !self.kept_metadata(metadata, true).keeps_descriptions(),
            Gravity::Data => false,
        };
        is_asked_for || self.allows_loss
    }

    /// Returns only the options that bear on an output's contents.
    pub(crate) fn bearing_on_contents(&self) -> Self {
        Self {
            max_pixels: Self::DEFAULT_MAX_PIXELS,
            no_clobber: false,
            allows_loss: false,
            waits_for_stages: false,
            codecs: None,
            may_have_sidecars: true,
            ..self.clone()
        }
    }

    /// Returns these options with the settings that the environment holds.
    pub(crate) fn with_environment(&self) -> Result<Self> {
        let codecs = match self.codecs {
            Some(codecs) => codecs,
            None => Codecs::from_environment()?,
        };
        Ok(Self { codecs: Some(codecs), ..self.clone() })
    }

    /// Returns the frame to read as a single image, from a file that has this many.
    pub(crate) fn only_frame(&self, frames: Option<usize>) -> Result<usize> {
        match (self.frame, frames) {
            (None, Some(1)) => Ok(0),
            (None, Some(frames)) => Err(Error::unsupported(message![
                format!("it has {frames} frames; pick one with "),
                Setting::Frame,
                format!(", from 0 to {}", frames - 1)
            ])),
            (None, None) => Err(Error::unsupported(message![
                "it is a sequence of frames; pick one with ",
                Setting::Frame
            ])),
            (Some(frame), Some(frames)) if frame >= frames => Err(Self::no_such_frame(frame, Some(frames))),
            (Some(frame), _) => Ok(frame),
        }
    }

    pub(crate) fn no_such_frame(frame: usize, frames: Option<usize>) -> Error {
        let range =
            frames.map(|frames| message!["; ", Setting::Frame, format!(" can be 0 to {}", frames - 1)]);
        Error::unsupported(message![format!("it has no frame {frame}"), range.unwrap_or_default()])
    }
}
