//! Hands work to a helper process that has CUDA started already. Whatever goes wrong with that, the
//! caller does the work itself, and so also finds any error that there is to report.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gpublur::{Delegate, Device, Engine, diagnostics};

use super::channel::{BUSY, Channel, DESCRIBE, DONE, PATIENCE, Received, STOP, Terms, WORK};
use super::last_call::LastCall;
use super::server::{HelperRole, UNASKED_IDLE};
use super::socket_folder;

/// How a call is to start.
pub enum Start {
    /// This engine hands its work to a helper.
    Warm(Engine),
    /// The call starts CUDA itself, and leaves this record for the next if it can.
    Cold(Option<LastCall>),
}

/// Decides whether a call goes through a helper: if `keep_warm` asks for one, or else if the call is
/// part of a loop. A helper is this program again, with the arguments of its [`HelperRole`].
pub fn start(device: Device, gpu_index: usize, keep_warm: Option<Duration>) -> Result<Start> {
    let role =
        HelperRole { gpu: (device != Device::Cpu).then_some(gpu_index), is_asked: keep_warm.is_some() };
    let warm = |client| Start::Warm(Engine::with_delegate(device, gpu_index, Box::new(client)));
    match keep_warm {
        Some(Duration::ZERO) => Ok(Start::Cold(None)),
        Some(idle) => Client::new(role, idle).map(warm).with_context(|| {
            format!("{}: cannot keep a helper there", socket_folder::folder_path().display())
        }),
        // Loading the driver takes milliseconds, and an earlier call that made the folder has found one.
        None if device == Device::Cpu
            || !(socket_folder::folder_path().exists() || diagnostics::has_driver()) =>
        {
            Ok(Start::Cold(None))
        }
        None => {
            let Ok(client) = Client::new(role, UNASKED_IDLE) else { return Ok(Start::Cold(None)) };
            // A helper that was killed leaves its socket behind, so only an answer shows that there is one.
            if let Ok(connection) = UnixStream::connect(&client.socket) {
                *client.first_connection.lock().unwrap() = Some(connection);
                return Ok(warm(client));
            }
            Ok(match LastCall::open(&client.socket.with_extension("last")) {
                Ok(last) if last.calls_for_helper() && diagnostics::has_driver() => warm(client),
                last => Start::Cold(last.ok()),
            })
        }
    }
}

/// Returns a line about each of this user's helpers, which are stopped if that is asked.
pub fn list(stop: bool) -> Vec<String> {
    // Asking for the folder would make it.
    if !socket_folder::folder_path().exists() {
        return Vec::new();
    }
    let Ok(sockets) = socket_folder::folder().and_then(fs::read_dir) else { return Vec::new() };
    let ask = |socket: fs::DirEntry| {
        let channel = Channel::new(UnixStream::connect(socket.path()).ok()?).ok()?;
        let answer =
            channel.send(if stop { STOP } else { DESCRIBE }, &[], &[]).and_then(|()| channel.receive());
        String::from_utf8(answer.ok()?.message).ok()
    };
    sockets.flatten().filter_map(ask).collect()
}

struct Client {
    socket: PathBuf,
    identity: u64,
    idle: Duration,
    role: HelperRole,
    /// The connection that found the helper, which the first task then uses.
    first_connection: Mutex<Option<UnixStream>>,
    /// Set once the helper has failed, after which it is not waited for again.
    is_lost: OnceLock<()>,
}

impl Delegate for Client {
    fn run(&self, request: &[u8], files: &[&File]) -> Option<Vec<u8>> {
        if self.is_lost.get().is_some() {
            return None;
        }
        let terms =
            Terms { identity: self.identity.to_ne_bytes(), idle: self.idle, is_asked: self.role.is_asked };
        let message = [&postcard::to_stdvec(&terms).ok()?, request].concat();
        self.exchange(&message, files).unwrap_or_else(|error| {
            _ = self.is_lost.set(());
            // A helper that is stuck must make way for another.
            if error.kind() == io::ErrorKind::WouldBlock {
                _ = fs::remove_file(&self.socket);
            }
            None
        })
    }
}

impl Client {
    fn new(role: HelperRole, idle: Duration) -> io::Result<Self> {
        let identity = socket_folder::identity(role.gpu)?;
        let socket = socket_folder::folder()?.join(format!("{identity:016x}.socket"));
        SocketAddr::from_pathname(&socket)?;
        Ok(Self {
            socket,
            identity,
            idle,
            role,
            first_connection: Mutex::default(),
            is_lost: OnceLock::new(),
        })
    }

    /// Returns the helper's answer, or `None` if it refuses.
    fn exchange(&self, message: &[u8], files: &[&File]) -> io::Result<Option<Vec<u8>>> {
        let connect = || UnixStream::connect(&self.socket).or_else(|_| self.start());
        let first = self.first_connection.lock().unwrap().take();
        let channel = Channel::new(first.map_or_else(connect, Ok)?)?;
        channel.send(WORK, message, files)?;
        loop {
            match channel.receive()? {
                Received { letter: BUSY, .. } => {}
                Received { letter, message, .. } => return Ok((letter == DONE).then_some(message)),
            }
        }
    }

    /// The socket is made here and handed over, so callers can queue on it while the helper starts.
    fn start(&self) -> io::Result<UnixStream> {
        let folder = File::open(socket_folder::folder()?)?;
        let asked = Instant::now();
        while folder.try_lock().is_err() {
            if asked.elapsed() > PATIENCE {
                return Err(io::ErrorKind::TimedOut.into());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        if let Ok(started_meanwhile) = UnixStream::connect(&self.socket) {
            return Ok(started_meanwhile);
        }
        _ = fs::remove_file(&self.socket);
        let listener = OwnedFd::from(UnixListener::bind(&self.socket)?);
        let mut helper = Command::new(std::env::current_exe()?);
        helper.args(self.role.arguments()).current_dir("/");
        helper.stdin(listener).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        UnixStream::connect(&self.socket)
    }
}
