//! What is to be measured.

use serde::{Deserialize, Serialize};

use crate::region::parameters::Region;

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
    pub(crate) skip_transparent: bool,
    pub(crate) region: Option<Region>,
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
