//! Draws a histogram: a panel for each channel, with lines at the quarters of the range.

use std::path::Path;

use gpublur::{Channels, FileOptions, Image, Result, Samples, Statistics};

const BIN_WIDTH: usize = 3;
const PANEL_WIDTH: usize = 256 * BIN_WIDTH;
const PANEL_HEIGHT: usize = 160;
const MARGIN: usize = 12;

const PAPER: [u8; 3] = [255; 3];
const PANEL: [u8; 3] = [245; 3];
const GRID: [u8; 3] = [215; 3];

/// Whether the file holds a picture with a plot's size and margins.
pub fn is_one(path: &Path) -> bool {
    let Ok(image) = FileOptions::new().open(path) else { return false };
    let fits =
        image.width() == PANEL_WIDTH + 2 * MARGIN && image.height() % (PANEL_HEIGHT + MARGIN) == MARGIN;
    // JPEG leaves the paper a little off white.
    let is_paper = |samples: &[u8]| samples[..PANEL_WIDTH].iter().all(|&level| level >= PANEL[0]);
    fits && matches!(image.into_samples(), Samples::U8(samples) if is_paper(&samples))
}

pub fn draw(statistics: &Statistics) -> Result<Image> {
    let width = PANEL_WIDTH + 2 * MARGIN;
    let height = statistics.channels.len() * (PANEL_HEIGHT + MARGIN) + MARGIN;
    let mut pixels = vec![PAPER; width * height];
    for (index, channel) in statistics.channels.iter().enumerate() {
        let ink = match channel.name {
            "r" => [214, 58, 58],
            "g" => [46, 160, 80],
            "b" => [56, 104, 214],
            "a" => [150, 150, 150],
            _ => [60, 60, 60],
        };
        let bins = channel.histogram.as_deref().unwrap_or(&[0; 256]);
        let tallest = bins.iter().copied().max().unwrap_or(0).max(1);
        let floor = (index + 1) * (PANEL_HEIGHT + MARGIN) - 1;
        for x in 0..PANEL_WIDTH {
            let bar = (bins[x / BIN_WIDTH] * PANEL_HEIGHT as u64).div_ceil(tallest) as usize;
            let behind = if x > 0 && x % (PANEL_WIDTH / 4) == 0 { GRID } else { PANEL };
            for up in 0..PANEL_HEIGHT {
                pixels[(floor - up) * width + MARGIN + x] = if up < bar { ink } else { behind };
            }
        }
    }
    Image::new(width, height, Channels::Rgb, Samples::U8(pixels.into_flattened()))
}
