//! APNG: frames laid over a canvas when read, and each written whole.

use std::io::{self, SeekFrom};
use std::time::Duration;

use png::{BlendOp, DisposeOp, FrameControl};

use super::chunk::write_chunk;
use super::encode::{compress_rows, write_header};
use crate::codec::common::frame_writing;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::SeekWrite;
use crate::error::Result;
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Image, Shape, convert};
use crate::sequence::Sequence;

pub fn delay(control: &FrameControl) -> Duration {
    let parts_a_second = if control.delay_den == 0 { 100 } else { control.delay_den };
    Duration::from_secs(control.delay_num.into()) / parts_a_second.into()
}

/// Returns the picture that is shown, and leaves the canvas as the next frame finds it.
/// The patch must lie inside the canvas, as the decoder sees to.
pub fn compose(canvas: &mut Image, patch: Image, control: &FrameControl) -> Result<Image> {
    let Shape { channels, depth, .. } = canvas.shape();
    let patch = if patch.channels() == channels {
        patch
    } else {
        convert::map_pixels(&patch, channels, depth, &|_| ())?
    };
    let mut shown = canvas.clone();
    let blends = control.blend_op == BlendOp::Over && channels.has_alpha();
    with_sample!(depth, T => for (y, row) in rows_under::<T>(&mut shown, control)?.enumerate() {
        if blends { blend(patch.row(y), channels, row) } else { row.copy_from_slice(patch.row(y)) }
    });
    if control.dispose_op != DisposeOp::Previous {
        *canvas = shown.clone();
    }
    if control.dispose_op == DisposeOp::Background {
        with_sample!(depth, T => rows_under::<T>(canvas, control)?.for_each(|row| row.fill(T::default())));
    }
    Ok(shown)
}

fn rows_under<'a, T: Sample>(
    image: &'a mut Image,
    control: &FrameControl,
) -> Result<impl Iterator<Item = &'a mut [T]> + use<'a, T>> {
    let shape = image.shape();
    let channels = image.channels().count();
    let columns =
        control.x_offset as usize * channels..(control.x_offset + control.width) as usize * channels;
    let rows = image.data_mut()?.chunks_mut(shape.row_samples()).skip(control.y_offset as usize);
    Ok(rows.take(control.height as usize).map(move |row| &mut row[columns.clone()]))
}

fn blend<T: Sample>(over: &[T], channels: Channels, under: &mut [T]) {
    let top = convert::normalised(over);
    let mut result = convert::normalised(under);
    let last = channels.count() - 1;
    for (top, pixel) in top.chunks(last + 1).zip(result.chunks_mut(last + 1)) {
        if top[last] > 0.0 {
            let through = pixel[last] * (1.0 - top[last]);
            pixel[last] = top[last] + through;
            for c in 0..last {
                pixel[c] = (top[c] * top[last] + pixel[c] * through) / pixel[last];
            }
        }
    }
    convert::store_normalised(result, under);
}

pub fn encode_frames(
    first: Image,
    rest: &mut Sequence<Image>,
    options: &FileOptions,
    out: &mut dyn SeekWrite,
) -> io::Result<()> {
    write_header(first.shape(), None, first.metadata(), out)?;
    let control_at = out.stream_position()?;
    let plays = frame_writing::timing(&first).plays;
    let mut count = 0_u32;
    write_chunk(out, b"acTL", &[0; 8])?;
    let compress = |frame: &Image| {
        let mut pieces = Vec::new();
        compress_rows(frame, options, |piece| {
            pieces.push(piece);
            Ok(())
        })?;
        Ok(pieces)
    };
    let mut numbers = 0_u32..;
    let mut clock = frame_writing::Clock::default();
    let mut next = || numbers.next().unwrap_or_default();
    frame_writing::write_each(Format::Png, first, rest, compress, |frame, pieces| {
        count += 1;
        let number = next();
        let millis = clock.ticks(frame, 1e3);
        // The delay is a fraction of two 16-bit numbers, so a long one is counted in tenths of a second.
        let delay = match u16::try_from(millis) {
            Ok(millis) => [millis, 1000],
            Err(_) => [(millis / 100).min(0xffff) as u16, 10],
        };
        let place = [number, frame.width() as u32, frame.height() as u32, 0, 0].map(u32::to_be_bytes);
        // The two zeros say that the frame is left in place, and that it replaces the one before.
        write_chunk(
            out,
            b"fcTL",
            &[place.as_flattened(), delay.map(u16::to_be_bytes).as_flattened(), &[0, 0]].concat(),
        )?;
        for piece in &pieces {
            if number == 0 {
                write_chunk(out, b"IDAT", piece)?;
            } else {
                write_chunk(out, b"fdAT", &[&next().to_be_bytes(), &piece[..]].concat())?;
            }
        }
        Ok(())
    })?;
    write_chunk(out, b"IEND", &[])?;
    // A sequence need not know its length, so the count is filled in last.
    out.seek(SeekFrom::Start(control_at))?;
    write_chunk(out, b"acTL", [count, plays].map(u32::to_be_bytes).as_flattened())
}
