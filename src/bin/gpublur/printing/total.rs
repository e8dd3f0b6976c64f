//! Pools the statistics of many images, for `reduce --total`.

use std::path::Path;

use anyhow::Result;

use super::figures::Figures;
use crate::arguments::usage::usage;

/// Adds an image to the total. A grey image among colour ones has equal channels, and one without alpha is opaque.
pub fn add(total: &mut Figures, mut image: Figures, path: &Path) -> Result<()> {
    if total.full_scale != image.full_scale {
        let path = path.display();
        let depth = image.statistics.depth;
        return Err(usage(format!(
            "{path}: it is {depth}, unlike the images before it; add --normalize to pool them"
        )));
    }
    widen(total, &image);
    widen(&mut image, total);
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

/// Gives the figures the colour and the alpha that the other has.
fn widen(figures: &mut Figures, other: &Figures) {
    let has =
        |figures: &Figures, name| figures.statistics.channels.iter().any(|channel| channel.name == name);
    let needs_colour = has(figures, "y") && has(other, "r");
    let needs_alpha = !has(figures, "a") && has(other, "a");
    let count = figures.statistics.count;
    let full = figures.full_scale;
    let channels = &mut figures.statistics.channels;
    let first = channels[0].clone();
    let named = |name| {
        let mut channel = first.clone();
        channel.name = name;
        channel
    };
    if needs_colour {
        channels.splice(..1, ["r", "g", "b"].map(named));
    }
    if needs_alpha {
        let mut alpha = named("a");
        let counted = |value| (count > 0).then_some(value);
        [alpha.min, alpha.max, alpha.mean, alpha.stddev, alpha.sum] =
            [full, full, full, 0.0, full * count as f64].map(counted);
        alpha.exact_sum = alpha.exact_sum.map(|_| full as u128 * u128::from(count));
        alpha.non_finite = 0;
        if let Some([darker @ .., brightest]) = alpha.histogram.as_deref_mut() {
            darker.fill(0);
            *brightest = count;
        }
        channels.push(alpha);
    }
}
