//! The twin of `kernels/adjust/adjust.cu`.

use super::abi::Tones;
use crate::error::Result;
use crate::image::view::ImageView;
use crate::image::{Channels, Image, Shape};
use crate::missing;
use crate::simd::{Isa, vectorized};

pub fn adjust(isa: Isa, source: ImageView, channels: Channels, tones: Tones) -> Result<Image> {
    let count = source.channels().count();
    Image::painted(Shape { channels, ..source.shape() }, &|y| {
        let before = source.widened_row(y);
        let mut row = before.clone();
        vectorized!(isa, {
            row.iter_mut().for_each(|value| *value = tones.toned(*value));
            match count {
                3 => tones.mix_colours::<3>(&mut row),
                4 => tones.mix_colours::<4>(&mut row),
                _ => {}
            }
            row.iter_mut().for_each(|value| *value *= tones.white);
        });
        if !tones.no_data.is_nan() || source.depth().is_float() {
            for (value, &before) in row.iter_mut().zip(&before) {
                *value = tones.minding_no_data(*value, before, source.depth().is_float());
            }
        }
        if channels.has_alpha() {
            for alpha in (count - 1..row.len()).step_by(count) {
                row[alpha] = before[alpha];
            }
        }
        if channels == source.channels() {
            return row;
        }
        // The three colours now hold one grey, so only red and any alpha are kept.
        row.chunks(count).flat_map(|pixel| pixel.iter().step_by(3)).copied().collect()
    })
}

impl Tones {
    #[inline(always)]
    fn limited(self, value: f32) -> f32 {
        if self.clamps != 0 { value.clamp(0.0, 1.0) } else { value }
    }

    #[inline(always)]
    fn toned(self, sample: f32) -> f32 {
        let levelled = self.limited((sample - self.black) * self.gain);
        self.limited(self.limited(levelled * self.brightness) * self.contrast + (0.5 - 0.5 * self.contrast))
    }

    #[inline(always)]
    fn mix_colours<const CHANNELS: usize>(self, row: &mut [f32]) {
        if self.saturation != 1.0 {
            for pixel in row.as_chunks_mut::<CHANNELS>().0 {
                let grey = (0.213 * pixel[0] + 0.715 * pixel[1] + 0.072 * pixel[2]) * (1.0 - self.saturation);
                pixel[..3]
                    .iter_mut()
                    .for_each(|value| *value = self.limited(*value * self.saturation + grey));
            }
        }
        if self.to_grey != 0 {
            for pixel in row.as_chunks_mut::<CHANNELS>().0 {
                let grey = self.limited(0.2126 * pixel[0] + 0.7152 * pixel[1] + 0.0722 * pixel[2]);
                pixel[..3].fill(grey);
            }
        }
    }

    fn minding_no_data(self, value: f32, before: f32, is_float: bool) -> f32 {
        if before == self.no_data || before.is_nan() {
            before
        } else {
            missing::other_than(self.no_data, value, self.white, is_float)
        }
    }
}
