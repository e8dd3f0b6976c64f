//! What is to be measured.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::image::Image;
use crate::region::parameters::Region;
use crate::step::checks;

/// A measurement of the image, which it leaves as it is. It always finds each channel's minimum,
/// maximum, sum, mean and deviation; the rest costs time and has to be asked for.
///
/// ```
/// use gpublur::{Channels, Device, Engine, Image, Reduce, Samples};
///
/// let image = Image::new(4, 1, Channels::Grey, Samples::U8(vec![10, 10, 30, 50]))?;
/// let found = Engine::new(Device::Auto).reduce(&image, &Reduce::new().histogram(true))?;
/// let grey = &found.channels[0];
/// assert_eq!((grey.min, grey.mean, grey.max), (Some(10.0), Some(25.0), Some(50.0)));
/// assert_eq!(grey.histogram.as_ref().unwrap()[10], 2);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reduce {
    pub(crate) histogram: bool,
    pub(crate) sharpness: bool,
    pub(crate) focus: bool,
    pub(crate) fingerprint: bool,
    pub(crate) skip_transparent: bool,
    pub(crate) region: Option<Region>,
    pub(crate) percents: Vec<f64>,
    pub(crate) span: Option<[f64; 2]>,
    pub(crate) per_class: bool,
    /// It holds the labels as a region holds a mask, which may be each file's own.
    pub(crate) labels: Option<Region>,
    /// If it is empty, every class is measured.
    pub(crate) classes: Vec<i64>,
    /// The index among the pipeline's `Reduce` steps.
    pub(crate) number: usize,
}

impl Reduce {
    /// The basic statistics, over every pixel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also counts each channel into 256 bins.
    #[must_use]
    pub fn histogram(self, histogram: bool) -> Self {
        Self { histogram, ..self }
    }

    /// Also counts each channel into 256 bins across these sample values.
    ///
    /// # Errors
    /// Unless both are finite, and the first is the lower.
    pub fn histogram_across(self, low: f64, high: f64) -> Result<Self> {
        if !(low < high && (high - low).is_finite()) {
            return Err(Error::usage(format!(
                "a range runs from a lower value to a higher, and not from {low} to {high}"
            )));
        }
        Ok(Self { histogram: true, span: Some([low, high]), ..self })
    }

    /// Also finds this exact percentile of each channel, as NumPy interpolates it. The median is 50.
    ///
    /// # Errors
    /// If it is not from 0 to 100.
    pub fn percentile(mut self, percent: f64) -> Result<Self> {
        self.percents.push(checks::percentile(percent)?);
        Ok(self)
    }

    /// Gives an entry for each of a grey image's own values, and none for the whole. No entry has a sharpness or a
    /// focus. [`Engine::measure`](crate::Engine::measure) returns them all.
    #[must_use]
    pub fn per_class(self, per_class: bool) -> Self {
        Self { per_class, ..self }
    }

    /// Gives an entry for each value but 0 of this grey image, which has the size of the one that is measured.
    #[must_use]
    pub fn per_label(self, labels: Image) -> Self {
        Self { per_class: true, labels: Some(Region::new().mask(labels)), ..self }
    }

    /// Measures only this class, and any others that are named so. It may be 0.
    #[must_use]
    pub fn class(mut self, class: i64) -> Self {
        self.classes.push(class);
        self
    }

    /// Also rates how sharp the image is.
    #[must_use]
    pub fn sharpness(self, sharpness: bool) -> Self {
        Self { sharpness, ..self }
    }

    /// Also rates how sharp the image's sharpest part is.
    #[must_use]
    pub fn focus(self, focus: bool) -> Self {
        Self { focus, ..self }
    }

    /// Also makes a [`Fingerprint`](crate::Fingerprint), by which duplicates are found.
    #[must_use]
    pub fn fingerprint(self, fingerprint: bool) -> Self {
        Self { fingerprint, ..self }
    }

    /// Skips pixels whose alpha is 0.
    #[must_use]
    pub fn skip_transparent(self, skip_transparent: bool) -> Self {
        Self { skip_transparent, ..self }
    }

    /// Counts only the pixels that the region covers at least half of.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }
}
