//! Makes an image into one that a format can hold, and says what that cost.

use super::file_options::{FileOptions, KeepMetadata};
use super::format::Format;
use super::interface::{Remarks, Writer};
use super::{convert, icc};
use crate::error::{Error, Result};
use crate::image::metadata::{Colour, Metadata};
use crate::image::{Channels, Image, Shape};
use crate::ops::color::luma;
use crate::ops::srgb;

/// Returns the nearest pixel type that the format has.
pub fn nearest(shape: Shape, writer: &Writer, options: &FileOptions) -> Shape {
    let alpha = shape.channels.has_alpha() && writer.channels.iter().any(|channels| channels.has_alpha());
    let is_tinted = shape.channels.has_alpha() && !alpha && !options.background.is_grey();
    let colour = shape.channels.has_colour() || is_tinted;
    let wanted = Channels::new(colour, alpha);
    let channels = if writer.channels.contains(&wanted) { wanted } else { Channels::new(!colour, alpha) };
    Shape { channels, depth: (writer.depth)(shape.depth), ..shape }
}

pub fn check_size(Shape { width, height, .. }: Shape, format: Format) -> Result<()> {
    let limit = format.writer()?.max_side;
    if width.max(height) <= limit {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "{format} holds {limit} pixels a side at most, not {width}×{height}; use PNG or TIFF"
    )))
}

/// Returns the image as the format can hold it, and adds to `remarks` what that cost.
pub fn fit(image: &Image, format: Format, options: &FileOptions, remarks: &mut Remarks) -> Result<Image> {
    let (from, writer) = (image.shape(), format.writer()?);
    check_size(from, format)?;
    let (Shape { channels, depth, .. }, losses) = (nearest(from, writer, options), &mut remarks.losses);
    if depth != from.depth && !depth.is_float() {
        let clipped = from.depth.is_float()
            && convert::any_pixel(image, |pixel| !pixel.iter().all(|value| (0.0..=1.0).contains(value)));
        let more = if clipped { ", and those outside 0 to 1 were clipped" } else { "" };
        losses.push(format!("{format} cannot hold {} samples, so they became {depth}{more}", from.depth));
    }
    let flattens = from.channels.has_alpha() && !channels.has_alpha();
    if flattens && !convert::is_opaque(image) {
        losses
            .push(format!("{format} has no alpha, so the image was flattened onto the --background colour"));
    }
    let to_grey = from.channels.has_colour() && !channels.has_colour();
    if to_grey {
        losses.push(format!("{format} has no colour, so the image became grey"));
    }

    // Integers are sRGB and floats are linear light; a mask's values are neither.
    let curved = from.depth.is_float() != depth.is_float() && !image.metadata().is_mask;
    let ground = options.background.samples(from.depth).map(|level| level / from.depth.full_scale());
    let curves = curved.then(|| (srgb::fast_to_linear(), srgb::fast_from_linear()));
    let change = |[colour @ .., alpha]: &mut [f32; 4]| {
        for (value, ground) in colour.iter_mut().zip(ground) {
            if flattens {
                *value = *alpha * *value + (1.0 - *alpha) * ground;
            }
            if let Some((to_linear, from_linear)) = &curves {
                *value = if depth.is_float() { to_linear(*value) } else { from_linear(*value) };
            }
        }
        if to_grey {
            colour[0] = luma(*colour);
        }
    };
    let mut fitted = image.clone();
    if (channels, depth) != (from.channels, from.depth) {
        fitted = convert::map_pixels(image, channels, depth, &change)?;
    }
    if let Some(adapt) = writer.adapt {
        fitted = adapt(image, fitted, options, remarks)?;
    }
    Ok(fitted.with_metadata(fit_metadata(image.metadata(), channels, format, curved, options, remarks)?))
}

/// Returns what of `metadata` is wanted, and is still true of pixels with these channels. They are
/// `curved` if they went between sRGB and linear light.
pub fn fit_metadata(
    metadata: &Metadata,
    channels: Channels,
    format: Format,
    curved: bool,
    options: &FileOptions,
    remarks: &mut Remarks,
) -> Result<Metadata> {
    let writer = format.writer()?;
    let keep =
        options.metadata.unwrap_or(if metadata.redacted { KeepMetadata::Color } else { KeepMetadata::All });
    let mut kept = metadata.clone();
    if keep != KeepMetadata::All {
        (kept.exif, kept.resolution) = (None, None);
    }
    if keep == KeepMetadata::None || curved {
        kept.colour = Colour::default();
    }
    kept.colour.icc = kept
        .colour
        .icc
        .filter(|_| writer.holds_profile)
        .and_then(|profile| icc::for_channels(&profile, channels));
    let loses_profile = metadata.colour.icc.is_some() && kept.colour.icc.is_none();
    let loses_curve =
        !writer.holds_gamma && metadata.colour.icc.is_none() && metadata.colour.chunks_deny_srgb();
    if keep != KeepMetadata::None && (loses_profile || loses_curve) {
        remarks.notes.push(format!(
            "the colour profile or gamma does not fit this {format} and was dropped; colours may shift"
        ));
    }
    Ok(kept)
}
