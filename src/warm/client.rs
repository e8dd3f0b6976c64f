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

use super::channel::{BUSY, Channel, DESCRIBE, DONE, PATIENCE, Received, STOP, WORK, memory_file};
use super::helper::{HelperRole, UNASKED_IDLE};
use super::last_call::LastCall;
use super::messages::{OutputKind, Reply, Request, SourceKind};
use super::socket_folder;
use crate::device::cuda;
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::run::engine::{Delegate, Device, Engine};
use crate::run::sink::Sink;
use crate::run::source::Source;
use crate::run::task::Task;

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
        HelperRole { card: (device != Device::Cpu).then_some(gpu_index), is_asked: keep_warm.is_some() };
    let warm = |client| Start::Warm(Engine::with_delegate(device, gpu_index, Box::new(client)));
    match keep_warm {
        Some(Duration::ZERO) => Ok(Start::Cold(None)),
        Some(idle) => Client::new(device, role, idle)
            .map(warm)
            .map_err(|error| Error::io("keep a helper there", &error).about(&socket_folder::folder_path())),
        // Loading the driver takes milliseconds, and an earlier call that made the folder has found one.
        None if device == Device::Cpu || !(socket_folder::folder_path().exists() || cuda::is_installed()) => {
            Ok(Start::Cold(None))
        }
        None => {
            let Ok(client) = Client::new(device, role, UNASKED_IDLE) else { return Ok(Start::Cold(None)) };
            // A helper that was killed leaves its socket behind, so only an answer shows that there is one.
            if let Ok(connection) = UnixStream::connect(&client.socket) {
                *client.first_connection.lock().unwrap() = Some(connection);
                return Ok(warm(client));
            }
            Ok(match LastCall::open(&client.socket.with_extension("last")) {
                Ok(last) if last.calls_for_helper() && cuda::is_installed() => warm(client),
                last => Start::Cold(last.ok()),
            })
        }
    }
}

/// Returns a line about each of this user's helpers, which are stopped if that is asked.
pub fn list(stop: bool) -> Vec<String> {
    let folder = Some(socket_folder::folder_path())
        .filter(|folder| folder.exists())
        .and_then(|_| socket_folder::folder().ok());
    let ask = |socket: fs::DirEntry| {
        let channel = Channel::new(UnixStream::connect(socket.path()).ok()?).ok()?;
        let answer =
            channel.send(if stop { STOP } else { DESCRIBE }, &[], &[]).and_then(|()| channel.receive());
        String::from_utf8(answer.ok()?.message).ok()
    };
    folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten().filter_map(ask).collect()
}

struct Client {
    device: Device,
    socket: PathBuf,
    identity: u64,
    idle: Duration,
    role: HelperRole,
    /// The connection that found the helper, which the first task then uses.
    first_connection: Mutex<Option<UnixStream>>,
    card_name: OnceLock<String>,
    /// Set once the helper has failed, after which it is not waited for again.
    is_lost: OnceLock<()>,
}

impl Delegate for Client {
    fn run(&self, task: &Task, sink: Sink) -> Option<Result<Outcome>> {
        // Labels that have not been looked up are an error, which the caller is to find.
        if self.is_lost.get().is_some() || task.pipeline.regions().any(|region| !region.lookups.is_empty()) {
            return None;
        }
        if task.source.stream().is_some() || sink.is_video() {
            return None;
        }
        let start = Instant::now();
        let mut outcome = match sink {
            Sink::Nowhere => self.ask(task, None)?,
            Sink::File(format, destination) => {
                let (kind, mut answer) =
                    (OutputKind { format, replaces_input: destination.replaces_input() }, None);
                let written = destination.write_file(&mut |file| {
                    answer = Some(
                        self.ask(task, Some((kind, file)))
                            .ok_or_else(|| Error::usage("the helper refused"))?,
                    );
                    Ok(())
                });
                // Part of the output may have gone down a pipe, so from here on the task is not run again.
                let outcome = answer?;
                if let Err(error) = written {
                    return Some(Err(error));
                }
                outcome
            }
            Sink::Memory | Sink::Numbered(..) => return None,
        };
        let own: Duration = outcome.timings().map(|(_, time)| time).sum();
        outcome.add_time("to the helper and back", start.elapsed().saturating_sub(own));
        Some(Ok(outcome))
    }

    fn card_name(&self) -> Option<&str> {
        self.card_name.get().map(String::as_str)
    }
}

impl Client {
    fn new(device: Device, role: HelperRole, idle: Duration) -> io::Result<Self> {
        let identity = socket_folder::identity(role.card)?;
        let socket = socket_folder::folder()?.join(format!("{identity:016x}.socket"));
        SocketAddr::from_pathname(&socket)?;
        Ok(Self {
            device,
            socket,
            identity,
            idle,
            role,
            first_connection: Mutex::default(),
            card_name: OnceLock::new(),
            is_lost: OnceLock::new(),
        })
    }

    fn ask(&self, task: &Task, output: Option<(OutputKind, &File)>) -> Option<Outcome> {
        let source = match &task.source {
            Source::File(input) => SourceKind::File(input.format?),
            Source::Drawing(mask, canvas) => SourceKind::Drawing(mask.clone(), *canvas),
            Source::Mesh(_, voxelize) => SourceKind::Mesh(voxelize.clone()),
            Source::Image(_) | Source::Stream(_) => return None,
        };
        let input = task.source.input();
        let piped = match input.filter(|input| input.file.is_none()) {
            Some(pipe) => Some(memory_file(pipe.bytes().ok()?).ok()?),
            None => None,
        };
        let input = input.and_then(|input| input.file.as_ref()).or(piped.as_ref());
        let files: Vec<&File> = input.into_iter().chain(output.map(|(_, file)| file)).collect();
        let request = Request {
            identity: self.identity.to_ne_bytes(),
            idle: self.idle,
            is_asked: self.role.is_asked,
            pipeline: task.pipeline.clone(),
            source,
            options: task.options.clone(),
            output: output.map(|(kind, _)| kind),
        };
        let answer = self.exchange(&postcard::to_stdvec(&request).ok()?, &files).inspect_err(|error| {
            _ = self.is_lost.set(());
            // A helper that is stuck must make way for another.
            if error.kind() == io::ErrorKind::WouldBlock {
                _ = fs::remove_file(&self.socket);
            }
        });
        let Reply { card, outcome } = postcard::from_bytes(&answer.ok()??).ok()?;
        card.into_iter().for_each(|card| _ = self.card_name.set(card));
        (outcome.on_gpu || self.device != Device::Gpu).then_some(outcome)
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
        let (folder, asked) = (File::open(socket_folder::folder()?)?, Instant::now());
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
