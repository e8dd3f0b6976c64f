//! What passes over a helper's socket: one letter, and with some letters a message and open files.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::{Deserialize, Serialize};

/// Only masks and piped inputs make a message large.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// The message, the input and the output.
const MAX_FILES: usize = 3;
/// An end that is silent for this long is taken to be gone.
pub const PATIENCE: Duration = Duration::from_secs(4);

/// From a caller. These two never change, so that any build can list and stop any other's helper.
pub const DESCRIBE: u8 = b'?';
pub const STOP: u8 = b'!';
/// From a caller, with a request.
pub const WORK: u8 = b'w';
/// From the helper: it is still at work; it has an answer; the caller is to do the work itself.
pub const BUSY: u8 = b'.';
pub const DONE: u8 = b'd';
pub const REFUSED: u8 = b'r';

/// What comes before the library's own request.
#[derive(Serialize, Deserialize)]
pub struct Terms {
    pub identity: [u8; 8],
    /// How long the helper is to wait for the next call.
    pub idle: Duration,
    /// Whether the user chose that. If not, it never cuts short a wait that another call chose.
    pub is_asked: bool,
}

pub struct Received {
    pub letter: u8,
    pub message: Vec<u8>,
    pub files: Vec<File>,
}

/// Returns a file in memory that holds these bytes.
fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("gpublur", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes).map(|()| file)
}

pub struct Channel {
    socket: UnixStream,
}

impl Channel {
    /// Fails unless the other end is this user's.
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        let peer = net::sockopt::socket_peercred(&socket)?;
        if peer.uid != rustix::process::geteuid() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        socket.set_read_timeout(Some(PATIENCE)).and(socket.set_write_timeout(Some(PATIENCE)))?;
        Ok(Self { socket })
    }

    /// Files can be attached only to a message.
    pub fn send(&self, letter: u8, message: &[u8], files: &[&File]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let message = (!message.is_empty()).then(|| memory_file(message)).transpose()?;
        let descriptors: Vec<BorrowedFd> =
            message.iter().chain(files.iter().copied()).map(File::as_fd).collect();
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if message.is_some() {
            attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        }
        net::sendmsg(&self.socket, &[IoSlice::new(&[letter])], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub fn receive(&self) -> io::Result<Received> {
        let mut letter = [0];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let received = net::recvmsg(
            &self.socket,
            &mut [IoSliceMut::new(&mut letter)],
            &mut attached,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        if received.bytes == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut files = Vec::new();
        for attachment in attached.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = attachment {
                files.extend(descriptors.map(File::from));
            }
        }
        if files.is_empty() {
            return Ok(Received { letter: letter[0], message: Vec::new(), files });
        }
        let file = files.remove(0);
        let len = file.metadata()?.len() as usize;
        if len > MAX_MESSAGE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // It is read and not mapped, since the sender could still cut it short.
        let mut message = Vec::new();
        message.try_reserve_exact(len)?;
        message.resize(len, 0);
        file.read_exact_at(&mut message, 0)?;
        Ok(Received { letter: letter[0], message, files })
    }
}
