//! The process behind `--keep-warm`, which holds a started engine for later calls.
//!
//! Not part of the library's stable interface: anything here may change in any release.

use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::backend::cuda;
use crate::engine::remote::channel::{BUSY, Channel, DESCRIBE, DONE, PATIENCE, REFUSED, STOP, WORK};
use crate::engine::remote::wire::Wire;
use crate::engine::remote::{Remote, Reply, Request, Task, place};
use crate::engine::{Device, Engine};
use crate::error::{Error, Result};

/// Callers beyond this many at once do their own work.
const MAX_CALLERS: usize = 64;
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// An engine that hands its work to a helper. If there is none, it starts this program again with
/// `arguments(card)`, which must call [`serve`].
pub fn engine(
    device: Device,
    gpu_index: usize,
    idle: Duration,
    arguments: impl FnOnce(Option<usize>) -> Vec<String>,
) -> Result<Engine> {
    let card = (device != Device::Cpu).then_some(gpu_index);
    let remote = Remote::new(card, idle, arguments(card));
    Ok(Engine::with_helper(
        device,
        gpu_index,
        remote.map_err(|error| Error::io("keep a helper there", &error).about(&place::folder_path()))?,
    ))
}

struct State {
    callers: usize,
    deadline: Instant,
    calls: u64,
    is_stopping: bool,
}

struct Helper {
    engine: Engine,
    identity: u64,
    socket: PathBuf,
    inode: u64,
    state: Mutex<State>,
}

/// Serves the listening socket that is standard input, until it has been idle for as long as the
/// last caller asked, is told to stop, or its card has failed.
pub fn serve(card: Option<usize>) -> io::Result<()> {
    rustix::process::setsid()?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let socket = listener.local_addr()?.as_pathname().ok_or(io::ErrorKind::InvalidInput)?.to_owned();
    // It never falls back: that, and the warning that goes with it, is the caller's to do.
    let engine = Engine::with_gpu_index(
        card.filter(|_| cuda::is_installed()).map_or(Device::Cpu, |_| Device::Gpu),
        card.unwrap_or(0),
    );
    let state =
        Mutex::new(State { callers: 0, deadline: Instant::now() + PATIENCE, calls: 0, is_stopping: false });
    let helper = Helper {
        engine,
        identity: place::identity(card)?,
        inode: fs::metadata(&socket)?.ino(),
        socket,
        state,
    };
    // Its threads may still be at work when the process ends.
    let helper: &Helper = Box::leak(Box::new(helper));
    loop {
        let is_called =
            poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&TICK)).is_ok_and(|ready| ready > 0);
        let mut state = helper.state.lock().unwrap();
        let is_idle =
            !is_called && state.callers == 0 && (Instant::now() > state.deadline || !helper.is_listed());
        if is_idle || state.is_stopping || helper.engine.check_fault().is_err() {
            helper.unlist();
            return Ok(());
        }
        if let Some(Ok((socket, _))) = is_called.then(|| listener.accept()) {
            let attend = move || {
                _ = Channel::new(socket).and_then(|channel| helper.attend(&channel));
                helper.state.lock().unwrap().callers -= 1;
            };
            state.callers +=
                usize::from(state.callers < MAX_CALLERS && thread::Builder::new().spawn(attend).is_ok());
        }
    }
}

impl Helper {
    /// Whether the socket's name is still this helper's.
    fn is_listed(&self) -> bool {
        fs::metadata(&self.socket).is_ok_and(|socket| socket.ino() == self.inode)
    }

    fn unlist(&self) {
        if self.is_listed() {
            _ = fs::remove_file(&self.socket);
        }
    }

    fn attend(&self, channel: &Channel) -> io::Result<()> {
        match channel.receive() {
            Ok((WORK, message)) => thread::scope(|scope| {
                let (sender, finished) = mpsc::channel();
                let worker =
                    thread::Builder::new().spawn_scoped(scope, move || sender.send(self.work(message)))?;
                let reply = loop {
                    match finished.recv_timeout(PATIENCE / 4) {
                        Err(mpsc::RecvTimeoutError::Timeout) => _ = channel.send(BUSY, &[]),
                        reply => break reply.ok().flatten(),
                    }
                };
                // A panic is one more way to refuse.
                _ = worker.join();
                reply.map_or_else(|| channel.send(REFUSED, &[]), |reply| channel.send(DONE, &reply))
            }),
            Ok((DESCRIBE, _)) => channel.send(DONE, self.describe().as_bytes()),
            Ok((STOP, _)) => {
                self.unlist();
                let told = channel.send(DONE, self.describe().as_bytes());
                self.state.lock().unwrap().is_stopping = true;
                told
            }
            _ => channel.send(REFUSED, &[]),
        }
    }

    fn work(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        let Request { idle, pipeline, task, .. } =
            Request::take(&mut &message[..]).filter(|request| request.identity == self.identity)?;
        drop(message);
        let result = match task {
            Task::Pixels(start, wants_image) => self.engine.execute(start, &pipeline, wants_image),
        };
        let mut state = self.state.lock().unwrap();
        state.deadline = Instant::now().checked_add(idle).unwrap_or(state.deadline);
        state.calls += u64::from(result.is_ok());
        drop(state);
        let (outcome, mut reply) = (result.ok()?, Vec::new());
        Reply { card: self.engine.gpu().ok()?.map(|gpu| gpu.name.clone()), outcome }
            .put(&mut reply)
            .map(|()| reply)
    }

    fn describe(&self) -> String {
        let device = self.engine.gpu().map_or("no usable GPU", |gpu| gpu.map_or("the CPU", |gpu| &gpu.name));
        let State { calls, deadline, .. } = *self.state.lock().unwrap();
        let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64();
        format!(
            "process {} on {device}, calls served: {calls}, idle time left: {left:.0} s",
            std::process::id()
        )
    }
}

/// A line about each of this user's helpers, which are stopped if that is asked.
pub fn list(stop: bool) -> Vec<String> {
    let folder =
        Some(place::folder_path()).filter(|folder| folder.exists()).and_then(|_| place::folder().ok());
    let ask = |socket: fs::DirEntry| {
        let channel = Channel::new(UnixStream::connect(socket.path()).ok()?).ok()?;
        let answer = channel.send(if stop { STOP } else { DESCRIBE }, &[]).and_then(|()| channel.receive());
        String::from_utf8(answer.ok()?.1).ok()
    };
    folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten().filter_map(ask).collect()
}
