//! Launches `kernels/codec/jpeg/scan.cu`, `jpeg/progressive.cu` and `jpeg/pixels.cu`.

use crate::codec::failure::{Attempt, Declined};
use crate::codec::jpeg::abi::{
    BandScan, HUFFMAN_ENTRIES, HUFFMAN_TABLES, JPEG_COEFFICIENTS, JPEG_IDCT, JPEG_PLANES, JPEG_PROGRESSIVE,
    JPEG_SETTLE, JpegPixelArgs, PLANES_TILE, ProgressiveArgs, SCAN_WINDOW_PIECES, ScanArgs, ScanInterval,
    ScanPiece, ScanStatus, ScanWindow,
};
use crate::codec::jpeg::block_starts::BlockStarts;
use crate::codec::jpeg::intervals::{Boundaries, Unstuffing};
use crate::codec::jpeg::layout::Layout;
use crate::codec::jpeg::sequential::Scan;
use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;

/// A reader that starts at a wrong bit synchronises within a few MCUs. Shorter pieces take more rounds, and longer
/// ones take longer rounds.
const MCUS_A_PIECE: usize = 2;
/// The least and the most bits in a piece.
const PIECE_BITS: [usize; 2] = [256, 4096];

pub fn decode_scan(stream: &Stream, scan: &Scan) -> Result<Attempt<GpuBuffer>> {
    let layout = &scan.layout;
    let mut unstuffing = match Unstuffing::new(&scan.segment) {
        Ok(unstuffing) => unstuffing,
        Err(declined) => return Ok(Err(declined)),
    };
    let coded = stream.upload_filled(unstuffing.room(), &mut |_, piece| {
        unstuffing.fill(piece);
        Ok(())
    })?;
    let Boundaries { starts, mcus_each } = match unstuffing.finish(layout.mcus.count as usize, false) {
        Ok(boundaries) => boundaries,
        Err(declined) => return Ok(Err(declined)),
    };
    let piece_bits =
        (MCUS_A_PIECE * 8 * coded.len() / layout.mcus.count as usize).clamp(PIECE_BITS[0], PIECE_BITS[1]);
    let mut intervals = vec![[0_u32; 2]];
    let mut piece_count = 0;
    for bytes in starts.windows(2) {
        // The last seven bits may be padding, so no piece starts among them.
        piece_count += (8 * (bytes[1] - bytes[0]) - 7).div_ceil(piece_bits);
        intervals.push([8 * bytes[1] as u32, piece_count as u32]);
    }
    const _: () = assert!(size_of::<ScanInterval>() == size_of::<[u32; 2]>());

    // One copy brings the zeroed status, the tables and the intervals.
    let table = |index: usize| bytemuck::cast_slice(&scan.tables[index.min(scan.tables.len() - 1)].0);
    let mut parts: Vec<&[u8]> = vec![&[0; size_of::<ScanStatus>()]];
    parts.extend((0..HUFFMAN_TABLES).map(table).chain([bytemuck::cast_slice(&intervals)]));
    let uploaded = stream.upload_table(&parts.concat())?;
    let tables = uploaded.address() + size_of::<ScanStatus>() as u64;
    let intervals_address = tables + (HUFFMAN_TABLES * HUFFMAN_ENTRIES * size_of::<u16>()) as u64;

    let window_count = piece_count.div_ceil(SCAN_WINDOW_PIECES);
    let pieces = stream.allocate::<ScanPiece>(piece_count)?;
    let windows = stream.allocate::<ScanWindow>(window_count)?;
    let coefficients = stream.zeroed::<u8>(layout.block_count() * size_of::<[i16; 64]>())?;
    let args = ScanArgs {
        coded: coded.address(),
        status: uploaded.address(),
        tables,
        intervals: intervals_address,
        pieces: pieces.address(),
        windows: windows.address(),
        coefficients: coefficients.address(),
        layout: layout.mcus,
        interval_count: intervals.len() as u32 - 1,
        interval_blocks: (mcus_each * layout.mcus.blocks as usize) as u32,
        piece_count: piece_count as u32,
        piece_bits: piece_bits as u32,
        table_indices: scan
            .table_indices
            .as_flattened()
            .iter()
            .rev()
            .fold(0, |all, &index| all << 4 | index as u32),
    };
    // SAFETY: the pieces end within the data, which has slack after it, and a piece writes only blocks
    // of its own interval, all of which are part of the image.
    unsafe {
        stream.kernel(&JPEG_SETTLE, Depth::U8, [])?.launch(window_count, &args)?;
        stream
            .kernel(&JPEG_COEFFICIENTS, Depth::U8, [])?
            .launch(piece_count.div_ceil(BLOCK_THREADS), &args)?;
    }
    let image = pixels(stream, layout, coefficients)?;
    let status: ScanStatus = stream.download_first(&uploaded)?;
    Ok(if status.is_damaged == 0 {
        Ok(image)
    } else {
        Err(Declined("it looks damaged, or its scan does not fall into step"))
    })
}

pub fn decode_progressive(stream: &Stream, starts: &BlockStarts) -> Result<GpuBuffer> {
    let layout = &starts.layout;
    // One copy brings the starts, each scan's table and data, and the DCs.
    let mut parts: Vec<&[u8]> = starts.rounds.iter().map(|round| bytemuck::cast_slice(round)).collect();
    let length = |parts: &[&[u8]]| parts.iter().map(|part| part.len() as u64).sum();
    let mut bands = vec![
        BandScan { table: 0, first: 0, last: 0, lowest_bit: 0, is_refinement: 0 };
        3 * starts.rounds.len()
    ];
    for (component, scans) in starts.scans.iter().enumerate() {
        for (round, scan) in scans.iter().enumerate() {
            bands[3 * round + component] = BandScan {
                table: length(&parts),
                first: scan.band[0] as u32,
                last: scan.band[1] as u32,
                lowest_bit: scan.lowest_bit.into(),
                is_refinement: scan.is_refinement.into(),
            };
            parts.push(bytemuck::cast_slice(&scan.table.0));
            // This cuts only slack, and keeps what follows on a word.
            parts.push(&scan.coded[..scan.coded.len() / 4 * 4]);
        }
    }
    let dcs = length(&parts);
    parts.push(bytemuck::cast_slice(&starts.dcs));
    let uploaded = stream.upload_bytes(&parts)?;
    let bands = stream.upload_table(&bands)?;
    let coefficients = stream.allocate::<u8>(layout.block_count() * size_of::<[i16; 64]>())?;
    let args = ProgressiveArgs {
        starts: uploaded.address(),
        dcs: uploaded.address() + dcs,
        scans: bands.address(),
        coefficients: coefficients.address(),
        layout: layout.mcus,
        rounds: starts.rounds.len() as u32,
    };
    let blocks = layout.block_count().div_ceil(BLOCK_THREADS);
    // SAFETY: each array has an item for each block, and the CPU has walked the same symbols within their scans.
    unsafe { stream.kernel(&JPEG_PROGRESSIVE, Depth::U8, [])?.launch(blocks, &args) }?;
    pixels(stream, layout, coefficients)
}

/// Queues the making of the image as it is displayed.
fn pixels(stream: &Stream, layout: &Layout, coefficients: DeviceSlice<u8>) -> Result<GpuBuffer> {
    assert_eq!(coefficients.len(), layout.block_count() * size_of::<[i16; 64]>());
    let channels = layout.shape.channels.count();
    let planes = (0..channels)
        .map(|component| GpuBuffer::new(stream, layout.padded_plane(component)))
        .collect::<Result<Vec<_>>>()?;
    let [luma, blue, red] = [0, 1, 2].map(|component| {
        let own = layout.plane(component % channels);
        Plane { width: own.width as i32, height: own.height as i32, ..planes[component % channels].plane() }
    });
    let target = GpuBuffer::new(stream, layout.orientation.displayed(layout.shape))?;
    let steps: [u16; 192] =
        std::array::from_fn(|index| layout.quantisation[index / 64 % channels][index % 64]);
    let quantisation = stream.upload_table(&steps)?;
    let args = JpegPixelArgs {
        coefficients: coefficients.address(),
        quantisation: quantisation.address(),
        luma,
        blue,
        red,
        target: target.plane(),
        layout: layout.mcus,
        transpose: layout.orientation.transpose.into(),
        flip_x: layout.orientation.flip_x.into(),
        flip_y: layout.orientation.flip_y.into(),
    };
    let tiles = target.shape.width.div_ceil(PLANES_TILE) * target.shape.height.div_ceil(PLANES_TILE);
    // SAFETY: there are coefficients for every block, the planes hold whole MCUs, and the second kernel
    // keeps inside the sizes that it is given.
    unsafe {
        stream
            .kernel(&JPEG_IDCT, Depth::U8, [])?
            .launch(layout.block_count().div_ceil(BLOCK_THREADS), &args)?;
        stream.kernel(&JPEG_PLANES, Depth::U8, [channels])?.launch(tiles, &args)?;
    }
    Ok(target)
}
