//! Keeps a colour profile and its pixels in step.

use moxcms::{ColorProfile, Layout, TransformOptions};
use rayon::prelude::*;

use super::convert;
use crate::error::Result;
use crate::image::sample::with_sample;
use crate::image::{Channels, Image, Shape};

/// The profile for pixels with these channels, if it or a translation of it describes them.
pub fn for_channels(profile: &[u8], channels: Channels) -> Option<Vec<u8>> {
    match (profile.get(16..20)?, channels.has_colour()) {
        (b"RGB ", true) | (b"GRAY", false) => Some(profile.to_vec()),
        // Equal red, green and blue on the grey's own curve are the same greys.
        (b"GRAY", true) => {
            let curve = ColorProfile::new_from_slice(profile).ok()?.gray_trc?;
            let mut rgb = ColorProfile::new_srgb();
            [rgb.red_trc, rgb.green_trc, rgb.blue_trc] = [(); 3].map(|()| Some(curve.clone()));
            (rgb.cicp, rgb.description) = (None, None);
            let mut bytes = rgb.encode().ok()?;
            // The time of writing, which would make each run's output differ.
            bytes.get_mut(24..36)?.copy_from_slice(&profile[24..36]);
            Some(bytes)
        }
        _ => None,
    }
}

/// Converts four channels of ink to sRGB: through the profile if there is one that can be used,
/// which is then spent, else by plain multiplication.
pub fn cmyk_to_rgb(inks: &Image, profile: Option<Vec<u8>>, losses: &mut Vec<String>) -> Result<Image> {
    losses.push("its CMYK inks were converted to RGB".into());
    let transform = profile.and_then(|profile| {
        let parsed =
            ColorProfile::new_from_slice(&profile).ok().filter(|_| profile.get(16..20) == Some(b"CMYK"));
        let (target, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        let made = parsed
            .and_then(|cmyk| cmyk.create_transform_16bit(Layout::Rgba, &target, Layout::Rgb, options).ok());
        if made.is_none() {
            losses.push("its CMYK profile cannot be used, so the colours are approximate".into());
        }
        made
    });
    let shape = Shape { channels: Channels::Rgb, ..inks.shape() };
    with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        let runs = target.par_chunks_mut(3 * convert::RUN).zip(inks.view::<T>().par_chunks(4 * convert::RUN));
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
