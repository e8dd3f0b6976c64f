//! What a step takes and gives when its frame goes through in windows.

use crate::device::edge::Edge;
use crate::image::Shape;
use crate::image::window::Window;

/// Why a step needs all of its frame at once: the name of what it does.
#[derive(Clone, Copy, Debug)]
pub struct NeedsWhole(pub &'static str);

#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The window of the input that it is given. Where the picture wraps, this may run on past its end.
    pub seen: Window,
    /// The window of the output that it makes of that, and the one within it that is wanted.
    pub made: Window,
    pub wanted: Window,
}

impl Part {
    /// Returns the part of a step that works on each pixel by itself.
    pub fn same(wanted: Window) -> Self {
        Self::moved(wanted, wanted)
    }

    /// Returns the part of a step that makes just what is wanted, from this window.
    pub fn moved(seen: Window, wanted: Window) -> Self {
        Self { seen, made: wanted, wanted }
    }

    /// Grows the wanted window by a filter's reach. The filter's result is then wrong only near the window's inner
    /// sides, which are cut off.
    fn near(mut wanted: Window, reach: [usize; 2], edge: Edge, frame: Shape) -> Self {
        let whole = Window::whole(frame);
        let mut seen = wanted.grown(reach, whole);
        for (axis, reach) in reach.into_iter().enumerate() {
            let len = whole.end[axis];
            let meets_side = seen.start[axis] == 0 || seen.end[axis] == len;
            if edge == Edge::Wrap && meets_side && wanted.size()[axis] + 2 * reach >= len {
                seen.start[axis] = 0;
                seen.end[axis] = len;
            } else if edge == Edge::Wrap && meets_side {
                let shift = if wanted.start[axis] < reach { len } else { 0 };
                wanted.start[axis] += shift;
                wanted.end[axis] += shift;
                seen.start[axis] = wanted.start[axis] - reach;
                seen.end[axis] = wanted.end[axis] + reach;
            } else {
                // A wide blur's cells then lie where the whole picture's would.
                seen.start[axis] -= seen.start[axis] % (reach / 8).next_power_of_two();
            }
        }
        Self { seen, made: seen, wanted }
    }

    /// Returns the part of a filter that reaches so far along x and y. With `is_placed` its work depends on a pixel's
    /// position, so it refuses to wrap: a wrapped window runs past the picture's end, where positions mean nothing.
    pub fn of_filter(
        wanted: Window,
        reach: [usize; 2],
        edge: Edge,
        is_placed: bool,
        frame: Shape,
    ) -> Result<Self, NeedsWhole> {
        if is_placed && edge == Edge::Wrap {
            return Err(NeedsWhole("a filter that wraps, within a region or at a varying radius,"));
        }
        Ok(Self::near(wanted, reach, edge, frame))
    }
}
