//! Brings one picture into another's colour space.

use moxcms::ColorProfile;

use super::hdr::Hdr;
use super::{icc, srgb};
use crate::error::Result;
use crate::image::metadata::Colour;
use crate::image::{Channels, Depth, Image, convert};

/// Returns the image with these channels, as samples of this depth would show its colours in that space.
pub fn in_space(image: &Image, space: &Colour, channels: Channels, depth: Depth) -> Result<Image> {
    let own = &image.metadata().colour;
    let is_light = icc::is_light(own, image.depth());
    let wants_light = icc::is_light(space, depth);
    if image.metadata().is_bare || (is_light == wants_light && (is_light || own == space)) {
        return convert::map_pixels(image, channels, depth, &|_| ());
    }
    if let Some(hdr) = Hdr::of(own) {
        return in_space(&hdr.tone_mapped(image, Depth::U16)?, space, channels, depth);
    }
    let hdr = Hdr::of(space);
    let from = profile(own, is_light);
    let to = profile(space, wants_light || hdr.is_some());
    let mut transform = None;
    if from.is_some() || to.is_some() {
        let [from, to] = [from, to].map(|profile| profile.unwrap_or_else(ColorProfile::new_srgb));
        transform = icc::rgb_transform(&from, &to);
    }
    convert::map_pixels(image, channels, depth, &|[colour @ .., _]| {
        if is_light {
            *colour = colour.map(|value| srgb::from_linear(value.into()) as f32);
        }
        if let Some(transform) = &transform {
            let mut levels = [0; 3];
            _ = transform.transform(&colour.map(|value| (value * 65535.0 + 0.5) as u16), &mut levels);
            *colour = levels.map(|level| f32::from(level) / 65535.0);
        }
        if wants_light || hdr.is_some() {
            let light = colour.map(|value| srgb::to_linear(value.into()) as f32);
            *colour = hdr.map_or(light, |hdr| hdr.signal_of(light));
        }
    })
}

/// Returns a space's profile for RGB, unless it is sRGB or is converted through linear light.
fn profile(space: &Colour, goes_by_light: bool) -> Option<ColorProfile> {
    let profile = icc::profile_of(space).filter(|profile| !goes_by_light && !icc::is_srgb(profile))?;
    icc::parsed_for_rgb(&profile)
}
