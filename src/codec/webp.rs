//! WebP: safe Rust to read and for lossless output, libwebp for lossy output.

use std::borrow::Cow;
use std::io::{self, Cursor, SeekFrom, Write};
use std::time::Duration;

use image_webp::{ColorType, DecodingError, LoopCount, WebPDecoder, WebPEncoder};

use super::common::frame_writing;
use super::common::parts::without_padding;
use super::failure::{corrupt, truncated, unreadable};
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Header, Open, Reader, SeekWrite, Stored, Writer};
use super::jpeg::DEFAULT_QUALITY;
use super::metadata::captions::{self, Room};
use super::metadata::exif;
use crate::error::{Error, Result};
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Lossy, Metadata, Timing};
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;
use crate::message::{Setting, message};
use crate::sequence::Sequence;

/// `RIFF`, the length and `WEBP`.
const FILE_HEADER: usize = 12;
/// The chunk that announces alpha and metadata, with its own header.
const EXTENDED_CHUNK: usize = 18;
/// The flags in that chunk.
const PROFILE_FLAG: u8 = 0x20;
const ALPHA_FLAG: u8 = 0x10;
const EXIF_FLAG: u8 = 0x08;
const XMP_FLAG: u8 = 0x04;
const ANIMATION_FLAG: u8 = 0x02;

pub const WEBP: Codec = Codec {
    signature: Some(|head| head.starts_with(b"RIFF") && head.get(8..FILE_HEADER) == Some(b"WEBP")),
    open: Open::Whole(open),
    writer: Some(Writer {
        channels: &[Channels::Rgb, Channels::Rgba],
        max_side: 16_383,
        holds_profile: true,
        captions: Room::XMP,
        sequence: Some(encode_frames),
        ..Writer::new(|image, _, options, out| encode(image, options, out))
    }),
};

/// A file's whole chunks.
struct Chunks<'a> {
    names: Vec<&'a [u8; 4]>,
    /// Where the last of them ends.
    end: usize,
    /// Whether metadata that followed the picture was cut off.
    lacks_metadata: bool,
}

/// The decoder would take lossy data that ends early for grey, and a damaged chunk for the end of an animation.
fn chunks(bytes: &[u8]) -> Result<Chunks<'_>> {
    let stated_end = u32::from_le_bytes(bytes.as_chunks().0[1]) as usize + 8;
    let mut chunks = Chunks { names: Vec::new(), end: FILE_HEADER, lacks_metadata: false };
    let is_picture = |name: &&[u8; 4]| matches!(*name, b"VP8 " | b"VP8L");
    // The stated length is often a little wrong, so it counts only where a chunk ends there.
    while chunks.end != stated_end
        && let Some((name, after)) = bytes.get(chunks.end..).and_then(<[u8]>::split_first_chunk::<4>)
        && let Some((len, data)) = after.split_first_chunk()
        && name.iter().all(|letter| (b' '..=b'~').contains(letter))
        && let len = u32::from_le_bytes(*len) as usize
        && len <= data.len()
    {
        chunks.names.push(name);
        chunks.end += 8 + len + len % 2;
    }
    let rest = bytes.get(chunks.end..).unwrap_or_default();
    // These allow for padding that is missing or uncounted, and a length that counts the file's header or does not.
    let is_whole = chunks.end.abs_diff(stated_end) <= 8 && (rest.len() <= 8 || chunks.end >= stated_end);
    let is_still = chunks.names.iter().any(is_picture);
    chunks.lacks_metadata = !is_whole && stated_end > chunks.end;
    if is_whole || is_still && (rest.is_empty() || rest.starts_with(b"EXIF") || rest.starts_with(b"XMP ")) {
        Ok(chunks)
    } else if stated_end > bytes.len() {
        Err(truncated(Format::WebP))
    } else {
        Err(corrupt(Format::WebP, "it is damaged, or was only partly written"))
    }
}

/// Returns the file with its true length, and with no flag for a chunk that it lacks.
fn mended<'a>(bytes: &'a [u8], chunks: &Chunks) -> Cow<'a, [u8]> {
    const FLAGS: usize = FILE_HEADER + 8;
    let mut file = Cow::from(&bytes[..chunks.end.min(bytes.len())]);
    let len = (chunks.end as u32 - 8).to_le_bytes();
    if file[4..8] != len {
        file.to_mut()[4..8].copy_from_slice(&len);
    }
    if chunks.names.first() != Some(&b"VP8X") || file.len() <= FLAGS {
        return file;
    }
    let has = |name| chunks.names.contains(&name);
    for (flag, is_there) in [
        (PROFILE_FLAG, has(b"ICCP")),
        (EXIF_FLAG, has(b"EXIF")),
        (XMP_FLAG, has(b"XMP ")),
        (ALPHA_FLAG, has(b"ALPH") || !has(b"VP8 ")),
        (ANIMATION_FLAG, has(b"ANMF")),
    ] {
        if !is_there && file[FLAGS] & flag != 0 {
            file.to_mut()[FLAGS] &= !flag;
        }
    }
    file
}

fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let broken = move |error| match error {
        DecodingError::IoError(error) => unreadable(format, &error),
        error => corrupt(format, error),
    };
    let chunks = chunks(bytes)?;
    let after = bytes.get(chunks.end..).unwrap_or_default();
    let mut losses = Vec::new();
    if after.starts_with(b"RIFF") {
        losses.push(Loss::MorePictures);
    }
    if chunks.lacks_metadata {
        losses.push(Loss::CutMetadata);
    }
    let mut decoder = WebPDecoder::new(Cursor::new(mended(bytes, &chunks))).map_err(broken)?;
    decoder.set_memory_limit(bytes.len().max(options.max_pixels.saturating_mul(4) as usize));
    let (width, height) = decoder.dimensions();
    let channels = Channels::new(true, decoder.has_alpha());
    let shape =
        Shape::new(width as usize, height as usize, channels, Depth::U8)?.within(options.max_pixels)?;
    let mut metadata = Metadata { lossy: decoder.is_lossy().then(Lossy::default), ..Metadata::default() };
    let known: [&[u8; 4]; 9] =
        [b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP "];
    if !chunks.names.iter().all(|name| known.contains(name)) {
        metadata.leave_out(Loss::PrivateData("private chunks"));
    }
    if !without_padding(after).is_empty() {
        metadata.leave_out(Loss::PrivateData("trailing data"));
    }
    metadata.colour.icc = decoder.icc_profile().map_err(broken)?;
    let exif = decoder.exif_metadata().map_err(broken)?;
    captions::absorb_xmp(&decoder.xmp_metadata().map_err(broken)?.unwrap_or_default(), &mut metadata);
    let plays = if let LoopCount::Times(plays) = decoder.loop_count() { plays.get().into() } else { 0 };
    let total = if decoder.is_animated() { decoder.num_frames() as usize } else { 1 };
    let orientation = exif::orientation(exif.as_deref());
    let header = Header {
        shape: orientation.displayed(shape),
        frames: Some(total),
        scratch_bytes: shape.bytes() + 8 * shape.pixels(),
    };
    Ok(Reader::in_turn(format, header, move || {
        let image = Image::filled(shape, |pixels| {
            if !decoder.is_animated() {
                return decoder.read_image(pixels).map_err(broken);
            }
            // The background is clear, as in browsers, whatever colour the file suggests.
            decoder.set_background_color([0; 4]).map_err(broken)?;
            let delay = Duration::from_millis(decoder.read_frame(pixels).map_err(broken)?.into());
            metadata.timing = Some(Timing { delay, plays });
            Ok(())
        })?;
        Ok(Stored { metadata: metadata.clone(), losses: losses.clone(), ..Stored::new(image) }
            .with_exif(exif.as_deref()))
    })
    .turned(orientation))
}

fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [name, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]].concat()
}

fn three_bytes_each(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.min(&0xff_ffff).to_le_bytes().into_iter().take(3)).collect()
}

/// Returns a whole file, with no metadata.
fn compress(image: &Image, options: &FileOptions) -> io::Result<Vec<u8>> {
    let width = image.width() as u32;
    let height = image.height() as u32;
    let alpha = image.channels().has_alpha();
    memory::check_available(12 * image.shape().pixels())?;
    let own_quality = image.metadata().lossy.map(|lossy| lossy.quality.unwrap_or(DEFAULT_QUALITY));
    if let Some(quality) = options.quality.or(own_quality) {
        let layout = if alpha { webp::PixelLayout::Rgba } else { webp::PixelLayout::Rgb };
        let encoded =
            webp::Encoder::new(image.data(), layout, width, height).encode_simple(false, quality.into());
        let failed =
            |_| Error::unsupported(message!["libwebp cannot encode it; try a lower ", Setting::Quality]);
        return Ok(encoded.map_err(failed)?.to_vec());
    }
    let mut file = Vec::new();
    let colour = if alpha { ColorType::Rgba8 } else { ColorType::Rgb8 };
    WebPEncoder::new(&mut file).encode(image.data(), width, height, colour).map_err(io::Error::other)?;
    Ok(file)
}

/// Returns the chunks of such a file that hold its pixels.
fn picture(file: &[u8]) -> &[u8] {
    let chunks = &file[FILE_HEADER..];
    if chunks.starts_with(b"VP8X") { &chunks[EXTENDED_CHUNK..] } else { chunks }
}

/// Returns what comes before the pixels, but for the file's length, and what comes after them.
fn wrapping(image: &Image, is_animated: bool) -> [Vec<u8>; 2] {
    let profile = image.metadata().colour.icc.as_deref();
    let exif = image.metadata().exif.as_deref();
    let xmp = image.metadata().captions.xmp.as_deref().map(str::as_bytes);
    let features = [
        (profile.is_some(), PROFILE_FLAG),
        (image.channels().has_alpha(), ALPHA_FLAG),
        (exif.is_some(), EXIF_FLAG),
        (xmp.is_some(), XMP_FLAG),
        (is_animated, ANIMATION_FLAG),
    ];
    let flags = features.iter().map(|&(has, flag)| u8::from(has) * flag).sum();
    let canvas = [vec![flags, 0, 0, 0], three_bytes_each(&[image.width() - 1, image.height() - 1])].concat();
    let mut before = [b"WEBP", &chunk(b"VP8X", &canvas)[..]].concat();
    if let Some(profile) = profile {
        before.extend(chunk(b"ICCP", profile));
    }
    let mut after = Vec::new();
    if let Some(exif) = exif {
        after.extend(chunk(b"EXIF", exif));
    }
    if let Some(xmp) = xmp {
        after.extend(chunk(b"XMP ", xmp));
    }
    [before, after]
}

fn encode(image: &Image, options: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let bare = compress(image, options)?;
    let [before, after] = wrapping(image, false);
    if image.metadata().colour.icc.is_none() && after.is_empty() {
        return out.write_all(&bare);
    }
    out.write_all(&chunk(b"RIFF", &[&before, picture(&bare), &after].concat()))
}

fn encode_frames(
    first: Image,
    rest: &mut Sequence<Image>,
    options: &FileOptions,
    out: &mut dyn SeekWrite,
) -> io::Result<()> {
    const REPLACES_THE_FRAME_BEFORE: u8 = 0b10;
    let [before, after] = wrapping(&first, true);
    let plays = frame_writing::timing(&first).plays.min(0xffff) as u16;
    let animation = chunk(b"ANIM", &[&[0; 4], &plays.to_le_bytes()[..]].concat());
    out.write_all(&[b"RIFF\0\0\0\0", &before[..], &animation].concat())?;
    let mut clock = frame_writing::Clock::default();
    let write = |frame: &Image, bare: Vec<u8>| {
        let millis = clock.ticks(frame, 1e3) as usize;
        let place = three_bytes_each(&[0, 0, frame.width() - 1, frame.height() - 1, millis]);
        let contents = [&place[..], &[REPLACES_THE_FRAME_BEFORE], picture(&bare)].concat();
        out.write_all(&chunk(b"ANMF", &contents))
    };
    frame_writing::write_each(Format::WebP, first, rest, |frame| compress(frame, options), write)?;
    out.write_all(&after)?;
    let length = u32::try_from(out.stream_position()? - 8)
        .map_err(|_| io::Error::other("a WebP holds 4 GB at most"))?;
    out.seek(SeekFrom::Start(4))?;
    out.write_all(&length.to_le_bytes())
}
