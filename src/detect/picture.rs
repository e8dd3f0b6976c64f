//! A frame as a model is to see it: in bytes of red, green and blue, at any size.

use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::missing;
use crate::ops::convert::abi::Recoding;

/// Returns the frame at each of these sizes. Its own device does the scaling.
pub fn at_sizes(backend: &Backend, frame: &Buffer, sizes: &[[usize; 2]]) -> Result<Vec<Image>> {
    let Shape { channels, depth, .. } = frame.shape();
    // A face under transparent pixels is still in the file.
    let mut opaque = frame.clone();
    if channels.has_alpha() {
        opaque = Recoding::PLAIN.run(backend, frame, Channels::new(channels.has_colour(), false), depth)?;
    }
    let own = Window::whole(frame.shape()).size();
    let mut exposure = None;
    let mut levels: Vec<Image> = Vec::new();
    for &size in sizes {
        // The searches of a picture on its side ask for one size twice.
        if let Some(known) = levels.iter().find(|level| [level.width(), level.height()] == size) {
            levels.push(known.clone());
            continue;
        }
        let image = if size == own {
            backend.download(&opaque)?
        } else {
            let filters = [0, 1].map(|axis| {
                ResizeFilter::Linear.along(own[axis], 0.0, own[axis] as f64 / size[axis] as f64, size[axis])
            });
            backend.download(&missing::resample(backend, &opaque, filters, false, !depth.is_float())?)?
        };
        levels.push(if depth == Depth::U8 {
            image
        } else {
            exposure.get_or_insert_with(|| Exposure::of(&image)).bytes(&image)?
        });
    }
    Ok(levels)
}

/// How deep samples are made to look like a photo's. They may fill little of their range, or be linear light.
struct Exposure {
    gain: f32,
    is_lifted: bool,
}

impl Exposure {
    fn of(image: &Image) -> Self {
        const ROWS: usize = 64;
        let rows = (0..image.height()).step_by(image.height().div_ceil(ROWS));
        let mut samples: Vec<f32> =
            rows.flat_map(|y| image.view().widened_row(y)).filter(|own| own.is_finite()).collect();
        samples.sort_unstable_by(f32::total_cmp);
        let percentile = |percent: usize| {
            samples.get(samples.len() * percent / 100).map_or(0.0, |own| own / image.depth().full_scale())
        };
        let bright = percentile(99);
        let gain = if bright <= 0.0 || (0.25..=1.0).contains(&bright) { 1.0 } else { bright.recip() };
        Self { gain, is_lifted: image.depth().is_float() && gain * percentile(50) < 0.25 }
    }

    fn bytes(&self, image: &Image) -> Result<Image> {
        convert::map_pixels(image, image.channels(), Depth::U8, &|[colour @ .., _]| {
            for level in colour {
                *level =
                    if self.is_lifted { (*level * self.gain).max(0.0).sqrt() } else { *level * self.gain };
            }
        })
    }
}
