//! What passes over a helper's socket: one letter, and with some letters a file in memory.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

/// A larger image takes long enough that starting CUDA hardly counts.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// An end that is silent for this long is taken to be gone.
pub const PATIENCE: Duration = Duration::from_secs(4);

/// From a caller. These two never change, so that any build can list and stop any other's helper.
pub const DESCRIBE: u8 = b'?';
pub const STOP: u8 = b'!';
/// With a request.
pub const WORK: u8 = b'w';
/// From the helper: it is still at work; it has an answer; the caller is to do the work itself.
pub const BUSY: u8 = b'.';
pub const DONE: u8 = b'd';
pub const REFUSED: u8 = b'r';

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

    pub fn send(&self, letter: u8, message: &[u8]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut file = (!message.is_empty())
            .then(|| memfd_create("gpublur", MemfdFlags::CLOEXEC).map(File::from))
            .transpose()?;
        file.iter_mut().try_for_each(|file| file.write_all(message))?;
        let descriptor = file.as_ref().map(File::as_fd);
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            attached.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        net::sendmsg(&self.socket, &[IoSlice::new(&[letter])], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    pub fn receive(&self) -> io::Result<(u8, Vec<u8>)> {
        let (mut letter, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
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
        let file = attached.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next().map(File::from),
            _ => None,
        });
        let Some(file) = file else { return Ok((letter[0], Vec::new())) };
        let len = Some(file.metadata()?.len() as usize)
            .filter(|&len| len <= MAX_MESSAGE_BYTES)
            .ok_or(io::ErrorKind::FileTooLarge)?;
        // Read, not mapped: the sender could still cut it short.
        let mut message = crate::memory::zeroed(len)?;
        file.read_exact_at(&mut message, 0)?;
        Ok((letter[0], message))
    }
}
