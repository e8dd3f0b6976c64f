//! A task's turn on the GPU, and the way from there to the CPU.

use std::sync::Arc;
use std::time::Instant;

use super::engine::Engine;
use crate::budget::Lease;
use crate::device::Backend;
use crate::device::cuda::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::message::Message;
use crate::pool::Taken;
use crate::step::session::Session;

pub struct Turn<'a> {
    engine: &'a Engine,
    /// The stream, and the share of the GPU's memory. Every task waits for the memory first.
    held: Option<(Taken<'a, Arc<Stream>>, Lease<'a>)>,
    /// Whether the task has been retried with the whole budget to itself.
    is_alone: bool,
}

impl<'a> Turn<'a> {
    /// Moves the session to the GPU, if there is one, once that has so many bytes to spare.
    pub fn take(engine: &'a Engine, session: &Session, bytes: u64) -> Result<Self> {
        let mut turn = Self { engine, held: None, is_alone: false };
        turn.enter(session, bytes)?;
        Ok(turn)
    }

    /// Moves the session to a stream whose batch has taken the turn.
    pub fn of_lane(engine: &'a Engine, session: &Session, stream: &Arc<Stream>) -> Self {
        session.move_to(Backend::Cuda(stream.clone()));
        Self { engine, held: None, is_alone: false }
    }

    fn enter(&mut self, session: &Session, bytes: u64) -> Result<()> {
        let start = Instant::now();
        let Some(gpu) = self.engine.gpu()? else {
            self.warn_of_cpu(session, None);
            return Ok(());
        };
        let lease = gpu.budget.admit(bytes);
        match gpu.stream() {
            Ok(stream) => {
                session.move_to(Backend::Cuda(stream.clone()));
                session.add_time_since(start, "wait for CUDA".into());
                self.held = Some((stream, lease));
                Ok(())
            }
            Err(error) => self.leave_to_cpu(session, error),
        }
    }

    /// Moves the session to where the work may yet succeed after this error, or returns the error.
    pub fn recover(&mut self, session: &Session, error: Error) -> Result<()> {
        if self.held.is_none() || !error.is_gpu_failure() {
            return Err(error);
        }
        session.move_to(Backend::Cpu(self.engine.isa));
        self.held = None;
        // Another program may have taken memory since the budget was set, so it is tried once more alone.
        if error.kind() == ErrorKind::GpuMemory && !self.is_alone {
            self.is_alone = true;
            return self.enter(session, u64::MAX);
        }
        self.leave_to_cpu(session, error)
    }

    fn leave_to_cpu(&self, session: &Session, error: Error) -> Result<()> {
        self.warn_of_cpu(session, Some(self.engine.fall_back_from(error)?));
        Ok(())
    }

    fn warn_of_cpu(&self, session: &Session, failure: Option<Message>) {
        if let Some(warning) = self.engine.fallback_warning(failure) {
            session.outcome.borrow_mut().warnings.insert(0, warning);
        }
    }
}
