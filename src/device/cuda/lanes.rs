//! Runs several tasks in step on one thread, so that each launch takes all their images.
//!
//! A task is ordinary code that queues work and waits for it. Here it runs on a stack of its own, as a lane. Its
//! launches are recorded, and its wait hands the thread to the next lane. When all are waiting, the recording runs.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::driver::DriverResult;

/// As much as a thread gets. Only the pages that are touched take memory.
const STACK_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
struct Running {
    lane: usize,
    yielder: *const Yielder<DriverResult, ()>,
    thread: ThreadId,
}

// SAFETY: the pointer is followed only on the thread that it names.
unsafe impl Send for Running {}

#[derive(Default)]
pub struct Lanes {
    running: Mutex<Option<Running>>,
    stacks: Mutex<Vec<SpareStack>>,
}

struct SpareStack(DefaultStack);

// SAFETY: a stack that nothing runs on is plain memory.
unsafe impl Send for SpareStack {}

impl Lanes {
    /// Returns the index of the lane that is running, if one is.
    pub fn current(&self) -> Option<usize> {
        self.running.lock().unwrap().map(|running| running.lane)
    }

    /// Lets the other lanes run, and returns how the round then went. It must be called from a lane.
    pub fn wait(&self) -> DriverResult {
        let running = self.running.lock().unwrap().take().expect("a lane is running");
        assert_eq!(running.thread, thread::current().id(), "a lane's stream stays on its thread");
        // SAFETY: the pointer is set only while its coroutine runs, and this is the thread that runs it.
        let result = unsafe { &*running.yielder }.suspend(());
        *self.running.lock().unwrap() = Some(running);
        result
    }

    /// Calls `work` with each index below `count`, and `run_round` whenever all that are unfinished wait.
    /// `work` must not panic, nor wait for another lane, nor hold a lock while it waits for the GPU. If there is
    /// no memory for a stack, the remaining indices are left out.
    pub fn run(&self, count: usize, work: &dyn Fn(usize), run_round: &dyn Fn() -> DriverResult) {
        let mut waiting = Vec::new();
        for lane in 0..count {
            let Some(stack) = self.stack() else { break };
            let body = move |yielder: &Yielder<DriverResult, ()>, _| {
                *self.running.lock().unwrap() =
                    Some(Running { lane, yielder, thread: thread::current().id() });
                work(lane);
                *self.running.lock().unwrap() = None;
            };
            // SAFETY: the coroutine is finished or dropped before this function returns, and so before what it borrows.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
            waiting.extend(self.resume(coroutine, Ok(())));
        }
        while !waiting.is_empty() {
            let result = run_round();
            waiting = waiting.into_iter().filter_map(|coroutine| self.resume(coroutine, result)).collect();
        }
    }

    fn stack(&self) -> Option<DefaultStack> {
        match self.stacks.lock().unwrap().pop() {
            Some(SpareStack(stack)) => Some(stack),
            None => DefaultStack::new(STACK_BYTES).ok(),
        }
    }

    /// Returns the lane again unless it has finished.
    fn resume(&self, mut lane: Lane, round: DriverResult) -> Option<Lane> {
        if lane.resume(round) == CoroutineResult::Yield(()) {
            return Some(lane);
        }
        self.stacks.lock().unwrap().push(SpareStack(lane.into_stack()));
        None
    }
}

type Lane = Coroutine<DriverResult, (), ()>;

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::device::cuda::driver::DriverError;

    #[test]
    fn a_round_runs_once_every_lane_waits_and_its_failure_reaches_them() {
        let lanes = Lanes::default();
        let log = RefCell::new(String::new());
        let work = |lane: usize| {
            for _ in 0..lane {
                let result = lanes.wait();
                assert_eq!(lanes.current(), Some(lane));
                log.borrow_mut().push_str(&format!("{lane}{}", if result.is_ok() { "+" } else { "-" }));
            }
        };
        let run_round = || {
            log.borrow_mut().push('|');
            if log.borrow().len() == 1 { Ok(()) } else { Err(DriverError::OUT_OF_MEMORY) }
        };
        lanes.run(3, &work, &run_round);
        assert_eq!(log.into_inner(), "|1+2+|2-");
        assert_eq!(lanes.current(), None);
    }
}
