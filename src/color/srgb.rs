//! The sRGB transfer curve, on values from 0 to 1.

use std::sync::LazyLock;

pub fn to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn from_linear(value: f64) -> f64 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// A piecewise linear table of a curve, which spares a `powf` for every sample.
struct Curve(Vec<f32>);

impl Curve {
    const PIECES: usize = 4096;

    fn new(curve: impl Fn(f64) -> f64) -> Self {
        Self((0..=Self::PIECES + 1).map(|knot| curve(knot as f64 / Self::PIECES as f64) as f32).collect())
    }

    #[inline(always)]
    fn at(&self, value: f32) -> f32 {
        let place = value.clamp(0.0, 1.0) * Self::PIECES as f32;
        let knot = place as usize;
        self.0[knot] + (self.0[knot + 1] - self.0[knot]) * (place - knot as f32)
    }
}

pub fn fast_to_linear() -> impl Fn(f32) -> f32 {
    static CURVE: LazyLock<Curve> = LazyLock::new(|| Curve::new(to_linear));
    let curve = &*CURVE;
    move |value| curve.at(value)
}

pub fn fast_from_linear() -> impl Fn(f32) -> f32 {
    // Over the square root the curve is nearly straight, even near black.
    static CURVE: LazyLock<Curve> = LazyLock::new(|| Curve::new(|root| from_linear(root * root)));
    let curve = &*CURVE;
    move |value| curve.at(value.max(0.0).sqrt())
}
