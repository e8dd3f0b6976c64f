//! The blur and its parameters.

use super::patch::Grouping;
use super::region::Region;
use crate::error::{Error, Result};

pub const MAX_RADIUS: f64 = 10_000.0;

/// What a blur sees beyond the image's border. Each rule holds at any distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// The outermost pixel, repeated: `a a | a b c`.
    #[default]
    Clamp,
    /// The image, reflected: `b a | a b c`.
    Mirror,
    /// The image, tiled: `b c | a b c`.
    Wrap,
}

/// The shape of a blur's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// A Gaussian whose standard deviation is the radius.
    #[default]
    Gaussian,
    /// The mean of 2R + 1 pixels a side.
    Box,
    /// Row 2R of Pascal's triangle: radius 1 is 1-2-1.
    Binomial,
}

/// A blur. Colour is weighted by alpha, and NaN and infinite samples are left out.
///
/// ```
/// use gpublur::{Blur, Edge};
///
/// let soft = Blur::gaussian(3.0)?.edge(Edge::Mirror).linear(true);
/// assert!(Blur::gaussian(-1.0).is_err());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Blur {
    pub(crate) kernel: Kernel,
    pub(crate) radii: [f64; 2],
    pub(crate) radius_z: f64,
    pub(crate) edge: Edge,
    pub(crate) linear: bool,
    pub(crate) region: Option<Region>,
}

impl Blur {
    /// A Gaussian blur with this standard deviation in pixels.
    ///
    /// # Errors
    /// If `sigma` is not between 0 and 10,000.
    pub fn gaussian(sigma: f64) -> Result<Self> {
        Self::new(Kernel::Gaussian, sigma, sigma)
    }

    /// A blur with any kernel, and a radius for each axis. Radius 0 changes nothing.
    ///
    /// # Errors
    /// If a radius is not between 0 and 10,000, or is fractional for a box or binomial kernel.
    pub fn new(kernel: Kernel, radius_x: f64, radius_y: f64) -> Result<Self> {
        for radius in [radius_x, radius_y] {
            if !(0.0..=MAX_RADIUS).contains(&radius) {
                return Err(Error::usage(format!("a radius must be from 0 to {MAX_RADIUS}, not {radius}")));
            }
            if kernel != Kernel::Gaussian && radius.fract() != 0.0 {
                return Err(Error::usage(format!("box and binomial kernels take whole radii, not {radius}")));
            }
        }
        Ok(Self {
            kernel,
            radii: [radius_x, radius_y],
            radius_z: 0.0,
            edge: Edge::default(),
            linear: false,
            region: None,
        })
    }

    /// Also blurs across the frames of an animation or a stack, with this radius in frames.
    ///
    /// # Errors
    /// As for [`Blur::new`].
    pub fn radius_z(self, radius_z: f64) -> Result<Self> {
        Self::new(self.kernel, radius_z, radius_z).map(|_| Self { radius_z, ..self })
    }

    /// Sets the edge rule; [`Edge::Clamp`] by default.
    #[must_use]
    pub fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// Blurs integer samples in linear light, through the sRGB curve. Floats are linear already.
    #[must_use]
    pub fn linear(self, linear: bool) -> Self {
        Self { linear, ..self }
    }

    /// Blurs only there, and takes in nothing from outside, so the sharp part casts no halo.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// The pixels along x and y beyond which its weights are of no account.
    pub(crate) fn reach(&self) -> [usize; 2] {
        let radii_in_reach = if self.kernel == Kernel::Gaussian { 6.0 } else { 1.0 };
        self.radii.map(|radius| (radii_in_reach * radius).ceil() as usize)
    }

    /// Shapes within the blur's reach of each other are blurred together.
    pub(crate) fn grouping(&self) -> Grouping {
        let reach = self.reach().map(|reach| reach / 2 + 1);
        // Clamping a clear border takes in nothing; a reflection or a copy has to be out of reach.
        let margin = if self.edge == Edge::Clamp { [1; 2] } else { reach };
        Grouping::Near { reach, margin, wraps: self.edge == Edge::Wrap }
    }
}
