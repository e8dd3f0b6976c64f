//! A colour that the user types is sRGB, and the picture that it is painted on may not be.

use std::cell::RefCell;

use moxcms::{Chromaticity, ColorPrimaries, ColorProfile};

use super::hdr::Hdr;
use super::icc;
use super::rgb::Color;
use crate::image::Depth;
use crate::image::metadata::Colour;

/// Returns the colour's samples in a picture with this colour space and depth.
pub fn samples(typed: Color, space: &Colour, depth: Depth) -> [f32; 3] {
    if typed == Color::rgb(0, 0, 0) || *space == Colour::default() {
        return typed.samples(depth);
    }
    // A transform takes milliseconds to make, and the files of a folder mostly share their space.
    type Key = (Color, Colour, bool);
    thread_local!(static LATEST: RefCell<Option<(Key, Option<[f32; 3]>)>> = RefCell::default());
    let key = (typed, space.clone(), depth.is_float());
    let shares = LATEST.with_borrow_mut(|latest| {
        latest.take_if(|(known, _)| *known != key);
        latest.get_or_insert_with(|| (key, converted(typed, space, depth.is_float()))).1
    });
    shares.map_or(typed.samples(depth), |shares| shares.map(|share| share * depth.full_scale()))
}

/// Returns the samples with white as 1, or `None` if the space is sRGB's or cannot be made out.
fn converted(typed: Color, space: &Colour, is_float: bool) -> Option<[f32; 3]> {
    let light = typed.samples(Depth::F32);
    let srgb = ColorProfile::new_srgb();
    if let Some(hdr) = Hdr::of(space) {
        return Some(hdr.signal_of(light));
    }
    if is_float && let Some(points) = space.chromaticities {
        let [red, green, blue, white] = points.map(|[x, y]| Chromaticity::new(x, y));
        let mut own = srgb.clone();
        own.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        let weigh = |row: [f32; 3]| row.iter().zip(light).map(|(weight, own)| weight * own).sum::<f32>();
        let samples = icc::matrix_between(&srgb, &own).map(weigh);
        return samples.iter().all(|own| own.is_finite()).then_some(samples);
    }
    if typed == Color::rgb(255, 255, 255) {
        return None;
    }
    let profile = icc::profile_of(space)?;
    if icc::is_srgb(&profile) {
        // Floats that have this profile are on its curve.
        return is_float.then(|| typed.0.map(|level| f32::from(level) / 255.0));
    }
    let transform = icc::rgb_transform(&srgb, &icc::parsed_for_rgb(&profile)?)?;
    let mut levels = [0_u16; 3];
    transform.transform(&typed.0.map(|level| u16::from(level) * 257), &mut levels).ok()?;
    Some(levels.map(|level| f32::from(level) / 65535.0))
}
