//! Pools the statistics of many images, for `reduce --total`.

use std::path::Path;

use anyhow::Result;

use super::figures::Figures;
use crate::arguments::usage::usage;

/// Adds an image to the total. A grey image among colour ones has equal channels. Alpha is pooled only if every image has it.
pub fn add(total: &mut Figures, mut image: Figures, path: &Path) -> Result<()> {
    if total.full_scale != image.full_scale {
        let path = path.display();
        let depth = image.statistics.depth;
        return Err(usage(format!(
            "{path}: it is {depth}, unlike the images before it; add --normalize to pool them"
        )));
    }
    match_channels(total, &image);
    match_channels(&mut image, total);
    let names = |figures: &Figures| {
        figures.statistics.channels.iter().map(|channel| channel.name).collect::<Vec<_>>()
    };
    if names(total) != names(&image) {
        return Err(usage(format!(
            "{}: its bands differ from those of the images before it, so they cannot be pooled",
            path.display()
        )));
    }
    let ranges = |figures: &Figures| {
        figures.statistics.channels.iter().map(|channel| channel.histogram_range).collect::<Vec<_>>()
    };
    if ranges(total) != ranges(&image) {
        let path = path.display();
        return Err(usage(format!(
            "{path}: its histogram spans other values than those before it; give --range"
        )));
    }
    if total.statistics.integers != image.statistics.integers {
        total.depth = None;
        total.statistics.integers = None;
    }
    total.statistics.pool(image.statistics);
    total.size = total.size.filter(|_| total.size == image.size);
    total.depth = total.depth.filter(|_| total.depth == image.depth);
    total.images = total.images.map(|images| images + 1);
    Ok(())
}

/// Gives the figures the colour that the other has, and no alpha that it lacks.
fn match_channels(figures: &mut Figures, other: &Figures) {
    let has = |name| other.statistics.channels.iter().any(|channel| channel.name == name);
    let channels = &mut figures.statistics.channels;
    channels.retain(|channel| channel.name != "a" || has("a"));
    if channels[0].name == "y" && has("r") {
        let grey = channels[0].clone();
        let named = |name| {
            let mut channel = grey.clone();
            channel.name = name;
            channel
        };
        channels.splice(..1, ["r", "g", "b"].map(named));
    }
}
