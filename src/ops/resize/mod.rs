//! Resizing, and what fills any padding.

mod detail;
mod parameters;

use super::blur::blurring;
use super::mask::Mask;
use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::SQUARE;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::image::{Depth, Shape};
use crate::missing::{self, Finite, NoData};
use crate::outcome::warning::Warning;
use crate::region::parameters::Region;
use crate::region::patch::Patch;
use crate::region::placement::{Finding, Meaning, Placement};
use crate::step::example::OwnExample;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::{Effect, weighted_blur_bytes};
use crate::step::stage::{PlaneContext, Stage};

pub use parameters::{Fit, Resize};

impl Operation for Resize {
    fn name(&self) -> &'static str {
        "resize"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let source = input.shape;
        let framing = self.framing(input);
        let [width, height] = framing.canvas;
        let target = if self.pads_with_samples(input) {
            Shape::new(width, height, source.channels, self.padding().depth_of_map(input))?
        } else {
            Shape::new(width, height, self.channels(source.channels), source.depth)?
        };
        let transform = Transform {
            scale: framing.step.map(f64::recip),
            shift: [0, 1]
                .map(|axis| framing.corner()[axis] as f64 - framing.start[axis] / framing.step[axis]),
            is_reframed: framing.canvas != framing.size || framing.start.iter().any(|&start| start > 1e-6),
        };
        let mut effect = Effect::new_image(target, input, frames);
        effect.output = Placement {
            has_backdrop: input.has_backdrop || self.backdrop.is_some(),
            pixel_aspect: if self.makes_square_pixels() { SQUARE } else { input.pixel_aspect },
            ..effect.output.moved(transform)
        };
        if self.pads_with_samples(input) && self.padding().makes_no_data(input) {
            effect.output.meaning = Meaning::WithNoData;
        }
        effect.scratch_bytes *= if self.pads() { 3 } else { 1 };
        if target.depth.is_float() {
            effect.scratch_bytes += source.pixels().max(target.pixels()) * weighted_blur_bytes(source);
        }
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, mut frames: Frames<'a>) -> Result<Frames<'a>> {
        if self.finds_its_frame() {
            let mut found = None;
            frames = stage.each_finding(frames, move |backend, frame| {
                let framing = self.framing(frame.plan.effects[stage.index].input);
                // A sequence goes by its first frame.
                let window = match found {
                    Some(window) => window,
                    None => detail::richest(backend, &frame.buffer, &framing)?,
                };
                found = Some(window);
                Ok(Finding::Part(window))
            });
        }
        if self.pads() && self.backdrop.is_none() {
            let make_room = |backend: &Backend, frame: &mut Frame, effect: &Effect| {
                self.padding().make_room_for_no_data(backend, frame, effect)
            };
            frames = stage.each_frame(frames, Box::new(make_room));
        }
        Ok(stage.each_average(frames, self.linear, move |plane, context, finite| {
            if self.filter != ResizeFilter::Nearest && context.role.metadata.left_out.contains(&Loss::Palette)
            {
                stage.session.warn(Warning::PaletteMixed);
            }
            *plane = self.resized(plane, context, finite.check(plane)?)?;
            Ok(())
        }))
    }

    fn deepest(&self) -> Option<Depth> {
        // Floats are taken to be linear light already.
        Some(if self.linear { Depth::U16 } else { Depth::F32 })
    }

    fn finds_its_frame(&self) -> bool {
        self.keeps_detail && self.fit == Fit::Cover
    }

    fn takes_planes(&self) -> bool {
        !self.linear && !self.pads()
    }

    fn handling(&self) -> Handling {
        if self.filter != ResizeFilter::Nearest || self.linear || (self.pads() && self.backdrop.is_some()) {
            Handling::Computes
        } else if self.pads() {
            self.padding().handling()
        } else {
            Handling::Moves
        }
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        if self.backdrop.is_some() {
            return Err(NeedsWhole("a backdrop"));
        }
        if self.finds_its_frame() {
            return Err(NeedsWhole("finding the detail"));
        }
        let framing = self.framing(effect.input);
        let seen = self.scaling(&framing, effect.input.shape).input_for(framing.picture_in(wanted));
        Ok(Part::moved(seen, wanted))
    }
}

impl Resize {
    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::new("resize", |_| Self::percent(25.0))];

    /// Returns the mask that cuts the picture out of its canvas, and so fills the padding.
    fn padding(&self) -> Mask {
        Mask { background: self.background, sample: self.sample, ..Mask::region(Region::new()) }
    }

    /// Whether the padding is no-data or a sample value, so that the channels stay as they are.
    fn pads_with_samples(&self, input: Placement) -> bool {
        self.pads() && self.backdrop.is_none() && self.padding().fills_samples(input)
    }

    fn resized(&self, source: &Buffer, context: PlaneContext, is_finite: bool) -> Result<Buffer> {
        let PlaneContext { backend, effect, role } = context;
        let scaled = |resize: &Self| {
            let filters = resize.filters(&resize.framing(effect.input), source.shape(), role.subsampling());
            missing::resample(backend, source, filters, resize.linear, is_finite)
        };
        let framing = self.framing(effect.input);
        let made = effect.made();
        let picture = match effect.part {
            Some(part) => {
                let filters =
                    self.scaling(&framing, effect.input.shape).filters(part.seen, framing.picture_in(made));
                missing::resample(backend, source, filters, self.linear, is_finite)?
            }
            None => scaled(self)?,
        };
        if !self.pads() {
            return Ok(picture);
        }
        let canvas = made.shape(source.shape().channels, source.shape().depth);
        if let Some(blur) = &self.backdrop {
            let mut backdrop = scaled(&Self { fit: Fit::Cover, may_enlarge: true, ..self.clone() })?;
            let effect = &Effect::none(Placement::of_source(canvas), Some(1));
            let context = PlaneContext { effect, ..context };
            blurring::blur(&mut backdrop, blur, context, Finite::Known(is_finite))?;
            backend.paste(&picture, &mut backdrop, framing.corner())?;
            return Ok(backdrop);
        }
        // Cutting the picture out of its canvas is what makes the rest transparent, or the background's colour.
        let mut padded = backend.zeroed(canvas)?;
        let mut inside = Patch::empty(Window::whole(canvas));
        if let Some(shown) = framing.picture().within(made).map(|shown| shown.relative_to(made.start)) {
            backend.paste(&picture, &mut padded, shown.start)?;
            let [left, top] = shown.start.map(|at| at as f64);
            let [width, height] = shown.size().map(|side| side as f64);
            let shown = Mask::region(Region::new().rectangle(left, top, width, height)?);
            inside = shown.patch(Placement::of_source(canvas))?.expect("it has a region");
        }
        let cutting = &Effect::none(Placement::of_source(canvas), Some(1)).with_patches(vec![inside], 0);
        if !self.pads_with_samples(effect.input) {
            return self.padding().cut(backend, &padded, cutting, role);
        }
        let depth = effect.output.shape.depth;
        let mut filling = self.padding().filling(context, depth);
        // A plane with no-data is averaged as scaled floats, in which that is NaN.
        if filling.is_hard != 0 {
            filling.values = [f32::NAN; 3];
        } else if role.metadata.raster.nodata.is_some() {
            filling.values = filling.values.map(|value| value / NoData::scale_of(depth));
        }
        self.padding().filled(backend, &padded, cutting, filling)
    }
}
