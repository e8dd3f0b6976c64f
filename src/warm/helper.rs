//! The helper process, which holds a started engine for later calls.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::channel::{BUSY, Channel, DESCRIBE, DONE, PATIENCE, REFUSED, Received, STOP, WORK};
use super::messages::{OutputKind, Reply, Request, SourceKind};
use super::socket_folder;
use crate::backend::cuda;
use crate::codec::failure::write_error;
use crate::codec::input::Input;
use crate::error::{Error, Result};
use crate::run::engine::{Device, Engine};
use crate::run::sink::{BUFFER_BYTES, Destination, Sink};
use crate::run::source::Source;
use crate::run::task::Task;

/// Callers beyond this many at once do their own work.
const MAX_CALLERS: usize = 64;
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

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
        identity: socket_folder::identity(card)?,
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
                reply.map_or_else(|| channel.send(REFUSED, &[], &[]), |reply| channel.send(DONE, &reply, &[]))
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
        let Request { identity, idle, pipeline, source, options, output } =
            postcard::from_bytes(message).ok()?;
        if identity != self.identity.to_ne_bytes() {
            return None;
        }
        let mut files = files.into_iter();
        let mut input = |format| Input::of_file(PathBuf::new(), files.next()?, format).ok();
        let source = match source {
            SourceKind::File(format) => Source::File(input(Some(format))?),
            SourceKind::Mesh(voxelize) => Source::Mesh(input(None)?, voxelize),
            SourceKind::Drawing(mask, canvas) => Source::Drawing(mask, canvas),
        };
        let output = match output {
            Some(kind) => Some(CallersFile { kind, file: files.next()? }),
            None => None,
        };
        let sink = output.as_ref().map_or(Sink::Nowhere, |output| Sink::File(output.kind.format, output));
        let result = self.engine.execute(&Task::new(source, pipeline, &options), sink);

        let mut state = self.state.lock().unwrap();
        state.deadline = Instant::now().checked_add(idle).unwrap_or(state.deadline);
        state.calls += u64::from(result.is_ok());
        drop(state);
        let outcome = result.ok()?;
        postcard::to_stdvec(&Reply {
            card: self.engine.card().ok()?.map(|card| card.gpu.name.clone()),
            outcome,
        })
        .ok()
    }

    fn describe(&self) -> String {
        let device =
            self.engine.card().map_or("no usable GPU", |card| card.map_or("the CPU", |card| &card.gpu.name));
        let State { calls, deadline, .. } = *self.state.lock().unwrap();
        let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64();
        format!(
            "process {} on {device}, calls served: {calls}, idle time left: {left:.0} s",
            std::process::id()
        )
    }
}

/// A temporary file that the caller made, and will put in its place.
struct CallersFile {
    kind: OutputKind,
    file: File,
}

impl Destination for CallersFile {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.write_file(&mut |file| {
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
            contents(&mut out)?;
            out.flush().map_err(write_error)
        })
    }

    fn write_file(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        // A task that runs out of memory on the card starts again.
        self.file.set_len(0).and_then(|()| io::Seek::rewind(&mut &self.file)).map_err(write_error)?;
        contents(&self.file)
    }

    fn replaces_input(&self) -> bool {
        self.kind.replaces_input
    }

    fn blame(&self, error: Error) -> Error {
        error
    }
}
