//! Checks of the parameters that several operations take.

use crate::error::{Error, Result};

pub fn opacity(opacity: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&opacity) {
        return Err(Error::usage(format!("the opacity must be from 0 to 1, not {opacity}")));
    }
    Ok(opacity)
}

pub fn percentile(percent: f64) -> Result<f64> {
    if !(0.0..=100.0).contains(&percent) {
        return Err(Error::usage(format!("a percentile must be from 0 to 100, not {percent}")));
    }
    Ok(percent)
}

pub fn background(sample: f64) -> Result<f64> {
    if !sample.is_finite() {
        return Err(Error::usage(format!("a background must be a finite number, not {sample}")));
    }
    Ok(sample)
}
