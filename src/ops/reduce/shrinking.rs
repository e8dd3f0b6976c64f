//! Shrinks an area for its focus or its fingerprint, a piece at a time.

use super::focus::{self, LONGER_SIDE};
use super::pieces::Piece;
use crate::color::rgb::luma;
use crate::convolution::resample::{ResizeFilter, Scaling};
use crate::device::Buffer;
use crate::device::cpu::buffer::CpuBuffer;
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::missing;
use crate::outcome::fingerprint::{Fingerprint, SIDE};

const FILTER: ResizeFilter = ResizeFilter::Cubic;

#[derive(Clone, Copy)]
pub struct Shrinking {
    area: Window,
    step: [f64; 2],
    size: [usize; 2],
}

/// A piece's part of the shrunk picture, and of its coverage if it has one.
pub struct Shrunk {
    corner: [usize; 2],
    planes: Vec<Image>,
}

impl Shrinking {
    /// A region is rated at the scale of its whole frame.
    pub fn for_focus(area: Window, frame: Shape) -> Self {
        let step = (frame.width.max(frame.height) as f64 / LONGER_SIDE as f64).max(1.0);
        Self { area, step: [step; 2], size: area.size().map(|len| ((len as f64 / step) as usize).max(1)) }
    }

    pub fn for_fingerprint(area: Window) -> Self {
        Self { area, step: area.size().map(|len| len as f64 / SIDE as f64), size: [SIDE; 2] }
    }

    pub fn margin(self) -> usize {
        (2.0 * self.step[0].max(self.step[1])) as usize + 2
    }

    /// Makes the pixels whose centres lie in the core, if there are any.
    pub fn of_piece(
        self,
        piece: &Piece,
        plane: &Buffer,
        core: Window,
        is_finite: bool,
    ) -> Result<Option<Shrunk>> {
        let core = core.relative_to(self.area.start);
        let output_at = |axis: usize, edge: usize| match self.size[axis] {
            len if edge == self.area.size()[axis] => len,
            len => len.min((edge as f64 / self.step[axis] - 0.5).ceil() as usize),
        };
        let made = Window {
            start: [0, 1].map(|axis| output_at(axis, core.start[axis])),
            end: [0, 1].map(|axis| output_at(axis, core.end[axis])),
        };
        if made.pixels() == 0 {
            return Ok(None);
        }
        let scaling = Scaling { filter: FILTER, inputs: self.area.size(), start: [0.0; 2], step: self.step };
        let seen = scaling.input_for(made);
        let backend = piece.backend;
        let shrunk = |buffer: &Buffer, is_finite: bool| {
            let filters = scaling.filters(seen, made);
            backend.download(&missing::resample(backend, buffer, filters, false, is_finite)?)
        };
        let counted = piece.counted(plane, seen.shifted(self.area.start))?;
        let planes = match counted.part {
            Some(part) => {
                vec![shrunk(&backend.crop(plane, part.window)?, is_finite)?, shrunk(&part.coverage, true)?]
            }
            None => vec![shrunk(&counted.plane, is_finite)?],
        };
        Ok(Some(Shrunk { corner: made.start, planes }))
    }

    /// Returns the whole of the picture, and of its coverage if it has one.
    fn joined(self, parts: &[Shrunk]) -> Result<Vec<Image>> {
        let first = match parts {
            [] => return Ok(Vec::new()),
            [only] => return Ok(only.planes.clone()),
            [first, ..] => first,
        };
        let [width, height] = self.size;
        let plane = |(index, own): (usize, &Image)| {
            let mut whole = CpuBuffer::from(Image::zeroed(Shape { width, height, ..own.shape() })?);
            for part in parts {
                whole.paste(part.planes[index].view(), part.corner)?;
            }
            whole.packed()
        };
        first.planes.iter().enumerate().map(plane).collect()
    }

    pub fn focus(self, parts: &[Shrunk]) -> Result<Option<f64>> {
        let planes = self.joined(parts)?;
        Ok(planes.first().and_then(|picture| focus::rate(picture, planes.get(1))))
    }

    pub fn fingerprint(self, parts: &[Shrunk]) -> Result<Option<Fingerprint>> {
        let Some(picture) = self.joined(parts)?.into_iter().next() else { return Ok(None) };
        let channels = picture.channels();
        let white = picture.depth().full_scale();
        let mut greys = Vec::new();
        for y in 0..SIDE {
            for pixel in picture.view().widened_row(y).chunks(channels.count()) {
                let grey =
                    if channels.has_colour() { luma([pixel[0], pixel[1], pixel[2]]) } else { pixel[0] };
                // Transparency counts as white, which is what a flattened copy of the picture shows.
                let opacity = if channels.has_alpha() { pixel[pixel.len() - 1] / white } else { 1.0 };
                let flattened = white + opacity * (grey - white);
                greys.push(if flattened.is_finite() { flattened } else { 0.0 });
            }
        }
        Ok(Fingerprint::of(&greys, if picture.depth().is_float() { 0.0 } else { 0.5 }))
    }
}
