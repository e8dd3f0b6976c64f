//! JPEG XL, which is only read.

use std::time::Duration;

use jxl::api::ExtraChannel;
use jxl::api::{
    AlphaMode, Endianness, Event, JxlAuxBoxType, JxlBitDepth, JxlColorType, JxlDataFormat, JxlDecoder,
    JxlDecoderOptions, JxlOutputBuffer, JxlParallelRunner, JxlParallelRunnerFun, JxlPixelFormat,
    ProfileLevel,
};
use rayon::prelude::*;

use super::common::boxes::after_boxes;
use super::failure::{corrupt, truncated, unsupported};
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Header, Open, Reader, Stored};
use super::metadata::{captions, exif};
use crate::color::icc;
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Lossy, Metadata, Timing};
use crate::image::{Channels, Depth, Image, Shape};

pub const JPEG_XL: Codec = Codec {
    signature: Some(|head| head.starts_with(b"\xff\x0a") || head.starts_with(b"\0\0\0\x0cJXL ")),
    open: Open::Whole(open),
    writer: None,
};

struct OnAllCores;

impl JxlParallelRunner for OnAllCores {
    fn run(&mut self, count: usize, work: &JxlParallelRunnerFun<'_>) -> jxl::error::Result<()> {
        (0..count).into_par_iter().try_for_each(work)
    }

    fn num_threads(&self) -> usize {
        rayon::current_num_threads()
    }
}

/// A decoder, and the bytes that it has yet to read.
struct Decoding<'a> {
    decoder: JxlDecoder,
    rest: &'a [u8],
}

impl<'a> Decoding<'a> {
    /// Reads as far as the basic information. A survey reads the frames' headers and the metadata, and no pixels.
    fn start(bytes: &'a [u8], options: &FileOptions, is_survey: bool) -> Result<Self> {
        let mut settings = JxlDecoderOptions::default();
        settings.alpha_mode = AlphaMode::Unpremultiplied;
        settings.max_profile_level = ProfileLevel::Main10;
        settings.scan_frames_only = is_survey;
        if is_survey {
            settings.request_aux_boxes = [
                JxlAuxBoxType::EXIF,
                JxlAuxBoxType::XMP,
                JxlAuxBoxType::JPEG_RECONSTRUCTION_DATA,
                JxlAuxBoxType::HDR_GAIN_MAP,
            ]
            .into();
        } else {
            // A frame may be larger than the picture. The decoder counts a small one as if it were padded.
            settings.sample_limit = Some((options.max_pixels.max(1 << 16) as usize).saturating_mul(8));
        }
        let mut decoding = Self { decoder: JxlDecoder::new(settings), rest: bytes };
        decoding.run_until(|event| event == Event::BasicInfo, None)?;
        Ok(decoding)
    }

    fn run_until(
        &mut self,
        is_wanted: fn(Event) -> bool,
        mut pixels: Option<&mut [JxlOutputBuffer]>,
    ) -> Result<()> {
        let mut is_closed = false;
        loop {
            let event = self.decoder.process(&mut self.rest, pixels.as_deref_mut(), Some(&mut OnAllCores));
            match event.map_err(|error| corrupt(Format::JpegXl, error))? {
                event if is_wanted(event) => return Ok(()),
                Event::NeedMoreInput { .. } if !self.rest.is_empty() => {}
                Event::NeedMoreInput { .. } if !is_closed => {
                    is_closed = true;
                    self.decoder.close_input();
                }
                Event::NeedMoreInput { .. } | Event::Complete => return Err(truncated(Format::JpegXl)),
                _ => {}
            }
        }
    }

    fn metadata_box(&self, kind: JxlAuxBoxType) -> Option<Vec<u8>> {
        let data = match self.decoder.aux_boxes(kind).first() {
            Some(found) => found.data(&[]),
            // The decoder leaves the data of a box at the file's end among the unread bytes.
            None => self.decoder.trailing_box().filter(|own| own.box_type() == kind)?.data(self.rest),
        };
        Some(data.ok()?.into_owned())
    }
}

/// The decoder refuses a container that goes on after its last whole box.
fn without_trailing_data(bytes: &[u8]) -> &[u8] {
    let rest = after_boxes(bytes);
    let is_container = bytes.starts_with(b"\0");
    let is_cut_picture = matches!(rest.get(4..8), Some(b"jxlc" | b"jxlp"));
    if is_container && !is_cut_picture { &bytes[..bytes.len() - rest.len()] } else { bytes }
}

fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let bytes = without_trailing_data(bytes);
    let mut survey = Decoding::start(bytes, options, true)?;
    let info = survey.decoder.basic_info().expect("the decoder has just said so").clone();
    let channels_of = |kind| info.extra_channels.iter().filter(|channel| channel.ec_type == kind).count();
    if channels_of(ExtraChannel::Black) > 0 {
        return Err(unsupported(format, "CMYK inks"));
    }
    let has_colour = survey.decoder.embedded_color_profile().is_none_or(|profile| profile.channels() > 1);
    let channels = Channels::new(has_colour, channels_of(ExtraChannel::Alpha) > 0);
    let endianness = Endianness::native();
    let (depth, samples) = match info.bit_depth {
        JxlBitDepth::Int { bits_per_sample: ..=8 } => (Depth::U8, JxlDataFormat::U8 { bit_depth: 8 }),
        JxlBitDepth::Int { .. } => (Depth::U16, JxlDataFormat::U16 { endianness, bit_depth: 16 }),
        JxlBitDepth::Float { .. } => (Depth::F32, JxlDataFormat::f32()),
    };
    let shape = Shape::new(info.size.0, info.size.1, channels, depth)?.within(options.max_pixels)?;
    survey.run_until(|event| event == Event::Complete, None)?;

    let mut decoding = Decoding::start(bytes, options, false)?;
    let layouts =
        [JxlColorType::Grayscale, JxlColorType::GrayscaleAlpha, JxlColorType::Rgb, JxlColorType::Rgba];
    let pixel_format = JxlPixelFormat {
        color_type: layouts[channels.count() - 1],
        color_data_format: Some(samples),
        extra_channel_format: vec![None; info.extra_channels.len()],
    };
    decoding.decoder.set_pixel_format(pixel_format).map_err(|error| corrupt(format, error))?;

    let is_lossy =
        !info.uses_original_profile || survey.metadata_box(JxlAuxBoxType::JPEG_RECONSTRUCTION_DATA).is_some();
    let mut metadata = Metadata { lossy: is_lossy.then(Lossy::default), ..Metadata::default() };
    let profile = decoding.decoder.output_color_profile().and_then(|profile| profile.try_as_icc());
    metadata.colour.icc =
        profile.map(|profile| profile.into_owned()).filter(|own| depth.is_float() || !icc::is_srgb(own));
    exif::absorb_box(&survey.metadata_box(JxlAuxBoxType::EXIF).unwrap_or_default(), &mut metadata);
    captions::absorb_xmp(&survey.metadata_box(JxlAuxBoxType::XMP).unwrap_or_default(), &mut metadata);
    if survey.metadata_box(JxlAuxBoxType::HDR_GAIN_MAP).is_some() {
        metadata.left_out.push(Loss::GainMap);
    }
    let further = info.extra_channels.len() - usize::from(channels.has_alpha());
    let frames = Some(survey.decoder.scanned_frames().len());
    let header = Header { shape, frames, scratch_bytes: 16 * shape.pixels() };
    let mut reader = Reader::in_turn(format, header, move || {
        decoding.run_until(|event| event == Event::FrameHeader, None)?;
        let millis = decoding.decoder.frame_header().and_then(|frame| frame.duration).unwrap_or_default();
        let delay = Duration::try_from_secs_f64(millis / 1e3).unwrap_or_default();
        let timing = info.animation.as_ref().map(|animation| Timing { delay, plays: animation.num_loops });
        let image = Image::filled(shape, |pixels: &mut [u8]| {
            let mut buffers = [JxlOutputBuffer::new(pixels, shape.height, shape.row_bytes())];
            decoding.run_until(|event| matches!(event, Event::FrameComplete { .. }), Some(&mut buffers))
        })?;
        let mut stored = Stored { metadata: Metadata { timing, ..metadata.clone() }, ..Stored::new(image) };
        if further > 0 {
            stored.losses.push(Loss::ExtraChannels { count: further, layer_read: None });
        }
        Ok(stored)
    });
    reader.is_lossy = is_lossy;
    Ok(reader)
}
