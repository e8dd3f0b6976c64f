//! Decides what of an image's metadata is written: what is wanted, has a place, and is still true.

use std::sync::Arc;

use super::{exif, location};
use crate::codec::file_options::{FileOptions, KeepMetadata};
use crate::codec::format::Format;
use crate::codec::interface::{Remarks, Writer};
use crate::codec::tiff::{description, geotiff};
use crate::color::hdr::Hdr;
use crate::color::icc;
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::raster::{Raster, Stack};
use crate::image::metadata::{Captions, Colour, Metadata};
use crate::image::transform::Transform;
use crate::image::{Channels, Shape};
use crate::outcome::warning::Warning;

/// The file that an image is fitted to.
#[derive(Clone, Copy)]
pub struct Fitting<'a> {
    pub format: Format,
    pub options: &'a FileOptions,
    /// The number of frames that the file gets, if that is known.
    pub frames: Option<usize>,
    pub replaces_input: bool,
}

/// Returns the metadata to write with pixels of this shape. They are `curved` if they went between
/// sRGB and linear light.
pub fn fit_metadata(
    metadata: &Metadata,
    shape: Shape,
    curved: bool,
    fitting: Fitting,
    remarks: &mut Remarks,
) -> Result<Metadata> {
    let Fitting { format, options, .. } = fitting;
    let Remarks { losses, notes } = remarks;
    let transform = metadata.transform;
    let writer = format.writer()?;
    let keep = options.kept_metadata(metadata, fitting.replaces_input);
    let mut kept = Metadata { transform: Transform::SAME, ..metadata.clone() };
    losses.append(&mut kept.left_out);
    if keep == KeepMetadata::NoPlace && location::drop_from(&mut kept) {
        notes.push(Warning::PlaceDropped);
    }
    match keep {
        KeepMetadata::All | KeepMetadata::NoPlace if transform.is_scaled() => {
            kept.exif = kept.exif.and_then(|exif| exif::rescaled(&exif, transform.scale));
            kept.resolution = kept.resolution.map(|dots| transform.density(dots));
        }
        KeepMetadata::All | KeepMetadata::NoPlace => {}
        KeepMetadata::Credit => {
            kept.exif = kept.exif.and_then(|exif| exif::credits(&exif));
            kept.resolution = None;
            kept.captions = kept.captions.credits();
        }
        KeepMetadata::Color | KeepMetadata::None => {
            kept.exif = None;
            kept.resolution = None;
            kept.captions = Captions::default();
        }
    }
    if transform.is_reframed && kept.captions.drop_framing() {
        losses.push(Loss::UntrueOfCrop);
    }
    let dropped = kept.captions.fit(writer.captions);
    if !dropped.is_empty() {
        losses.push(Loss::NoRoom { format: format.name(), what: dropped.join(" and ") });
    }

    let is_kept = keep != KeepMetadata::None && !curved;
    // A palette's entries are colours, whatever its indices are stored as.
    let channels =
        if metadata.palette.is_some() && !writer.holds_rasters { Channels::Rgb } else { shape.channels };
    kept.colour = if is_kept { fit_colour(&metadata.colour, channels, writer) } else { Colour::default() };
    if colours_shift(&metadata.colour, &kept.colour, curved, keep) {
        if keep == KeepMetadata::None {
            notes.push(Warning::ProfileDropped);
        } else {
            losses.push(Loss::Profile { format: format.name() });
        }
    }
    if kept.pixel_aspect.is_some() && format != Format::Exr {
        notes.push(Warning::NonSquarePixels { format: format.name() });
    }
    kept.pixel_aspect =
        kept.pixel_aspect.map(|aspect| aspect * (transform.scale[1] / transform.scale[0]) as f32);
    kept.raster = fit_raster(kept.raster, transform, shape, keep, fitting, remarks)?;
    Ok(kept)
}

fn fit_colour(colour: &Colour, channels: Channels, writer: &Writer) -> Colour {
    let profile = if writer.holds_gamma { colour.icc.clone() } else { icc::profile_of(colour) };
    let mut png_chunks = if writer.holds_gamma { colour.png_chunks.clone() } else { Vec::new() };
    // Viewers know HDR by the chunk, and not by the same code points inside a profile.
    if writer.holds_gamma && !png_chunks.iter().any(|(name, _)| name == b"cICP") {
        let needs_chunk = Hdr::of(colour).is_some() || !writer.holds_profile;
        if needs_chunk && let Some([primaries, transfer, _, range]) = colour.code_points() {
            png_chunks.push((*b"cICP", vec![primaries, transfer, 0, range]));
        }
    }
    Colour {
        icc: profile
            .filter(|_| writer.holds_profile)
            .and_then(|profile| icc::for_channels(&profile, channels)),
        png_chunks,
        chromaticities: colour.chromaticities,
    }
}

fn colours_shift(before: &Colour, after: &Colour, curved: bool, keep: KeepMetadata) -> bool {
    let is_still_said = after.icc.is_some() || after.code_points().is_some();
    match &before.icc {
        Some(profile) => !is_still_said && (keep != KeepMetadata::None || !icc::is_srgb(profile)),
        None => before.chunks_deny_srgb() && !is_still_said && (curved || !after.chunks_deny_srgb()),
    }
}

fn fit_raster(
    mut raster: Raster,
    transform: Transform,
    shape: Shape,
    keep: KeepMetadata,
    Fitting { format, options, frames, replaces_input }: Fitting,
    Remarks { losses, notes }: &mut Remarks,
) -> Result<Raster> {
    if !format.writer()?.holds_rasters {
        let has_axes = raster.stack.is_some_and(|stack| stack.pages > 1);
        let has_nodata = raster.nodata.is_some() && options.nodata.is_none();
        let held = [
            // A world file is written beside the output.
            (raster.georeference.is_some() && options.world.is_none(), "georeferencing"),
            (has_nodata, "no-data value"),
            (has_axes, "axes"),
        ];
        for (is_held, what) in held {
            if is_held {
                notes.push(Warning::NeedsTiff { format: format.name(), what });
            }
        }
        return Ok(Raster::default());
    }
    if !keep.keeps_descriptions() {
        raster.gdal_items = None;
        if raster.georeference.take().is_some() {
            notes.push(Warning::GeoreferenceDropped);
        }
    }
    // GDAL would show the original's overviews from the file that this item names.
    raster.gdal_items = raster.gdal_items.and_then(|items| geotiff::without_items(&items, "OVERVIEW_FILE"));
    if raster.is_rescaled {
        for name in ["SCALE", "OFFSET", "UNITTYPE"] {
            raster.gdal_items = raster.gdal_items.and_then(|items| geotiff::without_items(&items, name));
        }
    }
    raster.georeference = raster.georeference.map(|place| Arc::new(geotiff::moved(&place, transform)));
    if let Some(stack) = raster.stack.take().filter(|_| keep != KeepMetadata::None) {
        let has_pages = frames == Some(stack.pages) && shape.channels == stack.shape.channels;
        let mut rewritten =
            description::rewritten(&stack, shape, transform, has_pages, !keep.keeps_descriptions());
        // A file that keeps its name can stay one of a set.
        if !replaces_input {
            rewritten = rewritten.and_then(description::self_contained);
        }
        if description::loses_regions(&stack, shape, transform) {
            losses.push(Loss::Description("regions of interest"));
        }
        if !has_pages && stack.pages > 1 || rewritten.is_none() {
            losses.push(Loss::StackDescription);
        }
        raster.stack = rewritten.map(|description| Arc::new(Stack { description, ..Stack::clone(&stack) }));
    }
    // A stack's axes include their scale.
    let scale = raster.scale.filter(|_| keep.keeps_descriptions() || raster.stack.is_some());
    raster.scale = scale.map(|(density, unit)| (transform.density(density), unit));
    Ok(raster)
}
