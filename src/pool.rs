//! A bounded pool of reusable resources, such as CUDA streams, that threads take turns with.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex};

use crate::error::Result;

/// Each thing is made when it is first needed.
pub struct Pool<T> {
    /// A stack, in which `None` is the slot of a thing that has not been made yet. Those slots lie at the bottom.
    idle: Mutex<Vec<Option<T>>>,
    returned: Condvar,
}

pub struct Taken<'a, T> {
    pool: &'a Pool<T>,
    thing: Option<T>,
}

impl<T> Pool<T> {
    pub fn new(limit: usize) -> Self {
        Self { idle: Mutex::new((0..limit).map(|_| None).collect()), returned: Condvar::new() }
    }

    /// Waits until one is idle. A thread of rayon's makes one more instead, which the pool then keeps:
    /// those that are taken may be waiting for work that only it can do, or be held further down its stack.
    pub fn take(&self, make: impl FnOnce() -> Result<T>) -> Result<Taken<'_, T>> {
        let may_wait = rayon::current_thread_index().is_none();
        let is_busy = |idle: &mut Vec<_>| may_wait && idle.is_empty();
        let thing = self.returned.wait_while(self.idle.lock().unwrap(), is_busy).unwrap().pop();
        let mut taken = Taken { pool: self, thing: thing.flatten() };
        if taken.thing.is_none() {
            taken.thing = Some(make()?);
        }
        Ok(taken)
    }
}

impl<T> Drop for Taken<'_, T> {
    fn drop(&mut self) {
        let mut idle = self.pool.idle.lock().unwrap();
        let place = if self.thing.is_some() { idle.len() } else { 0 };
        idle.insert(place, self.thing.take());
        self.pool.returned.notify_one();
    }
}

impl<T> Deref for Taken<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.thing.as_ref().expect("`take` made it")
    }
}

impl<T> DerefMut for Taken<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.thing.as_mut().expect("`take` made it")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::error::Error;

    #[test]
    fn threads_take_turns_with_no_more_things_than_the_limit() {
        let pool = Pool::new(2);
        let made = AtomicUsize::new(0);
        let take_often = || {
            for _ in 0..200 {
                assert!(*pool.take(|| Ok(made.fetch_add(1, SeqCst))).unwrap() < 2);
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(take_often)));
    }

    #[test]
    fn an_idle_thing_is_taken_before_another_is_made_and_a_failure_leaves_its_room() {
        let pool = Pool::new(1);
        assert!(pool.take(|| Err(Error::usage("no"))).is_err());
        assert_eq!(*pool.take(|| Ok(7)).unwrap(), 7);
        assert_eq!(*pool.take(|| Ok(8)).unwrap(), 7);
    }

    #[test]
    fn a_thread_of_rayon_makes_one_more_rather_than_wait() {
        let pool = Pool::new(1);
        let _held = pool.take(|| Ok(1)).unwrap();
        let threads = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(threads.install(|| *pool.take(|| Ok(2)).unwrap()), 2);
    }
}
