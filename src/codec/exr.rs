//! OpenEXR. Its colour is premultiplied, and half floats stay half floats.

use std::io::{self, Cursor, Write};

use exr::block::reader::ChunksReader;
use exr::block::writer::ChunksWriter;
use exr::block::{self, UncompressedBlock};
use exr::math::Vec2;
use exr::meta::attribute::LevelMode;
use exr::meta::attribute::{ChannelDescription, Chromaticities, IntegerBounds, LineOrder, SampleType};
use exr::meta::header::LayerAttributes;
use exr::meta::{BlockDescription, header::Header};
use exr::prelude::Compression;
use half::f16;

use super::failure::{corrupt, unreadable, unsupported};
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{self, Codec, Open, Reader, Stored, Writer};
use crate::error::{Error, Result};
use crate::image::metadata::Windows;
use crate::image::metadata::loss::Loss;
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::memory;

pub const EXR: Codec = Codec {
    signature: Some(|head| head.starts_with(&[0x76, 0x2f, 0x31, 0x01])),
    open: Open::Whole(open),
    writer: Some(Writer {
        // Half floats have digits enough for 8 bits, but not for 16.
        depth: |depth| if matches!(depth, Depth::U8 | Depth::F16) { Depth::F16 } else { Depth::F32 },
        ..Writer::new(|image, _, _, out| encode(image, out))
    }),
};

fn exr_error(error: exr::error::Error) -> Error {
    match error {
        exr::error::Error::NotSupported(what) => unsupported(Format::Exr, what),
        exr::error::Error::Io(error) => unreadable(Format::Exr, &error),
        error => corrupt(Format::Exr, error),
    }
}

/// The file's channels that make the picture, in the order of a pixel's samples.
fn picture_channels(list: &[ChannelDescription]) -> Result<Vec<usize>> {
    let names: Vec<String> = list.iter().map(|channel| channel.name.to_string().to_uppercase()).collect();
    let find = |name: &str| names.iter().position(|candidate| candidate == name);
    let with_alpha = |layer: &str, colours: &[&str]| {
        let colours: Option<Vec<_>> =
            colours.iter().map(|colour| find(&format!("{layer}{colour}"))).collect();
        Some(colours?.into_iter().chain(find(&format!("{layer}A"))).collect())
    };
    // Renderers put everything in named layers, as in `ViewLayer.Combined.R`, of which one is the picture.
    let mut layers: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix('R')).collect();
    let is_picture = |layer: &str| ["COMBINED.", "BEAUTY.", "RGBA."].iter().any(|name| layer.ends_with(name));
    layers.sort_by_key(|layer| (!layer.is_empty(), !is_picture(layer)));
    layers
        .into_iter()
        .find_map(|layer| with_alpha(layer, &["R", "G", "B"]))
        .or_else(|| with_alpha("", &["Y"]))
        .or_else(|| (list.len() == 1).then(|| vec![0]))
        .ok_or_else(|| unsupported(Format::Exr, format!("only the channels {}", names.join(", "))))
}

fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let reader = block::read(Cursor::new(bytes), false).map_err(exr_error)?;
    let all = reader.headers();
    // A part with no colour, such as motion vectors, is not a frame.
    let mut parts: Vec<usize> =
        (0..all.len()).filter(|&part| picture_channels(&all[part].channels.list).is_ok()).collect();
    let others = all.len() - parts.len();
    if parts.is_empty() {
        parts.push(0);
    }
    let first = &all[*parts.get(options.frame.unwrap_or(0)).unwrap_or(&parts[0])];
    let (shape, _) = picture(first, options)?;
    let scratch_bytes = shape.bytes().saturating_add(first.max_block_byte_size().saturating_mul(4));
    let header = interface::Header { shape, frames: Some(parts.len()), scratch_bytes };
    Ok(Reader::new(format, header, move |index| {
        let mut stored = decode(bytes, format, parts[index], options)?;
        if others > 0 {
            stored.losses.push(Loss::ColourlessParts(others));
        }
        Ok(Some(stored))
    }))
}

/// Returns a part's shape, and the channels that make it.
fn picture(header: &Header, options: &FileOptions) -> Result<(Shape, Vec<usize>)> {
    let list = &header.channels.list;
    let Vec2(width, height) = header.layer_size;
    let picked = picture_channels(list)?;
    let all_half = picked.iter().all(|&channel| list[channel].sample_type == SampleType::F16);
    let channels = Channels::new(picked.len() > 2, picked.len() % 2 == 0);
    let shape = Shape::new(width, height, channels, if all_half { Depth::F16 } else { Depth::F32 })?;
    Ok((shape.within(options.max_pixels)?, picked))
}

fn has_levels(header: &Header) -> bool {
    matches!(header.blocks, BlockDescription::Tiles(tiles) if tiles.level_mode != LevelMode::Singular)
}

/// Returns what a part's header holds and `encode` does not write.
fn unwritten_parts(header: &Header, picked: &[usize]) -> Vec<Loss> {
    let mut losses = Vec::new();
    let mut own = header.own_attributes.clone();
    if own.preview.take().is_some() {
        losses.push(Loss::Thumbnail);
    }
    let plain = LayerAttributes { layer_position: own.layer_position, ..LayerAttributes::default() };
    let shared = &header.shared_attributes;
    if own != plain || shared.time_code.is_some() || !shared.other.is_empty() {
        losses.push(Loss::Description("header attributes"));
    }
    if has_levels(header) {
        losses.push(Loss::Pyramid);
    }
    if picked.iter().any(|&channel| header.channels.list[channel].sample_type == SampleType::U32) {
        losses.push(Loss::Coding("32-bit integer samples".into()));
    }
    losses
}

fn decode(bytes: &[u8], format: Format, part: usize, options: &FileOptions) -> Result<Stored> {
    let reader = block::read(Cursor::new(bytes), false).map_err(exr_error)?;
    let header = reader.headers()[part].clone();
    let list = &header.channels.list;
    let (shape, picked) = picture(&header, options)?;
    memory::check_available(header.max_block_byte_size().saturating_mul(4))?;

    let is_alone = reader.headers().len() == 1 && !has_levels(&header);
    let image = Image::filled(shape, |pixels: &mut [u8]| {
        let mut filled = 0;
        let place = |_: &_, block: UncompressedBlock| {
            for line in block.lines(&header.channels) {
                let Some(channel) = picked.iter().position(|&channel| channel == line.location.channel)
                else {
                    continue;
                };
                let Vec2(x, y) = line.location.position;
                let row = &mut pixels[y * shape.row_bytes()..][..shape.row_bytes()];
                let targets = row
                    .chunks_mut(shape.depth.bytes())
                    .skip(x * picked.len() + channel)
                    .step_by(picked.len());
                let kind = list[line.location.channel].sample_type;
                for (target, source) in targets.zip(line.value.chunks(kind.bytes_per_sample())) {
                    match kind {
                        SampleType::F16 if shape.depth != Depth::F16 => target.copy_from_slice(
                            &bytemuck::pod_read_unaligned::<f16>(source).to_f32().to_ne_bytes(),
                        ),
                        SampleType::U32 => target.copy_from_slice(
                            &(bytemuck::pod_read_unaligned::<u32>(source) as f32).to_ne_bytes(),
                        ),
                        _ => target.copy_from_slice(source),
                    }
                }
                filled += line.location.sample_count;
            }
            Ok(())
        };
        // A lone picture needs no table of offsets, which a writer that was stopped leaves empty.
        if is_alone {
            reader.all_chunks(false).and_then(|chunks| chunks.decompress_parallel(false, place))
        } else {
            reader
                .filter_chunks(false, |_, tile, block| block.layer == part && tile.level_index == Vec2(0, 0))
                .and_then(|chunks| chunks.decompress_parallel(false, place))
        }
        .map_err(exr_error)?;
        if filled == shape.samples() { Ok(()) } else { Err(corrupt(format, "some of its rows are missing")) }
    })?;

    let mut losses = Vec::new();
    if list.len() > picked.len() {
        let name = list[picked[0]].name.to_string();
        let layer_read = name.rsplit_once('.').map(|(layer, _)| layer.to_owned());
        losses.push(Loss::ExtraChannels { count: list.len() - picked.len(), layer_read });
    }
    losses.extend(unwritten_parts(&header, &picked));
    let mut stored = Stored::new(convert::unpremultiplied(image, &mut losses)?);
    let shared = &header.shared_attributes;
    let Vec2(left, top) = header.own_attributes.layer_position;
    stored.losses = losses;
    stored.metadata.colour.chromaticities =
        shared.chromaticities.map(|c| [c.red, c.green, c.blue, c.white].map(|Vec2(x, y)| [x, y]));
    stored.metadata.pixel_aspect =
        Some(shared.pixel_aspect).filter(|&aspect| aspect != 1.0 && aspect.is_normal());
    let IntegerBounds { position, size } = shared.display_window;
    stored.metadata.windows = Some(Windows {
        data: ([left, top], [shape.width, shape.height]),
        display: ([position.0, position.1], [size.0, size.1]),
    });
    Ok(stored)
}

fn encode(image: &Image, out: &mut dyn Write) -> io::Result<()> {
    let metadata = image.metadata();
    let shape = image.shape();
    let image = convert::premultiplied(image)?;
    let kind = if shape.depth == Depth::F16 { SampleType::F16 } else { SampleType::F32 };
    // The format wants its channels in alphabetical order.
    let mut channels: Vec<_> =
        shape.channels.names().iter().map(|name| name.to_uppercase()).zip(0..).collect();
    channels.sort();
    let list = channels.iter().map(|(name, _)| ChannelDescription::named(name.as_str(), kind)).collect();
    let mut header = Header::new("".into(), (shape.width, shape.height), list).with_encoding(
        Compression::ZIP16,
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    header.own_attributes.layer_name = None;
    header.shared_attributes.chromaticities = metadata.colour.chromaticities.map(|points| {
        let [red, green, blue, white] = points.map(|[x, y]| Vec2(x, y));
        Chromaticities { red, green, blue, white }
    });
    header.shared_attributes.pixel_aspect = metadata.pixel_aspect.unwrap_or(1.0);
    // After a crop the old windows no longer say where the pixels belong.
    if let Some(Windows { data, display }) = metadata.windows
        && data.1 == [shape.width, shape.height]
    {
        header.own_attributes.layer_position = Vec2(data.0[0], data.0[1]);
        header.shared_attributes.display_window =
            IntegerBounds::new((display.0[0], display.0[1]), (display.1[0], display.1[1]));
    }

    let mut file = Cursor::new(memory::reserved(shape.bytes() + shape.height * 2 + 4096)?);
    block::write(&mut file, [header].into_iter().collect(), true, |meta, writer| {
        let mut blocks = meta.enumerate_ordered_header_block_indices().map(|(place, index)| {
            let block = UncompressedBlock::from_lines(&meta.headers[0].channels, index, |line| {
                let row =
                    &image.data::<u8>()[line.location.position.1 * shape.row_bytes()..][..shape.row_bytes()];
                let sources = row
                    .chunks(shape.depth.bytes())
                    .skip(channels[line.location.channel].1)
                    .step_by(channels.len());
                line.value
                    .chunks_mut(shape.depth.bytes())
                    .zip(sources)
                    .for_each(|(target, source)| target.copy_from_slice(source));
            });
            (place, block)
        });
        let Some(mut compressor) = writer.parallel_blocks_compressor(&meta) else {
            let mut compressor = writer.sequential_blocks_compressor(&meta);
            return blocks.try_for_each(|(place, block)| compressor.compress_block(place, block));
        };
        blocks.try_for_each(|(place, block)| compressor.add_block_to_compression_queue(place, block))
    })
    .map_err(io::Error::other)?;
    out.write_all(file.get_ref())
}
