//! HDR's two curves, PQ and HLG, and the tone mapping that brings them to sRGB.
//!
//! Light is counted in reference whites, which ITU-R BT.2408 puts at 203 cd/m².

use std::sync::LazyLock;

use moxcms::ColorProfile;

use super::{icc, srgb};
use crate::error::Result;
use crate::image::metadata::{Colour, Metadata};
use crate::image::{Depth, Image, convert};

const REFERENCE_WHITE: f32 = 203.0;
const PQ_PEAK: f32 = 10_000.0 / REFERENCE_WHITE;
/// HLG is shown as on its reference display, whose system gamma this is.
const HLG_PEAK: f32 = 1000.0 / REFERENCE_WHITE;
const HLG_GAMMA: f32 = 1.2;
/// Light up to here stays as it is. Reference white then comes to 0.8, and BT.2390's curve gives 0.78.
const KNEE: f32 = 0.6;

/// These are the constants of BT.2100.
const PQ_M: [f64; 2] = [2610.0 / 16384.0, 2523.0 / 32.0];
const PQ_C: [f64; 3] = [3424.0 / 4096.0, 2413.0 / 128.0, 2392.0 / 128.0];
const HLG_ABC: [f64; 3] = [0.178_832_77, 0.284_668_92, 0.559_910_73];
const BT_2020_LUMINANCE: [f32; 3] = [0.2627, 0.678, 0.0593];
const SRGB_LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

#[derive(Clone, Copy, PartialEq)]
enum Curve {
    Pq,
    Hlg,
}

/// How an HDR picture's samples stand for light.
#[derive(Clone, Copy)]
pub struct Hdr {
    curve: Curve,
    primaries: u8,
    is_full_range: bool,
}

fn dot(weights: [f32; 3], colour: [f32; 3]) -> f32 {
    weights[0] * colour[0] + weights[1] * colour[1] + weights[2] * colour[2]
}

impl Curve {
    /// Returns a fraction of the peak, which for HLG is the scene's.
    fn to_linear(self, signal: f64) -> f64 {
        let [a, b, c] = HLG_ABC;
        match self {
            Self::Pq => {
                let root = signal.powf(1.0 / PQ_M[1]);
                ((root - PQ_C[0]).max(0.0) / (PQ_C[1] - PQ_C[2] * root)).powf(1.0 / PQ_M[0])
            }
            Self::Hlg if signal <= 0.5 => signal * signal / 3.0,
            Self::Hlg => (((signal - c) / a).exp() + b) / 12.0,
        }
    }

    fn to_signal(self, linear: f64) -> f64 {
        let [a, b, c] = HLG_ABC;
        match self {
            Self::Pq => {
                let power = linear.powf(PQ_M[0]);
                ((PQ_C[0] + PQ_C[1] * power) / (1.0 + PQ_C[2] * power)).powf(PQ_M[1])
            }
            Self::Hlg if linear <= 1.0 / 12.0 => (3.0 * linear).sqrt(),
            Self::Hlg => a * (12.0 * linear - b).ln() + c,
        }
    }

    /// Returns `to_linear` for every 16-bit sample.
    fn table(self) -> &'static [f32] {
        fn table_of(curve: Curve) -> Vec<f32> {
            (0..=u16::MAX).map(|level| curve.to_linear(f64::from(level) / 65535.0) as f32).collect()
        }
        static PQ: LazyLock<Vec<f32>> = LazyLock::new(|| table_of(Curve::Pq));
        static HLG: LazyLock<Vec<f32>> = LazyLock::new(|| table_of(Curve::Hlg));
        if self == Self::Pq { &PQ } else { &HLG }
    }
}

/// Brings linear light within sRGB's gamut and range. Both steps keep its hue.
fn compressed(mut light: [f32; 3]) -> [f32; 3] {
    let least = light[0].min(light[1]).min(light[2]);
    if least < 0.0 {
        let grey = dot(SRGB_LUMINANCE, light).max(0.0);
        light = light.map(|own| grey + (own - grey) * grey / (grey - least));
    }
    let most = light[0].max(light[1]).max(light[2]);
    if most <= KNEE {
        return light;
    }
    // This leaves the straight line with no corner, and nears 1 however bright the picture is.
    let excess = (most - KNEE) / (1.0 - KNEE);
    let shown = KNEE + (1.0 - KNEE) * excess / (1.0 + excess);
    light.map(|own| own * shown / most)
}

impl Hdr {
    pub fn of(colour: &Colour) -> Option<Self> {
        let [primaries, transfer, _, is_full_range] = colour.code_points()?;
        let curve = match transfer {
            16 => Curve::Pq,
            18 => Curve::Hlg,
            _ => return None,
        };
        Some(Self { curve, primaries, is_full_range: is_full_range != 0 })
    }

    fn profile(self) -> ColorProfile {
        const UNSTATED: u8 = 2;
        let stated = icc::profile_of_code_points(self.primaries, 13).filter(|_| self.primaries != UNSTATED);
        stated.unwrap_or_else(ColorProfile::new_bt2020)
    }

    /// Returns the image in sRGB, as integers of this depth.
    pub fn tone_mapped(self, image: &Image, depth: Depth) -> Result<Image> {
        let table = self.curve.table();
        let to_srgb = icc::matrix_between(&self.profile(), &ColorProfile::new_srgb());
        let from_linear = srgb::fast_from_linear();
        let [black, white] = if self.is_full_range { [0.0, 1.0] } else { [16.0 / 256.0, 235.0 / 256.0] };
        let linear =
            |signal: f32| table[usize::from(((signal - black) / (white - black) * 65535.0 + 0.5) as u16)];
        let mut mapped = convert::map_pixels(image, image.channels(), depth, &|[colour @ .., _]| {
            let shares = colour.map(linear);
            let peak = match self.curve {
                Curve::Pq => PQ_PEAK,
                Curve::Hlg => HLG_PEAK * dot(BT_2020_LUMINANCE, shares).powf(HLG_GAMMA - 1.0),
            };
            *colour =
                compressed(to_srgb.map(|row| peak * dot(row, shares))).map(|own| from_linear(own.max(0.0)));
        })?;
        mapped.bands.clone_from(&image.bands);
        Ok(mapped.with_metadata(Metadata { colour: Colour::default(), ..Metadata::clone(image.metadata()) }))
    }

    /// Returns the samples, from 0 to 1, for light in sRGB's primaries whose white is reference white.
    pub fn signal_of(self, light: [f32; 3]) -> [f32; 3] {
        let light = icc::matrix_between(&ColorProfile::new_srgb(), &self.profile())
            .map(|row| dot(row, light).max(0.0));
        let peak = match self.curve {
            Curve::Pq => PQ_PEAK,
            Curve::Hlg => {
                let luminance = (dot(BT_2020_LUMINANCE, light) / HLG_PEAK).max(f32::MIN_POSITIVE);
                HLG_PEAK * luminance.powf(1.0 - 1.0 / HLG_GAMMA)
            }
        };
        let signal = light.map(|own| self.curve.to_signal(f64::from(own / peak)) as f32);
        if self.is_full_range { signal } else { signal.map(|own| (16.0 + 219.0 * own) / 256.0) }
    }
}
