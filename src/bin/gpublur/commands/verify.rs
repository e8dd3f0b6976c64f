//! `gpublur verify`: the GPU's results against the CPU's.

use std::io::{self, Write};

use anyhow::Result;
use gpublur::diagnostics::Variant;
use gpublur::{Channels, Depth, Device, Engine, FileOptions, Image, Step, diagnostics};

use super::bench::photo_like;
use crate::arguments::tool_options::VerifyOptions;
use crate::printing::console;

/// Odd sides, several tiles wide.
const PATTERN_SIZE: [usize; 2] = [1237, 411];

/// The result that came nearest to its limit, or went furthest past it.
struct Worst {
    /// Its largest difference, as a share of the limit.
    share: f32,
    size: [usize; 2],
    /// The same for each pixel.
    shares: Vec<f32>,
}

fn steps() -> Result<Vec<(String, Step)>> {
    let mut steps = Vec::new();
    for example in diagnostics::examples() {
        for (Variant { radius, kernel, edge }, step) in example.checked_steps()? {
            let mut name = example.name.to_owned();
            if example.takes_radius {
                name += &format!(" {radius}, {kernel:?}, {edge:?}").to_lowercase();
            }
            steps.push((name, step));
        }
    }
    Ok(steps)
}

/// Each device may be off the exact result by the tolerance, to either side.
fn limit(image: &Image) -> f32 {
    let largest = || {
        diagnostics::values(image)
            .into_iter()
            .filter(|value| value.is_finite())
            .fold(1.0, |most, value| value.abs().max(most))
    };
    match image.depth() {
        Depth::U8 => 1.0,
        Depth::U16 => 8.0,
        Depth::F16 => (1.2e-4 + 1.0 / 1024.0) * largest(),
        _ => 1.2e-4 * largest(),
    }
}

/// For each pixel, the largest difference in any channel; colour's counts by its alpha.
fn differences(gpu: &Image, cpu: &Image) -> Vec<f32> {
    let white = match cpu.depth() {
        Depth::U8 => 255.0,
        Depth::U16 => 65535.0,
        _ => 1.0,
    };
    let count = cpu.channels().count();
    let has_alpha = cpu.channels().has_alpha();
    let pixel = |(gpu, cpu): (&[f32], &[f32])| {
        let weight = |channel| {
            if has_alpha && channel < count - 1 { gpu[count - 1].min(cpu[count - 1]) / white } else { 1.0 }
        };
        let channel = |c: usize| {
            if gpu[c].is_finite() == cpu[c].is_finite() && gpu[c].is_nan() == cpu[c].is_nan() {
                (gpu[c] - cpu[c]).abs() * weight(c)
            } else {
                f32::INFINITY
            }
        };
        (0..count).map(channel).fold(0.0, f32::max)
    };
    diagnostics::values(gpu).chunks(count).zip(diagnostics::values(cpu).chunks(count)).map(pixel).collect()
}

/// Returns the result's size, and the difference at each of its pixels.
fn compare(engines: &[Engine; 2], image: &Image, step: &Step) -> Result<([usize; 2], Vec<f32>)> {
    let [gpu, cpu] =
        engines.each_ref().map(|engine| engine.run(image, &gpublur::Pipeline::new().then(step.clone())));
    let gpu = gpu?;
    let cpu = cpu?;
    let size = cpu.size;
    let mut pixels =
        differences(&gpu.image.expect("`run` returns an image"), &cpu.image.expect("`run` returns an image"));
    for (gpu, cpu) in gpu
        .statistics
        .iter()
        .zip(&cpu.statistics)
        .flat_map(|(gpu, cpu)| gpu.channels.iter().zip(&cpu.channels))
    {
        let exact = (gpu.min, gpu.max, gpu.exact_sum, &gpu.histogram)
            == (cpu.min, cpu.max, cpu.exact_sum, &cpu.histogram);
        let exact = exact && gpu.mean.is_some_and(f64::is_nan) == cpu.mean.is_some_and(f64::is_nan);
        let apart =
            |gpu: Option<f64>, cpu: Option<f64>| (gpu.unwrap_or(0.0) - cpu.unwrap_or(0.0)).abs() as f32;
        let difference =
            if exact { apart(gpu.mean, cpu.mean).max(apart(gpu.stddev, cpu.stddev)) } else { f32::INFINITY };
        // A statistic belongs to no pixel, so the first one stands for it.
        pixels[0] = pixels[0].max(difference);
    }
    Ok((size, pixels))
}

pub fn run(options: &VerifyOptions) -> Result<bool> {
    let engines = [Engine::with_gpu_index(Device::Gpu, options.gpu_index), Engine::new(Device::Cpu)];
    let mut out = io::stdout().lock();
    engines[0].describe()?;
    let layouts = [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba];
    let patterns = |depth| {
        layouts
            .iter()
            .map(|&channels| diagnostics::paint(PATTERN_SIZE, channels, depth, photo_like))
            .collect()
    };
    let groups: Vec<Vec<Image>> = match &options.image {
        Some(path) => vec![vec![FileOptions::new().open(path)?]],
        None => [Depth::U8, Depth::U16, Depth::F16, Depth::F32]
            .into_iter()
            .map(patterns)
            .collect::<gpublur::Result<_>>()?,
    };

    writeln!(out, "{:<30}{:<8}{:>20}{:>12}", "operation", "samples", "largest difference", "limit")?;
    let steps = steps()?;
    let mut worst = Worst { share: -1.0, size: [1, 1], shares: vec![0.0] };
    for images in &groups {
        for (name, step) in &steps {
            // An unsharp mask adds the blur's difference once more.
            let limit = limit(&images[0]) * if matches!(step, Step::Sharpen(_)) { 2.0 } else { 1.0 };
            let mut largest = 0.0_f32;
            for image in images {
                let (size, pixels) = compare(&engines, image, step)?;
                largest = pixels.iter().copied().fold(largest, f32::max);
                if largest / limit > worst.share {
                    let shares = pixels.iter().map(|difference| difference / limit).collect();
                    worst = Worst { share: largest / limit, size, shares };
                }
            }
            let verdict = if largest <= limit { "" } else { "  FAILED" };
            writeln!(
                out,
                "{name:<30}{:<8}{largest:>20.7}{limit:>12.5}{verdict}",
                images[0].depth().to_string()
            )?;
        }
    }
    if let Some(path) = &options.diff {
        let level = |x, y, _| worst.shares[y * worst.size[0] + x];
        FileOptions::new().save(&diagnostics::paint(worst.size, Channels::Grey, Depth::U8, level)?, path)?;
    }
    let is_agreed = worst.share <= 1.0;
    if is_agreed {
        writeln!(out, "\nThe GPU and the CPU agree.")?;
    } else {
        console::error(
            "the GPU and the CPU disagree; use --cpu, and report this table with the output of `gpublur devices -v`",
        );
    }
    Ok(is_agreed)
}
