//! Frames that are made one at a time, so that memory does not grow with their number.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::error::Result;

/// An iterator of frames that may know how many there are. It ends after an error.
pub struct Sequence<'a, T> {
    /// How many there are in all, those already taken included.
    pub total: Option<usize>,
    taken: usize,
    make: Option<Maker<'a, T>>,
}

type Maker<'a, T> = Box<dyn FnMut(usize) -> Result<Option<T>> + 'a>;

impl<'a, T: 'a> Sequence<'a, T> {
    /// Calls `make` with each index in turn, until `total` is reached or it gives `None`.
    pub fn new(total: Option<usize>, make: impl FnMut(usize) -> Result<Option<T>> + 'a) -> Self {
        Self { total, taken: 0, make: Some(Box::new(make)) }
    }

    pub fn empty() -> Self {
        Self { total: Some(0), taken: 0, make: None }
    }

    /// Calls `make` with the index of the first of as many frames as it likes to make. An empty batch is the end.
    pub fn in_batches(total: Option<usize>, mut make: impl FnMut(usize) -> Result<Vec<T>> + 'a) -> Self {
        let mut ready = Vec::new().into_iter();
        Self::new(total, move |index| {
            if ready.len() == 0 {
                ready = make(index)?.into_iter();
            }
            Ok(ready.next())
        })
    }

    /// Returns so many sequences, each of this length if that is known, that take the source's next frames in turn.
    pub fn interleaved(source: Rc<RefCell<Self>>, count: usize, total: Option<usize>) -> Vec<Self> {
        // A sequence's queue holds the frames that were pulled for it while another sequence sought its own.
        let queues = Rc::new(RefCell::new((0..count).map(|_| VecDeque::new()).collect::<Vec<_>>()));
        let pulled = Rc::new(Cell::new(0));
        let lane = |lane: usize| {
            let source = source.clone();
            let queues = queues.clone();
            let pulled = pulled.clone();
            Self::new(total, move |_| {
                let mut queues = queues.borrow_mut();
                while queues[lane].is_empty() {
                    let Some(frame) = source.borrow_mut().pull()? else { break };
                    queues[pulled.get() % count].push_back(frame);
                    pulled.set(pulled.get() + 1);
                }
                Ok(queues[lane].pop_front())
            })
        };
        (0..count).map(lane).collect()
    }

    /// Passes each frame, with its index, through `change`.
    pub fn then<U: 'a>(mut self, mut change: impl FnMut(usize, T) -> Result<U> + 'a) -> Sequence<'a, U> {
        Sequence::new(self.remaining(), move |index| {
            self.pull()?.map(|frame| change(index, frame)).transpose()
        })
    }

    /// Returns the next frame, if there is one.
    pub fn pull(&mut self) -> Result<Option<T>> {
        self.next().transpose()
    }

    pub fn remaining(&self) -> Option<usize> {
        self.total.map(|total| total - self.taken)
    }
}

impl<T> Iterator for Sequence<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.total == Some(self.taken) {
            return None;
        }
        let make = self.make.as_mut()?;
        let frame = make(self.taken).transpose();
        let is_made = matches!(frame, Some(Ok(_)));
        if is_made {
            self.taken += 1;
        }
        // Dropping the maker frees what the steps before this one still hold.
        if !is_made || self.total == Some(self.taken) {
            self.make = None;
        }
        frame
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn it_ends_at_its_total_or_where_its_maker_does() {
        let counted = Sequence::new(Some(3), |index| Ok(Some(index)));
        let open = Sequence::in_batches(None, |first| Ok((first..3.min(first + 2)).collect()));
        for frames in [counted, open] {
            let doubled: Result<Vec<_>> = frames.then(|index, frame| Ok(index + frame)).collect();
            assert_eq!(doubled.unwrap(), [0, 2, 4]);
        }
    }

    #[test]
    fn it_ends_after_an_error() {
        let failing =
            Sequence::new(None, |index| if index == 1 { Err(Error::usage("no")) } else { Ok(Some(())) });
        assert_eq!(failing.map(|frame| frame.is_ok()).collect::<Vec<_>>(), [true, false]);
    }
}
