//! GIF.

use std::collections::HashSet;
use std::io::{self, Cursor, Write};

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, Frames};

use super::format::Format;
use super::options::FileOptions;
use super::plain::image_error;
use super::{Stored, corrupt, samples};
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Samples, Shape};
use crate::memory;
use crate::ops::color::Color;

const PALETTE_SIZE: usize = 256;
/// The quantiser learns from every tenth pixel, its authors' advice.
const QUANTISER_SPEED: i32 = 10;

pub fn decode(bytes: &[u8], format: Format, options: &FileOptions) -> Result<Stored> {
    let mut settings = gif::DecodeOptions::new();
    settings.skip_frame_decoding(true);
    let mut survey = settings.read_info(bytes).map_err(|error| corrupt(format, error))?;
    let sized = |width: u16, height: u16| {
        Shape::new(width.into(), height.into(), Channels::Rgba, Depth::U8)?.within(options.max_pixels)
    };
    let canvas = sized(survey.width(), survey.height())?;
    let (mut frames, mut largest) = (0, canvas.bytes());
    while let Some(frame) = survey.next_frame_info().map_err(|error| corrupt(format, error))? {
        largest = largest.max(sized(frame.width.max(1), frame.height.max(1))?.bytes());
        frames += 1;
    }
    memory::check_available(4 * largest)?;
    let decoder = GifDecoder::new(Cursor::new(bytes)).map_err(|error| image_error(format, error))?;
    let mut image = composed_frame(decoder.into_frames(), options.pick_frame(frames)?, format)?;
    if samples::is_opaque(&image) {
        image = samples::convert(&image, Channels::Rgb, Depth::U8, &|_| ())?;
    }
    let mut stored = Stored { frames, ..Stored::new(image) };
    stored.metadata.colour.icc = survey.icc_profile().map(<[u8]>::to_vec);
    Ok(stored)
}

/// A frame of an animation as it is shown, over the ones before it.
pub fn composed_frame(mut frames: Frames, index: usize, format: Format) -> Result<Image> {
    let mut next = || {
        frames
            .next()
            .ok_or_else(|| corrupt(format, "a frame is missing"))?
            .map_err(|error| image_error(format, error))
    };
    (0..index).try_for_each(|_| next().map(drop))?;
    let pixels = next()?.into_buffer();
    Image::new(
        pixels.width() as usize,
        pixels.height() as usize,
        Channels::Rgba,
        Samples::U8(pixels.into_raw()),
    )
}

/// A GIF's pixel is shown or it is not.
pub fn fit(
    mut image: Image,
    ground: Color,
    losses: &mut Vec<String>,
    notes: &mut Vec<String>,
) -> Result<Image> {
    if image.channels().has_alpha() {
        if samples::any_pixel(&image, |pixel| pixel[3] > 0.0 && pixel[3] < 1.0) {
            losses.push(
                "GIF has no partial alpha, so soft edges were flattened onto the --background colour".into(),
            );
        }
        let ground = ground.samples(Depth::U8).map(|level| level / 255.0);
        image = samples::convert(&image, Channels::Rgba, Depth::U8, &|pixel| {
            let [r, g, b] = [0, 1, 2].map(|c| pixel[3] * pixel[c] + (1.0 - pixel[3]) * ground[c]);
            *pixel = if pixel[3] == 0.0 { [0.0; 4] } else { [r, g, b, 1.0] };
        })?;
    }
    let mut colours = HashSet::new();
    if image
        .view::<u8>()
        .chunks(image.channels().count())
        .any(|pixel| colours.insert(pixel) && colours.len() > PALETTE_SIZE)
    {
        notes.push(format!("GIF holds {PALETTE_SIZE} colours, so the image's were reduced"));
    }
    Ok(image)
}

pub fn encode(image: &Image, out: &mut dyn Write) -> io::Result<()> {
    let (width, height) = (image.width() as u16, image.height() as u16);
    memory::check_available(10 * image.shape().pixels())?;
    let frame = match image.channels().has_alpha() {
        true => gif::Frame::from_rgba_speed(width, height, &mut image.view().to_vec(), QUANTISER_SPEED),
        false => gif::Frame::from_rgb_speed(width, height, image.view(), QUANTISER_SPEED),
    };
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[]).map_err(io::Error::other)?;
    if let Some(profile) = &image.metadata().colour.icc {
        let application = gif::Extension::Application.into();
        encoder.write_raw_extension(application, &[b"ICCRGBG1012", profile]).map_err(io::Error::other)?;
    }
    encoder.write_frame(&frame).map_err(io::Error::other)?;
    out.write_all(&encoder.into_inner().map_err(io::Error::other)?)
}
