//! The blur and its parameters.

use serde::{Deserialize, Serialize};

use crate::color::rgb::Color;
use crate::convolution::kernel::{Kernel, MAX_RADIUS};
use crate::device::edge::Edge;
use crate::error::{Error, Result};
use crate::image::{Image, Shape};
use crate::message::{Setting, message};
use crate::ops::combine::Combine;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::patch::{Grouping, levels_of};

/// The time of a disc or a line grows with its radius.
const MAX_GATHERED_RADIUS: f64 = 500.0;

/// A blur. Colour is weighted by alpha, and NaN and infinite samples are left out.
///
/// ```
/// use gpublur::{Blur, Edge};
///
/// let soft = Blur::gaussian(3.0)?.edge(Edge::Mirror).linear(true);
/// assert!(Blur::gaussian(-1.0).is_err());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blur {
    pub(crate) kernel: Kernel,
    pub(crate) radii: [f64; 2],
    /// Whether the radii are percentages of the image's shorter side.
    pub(crate) is_relative: bool,
    pub(crate) radius_z: f64,
    pub(crate) angle: f64,
    pub(crate) highlights: f64,
    pub(crate) tint: Option<(Color, f32)>,
    pub(crate) ramp: Option<[[Length; 2]; 2]>,
    /// The map is held as a region's one mask, so that each file may have its own.
    pub(crate) map: Option<Region>,
    pub(crate) focus: f64,
    pub(crate) edge: Edge,
    pub(crate) linear: bool,
    pub(crate) threshold: f64,
    pub(crate) combine: Option<Combine>,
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
    /// If a radius is not between 0 and 10,000, or is fractional for a box or binomial kernel. A disc
    /// or a motion blur has one radius, of 500 at most.
    pub fn new(kernel: Kernel, radius_x: f64, radius_y: f64) -> Result<Self> {
        for radius in [radius_x, radius_y] {
            if !(0.0..=MAX_RADIUS).contains(&radius) {
                return Err(Error::usage(format!("a radius must be from 0 to {MAX_RADIUS}, not {radius}")));
            }
            if matches!(kernel, Kernel::Box | Kernel::Binomial | Kernel::Guided) && radius.fract() != 0.0 {
                return Err(Error::usage(format!(
                    "guided, box and binomial kernels take whole radii, not {radius}"
                )));
            }
        }
        if kernel.gathers() && radius_x != radius_y {
            return Err(Error::usage("a disc or a motion blur has one radius, and not one for each axis"));
        } else if kernel.gathers() && radius_x > MAX_GATHERED_RADIUS {
            return Err(Error::usage(format!(
                "a disc or a motion blur can have a radius of {MAX_GATHERED_RADIUS} at most, not {radius_x}"
            )));
        }
        Ok(Self {
            kernel,
            is_relative: false,
            angle: 0.0,
            highlights: 1.0,
            tint: None,
            ramp: None,
            map: None,
            focus: 0.0,
            radii: [radius_x, radius_y],
            radius_z: 0.0,
            edge: Edge::default(),
            linear: false,
            threshold: 0.1,
            combine: None,
            region: None,
        })
    }

    /// Also blurs across the frames of an animation or a stack, with this radius in frames.
    ///
    /// # Errors
    /// As for [`Blur::new`].
    pub fn radius_z(self, radius_z: f64) -> Result<Self> {
        // A radius along z has the bounds of any other.
        Self::new(self.kernel, radius_z, radius_z)?;
        Self { radius_z, ..self }.checked()
    }

    /// Like [`Blur::new`], with radii that are percentages of each image's shorter side, so that images of any size get one look.
    ///
    /// # Errors
    /// If a percentage is not between 0 and 100, or a disc or a motion blur is given two.
    pub fn percent(kernel: Kernel, percent_x: f64, percent_y: f64) -> Result<Self> {
        if let Some(share) = [percent_x, percent_y].iter().find(|share| !(0.0..=100.0).contains(*share)) {
            return Err(Error::usage(format!("a radius must be from 0% to 100%, not {share}%")));
        }
        let like = Self::new(kernel, 1.0, if percent_x == percent_y { 1.0 } else { 0.0 })?;
        Ok(Self { radii: [percent_x, percent_y], is_relative: true, ..like })
    }

    /// Sets the direction of a motion blur in degrees: 0 is horizontal, and 45 runs up and to the right.
    ///
    /// # Errors
    /// If the kernel is another, or the angle is not finite.
    pub fn angle(self, degrees: f64) -> Result<Self> {
        if self.kernel != Kernel::Motion || !degrees.is_finite() {
            return Err(Error::usage(message![
                "an angle is a number of degrees, and only a motion blur has one; add ",
                Setting::MotionKernel
            ]));
        }
        Ok(Self { angle: degrees, ..self })
    }

    /// Brightens near-white pixels so many times before the blur, so that lights bloom into discs or streaks.
    ///
    /// # Errors
    /// If the kernel is not a disc or a motion blur, or the gain is not from 1 to 1,000.
    pub fn highlights(self, gain: f64) -> Result<Self> {
        if !self.kernel.gathers() {
            return Err(Error::usage(message![
                "highlights bloom only in a disc or a motion blur; add ",
                Setting::DiscKernel
            ]));
        } else if !(1.0..=1000.0).contains(&gain) {
            return Err(Error::usage(format!("highlights can be brightened 1 to 1000 times, not {gain}")));
        }
        Ok(Self { highlights: gain, ..self })
    }

    /// Sets the contrast below which the guided filter smooths, as a share of the range; 0.1 by default.
    ///
    /// # Errors
    /// If the kernel is another, or the share is not above 0 and finite.
    pub fn threshold(self, share: f64) -> Result<Self> {
        if self.kernel != Kernel::Guided {
            return Err(Error::usage("only the guided kernel has a threshold"));
        } else if !(share > 0.0 && share.is_finite()) {
            return Err(Error::usage(format!(
                "the threshold is a share of the range, above 0; it is not {share}"
            )));
        }
        Ok(Self { threshold: share, ..self })
    }

    /// Gives the input less, or over, its blur.
    #[must_use]
    pub fn combine(self, combine: Combine) -> Self {
        Self { combine: Some(combine), ..self }
    }

    /// Lays a colour over the blurred part, with an opacity from 0 to 1. A grey image takes its luma.
    ///
    /// # Errors
    /// If the opacity is out of that range.
    pub fn tint(self, color: Color, opacity: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&opacity) {
            return Err(Error::usage(format!("an opacity must be from 0 to 1, not {opacity}")));
        }
        Ok(Self { tint: Some((color, opacity as f32)), ..self })
    }

    /// Makes the radius grow evenly from nothing at one point to its whole size at another.
    ///
    /// # Errors
    /// If the points are the same or not finite, there is a map or a radius along z, or the kernel is not a Gaussian or a disc.
    pub fn ramp<L: Into<Length>>(self, sharp: [L; 2], blurred: [L; 2]) -> Result<Self> {
        let points: [[Length; 2]; 2] = [sharp, blurred].map(|point| point.map(Into::into));
        for number in points.as_flattened() {
            number.coordinate("each number of a ramp")?;
        }
        if points[0] == points[1] {
            return Err(Error::usage("a ramp needs two different points"));
        }
        Self { ramp: Some(points), ..self }.checked()
    }

    /// Takes each pixel's share of the radius from a grey image, such as a depth map: none at black, and
    /// all at white. The map may have any size with the image's proportions.
    ///
    /// # Errors
    /// As for [`Blur::ramp`].
    pub fn map(self, map: Image) -> Result<Self> {
        self.with_map(Region::new().mask(levels_of(&map, false)?))
    }

    pub(crate) fn with_map(self, map: Region) -> Result<Self> {
        Self { map: Some(map), ..self }.checked()
    }

    /// Keeps this level of the ramp or the map sharp, from 0 to 1, and blurs more the further a pixel is from it.
    ///
    /// # Errors
    /// If it is out of that range, or no ramp or map has been set.
    pub fn focus(self, level: f64) -> Result<Self> {
        if !self.varies() {
            return Err(Error::usage(message![
                "a focus is a level of a ramp or a map; add ",
                Setting::Ramp,
                " or ",
                Setting::Map
            ]));
        } else if !(0.0..=1.0).contains(&level) {
            return Err(Error::usage(format!("the focus must be from 0 to 1, not {level}")));
        }
        Ok(Self { focus: level, ..self })
    }

    /// Refuses settings that mean nothing together.
    fn checked(self) -> Result<Self> {
        let can_vary = matches!(self.kernel, Kernel::Gaussian | Kernel::Disc);
        let conflict = if self.ramp.is_some() && self.map.is_some() {
            "a ramp and a map cannot both set the radius"
        } else if self.varies() && !can_vary {
            "only a Gaussian or a disc can follow a ramp or a map"
        } else if self.varies() && self.radii[0] != self.radii[1] {
            "a ramp or a map takes one radius, and not one for each axis"
        } else if self.radius_z > 0.0 && (self.varies() || self.kernel.gathers()) {
            "a disc, a motion blur, a ramp or a map cannot blur across frames"
        } else {
            return Ok(self);
        };
        Err(Error::usage(conflict))
    }

    /// Whether each pixel has a radius of its own.
    pub(crate) fn varies(&self) -> bool {
        self.ramp.is_some() || self.map.is_some()
    }

    /// Returns it with its radii in the pixels of an image of this shape, and without its region and its map.
    pub(crate) fn in_pixels(&self, image: Shape) -> Result<Self> {
        let shorter = image.width.min(image.height) as f64;
        let [x, y] = self.radii.map(|radius| match self.kernel {
            _ if !self.is_relative => radius,
            Kernel::Box | Kernel::Binomial | Kernel::Guided => (radius / 100.0 * shorter).round(),
            _ => radius / 100.0 * shorter,
        });
        // The kernels rely on these checks, and a blur that was deserialised has had none.
        Self::gaussian(self.radius_z)?;
        let radii =
            Self::new(self.kernel, x, y).map_err(|error| Error::unsupported(error.to_string()))?.radii;
        Ok(Self { radii, is_relative: false, region: None, map: None, ..*self })
    }

    /// Returns it for a plane that has one sample for so many pixels along each axis.
    pub(crate) fn subsampled(&self, factors: [usize; 2]) -> Self {
        let radii = [0, 1].map(|axis| match (self.kernel, factors[axis] as f64) {
            (Kernel::Gaussian, factor) => self.radii[axis] / factor,
            (Kernel::Box, factor) => (self.radii[axis] / factor).round(),
            // A binomial's radius is twice its variance.
            (Kernel::Binomial, factor) => (self.radii[axis] / (factor * factor)).round(),
            _ => self.radii[axis],
        });
        Self { radii, ..self.clone() }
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
        self.radii
            .map(|radius| (radii_in_reach * radius).ceil() as usize + usize::from(self.kernel.gathers()))
    }

    /// Shapes within the blur's reach of each other are blurred together.
    pub(crate) fn grouping(&self) -> Grouping {
        let reach = self.reach().map(|reach| reach / 2 + 1);
        // Clamping a clear border takes in nothing; a reflection or a copy has to be out of reach.
        let margin = if self.edge == Edge::Clamp { [1; 2] } else { reach };
        Grouping::Near { reach, margin, wraps: self.edge == Edge::Wrap }
    }
}
