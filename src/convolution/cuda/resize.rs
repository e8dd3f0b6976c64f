//! Launches `kernels/convolution/resize.cu`, or `kernels/convolution/resize_mma.cu` where that is faster.

use super::resize_tables::{Method, ResizeTables};
use crate::convolution::abi::{RESIZE, RESIZE_MMA, ResizeArgs};
use crate::convolution::stages::Pass;
use crate::device::cuda::{Buffer, Stream};
use crate::error::Result;
use crate::image::Depth;

/// A video needs one set for luma and one for chroma, and a folder one for each way up.
const KEPT_TABLES: usize = 2;

pub fn run(stream: &Stream, &Pass { x, y, read_as, target, .. }: &Pass, source: &Buffer) -> Result<Buffer> {
    assert_eq!(
        (source.shape.width, source.shape.height, source.shape.depth),
        (x.inputs, y.inputs, target.depth)
    );
    let (channels, has_mma) = (target.channels.count(), stream.gpu.modules.has(RESIZE_MMA.file, "u8"));
    let (method, kernel) = if target.depth == Depth::U8 && !read_as.linear && has_mma {
        (Method::TensorCores, RESIZE_MMA)
    } else {
        (Method::Plain, RESIZE)
    };
    let mut kept = stream.resize_tables.borrow_mut();
    let tables =
        match kept.iter().position(|tables| tables.method == method && tables.filters.each_ref() == [x, y]) {
            Some(index) => kept.remove(index),
            None => ResizeTables::new(x, y, method, |table| stream.upload_table(table))?,
        };
    kept.insert(0, tables);
    kept.truncate(KEPT_TABLES);

    let (tables, tile_width, result) =
        (&kept[0], method.tile_width(x, channels), Buffer::new(stream, target)?);
    let [row_weights, row_starts, column_weights, column_starts] = tables.addresses();
    let args = ResizeArgs {
        source: source.view().plane(),
        target: result.view().plane(),
        column_starts,
        column_weights,
        row_starts,
        row_weights,
        coding: read_as.into(),
        column_taps: x.taps as i32,
        row_taps: tables.row_taps as i32,
        tile_width: tile_width as i32,
    };
    let blocks = x.outputs.div_ceil(tile_width) * tables.groups;
    // SAFETY: every column's taps lie inside the source, the kernel clamps the rows, and the tables are as it reads them.
    unsafe { stream.kernel(&kernel, target.depth, [channels])?.launch(blocks, &args) }?;
    Ok(result)
}
