//! Makes an image into one that a format can hold, and says what that cost.

use super::format::Format;
use super::options::{FileOptions, KeepMetadata};
use super::{gif, icc, samples};
use crate::error::{Error, Result};
use crate::image::metadata::{Colour, Metadata};
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::color::luma;
use crate::ops::srgb;

pub struct Fitted {
    pub image: Image,
    /// What the pixels lost: depth, alpha or colour.
    pub losses: Vec<String>,
    /// Lesser things to tell the user.
    pub notes: Vec<String>,
}

/// The nearest pixel type that the format has.
fn nearest(shape: Shape, format: Format, tinted_ground: bool) -> (Channels, Depth) {
    use Format::*;
    let depth = match (format, shape.depth) {
        (Tiff, depth) | (Exr, depth @ Depth::F16) => depth,
        // Half floats have digits enough for 8 bits, but not for 16.
        (Exr, Depth::U8) => Depth::F16,
        (Exr | Hdr, _) => Depth::F32,
        (Png | Pnm | Pgm | Ppm | Pam, depth) if depth != Depth::U8 => Depth::U16,
        _ => Depth::U8,
    };
    let alpha = shape.channels.has_alpha() && !matches!(format, Jpeg | Pnm | Pgm | Ppm | Hdr);
    let colour = match format {
        Pgm => false,
        WebP | Gif | Ppm | Qoi | Hdr => true,
        Bmp if alpha => true,
        _ => shape.channels.has_colour() || (tinted_ground && shape.channels.has_alpha() && !alpha),
    };
    (Channels::new(colour, alpha), depth)
}

fn check_size(shape: Shape, format: Format) -> Result<()> {
    let limit = match format {
        Format::WebP => 16_383,
        Format::Jpeg => 65_500,
        Format::Gif | Format::Tga => 65_535,
        _ => usize::MAX,
    };
    if shape.width.max(shape.height) <= limit {
        return Ok(());
    }
    let Shape { width, height, .. } = shape;
    Err(Error::unsupported(format!(
        "{format} holds {limit} pixels a side at most, not {width}×{height}; use PNG or TIFF"
    )))
}

pub fn fit(image: &Image, format: Format, options: &FileOptions) -> Result<Fitted> {
    let from = image.shape();
    check_size(from, format)?;
    let (channels, depth) = nearest(from, format, !options.background.is_grey());
    let (mut losses, mut notes) = (Vec::new(), Vec::new());
    if format == Format::Hdr && !image.metadata().shared_exponent && from.depth != Depth::U8 {
        losses.push(format!(
            "HDR has 8 bits of precision and no sign, so the {} samples were rounded",
            from.depth
        ));
    } else if depth != from.depth && !depth.is_float() {
        let clipped = from.depth.is_float()
            && samples::any_pixel(image, |pixel| !pixel.iter().all(|value| (0.0..=1.0).contains(value)));
        let more = if clipped { ", and those outside 0 to 1 were clipped" } else { "" };
        losses.push(format!("{format} cannot hold {} samples, so they became {depth}{more}", from.depth));
    }
    let flattens = from.channels.has_alpha() && !channels.has_alpha();
    if flattens && !samples::is_opaque(image) {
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
        fitted = samples::convert(image, channels, depth, &change)?;
    }
    if format == Format::Gif {
        fitted = gif::fit(fitted, options.background, &mut losses, &mut notes)?;
    }
    let metadata = fit_metadata(image.metadata(), channels, format, curved, options.metadata, &mut notes);
    Ok(Fitted { image: fitted.with_metadata(metadata), losses, notes })
}

/// The metadata for pixels that the format holds as they are.
pub fn unchanged(
    shape: Shape,
    metadata: &Metadata,
    format: Format,
    options: &FileOptions,
    notes: &mut Vec<String>,
) -> Result<Metadata> {
    check_size(shape, format)?;
    Ok(fit_metadata(metadata, shape.channels, format, false, options.metadata, notes))
}

/// What of `metadata` is wanted, and still true of pixels with these channels.
fn fit_metadata(
    metadata: &Metadata,
    channels: Channels,
    format: Format,
    curved: bool,
    keep: Option<KeepMetadata>,
    notes: &mut Vec<String>,
) -> Metadata {
    let keep = keep.unwrap_or(if metadata.redacted { KeepMetadata::Color } else { KeepMetadata::All });
    let mut kept = metadata.clone();
    if keep != KeepMetadata::All {
        (kept.exif, kept.resolution) = (None, None);
    }
    if keep == KeepMetadata::None || curved {
        kept.colour = Colour::default();
    }
    let holds_profile =
        matches!(format, Format::Png | Format::Jpeg | Format::WebP | Format::Tiff | Format::Gif);
    kept.colour.icc =
        kept.colour.icc.filter(|_| holds_profile).and_then(|profile| icc::for_channels(&profile, channels));
    let loses_profile = metadata.colour.icc.is_some() && kept.colour.icc.is_none();
    let loses_curve =
        format != Format::Png && metadata.colour.icc.is_none() && metadata.colour.chunks_deny_srgb();
    if keep != KeepMetadata::None && (loses_profile || loses_curve) {
        notes.push(format!(
            "the colour profile or gamma does not fit this {format} and was dropped; colours may shift"
        ));
    }
    kept
}
