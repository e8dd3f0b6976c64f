//! The helper process, which holds a started engine for later calls.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use gpublur::{Device, Engine, diagnostics};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::channel::{BUSY, Channel, DESCRIBE, DONE, PATIENCE, REFUSED, Received, STOP, Terms, WORK};
use super::socket_folder;

/// Callers beyond this many at once do their own work.
const MAX_CALLERS: usize = 64;
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A helper that nobody asked for exits after this long without a call.
pub const UNASKED_IDLE: Duration = Duration::from_secs(3);
/// The hidden option with which a call starts its helper.
const SERVE: &str = "--be-the-helper";

/// What a helper is started for.
#[derive(Clone, Copy)]
pub struct HelperRole {
    /// `None` for the CPU.
    pub(super) gpu: Option<usize>,
    /// Whether the user asked for it, rather than a loop having been noticed.
    pub(super) is_asked: bool,
}

impl HelperRole {
    pub(super) fn arguments(self) -> [String; 3] {
        [SERVE.into(), self.gpu.map_or("cpu".into(), |gpu| gpu.to_string()), self.is_asked.to_string()]
    }

    /// Returns the role that this process's arguments give it, if it was started as a helper.
    pub fn of_this_process() -> Option<Self> {
        let mut words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
        words.next()?.filter(|word| word == SERVE)?;
        Some(Self { gpu: words.next()??.parse().ok(), is_asked: words.next()??.parse().ok()? })
    }

    /// Returns `None` if the helper would keep a GPU from other programs without having been asked to.
    fn start_engine(self) -> Option<Engine> {
        let gpu = self.gpu.filter(|_| diagnostics::has_driver());
        if !self.is_asked && !gpu.is_some_and(diagnostics::is_shareable) {
            return None;
        }
        // It never falls back: that, and the warning that goes with it, is the caller's to do.
        let engine = Engine::with_gpu_index(gpu.map_or(Device::Cpu, |_| Device::Gpu), gpu.unwrap_or(0));
        (self.is_asked || engine.gpu_name().is_ok()).then_some(engine)
    }
}

struct State {
    callers: usize,
    deadline: Instant,
    calls: u64,
    is_stopping: bool,
}

struct Helper {
    role: HelperRole,
    /// The first call starts it, so that callers hear from the helper however long that takes.
    engine: OnceLock<Option<Engine>>,
    identity: u64,
    socket: PathBuf,
    inode: u64,
    state: Mutex<State>,
}

/// Serves the listening socket that is standard input, until it has been idle for as long as the
/// last caller asked, is told to stop, or its GPU has failed.
pub fn serve(role: HelperRole) -> io::Result<()> {
    rustix::process::setsid()?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let socket = listener.local_addr()?.as_pathname().ok_or(io::ErrorKind::InvalidInput)?.to_owned();
    let state = Mutex::new(State {
        callers: 0,
        deadline: Instant::now() + UNASKED_IDLE,
        calls: 0,
        is_stopping: false,
    });
    let helper = Helper {
        role,
        engine: OnceLock::new(),
        identity: socket_folder::identity(role.gpu)?,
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
        if is_idle || state.is_stopping || helper.is_useless() {
            helper.unlist();
            return Ok(());
        }
        if is_called && let Ok((socket, _)) = listener.accept() {
            let attend = move || {
                _ = Channel::new(socket).and_then(|channel| helper.attend(&channel));
                helper.state.lock().unwrap().callers -= 1;
            };
            if state.callers < MAX_CALLERS && thread::Builder::new().spawn(attend).is_ok() {
                state.callers += 1;
            }
        }
    }
}

impl Helper {
    fn engine(&self) -> Option<&Engine> {
        self.engine.get_or_init(|| self.role.start_engine()).as_ref()
    }

    /// Says, without waiting, whether it has turned out to have no engine, or its GPU has failed.
    fn is_useless(&self) -> bool {
        self.engine
            .get()
            .is_some_and(|engine| engine.as_ref().is_none_or(|engine| engine.check_fault().is_err()))
    }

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
            Ok(Received { letter: WORK, message, files }) => thread::scope(|scope| {
                let (sender, finished) = mpsc::channel();
                let worker = thread::Builder::new()
                    .spawn_scoped(scope, move || sender.send(self.work(&message, files)))?;
                let reply = loop {
                    match finished.recv_timeout(PATIENCE / 4) {
                        Err(mpsc::RecvTimeoutError::Timeout) => _ = channel.send(BUSY, &[], &[]),
                        reply => break reply.ok().flatten(),
                    }
                };
                // A panic is one more way to refuse.
                _ = worker.join();
                match reply {
                    Some(reply) => channel.send(DONE, &reply, &[]),
                    None => channel.send(REFUSED, &[], &[]),
                }
            }),
            Ok(Received { letter: DESCRIBE, .. }) => channel.send(DONE, self.describe().as_bytes(), &[]),
            Ok(Received { letter: STOP, .. }) => {
                self.unlist();
                let told = channel.send(DONE, self.describe().as_bytes(), &[]);
                self.state.lock().unwrap().is_stopping = true;
                told
            }
            _ => channel.send(REFUSED, &[], &[]),
        }
    }

    /// Returns the reply, or `None` if the caller is to do the work itself.
    fn work(&self, message: &[u8], files: Vec<File>) -> Option<Vec<u8>> {
        let (Terms { identity, idle, is_asked }, request) = postcard::take_from_bytes(message).ok()?;
        if identity != self.identity.to_ne_bytes() {
            return None;
        }
        let reply = self.engine()?.serve(request, files);
        let mut state = self.state.lock().unwrap();
        let deadline = Instant::now().checked_add(idle).unwrap_or(state.deadline);
        state.deadline = if is_asked { deadline } else { deadline.max(state.deadline) };
        state.calls += u64::from(reply.is_some());
        reply
    }

    fn describe(&self) -> String {
        let gpu_name = self.engine().and_then(|engine| engine.gpu_name().ok());
        let device = gpu_name.map_or("no usable GPU", |name| name.unwrap_or("the CPU"));
        let State { calls, deadline, .. } = *self.state.lock().unwrap();
        let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64();
        format!(
            "process {} on {device}, calls served: {calls}, idle time left: {left:.0} s",
            std::process::id()
        )
    }
}
