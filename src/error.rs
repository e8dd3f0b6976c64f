//! The one error type, and its kinds.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::message::{Message, message};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`], for programs that treat them differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A parameter is out of range, or the request contradicts itself.
    Usage,
    /// A file could not be read or written.
    Io,
    /// The data is damaged, or is not an image.
    Corrupt,
    /// The data is sound, but gpublur cannot do this with it.
    Unsupported,
    /// The image is over the pixel limit, or there is no memory for it.
    TooLarge,
    /// The labels or masks have no entry for this file.
    Unlabelled,
    /// The GPU was required and none is usable.
    NoGpu,
    /// The GPU has no room for the image.
    GpuMemory,
    /// The GPU failed while it was working.
    Gpu,
    /// Whoever was reading the output has stopped.
    ClosedPipe,
    /// The program is ending, and has [abandoned its outputs](crate::batch::abandon_outputs).
    Interrupted,
}

/// What went wrong. Its text names the file, the cause and, where there is one, the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    io_kind: Option<std::io::ErrorKind>,
    path: Option<PathBuf>,
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file that the failure is about, if any.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What the system said, if reading or writing failed.
    pub fn io_kind(&self) -> Option<std::io::ErrorKind> {
        self.io_kind
    }

    /// Returns its words, which start with the name of the file.
    pub fn message(&self) -> Message {
        match &self.path {
            Some(path) => message![format!("{}: ", path.display()), self.message.clone()],
            None => self.message.clone(),
        }
    }

    pub(crate) fn caused_by(self, kind: std::io::ErrorKind) -> Self {
        Self { io_kind: Some(kind), ..self }
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into(), io_kind: None, path: None }
    }

    pub(crate) fn usage(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn unsupported(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn out_of_memory(bytes: usize) -> Self {
        Self::new(
            ErrorKind::TooLarge,
            format!("out of memory: could not get {} MB", bytes.div_ceil(1_000_000)),
        )
    }

    pub(crate) fn io(action: &str, cause: &std::io::Error) -> Self {
        let kind = if cause.kind() == std::io::ErrorKind::BrokenPipe {
            ErrorKind::ClosedPipe
        } else {
            ErrorKind::Io
        };
        // The standard library would add the error's number, which means nothing to a user.
        let words = match cause.raw_os_error() {
            Some(code) => errno::Errno(code).to_string(),
            None => cause.to_string(),
        };
        Self::new(kind, format!("cannot {action}: {words}")).caused_by(cause.kind())
    }

    /// Whether the GPU failed or ran out of memory, so that the same work may still succeed on the CPU.
    pub(crate) fn is_gpu_failure(&self) -> bool {
        matches!(self.kind, ErrorKind::Gpu | ErrorKind::GpuMemory)
    }

    /// Returns its text without the name of the file.
    pub(crate) fn cause(&self) -> &Message {
        &self.message
    }

    /// Adds a clause to its text.
    pub(crate) fn followed_by(mut self, clause: impl fmt::Display) -> Self {
        self.message = message![self.message, format!("; {clause}")];
        self
    }

    /// Names the file, unless one is named already. Bytes in memory have an empty name.
    pub(crate) fn about(mut self, path: &Path) -> Self {
        if self.kind != ErrorKind::NoGpu && !path.as_os_str().is_empty() {
            self.path.get_or_insert_with(|| path.to_owned());
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl std::error::Error for Error {}
