//! Frames that are made one at a time, so that memory does not grow with their number.

use crate::error::Result;

pub struct Sequence<'a, T> {
    /// How many there are in all.
    pub total: usize,
    frames: Box<dyn Iterator<Item = Result<T>> + 'a>,
}

impl<'a, T: 'a> Sequence<'a, T> {
    /// `make` is called with each index in turn.
    pub fn new(total: usize, make: impl FnMut(usize) -> Result<T> + 'a) -> Self {
        Self { total, frames: Box::new((0..total).map(make)) }
    }

    /// `make` is called with the index of the first of as many frames as it likes to make.
    pub fn in_batches(total: usize, mut make: impl FnMut(usize) -> Result<Vec<T>> + 'a) -> Self {
        let mut ready = Vec::new().into_iter();
        Self::new(total, move |index| {
            if ready.len() == 0 {
                ready = make(index)?.into_iter();
            }
            Ok(ready.next().expect("a batch is not empty"))
        })
    }

    /// `change` gets each frame's index too.
    pub fn then<U: 'a>(mut self, mut change: impl FnMut(usize, T) -> Result<U> + 'a) -> Sequence<'a, U> {
        Sequence::new(self.total, move |index| change(index, self.pull()?))
    }

    /// The next frame. There must be one.
    pub fn pull(&mut self) -> Result<T> {
        self.next().expect("no more than `total` are taken")
    }
}

impl<T> Iterator for Sequence<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.frames.next()
    }
}
