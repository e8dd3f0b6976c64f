//! How a page is cut into strips or tiles.

use crate::image::window::Window;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The width and height of the page, and of a chunk.
    pub size: [usize; 2],
    pub chunk: [usize; 2],
    /// A tile is always whole, and the last strip has only the rows that are left.
    pub is_tiled: bool,
}

impl Grid {
    /// Returns the number of chunks along x and y.
    pub fn counts(self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.chunk[axis]))
    }

    pub fn len(self) -> usize {
        self.counts()[0] * self.counts()[1]
    }

    pub fn whole(self) -> Window {
        Window { start: [0; 2], end: self.size }
    }

    /// Returns the columns and rows of the chunks that a window touches.
    pub fn touched(self, window: Window) -> Window {
        Window {
            start: [0, 1].map(|axis| window.start[axis] / self.chunk[axis]),
            end: [0, 1].map(|axis| window.end[axis].div_ceil(self.chunk[axis])),
        }
    }

    /// Returns the indices of those chunks, row by row.
    pub fn indices(self, window: Window) -> impl Iterator<Item = usize> {
        self.touched(window).parts([1, 1]).map(move |own| own.start[1] * self.counts()[0] + own.start[0])
    }

    /// Returns the page's pixels in the chunk of this index.
    pub fn window(self, index: usize) -> Window {
        let across = self.counts()[0];
        let start = [index % across * self.chunk[0], index / across * self.chunk[1]];
        Window { start, end: [0, 1].map(|axis| self.size[axis].min(start[axis] + self.chunk[axis])) }
    }

    /// Returns the rows that the chunk of this index is written with.
    pub fn stored_rows(self, index: usize) -> usize {
        if self.is_tiled { self.chunk[1] } else { self.window(index).size()[1] }
    }
}
