//! Histograms over a span, and percentiles, which take passes of their own.

use super::abi::HISTOGRAM_BINS;
use super::parameters::Reduce;
use super::pieces::{Piece, Pieces};
use crate::channel::abi::{BIN_SPAN, Binning};
use crate::channel::counts::Ranks;
use crate::device::Buffer;
use crate::error::Result;
use crate::image::Depth;
use crate::image::metadata::raster::Raster;
use crate::image::window::Window;
use crate::outcome::statistics::{ChannelStatistics, Percentile, Statistics};

/// Adds histograms over a span, and percentiles, to the statistics of an area whose samples are held at this depth.
pub fn add(
    statistics: &mut Statistics,
    pieces: &impl Pieces,
    area: Window,
    depth: Depth,
    raster: &Raster,
    reduce: &Reduce,
) -> Result<()> {
    let count = |wanted: &[(usize, Binning)]| count_all(pieces, area, wanted, reduce.skip_transparent);
    let mut wanted = Vec::new();
    for (index, channel) in statistics.channels.iter_mut().enumerate() {
        channel.histogram_range = match reduce.span {
            None if reduce.histogram => span_of_map(channel, depth, raster),
            given => given,
        };
        if let Some(span) = channel.histogram_range {
            wanted.push((index, Binning::across(span, HISTOGRAM_BINS)));
        }
        if !reduce.percents.is_empty() {
            wanted.push((index, Ranks::binning(depth)));
        }
    }
    let mut all_ranks = Vec::new();
    for (&(index, binning), counts) in wanted.iter().zip(count(&wanted)?) {
        if binning.rule as usize == BIN_SPAN {
            statistics.channels[index].histogram = Some(counts);
        } else {
            all_ranks.push(Ranks::new(counts, depth, &reduce.percents));
        }
    }

    wanted.clear();
    for (index, ranks) in all_ranks.iter().enumerate() {
        wanted.extend(ranks.finer().into_iter().map(|binning| (index, binning)));
    }
    let mut finer_counts = count(&wanted)?.into_iter();
    for (channel, ranks) in statistics.channels.iter_mut().zip(all_ranks) {
        let own: Vec<_> = finer_counts.by_ref().take(ranks.finer().len()).collect();
        let values = ranks.percentiles(&own, &|sample| raster.value_of(sample));
        channel.percentiles = reduce
            .percents
            .iter()
            .zip(values)
            .map(|(&percent, value)| Percentile { percent, value })
            .collect();
    }
    Ok(())
}

/// Returns the span of measurements that are held as floats, for which 0 to 1 means nothing.
fn span_of_map(channel: &ChannelStatistics, depth: Depth, raster: &Raster) -> Option<[f64; 2]> {
    if !depth.is_float() || !raster.holds_measurements() || channel.name == "a" {
        return None;
    }
    Some(match (raster.masked_depth(), channel.min?, channel.max?) {
        (Some(own), ..) => [0.0, f64::from(own.full_scale()) + 1.0],
        (None, least, largest) if least == largest => [least - 0.5, largest + 0.5],
        (None, least, largest) => [least, largest],
    })
}

/// Makes each count, of the channel of its index, in one pass.
fn count_all(
    pieces: &impl Pieces,
    area: Window,
    wanted: &[(usize, Binning)],
    skips_hidden: bool,
) -> Result<Vec<Vec<u64>>> {
    let count_piece = |piece: &Piece, core: Window| {
        let mut all = Vec::new();
        for of_channel in wanted.chunk_by(|a, b| a.0 == b.0) {
            let values = piece.values(of_channel[0].0, core, skips_hidden)?;
            for &(_, binning) in of_channel {
                all.push(count(piece, &values, binning)?);
            }
        }
        Ok(all)
    };
    let mut totals = Vec::new();
    if !wanted.is_empty() {
        pieces.each(area, 0, &count_piece, &mut |mut counts: Vec<Vec<u64>>| {
            for (count, before) in counts.iter_mut().flatten().zip(totals.iter().flatten()) {
                *count += before;
            }
            totals = counts;
        })?;
    }
    Ok(totals)
}

fn count(piece: &Piece, values: &Buffer, binning: Binning) -> Result<Vec<u64>> {
    if piece.raster.distinct.is_none() || binning.rule as usize != BIN_SPAN {
        return binning.count(piece.backend, values);
    }
    let mut counts = vec![0; HISTOGRAM_BINS];
    for &sample in piece.backend.download(values)?.data::<f32>().iter().filter(|sample| !sample.is_nan()) {
        counts[binning.bin_in_span(piece.raster.value_of(sample.into())) as usize] += 1;
    }
    Ok(counts)
}
