//! Hands work to a helper process that has CUDA started already. Whatever goes wrong with that, the
//! caller does the work itself, and so also finds any error that there is to report.

pub mod channel;
pub mod place;
pub mod wire;

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::Start;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use channel::{BUSY, Channel, DONE, MAX_MESSAGE_BYTES, PATIENCE, WORK};
use wire::Wire;

pub enum Task {
    /// And whether the image is wanted back.
    Pixels(Start, bool),
}

pub struct Request {
    pub identity: u64,
    /// How long the helper is to wait for the next.
    pub idle: Duration,
    pub pipeline: Pipeline,
    pub task: Task,
}

pub struct Reply {
    /// `None` if the helper works on the CPU.
    pub card: Option<String>,
    pub outcome: Outcome,
}

pub struct Remote {
    socket: PathBuf,
    identity: u64,
    idle: Duration,
    /// The arguments that make this program a helper.
    arguments: Vec<String>,
    /// The name of the helper's card, once it has done some work.
    pub card: OnceLock<String>,
    /// It has failed once, and is not waited for again.
    is_lost: OnceLock<()>,
}

impl Remote {
    pub fn new(card: Option<usize>, idle: Duration, arguments: Vec<String>) -> io::Result<Self> {
        let identity = place::identity(card)?;
        let socket = place::folder()?.join(format!("{identity:016x}.socket"));
        std::os::unix::net::SocketAddr::from_pathname(&socket)?;
        Ok(Self { socket, identity, idle, arguments, card: OnceLock::new(), is_lost: OnceLock::new() })
    }

    pub fn ask(&self, pipeline: &Pipeline, task: Task) -> Option<Reply> {
        let (start, mut message) = (Instant::now(), Vec::new());
        let is_too_large = matches!(&task, Task::Pixels(Start::Image(image), _) if image.shape().bytes() > MAX_MESSAGE_BYTES / 2);
        if is_too_large || self.is_lost.get().is_some() {
            return None;
        }
        Request { identity: self.identity, idle: self.idle, pipeline: pipeline.clone(), task }
            .put(&mut message)?;
        let answer = self.exchange(message).inspect_err(|error| {
            _ = self.is_lost.set(());
            // One that is stuck must make way for another.
            if error.kind() == io::ErrorKind::WouldBlock {
                _ = fs::remove_file(&self.socket);
            }
        });
        let mut reply = Reply::take(&mut &answer.ok()??[..])?;
        reply.card.iter().for_each(|card| _ = self.card.set(card.clone()));
        let own: Duration = reply.outcome.timings.iter().map(|(_, time)| *time).sum();
        reply.outcome.timings.push(("to the helper and back", start.elapsed().saturating_sub(own)));
        Some(reply)
    }

    fn exchange(&self, message: Vec<u8>) -> io::Result<Option<Vec<u8>>> {
        let channel = Channel::new(UnixStream::connect(&self.socket).or_else(|_| self.start())?)?;
        channel.send(WORK, &message)?;
        drop(message);
        loop {
            match channel.receive()? {
                (BUSY, _) => {}
                (letter, answer) => return Ok((letter == DONE).then_some(answer)),
            }
        }
    }

    /// The socket is made here and handed over, so callers can queue on it while the helper starts.
    fn start(&self) -> io::Result<UnixStream> {
        let (folder, asked) = (File::open(place::folder()?)?, Instant::now());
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
        helper.args(&self.arguments).current_dir("/").env_remove("GPUBLUR_NVJPEG");
        helper.stdin(listener).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        UnixStream::connect(&self.socket)
    }
}
