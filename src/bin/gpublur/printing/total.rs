//! Pools the statistics of many images, for `reduce --total`.

use std::path::Path;

use anyhow::Result;
use gpublur::ChannelStatistics;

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
    let counts = [total.statistics.count, image.statistics.count];
    for (own, other) in total.statistics.channels.iter_mut().zip(image.statistics.channels) {
        merge(own, other, counts);
    }
    total.statistics.count += image.statistics.count;
    if let Some((own, other)) = total.statistics.class.as_mut().zip(image.statistics.class) {
        own.area += other.area;
    }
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

/// Joins the deviations by Chan's formula, which takes no difference of large sums.
fn merge(own: &mut ChannelStatistics, other: ChannelStatistics, counts: [u64; 2]) {
    let [own_count, other_count] =
        [counts[0] - own.non_finite, counts[1] - other.non_finite].map(|count| count as f64);
    let count = own_count + other_count;
    let squares = |channel: &ChannelStatistics, count: f64| channel.stddev.unwrap_or(0.0).powi(2) * count;
    let apart = own.mean.zip(other.mean).map_or(0.0, |(own, other)| own - other);
    let spread = squares(own, own_count)
        + squares(&other, other_count)
        + apart * apart * own_count * other_count / count;
    own.min = own.min.into_iter().chain(other.min).reduce(f64::min);
    own.max = own.max.into_iter().chain(other.max).reduce(f64::max);
    own.exact_sum = own.exact_sum.into_iter().chain(other.exact_sum).reduce(|own, other| own + other);
    own.sum = own.exact_sum.map(|sum| sum as f64).or(own
        .sum
        .into_iter()
        .chain(other.sum)
        .reduce(|own, other| own + other));
    own.mean = own.sum.map(|sum| sum / count);
    own.stddev = own.sum.map(|_| (spread / count).sqrt());
    own.non_finite += other.non_finite;
    for (own, other) in own.histogram.iter_mut().flatten().zip(other.histogram.into_iter().flatten()) {
        *own += other;
    }
}
