//! `gpublur bench`: the time of each kernel beside that of a plain copy.

use std::io::{self, Write};

use anyhow::Result;
use gpublur::Length::Percent;
use gpublur::diagnostics::{FrameWork, Work};
use gpublur::{Blur, Channels, Depth, Kernel, Mask, Reduce, Resize, Sharpen, Step, Voxelize, diagnostics};
use serde_json::json;

use super::device_start;
use crate::arguments::tool_options::{BenchOptions, Operation};
use crate::arguments::values;
use crate::process;

/// Each row of the table: the operation's name, its radius, and its work. The copy comes first.
fn rows(options: &BenchOptions) -> Result<Vec<(String, Option<f64>, Work)>> {
    let mut rows = vec![("copy".to_owned(), None, Work::Image(None))];
    let step = |step: Step| Work::Image(Some(step));
    let blur = |radius| {
        let blur = Blur::new(options.kernel.into(), radius, radius)?.edge(options.edge.into());
        if Kernel::from(options.kernel) == Kernel::Motion { blur.angle(30.0) } else { Ok(blur) }
    };
    for operation in &options.op {
        let mut add =
            |suffix: &str, radius, work| rows.push((values::name(operation) + suffix, radius, work));
        match operation {
            Operation::Blur => {
                for &radius in &options.radius {
                    add("", Some(radius), step(blur(radius)?.into()));
                }
            }
            Operation::Ramp => {
                for &radius in &options.radius {
                    let [top, bottom] = [0.0, 100.0].map(|y| [Percent(0.0), Percent(y)]);
                    add("", Some(radius), step(blur(radius)?.ramp(top, bottom)?.into()));
                }
            }
            Operation::Sharpen => {
                for &radius in &options.radius {
                    add("", Some(radius), step(Sharpen::new(radius)?.into()));
                }
            }
            Operation::Resize => add("", None, step(Resize::percent(25.0)?.into())),
            Operation::Mask => {
                add("", None, step(Mask::circle(Percent(50.0), Percent(50.0), Percent(80.0))?.into()))
            }
            Operation::Reduce => add("", None, step(Reduce::new().into())),
            Operation::Histogram => add("", None, step(Reduce::new().histogram(true).into())),
            Operation::Sharpness => add("", None, step(Reduce::new().sharpness(true).into())),
            Operation::Volume => {
                for &radius in &options.radius {
                    add("", Some(radius), Work::Frames(FrameWork::Volume(blur(radius)?.radius_z(radius)?)));
                }
            }
            Operation::Particles => {
                for (suffix, draws) in [("", false), (" drawn", true)] {
                    add(suffix, None, Work::Frames(FrameWork::Particles(draws)));
                }
            }
            Operation::Voxelize => {
                for (suffix, surface) in [("", false), (" surface", true)] {
                    let voxelize = Voxelize::new(options.size[0])?.surface(surface);
                    add(suffix, None, Work::Frames(FrameWork::Voxelize(voxelize, sphere())));
                }
            }
        }
    }
    Ok(rows)
}

fn sphere() -> Vec<[[f32; 3]; 3]> {
    const RINGS: usize = 500;
    let corner = |ring: usize, around: usize| {
        let [down, round] =
            [ring, around % (2 * RINGS)].map(|step| std::f64::consts::PI * step as f64 / RINGS as f64);
        [down.sin() * round.cos(), down.sin() * round.sin(), down.cos()].map(|at| at as f32)
    };
    let quad = |index: usize| {
        let [a, b, c, d] =
            [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[down, on]| corner(index / (2 * RINGS) + down, index + on));
        [[a, b, c], [a, c, d]]
    };
    (0..2 * RINGS * RINGS).flat_map(quad).collect()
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
    let rows = rows(options)?;
    let ([width, height], mut out) = (options.size, io::stdout().lock());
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
        let timings = diagnostics::time(engine, &image, rows.iter().map(|(.., work)| work))?;
        for ((name, radius, _), timing) in rows.iter().zip(&timings) {
            let (micros, ratio) = (timing.seconds * 1e6, timing.seconds / timings[0].seconds);
            let rate = (width * height) as f64 / timing.seconds / 1e9;
            let (layout, depth) = (values::name(layout), values::name(depth));
            if options.json {
                let line = json!({
                    "device": device, "width": width, "height": height, "channels": layout, "depth": depth,
                    "op": name, "radius": radius, "microseconds": micros, "gigapixels_per_second": rate,
                    "ratio_to_copy": ratio, "device_bytes": timing.device_bytes,
                });
                writeln!(out, "{line}")?;
            } else {
                let operation = radius.map_or(name.clone(), |radius| format!("{name} σ {radius}"));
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
