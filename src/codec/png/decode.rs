//! Opens any PNG, with the png crate.

use std::borrow::Cow;
use std::io::Cursor;

use png::{
    BitDepth, ColorType, DecodeOptions, Decoder, DecodingError, FrameControl, Info, Limits, Transformations,
};

use super::chunk::{Chunk, MASK_MARK, SIGNATURE, after_chunks, chunks, write_chunk};
use super::deflated::{Deflated, is_direct, uncommon_feature};
use super::palette::{self, Palette};
use super::{apng, text};
use crate::codec::common::parts::without_padding;
use crate::codec::failure::{Declined, corrupt, truncated, unreadable, unsupported};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, Stored, Undecoded};
use crate::codec::metadata::exif;
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{METRES_AN_INCH, Metadata, Timing};
use crate::image::orientation::Orientation;
use crate::image::{Channels, Depth, Image, Shape, convert};

/// What the decoder may hold besides its rows; it bounds a profile that unpacks without end.
const MAX_CHUNK_BYTES: usize = 64 << 20;

/// Besides the profile, the chunks that say what colours the samples are, and their lengths.
const COLOUR_CHUNKS: [(&[u8; 4], usize); 6] =
    [(b"gAMA", 4), (b"cHRM", 32), (b"sRGB", 1), (b"cICP", 4), (b"mDCV", 24), (b"cLLI", 8)];

/// These other chunks are read, or only say how the old pixels were stored or shown.
const KNOWN_CHUNKS: [&[u8; 4]; 22] = [
    b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"iCCP", b"pHYs", b"eXIf", b"tEXt", b"zTXt", b"iTXt",
    b"acTL", b"fcTL", b"fdAT", b"bKGD", b"sBIT", b"tIME", b"hIST", b"sPLT", b"iDOT", b"vpAg", b"orNT",
];

/// Whether this is a PNG file of a mask that gpublur drew.
pub fn is_drawn_mask(bytes: &[u8]) -> bool {
    chunks(bytes).any(|chunk| chunk.name == b"tEXt" && chunk.data == MASK_MARK)
}

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let broken = move |error| match error {
        DecodingError::IoError(error) => unreadable(format, &error),
        error => corrupt(format, plain_words(&error)),
    };
    if chunks(bytes).next().is_some_and(|first| first.name == b"CgBI") {
        return Err(unsupported(format, "Apple's CgBI changes, as in an iOS app,"));
    }
    // Pixels that are cut short would be reported as a damaged stream.
    if matches!(after_chunks(bytes).get(4..8), Some(b"IDAT" | b"fdAT" | b"IHDR"))
        && find(bytes, b"IEND").is_none()
    {
        return Err(truncated(format));
    }
    let has_other_picture = after_chunks(bytes).starts_with(SIGNATURE);
    let mut settings = DecodeOptions::default();
    settings.set_ignore_adler32(false);
    settings.set_ignore_text_chunk(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(mended(bytes)), settings);
    let is_only_moved = options.handling == Handling::Moves && find(bytes, b"acTL").is_none();
    // The header ends with the bits of a sample, the colour type (3 for a palette, 0 for grey) and three more bytes.
    let keeps_indices = match find(bytes, b"IHDR") {
        Some([.., 1..=8, 3, _, _, _]) => options.keeps_indices || is_only_moved,
        Some([.., 1..=8, 0, _, _, _]) => options.keeps_indices,
        _ => false,
    };
    decoder.set_transformations(if keeps_indices {
        Transformations::IDENTITY
    } else {
        Transformations::EXPAND
    });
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

    let mut metadata = read_metadata(bytes, reader.info());
    if keeps_indices && is_only_moved {
        metadata.left_out.retain(|loss| !matches!(loss, Loss::Palette | Loss::SampleScale(_)));
        metadata.palette = palette::entries(reader.info());
        metadata.packed_bits = Some(bits as u8).filter(|&bits| bits < 8);
    }
    let exif = find(bytes, b"eXIf");
    let animation = reader.info().animation_control.filter(|animation| animation.num_frames > 0);
    let total = animation.map_or(1, |animation| animation.num_frames as usize);
    // An animation's still picture is its first frame, unless it is a poster outside it.
    let mut is_next_ready = animation.is_none() || reader.info().frame_control.is_some();
    let may_clear =
        |Chunk { name, data, .. }| name == b"fcTL" && data.get(24).is_some_and(|&dispose| dispose != 0);
    let has_gaps = total > 1 && !channels.has_alpha() && (!is_next_ready || chunks(bytes).any(may_clear));
    let canvas_shape =
        Shape { channels: Channels::new(channels.has_colour(), channels.has_alpha() || has_gaps), ..shape };
    let mut canvas = None;
    let mut left = total;
    let orientation = exif::orientation(exif);
    let header = Header {
        shape: orientation.displayed(canvas_shape),
        frames: Some(total),
        scratch_bytes: 8 * shape.row_bytes()
            + if animation.is_some() { 3 * canvas_shape.bytes() } else { bytes.len() },
    };

    let uncommon = uncommon_feature(reader.info());
    let is_direct = is_direct(reader.info());
    let palette = if is_direct { None } else { Palette::of(reader.info(), keeps_indices).map(Box::new) };
    let mut gpu_metadata = metadata.clone();
    let for_gpu = move || {
        if let Some(feature) = uncommon {
            return Err(Declined(feature));
        }
        if !is_direct && palette.is_none() {
            return Err(Declined("it has a colour key, or an odd palette"));
        }
        if has_other_picture {
            return Err(Declined("it holds several pictures"));
        }
        if let Some(exif) = exif
            && exif::absorb(exif, &mut gpu_metadata) != Orientation::UPRIGHT
        {
            return Err(Declined("its EXIF orientation turns it"));
        }
        let stored = palette.as_ref().map_or(shape, |palette| palette.packed(shape));
        let deflated = Deflated::find(bytes, stored).ok_or(Declined("it looks damaged"))?;
        Ok(Undecoded {
            decode: Box::new(move |stream| {
                super::cuda::decode::decode(stream, &deflated, palette.as_deref(), shape)
            }),
            looks_sound: Box::new(move || {
                chunks(bytes).filter(|own| own.name == b"IDAT").all(Chunk::is_intact)
            }),
            metadata: gpu_metadata,
        })
    };
    let next_frame = move || {
        if !std::mem::take(&mut is_next_ready) {
            reader.next_frame_info().map_err(broken)?;
        }
        left -= 1;
        let control = reader.info().frame_control.filter(|_| animation.is_some());
        let is_common = uncommon.is_none() && is_direct;
        let deflated = if is_common { Deflated::find(bytes, shape) } else { None };
        let mut image = match deflated.and_then(|deflated| deflated.decode()) {
            Some(image) => image,
            None => Image::filled(shape, |pixels| {
                reader.next_frame(pixels).map_err(broken)?;
                if shape.depth == Depth::U16 {
                    convert::swap_big_endian(pixels);
                }
                if keeps_indices {
                    unpack(pixels, shape.width, bits as usize);
                }
                if left == 0 { reader.finish().map_err(broken) } else { Ok(()) }
            })?,
        };
        if let Some(control) = &control {
            let patch = patch_of(&image, control, reader.info().interlaced)?;
            let before = match canvas.take() {
                Some(before) => before,
                None => Image::zeroed(canvas_shape)?,
            };
            image = apng::compose(canvas.insert(before), patch, control)?;
        }
        let timing = control
            .zip(animation)
            .map(|(control, whole)| Timing { delay: apng::delay(&control), plays: whole.num_plays });
        let metadata = Metadata { timing, ..metadata.clone() };
        let mut stored = Stored { metadata, ..Stored::new(image) };
        if has_other_picture {
            stored.losses.push(Loss::MorePictures);
        }
        Ok(stored.with_exif(exif))
    };
    Ok(Reader::in_turn(format, header, next_frame).turned(orientation).with_gpu_decoder(for_gpu))
}

/// Copies an animation's frame out of the decoder's buffer, which has the size of the canvas.
fn patch_of(buffer: &Image, control: &FrameControl, is_interlaced: bool) -> Result<Image> {
    let shape = Shape { width: control.width as usize, height: control.height as usize, ..buffer.shape() };
    // A smaller frame is packed at the start of the buffer, unless it is interlaced.
    let pitch = if is_interlaced { buffer.shape().row_bytes() } else { shape.row_bytes() };
    Image::filled(shape, |pixels: &mut [u8]| {
        for (row, source) in pixels.chunks_mut(shape.row_bytes()).zip(buffer.data().chunks(pitch)) {
            row.copy_from_slice(&source[..row.len()]);
        }
        Ok(())
    })
}

/// Gives a byte to each of the samples of so many bits, whose rows are packed at the start.
fn unpack(pixels: &mut [u8], width: usize, bits: usize) {
    for index in (0..pixels.len()).rev() {
        let bit = index / width * (width * bits).next_multiple_of(8) + index % width * bits;
        pixels[index] = pixels[bit / 8] << (bit % 8) >> (8 - bits);
    }
}

/// The png crate's messages dump its own types where they name a chunk.
fn plain_words(error: &DecodingError) -> String {
    let mut words = error.to_string();
    while let Some(start) = words.find("ChunkType { type: ")
        && let Some((name, rest)) = words[start + 18..].split_once(", critical")
        && let Some((_, after)) = rest.split_once('}')
    {
        words = format!("{}{name}{after}", &words[..start]);
    }
    words
}

/// Returns the file as libpng takes it: with a sound end marker, and with a colour key that fits its samples.
/// The decoder still finds out if that hides missing pixels.
fn mended(bytes: &[u8]) -> Cow<'_, [u8]> {
    let grey_bits = match find(bytes, b"IHDR") {
        Some(&[.., bits @ 1..8, 0, _, _, _]) => Some(bits),
        _ => None,
    };
    let has_end = chunks(bytes)
        .last()
        .is_some_and(|last| last.name == b"IEND" && last.data.is_empty() && last.is_intact());
    let has_narrow_key = grey_bits.is_some() && find(bytes, b"tRNS").is_some();
    if !bytes.starts_with(SIGNATURE) || (has_end && !has_narrow_key) {
        return bytes.into();
    }
    let mut file = SIGNATURE.to_vec();
    let mut rest = &bytes[SIGNATURE.len()..];
    let is_end = |chunk: &Chunk| {
        let is_damaged_end = chunk.data.is_empty() && !chunk.is_intact();
        chunk.name == b"IEND" || is_damaged_end || !chunk.name.iter().all(u8::is_ascii_alphabetic)
    };
    for chunk in chunks(bytes).take_while(|chunk| !is_end(chunk)) {
        let whole = rest.split_off(..12 + chunk.data.len()).unwrap_or_default();
        match (chunk.name, chunk.data, grey_bits) {
            (b"tRNS", [_, key], Some(bits)) if chunk.is_intact() => {
                _ = write_chunk(&mut file, b"tRNS", &[0, key % (1 << bits)])
            }
            _ => file.extend(whole),
        }
    }
    _ = write_chunk(&mut file, b"IEND", &[]);
    file.into()
}

fn find<'a>(bytes: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    chunks(bytes)
        .take_while(|chunk| chunk.name != b"fdAT")
        .find(|chunk| chunk.name == wanted)
        .map(|chunk| chunk.data)
}

fn read_metadata(bytes: &[u8], info: &Info) -> Metadata {
    let mut metadata = Metadata::default();
    metadata.colour.icc = info.icc_profile.as_deref().map(<[u8]>::to_vec);
    if metadata.colour.icc.is_none() && find(bytes, b"iCCP").is_some() {
        metadata.left_out.push(Loss::DamagedProfile);
    }
    let is_cut = find(bytes, b"IEND").is_none()
        && matches!(after_chunks(bytes).get(4..8), Some(b"eXIf" | b"tEXt" | b"zTXt" | b"iTXt"));
    if is_cut {
        metadata.leave_out(Loss::CutMetadata);
    }
    text::absorb(chunks(bytes), &mut metadata);
    if let Some(density) = info.pixel_dims.filter(|density| density.unit == png::Unit::Meter) {
        metadata.set_resolution([density.xppu, density.yppu].map(f64::from), METRES_AN_INCH);
    }
    for (name, len) in COLOUR_CHUNKS {
        if let Some(data) = find(bytes, name)
            && data.len() == len
        {
            metadata.colour.png_chunks.push((*name, data.to_vec()));
        }
    }

    if info.color_type == ColorType::Indexed {
        metadata.leave_out(Loss::Palette);
    } else if matches!(info.bit_depth, BitDepth::Two | BitDepth::Four) {
        metadata.leave_out(Loss::SampleScale(info.bit_depth as u32));
    }
    if info.animation_control.is_some() && info.frame_control.is_none() {
        metadata.leave_out(Loss::Thumbnail);
    }
    let is_known = |name| KNOWN_CHUNKS.contains(&name) || COLOUR_CHUNKS.iter().any(|known| known.0 == name);
    if !chunks(bytes).all(|chunk| is_known(chunk.name)) {
        metadata.leave_out(Loss::PrivateData("private chunks"));
    }
    let rest = after_chunks(bytes);
    let is_cut_end_marker = b"\0\0\0\0IEND\xae\x42\x60".starts_with(rest);
    if !is_cut_end_marker && !without_padding(rest).is_empty() {
        metadata.leave_out(Loss::PrivateData("trailing data"));
    }
    metadata
}
