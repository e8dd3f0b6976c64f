//! GIF.

mod blocks;

use std::collections::HashSet;
use std::io::{self, Cursor, Write};

use gif::{DisposalMethod, Repeat};
use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;

use super::common::frame_writing;
use super::failure::{corrupt, truncated, unreadable};
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Header, Open, Reader, Remarks, Stored, Writer};
use super::simple::image_error;
use crate::color::typed;
use crate::error::{Error, Result};
use crate::image::metadata::Timing;
use crate::image::metadata::loss::Loss;
use crate::image::{Channels, Depth, Image, Samples, Shape, convert};
use crate::memory;
use crate::outcome::warning::Warning;
use crate::sequence::Sequence;

const PALETTE_SIZE: usize = 256;
/// The quantiser learns from every tenth pixel, its authors' advice.
const QUANTISER_SPEED: i32 = 10;

pub const GIF: Codec = Codec {
    signature: Some(|head| head.starts_with(b"GIF87a") || head.starts_with(b"GIF89a")),
    open: Open::Whole(open),
    writer: Some(Writer {
        channels: &[Channels::Rgb, Channels::Rgba],
        max_side: u16::MAX as usize,
        holds_profile: true,
        adapt: Some(adapt),
        sequence: Some(|first, rest, _, out| encode(first, Some(rest), out)),
        ..Writer::new(|image, _, _, out| encode(image.clone(), None, out))
    }),
};

fn gif_error(error: gif::DecodingError) -> Error {
    match error {
        gif::DecodingError::UnexpectedEof => truncated(Format::Gif),
        gif::DecodingError::Io(error) => unreadable(Format::Gif, &error),
        error => corrupt(Format::Gif, error),
    }
}

fn survey(bytes: &[u8]) -> Result<gif::Decoder<&[u8]>> {
    let mut settings = gif::DecodeOptions::new();
    settings.skip_frame_decoding(true);
    settings.read_info(bytes).map_err(gif_error)
}

fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let mut losses = Vec::new();
    let mut file = blocks::mended(bytes, &mut losses);
    let mut frames = survey(&file)?;
    let screen = [frames.width(), frames.height()];
    // As in browsers, a first frame that is larger than the screen enlarges it.
    if let Some(first) = frames.next_frame_info().map_err(gif_error)? {
        let ends = [first.left.saturating_add(first.width), first.top.saturating_add(first.height)];
        let size = [0, 1].map(|axis| screen[axis].max(ends[axis]));
        if size != screen {
            file.to_mut()[6..10].copy_from_slice(size.map(u16::to_le_bytes).as_flattened());
        }
    }
    if memchr::memmem::find(bytes, b"\0;GIF8").is_some() {
        losses.push(Loss::MorePictures);
    }
    let mut survey = survey(&file)?;
    let sized = |width: u16, height: u16| {
        Shape::new(width.into(), height.into(), Channels::Rgba, Depth::U8)?.within(options.max_pixels)
    };
    let canvas = sized(survey.width(), survey.height())?;
    let mut total = 0;
    let mut largest = canvas.bytes();
    // This is the number of frames that are shown before a part of the canvas is first cleared.
    let mut clears = None;
    while let Some(frame) = survey.next_frame_info().map_err(gif_error)? {
        largest = largest.max(sized(frame.width.max(1), frame.height.max(1))?.bytes());
        total += 1;
        if frame.dispose == DisposalMethod::Background
            || (frame.dispose == DisposalMethod::Previous && total == 1)
        {
            clears.get_or_insert(total);
        }
    }
    let header = Header { shape: canvas, frames: Some(total), scratch_bytes: 4 * largest };
    let plays = match survey.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    let profile = survey.icc_profile().map(<[u8]>::to_vec);
    drop(survey);
    let decoder = GifDecoder::new(Cursor::new(file)).map_err(|error| image_error(format, error))?;
    let mut frames = decoder.into_frames();
    // Every frame gets alpha if one follows a clearing. Otherwise the first frame decides for all.
    let follows_clearing = clears.is_some_and(|after| after < total);
    let mut has_alpha = if follows_clearing { Some(true) } else { None };
    Ok(Reader::in_turn(format, header, move || {
        let frame = frames.next().ok_or_else(|| corrupt(format, "a frame is missing"))?;
        let frame = frame.map_err(|error| image_error(format, error))?;
        let timing = Timing { delay: frame.delay().into(), plays };
        let mut image = Image::new(
            canvas.width,
            canvas.height,
            Channels::Rgba,
            Samples::U8(frame.into_buffer().into_raw()),
        )?;
        if !*has_alpha.get_or_insert_with(|| !convert::is_opaque(&image)) {
            image = convert::map_pixels(&image, Channels::Rgb, Depth::U8, &|_| ())?;
        }
        let mut stored = Stored { losses: losses.clone(), ..Stored::new(image) };
        stored.metadata.colour.icc = profile.clone();
        stored.metadata.timing = Some(timing);
        Ok(stored)
    }))
}

/// Makes each pixel opaque or clear, since a GIF has no partial alpha, and notes what else the format changes.
fn adapt(source: &Image, mut image: Image, options: &FileOptions, remarks: &mut Remarks) -> Result<Image> {
    if image.channels().has_alpha() {
        if convert::any_pixel(&image, |pixel| pixel[3] > 0.0 && pixel[3] < 1.0) {
            remarks.losses.push(Loss::PartialAlpha);
        }
        let ground = typed::samples(options.background, &source.metadata().colour, Depth::U8)
            .map(|level| level / 255.0);
        image = convert::map_pixels(&image, Channels::Rgba, Depth::U8, &|pixel| {
            let [r, g, b] = [0, 1, 2].map(|c| pixel[3] * pixel[c] + (1.0 - pixel[3]) * ground[c]);
            *pixel = if pixel[3] == 0.0 { [0.0; 4] } else { [r, g, b, 1.0] };
        })?;
    }
    if image.metadata().timing.is_some_and(|timing| (1..20).contains(&timing.delay.as_millis())) {
        remarks.notes.push(Warning::FastGif);
    }
    if has_too_many_colours(&image) {
        remarks.notes.push(Warning::GifColours);
    }
    Ok(image)
}

fn has_too_many_colours(image: &Image) -> bool {
    let mut colours = HashSet::new();
    for pixel in image.data::<u8>().chunks(image.channels().count()) {
        colours.insert(pixel);
        if colours.len() > PALETTE_SIZE {
            return true;
        }
    }
    false
}

/// Writes a still, or with `rest` an animation.
fn encode(first: Image, rest: Option<&mut Sequence<Image>>, out: &mut dyn Write) -> io::Result<()> {
    let failed = |error| match error {
        gif::EncodingError::Io(error) => error,
        error => io::Error::other(error),
    };
    let is_animated = rest.is_some();
    let width = first.width() as u16;
    let height = first.height() as u16;
    memory::check_available(10 * first.shape().pixels())?;
    let mut encoder = gif::Encoder::new(out, width, height, &[]).map_err(failed)?;
    if is_animated {
        let repeat = match frame_writing::timing(&first).plays {
            0 => Repeat::Infinite,
            plays => Repeat::Finite((plays - 1).min(0xffff) as u16),
        };
        encoder.set_repeat(repeat).map_err(failed)?;
    }
    if let Some(profile) = &first.metadata().colour.icc {
        encoder
            .write_raw_extension(gif::Extension::Application.into(), &[b"ICCRGBG1012", profile])
            .map_err(failed)?;
    }
    let compress = |image: &Image| {
        let mut frame = if image.channels().has_alpha() {
            // The frame is cleared afterwards, or it would show through the next one's clear pixels.
            gif::Frame {
                dispose: DisposalMethod::Background,
                ..gif::Frame::from_rgba_speed(width, height, &mut image.data().to_vec(), QUANTISER_SPEED)
            }
        } else {
            gif::Frame::from_rgb_speed(width, height, image.data(), QUANTISER_SPEED)
        };
        frame.make_lzw_pre_encoded();
        Ok(frame)
    };
    let mut clock = frame_writing::Clock::default();
    frame_writing::write_each(Format::Gif, first, rest.into_iter().flatten(), compress, |image, frame| {
        let delay = if is_animated { clock.ticks(image, 100.0).min(0xffff) as u16 } else { 0 };
        encoder.write_lzw_pre_encoded_frame(&gif::Frame { delay, ..frame }).map_err(failed)
    })?;
    encoder.into_inner().map(drop).map_err(failed)
}
