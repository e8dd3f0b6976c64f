//! A stream cannot be read again, so its latest frames are kept for the CPU to go on from if the GPU fails.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::image::Image;

#[derive(Default)]
pub struct Backlog {
    /// Consecutive frames, each with its index.
    frames: RefCell<VecDeque<(usize, Image)>>,
}

impl Backlog {
    pub fn get(&self, index: usize) -> Option<Image> {
        let frames = self.frames.borrow();
        let (first, _) = frames.front()?;
        let (_, frame) = frames.get(index.checked_sub(*first)?)?;
        Some(frame.clone())
    }

    pub fn keep(&self, index: usize, frame: Image) {
        self.frames.borrow_mut().push_back((index, frame));
    }

    pub fn forget_before(&self, first: usize) {
        let mut frames = self.frames.borrow_mut();
        while frames.front().is_some_and(|(index, _)| *index < first) {
            frames.pop_front();
        }
    }
}
