//! A radius for each pixel, from a ramp or a map.

use super::abi::RadiusField;
use super::parameters::Blur;
use crate::convolution::filter::Filter;
use crate::convolution::resample::ResizeFilter;
use crate::device::Buffer;
use crate::device::abi::Plane;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::region::placement::Placement;

/// Where g, from 0 to 1, comes from.
pub enum Gradient<'a> {
    /// g is 0 at the first point and 1 at the second.
    Ramp([[f64; 2]; 2]),
    /// The map, and where its points lie in the frame.
    Map(&'a Image, Transform),
    /// The input has no map, and is to stay as it is.
    None,
}

/// The radius of a pixel is `scale` times the distance of its g from `focus`.
pub struct Field {
    /// 16-bit grey of the image's size. Without it, g rises from 0 at `start` by `slope` a pixel.
    pub map: Option<Buffer>,
    pub start: [f32; 2],
    pub slope: [f32; 2],
    pub focus: f32,
    pub scale: f32,
}

impl<'a> Gradient<'a> {
    pub fn new(blur: &'a Blur, frame: Placement) -> Result<Self> {
        let size = Window::whole(frame.shape).size().map(|side| side as f64);
        if let Some(points) = blur.ramp {
            let [from, to] = points.map(|point| [0, 1].map(|axis| point[axis].resolve(size[axis])));
            return if from == to {
                Err(Error::unsupported("the ramp's two points are the same here"))
            } else {
                Ok(Self::Ramp([from, to]))
            };
        }
        let Some(region) = blur.map.as_ref().filter(|region| !region.is_let_through) else {
            return Ok(Self::None);
        };
        let Some((annotations, map)) =
            region.annotations.iter().find_map(|annotations| Some((annotations, annotations.mask.as_ref()?)))
        else {
            return Err(Error::usage("map files go by an input file's name, and this image has none"));
        };
        // A map from a file follows the input's pixels, unless it was made for the frame as it is now.
        let own = Placement::of_source(frame.shape);
        let scale_to = |placement: Placement| {
            let source = placement.source;
            let across = source.width as f64 / map.width() as f64;
            let down = source.height as f64 / map.height() as f64;
            // Either picture's sides may have been rounded to whole pixels.
            let shortest = map.width().min(map.height()).min(source.width).min(source.height);
            let slack = 1.0 / shortest as f64;
            let is_alike = (across / down - 1.0).abs() <= slack.clamp(0.01, 0.1);
            is_alike.then(|| Transform { scale: [across, down], ..Transform::SAME }.then(placement.transform))
        };
        let transform =
            scale_to(if annotations.belong_to_input { frame } else { own }).or_else(|| scale_to(own));
        transform.map(|transform| Self::Map(map, transform)).ok_or_else(|| {
            let name = match &annotations.size {
                Some((_, name)) if annotations.belong_to_input => name,
                _ => "the map",
            };
            let width = frame.source.width;
            let height = frame.source.height;
            Error::unsupported(format!(
                "{name} is {}×{}, which are not the proportions of this {width}×{height} image",
                map.width(),
                map.height()
            ))
        })
    }
}

/// Returns the filters that bring a map, whose points move this way, to a plane of this size.
pub fn map_filters(map: &Image, transform: Transform, size: [usize; 2]) -> [Filter; 2] {
    let start = transform.undo([0.0; 2]);
    let inputs = [map.width(), map.height()];
    [0, 1].map(|axis| {
        ResizeFilter::Linear.along(inputs[axis], start[axis], 1.0 / transform.scale[axis], size[axis])
    })
}

impl Field {
    /// Makes the field of a map, or with none that of a flat ramp.
    pub fn new(map: Option<Buffer>, radius: f64, focus: f64) -> Self {
        Self {
            map,
            start: [0.0; 2],
            slope: [0.0; 2],
            focus: focus as f32,
            scale: (radius / focus.max(1.0 - focus)) as f32,
        }
    }

    /// Makes g rise between these points of an image that has so many pixels for each of this plane's.
    pub fn with_ramp(self, [from, to]: [[f64; 2]; 2], subsampling: [usize; 2]) -> Self {
        let squared_length = (to[0] - from[0]).powi(2) + (to[1] - from[1]).powi(2);
        Self {
            start: [0, 1].map(|axis| (from[axis] / subsampling[axis] as f64) as f32),
            slope: [0, 1]
                .map(|axis| ((to[axis] - from[axis]) / squared_length * subsampling[axis] as f64) as f32),
            ..self
        }
    }

    pub fn largest_radius(&self) -> f32 {
        self.scale * self.focus.max(1.0 - self.focus)
    }

    /// Returns it for the kernels, which work on a plane whose top left lies at this pixel of the image.
    pub fn arguments(&self, map: Plane, corner: [usize; 2]) -> RadiusField {
        let Self { start, slope, focus, scale, .. } = *self;
        RadiusField { map, start, slope, focus, scale, corner: corner.map(|at| at as i32) }
    }

    /// Returns a window of such a plane, of this size, that holds every pixel whose radius is within these bounds.
    pub fn window(&self, corner: [usize; 2], size: [usize; 2], [least, most]: [f32; 2]) -> Option<Window> {
        if self.map.is_some() {
            return Some(Window { start: [0; 2], end: size });
        }
        // The slack takes in the devices' rounding.
        let near = f64::from(least / self.scale) - 1e-5;
        let far = f64::from(most / self.scale) + 1e-5;
        let focus = f64::from(self.focus);
        let window_between = |low: f64, high: f64| {
            let meets_ramp = low <= 1.0 && high >= 0.0;
            if !meets_ramp {
                return None;
            }
            // Beyond its ends the ramp stays at 0 and at 1, which has a radius unless it is the focus.
            let low = if low <= 0.0 && focus > 0.0 { f64::MIN } else { low };
            let high = if high >= 1.0 && focus < 1.0 { f64::MAX } else { high };
            self.window_of_band(corner, size, [low, high])
        };
        let below_focus = if focus > 0.0 { window_between(focus - far, focus - near) } else { None };
        let above_focus = if focus < 1.0 { window_between(focus + near, focus + far) } else { None };
        below_focus.into_iter().chain(above_focus).reduce(Window::joined)
    }

    /// Returns a window that holds every pixel at which the unclamped ramp lies within these bounds.
    fn window_of_band(&self, corner: [usize; 2], size: [usize; 2], [low, high]: [f64; 2]) -> Option<Window> {
        let slope = self.slope.map(f64::from);
        let rise =
            |axis: usize, at: f64| (at + corner[axis] as f64 - f64::from(self.start[axis])) * slope[axis];
        let span = |axis: usize| {
            let ends = [0.0, size[1 - axis] as f64].map(|at| rise(1 - axis, at) + rise(axis, 0.0));
            let low = low - ends[0].max(ends[1]);
            let high = high - ends[0].min(ends[1]);
            if slope[axis] == 0.0 {
                return if low <= 0.0 && high >= 0.0 { [0, size[axis]] } else { [0; 2] };
            }
            let [first, last] = [low, high].map(|g| g / slope[axis]);
            [first.min(last) - 1.0, first.max(last) + 2.0].map(|at| (at as usize).min(size[axis]))
        };
        let [[left, right], [top, bottom]] = [0, 1].map(span);
        (left < right && top < bottom).then_some(Window { start: [left, top], end: [right, bottom] })
    }

    /// Returns the radius at a pixel of the image. Any map must be on the CPU.
    #[inline(always)]
    pub fn radius_at(&self, [x, y]: [usize; 2]) -> f32 {
        let g = match &self.map {
            Some(map) => f32::from(map.cpu_view().row::<u16>(y)[x]) / 65535.0,
            None => ((x as f32 + 0.5 - self.start[0]) * self.slope[0]
                + (y as f32 + 0.5 - self.start[1]) * self.slope[1])
                .clamp(0.0, 1.0),
        };
        (g - self.focus).abs() * self.scale
    }
}
