//! Shrinks an area for its focus, a piece at a time.

use super::focus::{self, LONGER_SIDE};
use super::pieces::Piece;
use crate::convolution::resample::{ResizeFilter, Scaling};
use crate::device::Buffer;
use crate::device::cpu::buffer::CpuBuffer;
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::missing;

const FILTER: ResizeFilter = ResizeFilter::Cubic;

#[derive(Clone, Copy)]
pub struct Shrinking {
    area: Window,
    step: f64,
}

/// A piece's part of the shrunk picture, and of its coverage if it has one.
pub struct Shrunk {
    corner: [usize; 2],
    planes: Vec<Image>,
}

impl Shrinking {
    /// A region is rated at the scale of its whole frame.
    pub fn new(area: Window, frame: Shape) -> Self {
        Self { area, step: (frame.width.max(frame.height) as f64 / LONGER_SIDE as f64).max(1.0) }
    }

    pub fn margin(self) -> usize {
        (2.0 * self.step) as usize + 2
    }

    fn size(self) -> [usize; 2] {
        self.area.size().map(|len| ((len as f64 / self.step) as usize).max(1))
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
        let output_at = |axis: usize, edge: usize| match self.size()[axis] {
            len if edge == self.area.size()[axis] => len,
            len => len.min((edge as f64 / self.step - 0.5).ceil() as usize),
        };
        let made = Window {
            start: [0, 1].map(|axis| output_at(axis, core.start[axis])),
            end: [0, 1].map(|axis| output_at(axis, core.end[axis])),
        };
        if made.pixels() == 0 {
            return Ok(None);
        }
        let scaling =
            Scaling { filter: FILTER, inputs: self.area.size(), start: [0.0; 2], step: [self.step; 2] };
        let seen = scaling.input_for(made);
        let backend = piece.backend;
        let shrunk = |buffer: &Buffer, is_finite: bool| {
            backend.download(&missing::resample(
                backend,
                buffer,
                scaling.filters(seen, made),
                false,
                is_finite,
            )?)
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

    pub fn focus(self, parts: &[Shrunk]) -> Result<Option<f64>> {
        let Some(first) = parts.first() else { return Ok(None) };
        let [width, height] = self.size();
        let joined = |index: usize| {
            if parts.len() == 1 {
                return Ok(first.planes[index].clone());
            }
            let mut whole =
                CpuBuffer::from(Image::zeroed(Shape { width, height, ..first.planes[index].shape() })?);
            parts.iter().try_for_each(|part| whole.paste(part.planes[index].view(), part.corner))?;
            whole.packed()
        };
        Ok(focus::rate(&joined(0)?, (first.planes.len() > 1).then(|| joined(1)).transpose()?.as_ref()))
    }
}
