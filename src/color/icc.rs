//! Keeps a colour profile and its pixels in step.

use std::sync::{Arc, LazyLock};

use moxcms::{
    CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients, ToneReprCurve,
    Transform16BitExecutor, TransformOptions,
};
use rayon::prelude::*;

use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Colour, Metadata};
use crate::image::sample::with_sample;
use crate::image::{Channels, Depth, Image, Shape, convert};

/// The profile for pixels with these channels, if it or a translation of it describes them.
pub fn for_channels(profile: &[u8], channels: Channels) -> Option<Vec<u8>> {
    match (profile.get(16..20)?, channels.has_colour()) {
        (b"RGB ", true) | (b"GRAY", false) => Some(profile.to_vec()),
        // Equal red, green and blue on the grey's own curve are the same greys.
        (b"GRAY", true) => {
            let curve = ColorProfile::new_from_slice(profile).ok()?.gray_trc?;
            let mut rgb = ColorProfile::new_srgb();
            rgb.red_trc = Some(curve.clone());
            rgb.green_trc = Some(curve.clone());
            rgb.blue_trc = Some(curve);
            rgb.cicp = None;
            rgb.description = None;
            encoded(&rgb)
        }
        (b"RGB ", false) => {
            let mut grey = ColorProfile::new_gray_with_gamma(1.0);
            grey.gray_trc = Some(curve_of(profile)?);
            encoded(&grey)
        }
        _ => None,
    }
}

/// Parses a profile as one for RGB, translating it if it is for grey.
pub fn parsed_for_rgb(profile: &[u8]) -> Option<ColorProfile> {
    ColorProfile::new_from_slice(&for_channels(profile, Channels::Rgb)?).ok()
}

/// Returns the transform of 16-bit RGB from one profile to another, if there is one.
pub fn rgb_transform(from: &ColorProfile, to: &ColorProfile) -> Option<Arc<Transform16BitExecutor>> {
    from.create_transform_16bit(Layout::Rgb, to, Layout::Rgb, TransformOptions::default()).ok()
}

/// Returns the profile's bytes with a fixed date, so that each run's output is the same.
fn encoded(profile: &ColorProfile) -> Option<Vec<u8>> {
    let mut bytes = profile.encode().ok()?;
    bytes.get_mut(24..36)?.copy_from_slice([2026_u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    Some(bytes)
}

pub fn adobe_rgb() -> Vec<u8> {
    encoded(&ColorProfile::new_adobe_rgb()).expect("a built-in profile encodes")
}

/// Returns what says that pixels have the primaries and the transfer curve of these ITU-T H.273 code points.
pub fn colour_of_code_points(primaries: u8, transfer: u8) -> Colour {
    // Still pictures that leave these open, or have video's ordinary curves, are shown as sRGB.
    let primaries = if primaries == 2 { 1 } else { primaries };
    let transfer = if matches!(transfer, 1 | 2 | 6) { 13 } else { transfer };
    if (primaries, transfer) == (1, 13) {
        return Colour::default();
    }
    Colour {
        icc: profile_of_code_points(primaries, transfer).as_ref().and_then(encoded),
        png_chunks: vec![(*b"cICP", vec![primaries, transfer, 0, 1])],
        chromaticities: None,
    }
}

/// Returns a profile for such code points.
pub fn profile_of_code_points(primaries: u8, transfer: u8) -> Option<ColorProfile> {
    Some(ColorProfile::new_from_cicp(CicpProfile {
        color_primaries: primaries.try_into().ok()?,
        transfer_characteristics: transfer.try_into().ok()?,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    }))
}

/// Returns the rows of the matrix from one profile's linear light to another's.
pub fn matrix_between(from: &ColorProfile, to: &ColorProfile) -> [[f32; 3]; 3] {
    // Each row sums to 1, so that the rounding of a profile's numbers does not tint its greys.
    from.transform_matrix(to).v.map(|row| row.map(|weight| (weight / row.iter().sum::<f64>()) as f32))
}

/// Returns the profile that says what the samples' colours are. A PNG may have only code points.
pub fn profile_of(colour: &Colour) -> Option<Vec<u8>> {
    if colour.icc.is_some() {
        return colour.icc.clone();
    }
    let [primaries, transfer, ..] = colour.code_points()?;
    colour_of_code_points(primaries, transfer).icc
}

/// Whether a picture looks the same without this profile. One that cannot be parsed changes nothing either.
pub fn is_srgb(profile: &[u8]) -> bool {
    let Ok(parsed) = ColorProfile::new_from_slice(profile) else { return true };
    let is_grey = parsed.color_space == DataColorSpace::Gray;
    let (layout, probes): (_, &[u8]) = if is_grey {
        (Layout::Gray, &[40, 128])
    } else {
        (Layout::Rgb, &[200, 60, 40, 60, 200, 40, 40, 60, 200])
    };
    let expected: Vec<u8> =
        probes.iter().flat_map(|&level| vec![level; if is_grey { 3 } else { 1 }]).collect();
    let mut shown = expected.clone();
    let transform = parsed.create_transform_8bit(
        layout,
        &ColorProfile::new_srgb(),
        Layout::Rgb,
        TransformOptions::default(),
    );
    _ = transform.and_then(|transform| transform.transform(probes, &mut shown));
    shown.iter().zip(expected).all(|(own, expected)| own.abs_diff(expected) <= 4)
}

fn cmyk_transform(profile: &[u8]) -> Option<Arc<Transform16BitExecutor>> {
    if profile.get(16..20)? != b"CMYK" {
        return None;
    }
    let cmyk = ColorProfile::new_from_slice(profile).ok()?;
    let srgb = ColorProfile::new_srgb();
    cmyk.create_transform_16bit(Layout::Rgba, &srgb, Layout::Rgb, TransformOptions::default()).ok()
}

/// Converts four channels of ink to sRGB: through the profile if there is one that can be used,
/// and otherwise by plain multiplication.
pub fn cmyk_to_rgb(inks: &Image, profile: Option<Vec<u8>>, losses: &mut Vec<Loss>) -> Result<Image> {
    losses.push(Loss::Inks);
    let transform = profile.as_deref().and_then(cmyk_transform);
    if profile.is_some() && transform.is_none() {
        losses.push(Loss::InksProfile);
    }
    let shape = Shape { channels: Channels::Rgb, ..inks.shape() };
    with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        let runs = target.par_chunks_mut(3 * convert::RUN).zip(inks.data::<T>().par_chunks(4 * convert::RUN));
        runs.for_each(|(rgb, inks)| {
            let inks = convert::normalised(inks);
            let mut light = vec![0_u16; rgb.len()];
            let deep = || inks.iter().map(|ink| (ink * 65535.0).round() as u16).collect::<Vec<_>>();
            let values: Vec<f32> = match transform.as_ref().map(|transform| transform.transform(&deep(), &mut light)) {
                Some(Ok(())) => light.iter().map(|&level| f32::from(level) / 65535.0).collect(),
                _ => inks.as_chunks().0.iter().flat_map(|[c, m, y, k]| [c, m, y].map(|ink| (1.0 - ink) * (1.0 - k))).collect(),
            };
            convert::store_normalised(values, rgb);
        });
        Ok(())
    }))
}

/// Returns the image in sRGB and with no profile, or `None` if its profile cannot be used.
pub fn to_srgb(image: &Image, profile: &[u8]) -> Result<Option<Image>> {
    let shape = image.shape();
    let metadata = Metadata { colour: Colour::default(), ..Metadata::clone(image.metadata()) };
    if is_srgb(profile) && ColorProfile::new_from_slice(profile).is_ok() {
        return Ok(Some(image.clone().with_metadata(metadata)));
    }
    if shape.depth.is_float() {
        return Ok(None);
    }
    let Some(source) = parsed_for_rgb(profile) else { return Ok(None) };
    let Some(transform) = rgb_transform(&source, &ColorProfile::new_srgb()) else { return Ok(None) };
    let count = shape.channels.count();
    let colours = if shape.channels.has_colour() { 3 } else { 1 };
    let mut converted = with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        let runs = target.par_chunks_mut(count * convert::RUN).zip(image.data::<T>().par_chunks(count * convert::RUN));
        runs.for_each(|(target, source)| {
            let mut values = convert::normalised(source);
            let deep = |pixel: &[f32]| [0, 1, 2].map(|channel| (pixel[channel % colours] * 65535.0 + 0.5) as u16);
            let before: Vec<u16> = values.chunks(count).flat_map(deep).collect();
            let mut after = before.clone();
            _ = transform.transform(&before, &mut after);
            for (pixel, levels) in values.chunks_mut(count).zip(after.chunks(3)) {
                pixel[..colours].iter_mut().zip(levels).for_each(|(value, &level)| *value = f32::from(level) / 65535.0);
            }
            convert::store_normalised(values, target);
        });
        Ok(())
    }))?;
    converted.bands.clone_from(&image.bands);
    Ok(Some(converted.with_metadata(metadata)))
}

/// Returns a profile's curve for grey, or for green.
fn curve_of(profile: &[u8]) -> Option<ToneReprCurve> {
    let parsed = ColorProfile::new_from_slice(profile).ok()?;
    parsed.gray_trc.or(parsed.green_trc)
}

/// Whether samples of this depth are linear light. Floats are, unless their profile gives them a curve.
pub fn is_light(colour: &Colour, depth: Depth) -> bool {
    let middle = || Some(curve_of(colour.icc.as_deref()?)?.make_linear_evaluator().ok()?.evaluate_value(0.5));
    depth.is_float()
        && !colour.code_points().is_some_and(|[_, transfer, ..]| matches!(transfer, 16 | 18))
        && middle().is_none_or(|light| light > 0.45)
}

/// Gives integers that are to become floats a profile, so that they are not taken for linear light.
pub fn state_curve(colour: &mut Colour) {
    static SRGB: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| encoded(&ColorProfile::new_srgb()));
    colour.icc = profile_of(colour).or_else(|| SRGB.clone());
}
