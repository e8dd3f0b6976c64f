//! `gpublur bench`: the time of each kernel beside that of a plain copy.

use std::io::{self, Write};

use anyhow::Result;
use gpublur::diagnostics::{self, Example, Variant};
use gpublur::{Channels, Depth};
use serde_json::json;

use super::device_start;
use crate::arguments::tool_options::{BenchOptions, first_word};
use crate::arguments::values;
use crate::process;

/// Returns the examples that were asked for, with a variant for each radius.
fn rows<'a>(options: &BenchOptions, examples: &'a [Example]) -> Vec<(&'a Example, Variant)> {
    let mut rows = Vec::new();
    for name in &options.op {
        for example in examples.iter().filter(|example| first_word(example.name) == name) {
            let radii = if example.takes_radius { &options.radius[..] } else { &[0.0] };
            for &radius in radii {
                rows.push((
                    example,
                    Variant { radius, kernel: options.kernel.into(), edge: options.edge.into() },
                ));
            }
        }
    }
    rows
}

/// Soft waves with grain on them, in alpha too, so that weighting by it has work to do.
pub fn photo_like(x: usize, y: usize, channel: usize) -> f32 {
    let wave = |at: usize, length: usize| ((at % length) as f32 / length as f32 - 0.5).abs();
    let hash = (x as u32 ^ (y as u32) << 13 ^ (channel as u32) << 28).wrapping_mul(0x9e37_79b1);
    let grain = ((hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as f32 / 65535.0;
    0.8 * (wave(x + y / 3, 701 + 90 * channel) + wave(y, 433 + 50 * channel)) + 0.2 * grain
}

pub fn run(options: &BenchOptions) -> Result<()> {
    process::watch_signals()?;
    let engine = &*device_start::cold(&options.device)?;
    let device = engine.describe()?;
    let examples = diagnostics::examples();
    let rows = rows(options, &examples);
    let mut labels = vec![("copy", None)];
    labels.extend(
        rows.iter().map(|(example, variant)| (example.name, example.takes_radius.then_some(variant.radius))),
    );
    let [width, height] = options.size;
    let mut out = io::stdout().lock();
    if !options.json {
        writeln!(out, "{width}×{height} on {device}\n")?;
        writeln!(out, "{:<16}{:<18}{:>10}{:>9}{:>8}", "pixels", "operation", "time, µs", "Gpx/s", "× copy")?;
    }
    for (depth, layout) in
        options.depth.iter().flat_map(|depth| options.channels.iter().map(move |layout| (depth, layout)))
    {
        let channels = Channels::from(*layout);
        let level = |x, y, channel| if options.flat { 0.5 } else { photo_like(x, y, channel) };
        let image = diagnostics::paint(options.size, channels, Depth::from(*depth), level)?;
        let timings = diagnostics::time(engine, &image, &rows)?;
        for (&(name, radius), timing) in labels.iter().zip(&timings) {
            let micros = timing.seconds * 1e6;
            let ratio = timing.seconds / timings[0].seconds;
            let rate = (width * height) as f64 / timing.seconds / 1e9;
            let layout = values::name(layout);
            let depth = values::name(depth);
            if options.json {
                let line = json!({
                    "device": device, "width": width, "height": height, "channels": layout, "depth": depth,
                    "op": name, "radius": radius, "microseconds": micros, "gigapixels_per_second": rate,
                    "ratio_to_copy": ratio, "device_bytes": timing.device_bytes,
                });
                writeln!(out, "{line}")?;
            } else {
                let operation = radius.map_or(name.to_owned(), |radius| format!("{name} σ {radius}"));
                writeln!(
                    out,
                    "{:<16}{operation:<18}{micros:>10.1}{rate:>9.2}{ratio:>8.2}",
                    format!("{layout} {depth}")
                )?;
            }
        }
    }
    Ok(())
}
