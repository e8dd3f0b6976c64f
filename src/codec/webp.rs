//! WebP: safe Rust to read and for lossless output, libwebp for lossy output.

use std::io::{self, Cursor, Write};

use image_webp::{ColorType, WebPDecoder, WebPEncoder};

use super::format::Format;
use super::jpeg::DEFAULT_QUALITY;
use super::options::FileOptions;
use super::{Stored, corrupt, truncated};
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;
use crate::metadata::Lossy;

/// `RIFF`, the length and `WEBP`.
const FILE_HEADER: usize = 12;
/// The chunk that announces alpha and metadata, with its own header.
const EXTENDED_CHUNK: usize = 18;

pub fn decode(bytes: &[u8], format: Format, options: &FileOptions) -> Result<Stored> {
    let broken = |error| corrupt(format, error);
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(broken)?;
    // Lossy data that ends early would decode, as grey.
    if (u32::from_le_bytes(bytes.as_chunks().0[1]) as usize) > bytes.len() - 7 {
        return Err(truncated(format));
    }
    decoder.set_memory_limit(bytes.len().max(options.max_pixels.saturating_mul(4) as usize));
    let (width, height) = decoder.dimensions();
    let channels = Channels::new(true, decoder.has_alpha());
    let shape =
        Shape::new(width as usize, height as usize, channels, Depth::U8)?.within(options.max_pixels)?;
    let frames = if decoder.is_animated() { decoder.num_frames() as usize } else { 1 };
    let frame = options.pick_frame(frames)?;
    memory::check_available(shape.bytes() + 8 * shape.pixels())?;
    let image = Image::filled(shape, |pixels| match decoder.is_animated() {
        true => {
            // As browsers do, whatever colour the file suggests.
            decoder.set_background_color([0; 4]).map_err(broken)?;
            (0..=frame).try_for_each(|_| decoder.read_frame(pixels).map(drop)).map_err(broken)
        }
        false => decoder.read_image(pixels).map_err(broken),
    })?;
    let mut stored = Stored { frames, ..Stored::new(image) };
    stored.metadata.colour.icc = decoder.icc_profile().map_err(broken)?;
    stored.metadata.lossy = decoder.is_lossy().then(Lossy::default);
    Ok(stored.with_exif(decoder.exif_metadata().map_err(broken)?.as_deref()))
}

pub fn encode(image: &Image, options: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let (width, height, alpha) = (image.width() as u32, image.height() as u32, image.channels().has_alpha());
    let metadata = image.metadata();
    memory::check_available(12 * image.shape().pixels())?;
    let mut bare = Vec::new();
    if let Some(quality) =
        options.quality.or(metadata.lossy.map(|lossy| lossy.quality.unwrap_or(DEFAULT_QUALITY)))
    {
        let layout = if alpha { webp::PixelLayout::Rgba } else { webp::PixelLayout::Rgb };
        let encoded =
            webp::Encoder::new(image.view(), layout, width, height).encode_simple(false, quality.into());
        bare.extend_from_slice(
            &encoded.map_err(|error| io::Error::other(format!("libwebp failed: {error:?}")))?,
        );
    } else {
        let colour = if alpha { ColorType::Rgba8 } else { ColorType::Rgb8 };
        WebPEncoder::new(&mut bare).encode(image.view(), width, height, colour).map_err(io::Error::other)?;
    }
    let (profile, exif) = (metadata.colour.icc.as_deref(), metadata.exif.as_deref());
    if profile.is_none() && exif.is_none() {
        return out.write_all(&bare);
    }

    let chunk = |name: &[u8; 4], data: &[u8]| {
        [name, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]].concat()
    };
    let flags = u8::from(profile.is_some()) << 5 | u8::from(alpha) << 4 | u8::from(exif.is_some()) << 3;
    let canvas =
        [&[flags, 0, 0, 0], &(width - 1).to_le_bytes()[..3], &(height - 1).to_le_bytes()[..3]].concat();
    let before =
        [chunk(b"VP8X", &canvas), profile.map(|profile| chunk(b"ICCP", profile)).unwrap_or_default()]
            .concat();
    let picture = &bare[FILE_HEADER..];
    let picture = if picture.starts_with(b"VP8X") { &picture[EXTENDED_CHUNK..] } else { picture };
    let after = exif.map(|exif| chunk(b"EXIF", exif)).unwrap_or_default();
    let length = (4 + before.len() + picture.len() + after.len()) as u32;
    [b"RIFF", &length.to_le_bytes(), b"WEBP", &before[..], picture, &after]
        .iter()
        .try_for_each(|part| out.write_all(part))
}
