use std::io::Cursor;

use image::AnimationDecoder;
use image::codecs::png::PngDecoder;
use png::{BitDepth, ColorType, DecodeOptions, Decoder, Limits, Transformations};

use super::{COLOUR_CHUNKS, MASK_MARK, SIGNATURE};
use crate::codec::format::Format;
use crate::codec::options::FileOptions;
use crate::codec::plain::image_error;
use crate::codec::{Stored, corrupt, gif, samples, unsupported};
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;
use crate::metadata::METRES_AN_INCH;

/// What the decoder may hold besides its rows; it bounds a profile that unpacks without end.
const MAX_CHUNK_BYTES: usize = 64 << 20;

/// Each chunk's name and data, up to the end marker or the first that is cut short.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = bytes.strip_prefix(SIGNATURE).unwrap_or_default();
    let next = move || {
        let (length, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        rest = after.get(4..)?;
        Some((name, data))
    };
    std::iter::from_fn(next).take_while(|(name, _)| *name != b"IEND")
}

pub fn is_drawn_mask(bytes: &[u8]) -> bool {
    chunks(bytes).any(|chunk| chunk == (b"tEXt", MASK_MARK))
}

pub fn decode(bytes: &[u8], format: Format, options: &FileOptions) -> Result<Stored> {
    let broken = |error| corrupt(format, error);
    let mut settings = DecodeOptions::default();
    settings.set_ignore_adler32(false);
    settings.set_ignore_text_chunk(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(bytes), settings);
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info().map_err(broken)?.size();
    let size = Shape::new(width as usize, height as usize, Channels::Rgba, Depth::U16)?
        .within(options.max_pixels)?;
    decoder.set_limits(Limits { bytes: MAX_CHUNK_BYTES + size.row_bytes() });
    let mut reader = decoder.read_info().map_err(broken)?;
    let (colour, bits) = reader.output_color_type();
    let channels =
        Channels::new(matches!(colour, ColorType::Rgb | ColorType::Rgba), colour.samples() % 2 == 0);
    let shape =
        Shape { channels, depth: if bits == BitDepth::Sixteen { Depth::U16 } else { Depth::U8 }, ..size };
    memory::check_available(shape.bytes() + 8 * shape.row_bytes())?;

    let frames = reader.info().animation_control.map_or(1, |animation| animation.num_frames as usize);
    let frame = options.pick_frame(frames)?;
    // An animation's still picture is its first frame, unless it is a poster outside it.
    let image = if frame == 0 && (frames == 1 || reader.info().frame_control.is_some()) {
        Image::filled(shape, |pixels| {
            reader.next_frame(pixels).and_then(|_| reader.finish()).map_err(broken)?;
            if shape.depth == Depth::U16 {
                samples::swap_big_endian(pixels);
            }
            Ok(())
        })?
    } else if shape.depth == Depth::U8 {
        memory::check_available(16 * shape.pixels())?;
        let animation = PngDecoder::new(Cursor::new(bytes)).and_then(PngDecoder::apng);
        let image = gif::composed_frame(
            animation.map_err(|error| image_error(format, error))?.into_frames(),
            frame,
            format,
        )?;
        let alpha = channels.has_alpha() || !samples::is_opaque(&image);
        samples::convert(&image, Channels::new(channels.has_colour(), alpha), Depth::U8, &|_| ())?
    } else {
        return Err(unsupported(format, "16-bit animation"));
    };

    let mut stored = Stored { frames, ..Stored::new(image) };
    stored.metadata.colour.icc = reader.info().icc_profile.as_deref().map(<[u8]>::to_vec);
    if let Some(density) = reader.info().pixel_dims.filter(|density| density.unit == png::Unit::Meter) {
        stored.metadata.set_resolution([density.xppu, density.yppu].map(f64::from), METRES_AN_INCH);
    }
    let find = |wanted| chunks(bytes).find(|(name, _)| *name == wanted).map(|(_, data)| data);
    let kept = COLOUR_CHUNKS
        .iter()
        .filter_map(|&(name, len)| Some((*name, find(name).filter(|data| data.len() == len)?.to_vec())));
    stored.metadata.colour.png_chunks = kept.collect();
    Ok(stored.with_exif(find(b"eXIf")))
}
