//! Makes an image into one that a format can hold, and says what that cost.

use super::file_options::{FileOptions, KeepMetadata};
use super::format::Format;
use super::interface::{Remarks, Writer};
pub use super::metadata::fit::{Fitting, fit_metadata};
use super::plain;
use crate::color::hdr::Hdr;
use crate::color::rgb::luma;
use crate::color::{icc, srgb, typed};
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::outcome::warning::Warning;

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

/// Refuses a depth that was asked for and that the format lacks.
pub fn check_depth(format: Format, options: &FileOptions) -> Result<()> {
    match options.depth {
        Some(depth) if (format.writer()?.depth)(depth) != depth => {
            Err(Error::usage(format!("{format} cannot hold {depth} samples; TIFF holds every depth")))
        }
        _ => Ok(()),
    }
}

/// Whether pixels of this shape must be brought to sRGB before they are written.
pub fn needs_srgb(shape: Shape, metadata: &Metadata, format: Format, options: &FileOptions) -> bool {
    let colour = &metadata.colour;
    let holds_code_points = format.writer().is_ok_and(|writer| writer.holds_gamma);
    if Hdr::of(colour).is_some() {
        let is_said = holds_code_points && options.metadata != Some(KeepMetadata::None);
        // VP9 has alpha only with 8 bits.
        let is_deep = match format {
            Format::WebM => !shape.channels.has_alpha(),
            _ => format.is_video() || shape.depth != Depth::U8,
        };
        return options.to_srgb || !is_said || !is_deep;
    }
    // A video has no place for a profile.
    let cannot_be_said = format.is_video() && !(holds_code_points && colour.code_points().is_some());
    (options.to_srgb || cannot_be_said) && (colour.icc.is_some() || colour.chunks_deny_srgb())
}

/// Whether the format can say what the indices of a picture look like.
pub fn holds_palette(shape: Shape, metadata: &Metadata, format: Format) -> bool {
    let Some(writer) = format.writer().ok().filter(|writer| writer.holds_palette) else { return false };
    if writer.holds_rasters {
        metadata.palette.iter().flat_map(|palette| &**palette).all(|entry| entry[3] == u16::MAX)
    } else {
        shape.pixel_bytes() == 1 && metadata.raster.nodata.is_none()
    }
}

/// Converts an image to sRGB if it [`needs_srgb`].
pub fn in_srgb(image: &Image, fitting: Fitting, remarks: &mut Remarks) -> Result<Image> {
    let Fitting { format, options, .. } = fitting;
    let hdr = Hdr::of(&image.metadata().colour);
    if !needs_srgb(image.shape(), image.metadata(), format, options) {
        // HDR's floats are on its curve already, and are not linear light.
        let is_curved_float = hdr.is_some() && image.depth().is_float();
        if is_curved_float {
            let integers = convert::map_pixels(image, image.channels(), Depth::U16, &|_| ())?;
            return Ok(integers.with_metadata(image.metadata().clone()));
        }
        return Ok(image.clone());
    }
    if let Some(hdr) = hdr {
        if !options.to_srgb {
            remarks.losses.push(Loss::Hdr { format: format.name() });
        }
        let is_shallow = format.is_video()
            || image.depth() == Depth::U8
            || (format.writer()?.depth)(Depth::U16) == Depth::U8;
        return hdr.tone_mapped(image, if is_shallow { Depth::U8 } else { Depth::U16 });
    }
    let converted = match icc::profile_of(&image.metadata().colour) {
        Some(profile) => icc::to_srgb(image, &profile)?,
        None => None,
    };
    if converted.is_none() && options.to_srgb {
        remarks.notes.push(Warning::NoProfileForSrgb);
    }
    Ok(converted.unwrap_or_else(|| image.clone()))
}

/// Turns whatever the format cannot say about the samples into the samples that look that way.
pub fn in_plain_colours(image: &Image, fitting: Fitting, remarks: &mut Remarks) -> Result<Image> {
    let Fitting { format, options, .. } = fitting;
    let is_converted = needs_srgb(image.shape(), image.metadata(), format, options);
    let holds_rasters = format.writer()?.holds_rasters;
    // The frames of an animation share one palette, and a stack's pages need not.
    let is_animation = fitting.frames != Some(1) && !holds_rasters;
    let keeps_palette =
        holds_palette(image.shape(), image.metadata(), format) && !is_converted && !is_animation;
    let loses_palette = image.metadata().palette.is_some() && !keeps_palette;
    if loses_palette {
        remarks.losses.push(Loss::Palette);
    }
    let has_place = holds_rasters && !is_converted && !loses_palette;
    let plain = if has_place { image.clone() } else { plain::as_it_looks(image, keeps_palette)? };
    in_srgb(&plain, fitting, remarks)
}

/// Returns the image as the format can hold it, and adds to `remarks` what that cost.
pub fn fit(image: &Image, fitting: Fitting, remarks: &mut Remarks) -> Result<Image> {
    let Fitting { format, options, .. } = fitting;
    let writer = format.writer()?;
    let image = &in_plain_colours(image, fitting, remarks)?;
    let from = image.shape();
    check_size(from, format)?;
    if !writer.holds_rasters && !image.bands.is_empty() {
        remarks.losses.push(Loss::Bands { format: format.name(), count: image.bands.len() });
    }
    let Shape { channels, depth, .. } = nearest(from, writer, options);
    let losses = &mut remarks.losses;
    // Signed and 32-bit integers are measurements, which keep their numbers as far as they can.
    let are_counts = image.metadata().raster.integers.is_some();
    let count_scale = if are_counts && !depth.is_float() { depth.full_scale() } else { 1.0 };
    let numbers_objects = image.metadata().raster.numbers_objects;
    if numbers_objects && depth == Depth::U8 {
        return Err(Error::unsupported(format!(
            "{} cannot number objects; write a PNG or a TIFF",
            format.name()
        )));
    } else if numbers_objects && count_scale != 1.0 {
        return Err(Error::unsupported(format!(
            "{} cannot number more than 65,535 objects; write a TIFF",
            format.name()
        )));
    }
    if count_scale != 1.0 {
        losses.push(Loss::Clipped { format: format.name(), largest: count_scale });
    } else if depth != from.depth && !depth.is_float() {
        let is_clipped = from.depth.is_float()
            && convert::any_pixel(image, |pixel| !pixel.iter().all(|value| (0.0..=1.0).contains(value)));
        losses.push(Loss::Depth { format: format.name(), from: from.depth, to: depth, is_clipped });
    }
    let flattens = from.channels.has_alpha() && !channels.has_alpha();
    if flattens && !convert::is_opaque(image) {
        losses.push(Loss::Alpha { format: format.name() });
    }
    let to_grey = from.channels.has_colour() && !channels.has_colour();
    if to_grey {
        losses.push(Loss::Colour { format: format.name() });
    }

    // Integers are sRGB and floats are linear light, unless a profile says otherwise. A mask's values are neither.
    let was_light = icc::is_light(&image.metadata().colour, from.depth);
    let is_light = depth.is_float() && (was_light || !writer.holds_profile);
    let curved = was_light != is_light && !image.metadata().is_bare && !are_counts;
    let ground = typed::samples(options.background, &image.metadata().colour, from.depth)
        .map(|level| level / from.depth.full_scale());
    let curves = curved.then(|| (srgb::fast_to_linear(), srgb::fast_from_linear()));
    let change = |[colour @ .., alpha]: &mut [f32; 4]| {
        for (value, ground) in colour.iter_mut().zip(ground) {
            *value /= count_scale;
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
    if curved || (channels, depth) != (from.channels, from.depth) {
        fitted = convert::map_pixels(image, channels, depth, &change)?;
    }
    if let Some(adapt) = writer.adapt {
        fitted = adapt(image, fitted, options, remarks)?;
    }
    if !writer.holds_rasters {
        fitted.bands.clear();
    }
    let metadata = fit_metadata(image.metadata(), fitted.shape(), curved, fitting, remarks)?;
    Ok(fitted.with_metadata(metadata))
}
