//! Launches `kernels/resize.cu`.

use super::buffer::Buffer;
use super::stream::Stream;
use crate::abi::{BLOCK_THREADS, RESIZE, RESIZE_ROWS, ResizeArgs, TILE_SAMPLES};
use crate::error::Result;
use crate::ops::blur_stages::Pass;

pub fn run(stream: &Stream, &Pass { x, y, read_as, target, .. }: &Pass, source: &Buffer) -> Result<Buffer> {
    assert_eq!(
        (source.shape.width, source.shape.height, source.shape.depth),
        (x.inputs, y.inputs, target.depth)
    );
    let groups = || (0..y.outputs).step_by(RESIZE_ROWS).map(|top| top..y.outputs.min(top + RESIZE_ROWS));
    let row_taps = groups().map(|rows| y.reach(rows).len()).max().unwrap_or(1).next_multiple_of(4);
    // One table holds both axes' starts and weights, since each copy to the card takes as long as a small kernel.
    let mut table = vec![0.0_f32; groups().len() * row_taps * RESIZE_ROWS];
    for (rows, weights) in groups().zip(table.chunks_mut(row_taps * RESIZE_ROWS)) {
        for row in rows.clone() {
            let first = (y.starts[row] - y.starts[rows.start]) as usize;
            for (tap, &weight) in (first..).zip(y.weights_for(row)) {
                weights[tap * RESIZE_ROWS + row - rows.start] = weight;
            }
        }
    }
    let column_weights = table.len();
    table.extend((0..x.taps).flat_map(|tap| x.weights[tap..].iter().step_by(x.taps)));
    let row_starts = table.len();
    table.extend(
        groups()
            .map(|rows| y.starts[rows.start])
            .chain(x.starts.iter().copied())
            .map(bytemuck::cast::<i32, f32>),
    );
    let uploaded = stream.upload_table(&table)?;
    let address = |index: usize| uploaded.address() + size_of::<f32>() as u64 * index as u64;

    // A tile's inputs fit one chunk of shared memory, though they start up to three pixels early. If the
    // filter is too wide for that to be worth it, a tile has a pixel for each thread and several chunks.
    let (channels, most_pixels) = (target.channels.count(), BLOCK_THREADS / RESIZE_ROWS);
    let room = TILE_SAMPLES / channels / 4 * 4 - 3;
    let fits = |width: usize| {
        (0..x.outputs).step_by(width).all(|left| x.reach(left..x.outputs.min(left + width)).len() <= room)
    };
    let widest =
        (room.saturating_sub(x.taps) * x.outputs / x.reach(0..x.outputs).len() + 1).min(TILE_SAMPLES);
    let tile_width = (1..=widest)
        .rev()
        .find(|&width| fits(width))
        .filter(|_| 2 * x.taps < room)
        .unwrap_or(most_pixels / 8);
    let result = Buffer::new(stream, target)?;
    let args = ResizeArgs {
        source: source.view().plane(),
        target: result.view().plane(),
        column_starts: address(row_starts + groups().len()),
        column_weights: address(column_weights),
        row_starts: address(row_starts),
        row_weights: address(0),
        coding: read_as.into(),
        column_taps: x.taps as i32,
        row_taps: row_taps as i32,
        tile_width: tile_width as i32,
    };
    let blocks = x.outputs.div_ceil(tile_width) * groups().len();
    // SAFETY: every column's taps lie inside the source, the kernel clamps the rows, and the tables are as it reads them.
    unsafe { stream.kernel(&RESIZE, target.depth, [channels])?.launch(blocks, &args) }?;
    Ok(result)
}
