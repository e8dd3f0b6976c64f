//! Blurs that between them take every path.

use super::across_frames;
use super::parameters::Blur;
use crate::convolution::kernel::Kernel;
use crate::device::edge::Edge;
use crate::error::Result;
use crate::region::length::Length;
use crate::sequence::Sequence;
use crate::step::bench::{Bench, Measurement, median};
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::Frame;

const fn shaped(kernel: Kernel, radius: f64) -> Variant {
    Variant { kernel, ..Variant::of_radius(radius) }
}

const PLAIN: &[Variant] = &[
    Variant::of_radius(1.0),
    Variant { edge: Edge::Mirror, ..Variant::of_radius(3.0) },
    Variant { edge: Edge::Wrap, ..Variant::of_radius(6.0) },
    Variant::of_radius(10.0),
    Variant { edge: Edge::Mirror, ..Variant::of_radius(200.0) },
    shaped(Kernel::Box, 80.0),
    shaped(Kernel::Disc, 9.0),
    shaped(Kernel::Motion, 9.0),
    shaped(Kernel::Guided, 4.0),
];

impl Blur {
    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::with_radius("blur", PLAIN, plain),
        OwnExample::with_radius("linear", &[Variant::of_radius(3.0)], |variant| {
            Ok(plain(variant)?.linear(true))
        }),
        OwnExample::with_radius("ramp", &[shaped(Kernel::Disc, 6.0)], |variant| {
            let [top, bottom] = [0.0, 100.0].map(|y| [Length::Percent(0.0), Length::Percent(y)]);
            plain(variant)?.ramp(top, bottom)
        }),
        OwnExample {
            takes_radius: true,
            ..OwnExample::of_frames("volume", time_volume, |variant| plain(variant)?.radius_z(variant.radius))
        },
    ];
}

fn plain(Variant { radius, kernel, edge }: Variant) -> Result<Blur> {
    let blur = Blur::new(kernel, radius, radius)?.edge(edge);
    if kernel == Kernel::Motion { blur.angle(30.0) } else { Ok(blur) }
}

/// Blurs a stack with as many copies of the image as it is wide.
fn time_volume(blur: &Blur, bench: &Bench) -> Result<Measurement> {
    let total = bench.input().shape().width;
    let plan = bench.plan(blur, total)?;
    let blurred = |frames| across_frames::blur_lane(bench.session, blur.clone(), frames);
    median(&mut || {
        // A first blur leaves the stack in a few large blocks, as an array would be.
        let copies =
            Sequence::new(Some(total), |_| Ok(Some(Frame::new(bench.input().clone(), plan.clone()))));
        let mut stack = blurred(copies)?.collect::<Result<Vec<_>>>()?;
        bench.clock(&mut || {
            let mut frames = std::mem::take(&mut stack).into_iter();
            blurred(Sequence::new(Some(total), move |_| Ok(frames.next())))?
                .try_for_each(|frame| frame.map(drop))
        })
    })
}
