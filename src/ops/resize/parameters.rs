//! A resize's parameters, and the size and the filters that follow from them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::color::rgb::Color;
use crate::convolution::filter::Filter;
use crate::convolution::kernel::Kernel;
use crate::convolution::resample::{ResizeFilter, Scaling};
use crate::error::{Error, Result};
use crate::image::metadata::video::SQUARE;
use crate::image::window::Window;
use crate::image::{Channels, Shape};
use crate::ops::blur::Blur;
use crate::region::anchor::Anchor;
use crate::region::length::Length;
use crate::region::placement::{Finding, Placement};
use crate::step::checks;

/// How an image is fitted to a width and a height whose proportions are not its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fit {
    /// All of it is kept, so one side may come out shorter.
    #[default]
    Inside,
    /// It fills the size, and is cropped to its middle.
    Cover,
    /// All of it is kept, and the rest of the size is padded.
    Contain,
    /// It is distorted to the size.
    Stretch,
}

/// A change of size. Colour is weighted by alpha, and labels, masks and georeferencing follow the pixels.
///
/// ```
/// use gpublur::{Device, Engine, FileOptions, Fit, Pipeline, Resize};
///
/// let avatar = Pipeline::new().then(Resize::new(Some(64), Some(64))?.fit(Fit::Cover));
/// let photo = FileOptions::new().open("samples/dandelions.jpg")?;
/// assert_eq!(Engine::new(Device::Auto).run(&photo, &avatar)?.image.unwrap().height(), 64);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resize {
    pub(crate) size: [Option<usize>; 2],
    /// With neither side, the factor on both.
    pub(crate) factor: f64,
    pub(crate) fit: Fit,
    pub(crate) anchor: Anchor,
    pub(crate) keeps_detail: bool,
    pub(crate) filter: ResizeFilter,
    pub(crate) background: Option<Color>,
    /// It pads a map in place of the colour.
    pub(crate) sample: Option<f64>,
    pub(crate) backdrop: Option<Blur>,
    pub(crate) may_enlarge: bool,
    pub(crate) linear: bool,
}

/// Where a resize takes its picture from and puts it. Each array is x, then y.
#[derive(Clone, Copy)]
pub struct Framing {
    /// The point of the source at the picture's top left, and the source's pixels for each of the picture's.
    pub start: [f64; 2],
    pub step: [f64; 2],
    pub size: [usize; 2],
    /// The size with any padding.
    pub canvas: [usize; 2],
    anchor: Anchor,
}

impl Framing {
    /// Returns the picture's window of the canvas.
    pub fn picture(&self) -> Window {
        Window { start: [0; 2], end: self.size }.shifted(self.corner())
    }

    /// Returns the picture's own pixels that lie in a window of the canvas, or if there are none its first.
    pub fn picture_in(&self, window: Window) -> Window {
        let shown = self.picture().within(window).map(|shown| shown.relative_to(self.corner()));
        shown.unwrap_or(Window { start: [0; 2], end: [1; 2] })
    }

    pub fn corner(&self) -> [usize; 2] {
        [0, 1].map(|axis| ((self.canvas[axis] - self.size[axis]) as f64 * self.anchor.0[axis]) as usize)
    }
}

impl Resize {
    /// Resizes to this width and height in pixels. A side that is `None` follows from the other.
    ///
    /// # Errors
    /// If both are `None`, or one is 0.
    pub fn new(width: Option<usize>, height: Option<usize>) -> Result<Self> {
        if width.or(height).is_none() || [width, height].contains(&Some(0)) {
            return Err(Error::usage("a size needs a width or a height, of 1 or more"));
        }
        Ok(Self { size: [width, height], ..Self::percent(100.0)? })
    }

    /// Resizes both sides to this percentage of themselves.
    ///
    /// # Errors
    /// If it is not above 0 and finite.
    pub fn percent(percent: f64) -> Result<Self> {
        if !(percent > 0.0 && percent.is_finite()) {
            return Err(Error::usage(format!("a size must be above 0%, not {percent}%")));
        }
        Ok(Self {
            size: [None; 2],
            factor: percent / 100.0,
            fit: Fit::default(),
            anchor: Anchor::CENTER,
            keeps_detail: false,
            filter: ResizeFilter::default(),
            background: None,
            sample: None,
            backdrop: None,
            may_enlarge: true,
            linear: false,
        })
    }

    /// Sets how the image is fitted to a width and a height; [`Fit::Inside`] by default.
    #[must_use]
    pub fn fit(self, fit: Fit) -> Self {
        Self { fit, ..self }
    }

    /// Sets the part that [`Fit::Cover`] keeps, or where [`Fit::Contain`] puts the picture; the middle by default.
    #[must_use]
    pub fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, keeps_detail: false, ..self }
    }

    /// Fits as [`Fit::Cover`] does, and keeps the part with the most detail. A sequence goes by its first frame.
    #[must_use]
    pub fn keep_detail(self) -> Self {
        Self { keeps_detail: true, fit: Fit::Cover, ..self }
    }

    /// Sets the filter; [`ResizeFilter::Lanczos`] by default.
    #[must_use]
    pub fn filter(self, filter: ResizeFilter) -> Self {
        Self { filter, ..self }
    }

    /// Flattens a padded result onto this colour, instead of leaving the padding transparent.
    #[must_use]
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(color), ..self }
    }

    /// Pads with this sample value. A map is otherwise padded with no-data. For a photo, a [`Resize::background`]
    /// comes first.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn background_value(self, sample: f64) -> Result<Self> {
        Ok(Self { sample: Some(checks::background(sample)?), ..self })
    }

    /// Fits as [`Fit::Contain`] does, and fills the padding with a copy that covers the size and is blurred by this radius.
    ///
    /// # Errors
    /// If the radius is out of a Gaussian's range, or the size lacks a width or a height.
    pub fn backdrop(self, radius: impl Into<Length>) -> Result<Self> {
        if self.size.contains(&None) {
            return Err(Error::usage("a backdrop needs a size with a width and a height"));
        }
        let blur = match radius.into() {
            Length::Percent(share) => Blur::percent(Kernel::Gaussian, share, share),
            pixels => Blur::gaussian(pixels.resolve(0.0)),
        };
        Ok(Self { backdrop: Some(blur?), fit: Fit::Contain, ..self })
    }

    /// Sets whether an image that is smaller than the size is enlarged, as it is by default.
    #[must_use]
    pub fn enlarge(self, may_enlarge: bool) -> Self {
        Self { may_enlarge, ..self }
    }

    /// Averages integer samples in linear light, through the sRGB curve.
    #[must_use]
    pub fn linear(self, linear: bool) -> Self {
        Self { linear, ..self }
    }

    pub(crate) fn pads(&self) -> bool {
        self.fit == Fit::Contain && !self.size.contains(&None)
    }

    /// Whether it is given a size, which is then that of square pixels, and not a share.
    pub(crate) fn makes_square_pixels(&self) -> bool {
        self.size != [None; 2]
    }

    pub(crate) fn framing(&self, source: Placement) -> Framing {
        let own = [source.shape.width as f64, source.shape.height as f64];
        let [across, down] =
            if self.makes_square_pixels() { source.pixel_aspect } else { SQUARE }.map(f64::from);
        // A player stretches the side along which a pixel is longer.
        let stretch = [(across / down).max(1.0), (down / across).max(1.0)];
        let wanted = [0, 1].map(|axis| self.size[axis].map(|side| side as f64 / (own[axis] * stretch[axis])));
        let factors = match (wanted, self.fit) {
            ([Some(x), Some(y)], Fit::Stretch) => [x, y],
            ([Some(x), Some(y)], Fit::Cover) => [x.max(y); 2],
            ([Some(x), Some(y)], _) => [x.min(y); 2],
            ([x, y], _) => [x.or(y).unwrap_or(self.factor); 2],
        };
        let factors = factors.map(|factor| if self.may_enlarge { factor } else { factor.min(1.0) });
        let factors = [0, 1].map(|axis| factors[axis] * stretch[axis]);
        let whole = [0, 1].map(|axis| ((own[axis] * factors[axis] + 1e-9).round() as usize).max(1));
        let size = [0, 1].map(|axis| whole[axis].min(self.size[axis].unwrap_or(usize::MAX)));
        let step = [0, 1].map(|axis| match self.fit {
            Fit::Cover if !self.size.contains(&None) => {
                (1.0 / factors[axis]).min(own[axis] / size[axis] as f64)
            }
            _ => own[axis] / size[axis] as f64,
        });
        // A crop that does not scale keeps to whole pixels, and so stays sharp.
        let margin = |axis: usize| {
            let spare = (own[axis] - step[axis] * size[axis] as f64).max(0.0);
            match source.finding {
                Some(Finding::Part(window)) => spare.min(window.start[axis] as f64),
                _ => spare * self.anchor.0[axis],
            }
        };
        let start = [0, 1].map(|axis| if step[axis] == 1.0 { margin(axis).floor() } else { margin(axis) });
        let canvas = match self.size {
            [Some(width), Some(height)] if self.pads() => [width, height],
            _ => size,
        };
        Framing { start, step, size, canvas, anchor: self.anchor }
    }

    /// Returns the filters for a plane of this shape, which has one sample for so many pixels along each axis.
    pub(crate) fn filters(&self, framing: &Framing, plane: Shape, subsampling: [usize; 2]) -> [Filter; 2] {
        let inputs = [plane.width, plane.height];
        [0, 1].map(|axis| {
            let start = framing.start[axis] / subsampling[axis] as f64;
            let outputs = framing.size[axis].div_ceil(subsampling[axis]);
            self.filter.along(inputs[axis], start, framing.step[axis], outputs)
        })
    }

    pub(crate) fn scaling(&self, framing: &Framing, frame: Shape) -> Scaling {
        Scaling {
            filter: self.filter,
            inputs: [frame.width, frame.height],
            start: framing.start,
            step: framing.step,
        }
    }

    /// Returns the channels that an image has after it.
    pub(crate) fn channels(&self, source: Channels) -> Channels {
        if !self.pads() || self.backdrop.is_some() {
            return source;
        }
        match self.background {
            Some(colour) => Channels::new(source.has_colour() || !colour.is_grey(), false),
            None => Channels::new(source.has_colour(), true),
        }
    }
}

/// Parses `WxH`, `Wx`, `xH`, `N` for `NxN`, or a percentage.
impl FromStr for Resize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(percent) = text.trim().strip_suffix('%') {
            let wrong = |_| Error::usage(format!("'{}' is not a plain number", percent.trim()));
            return Self::percent(percent.trim().parse().map_err(wrong)?);
        }
        let side = |text: &str| match (text.trim(), text.trim().parse()) {
            ("", _) => Ok(None),
            (text, Ok(0) | Err(_)) => Err(Error::usage(format!("'{text}' is not a whole number above 0"))),
            (_, Ok(side)) => Ok(Some(side)),
        };
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        Self::new(side(width)?, side(height)?)
    }
}
