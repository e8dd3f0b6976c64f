//! The errors that every format words alike.

use std::fmt::Display;
use std::io;

use super::format::Format;
use crate::error::{Error, ErrorKind};

pub const CAMERA_RAW: &str = "camera raw";

/// Why a codec leaves a file to a more general one, which has the last word on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declined(pub &'static str);

pub type Attempt<T> = Result<T, Declined>;

pub fn corrupt(format: Format, cause: impl Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("not a valid {format} file: {}", cause.to_string().trim()))
}

pub fn truncated(format: Format) -> Error {
    corrupt(format, "it is truncated")
}

/// Words the error that a library met in reading a file's bytes.
pub fn unreadable(format: Format, error: &io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { truncated(format) } else { corrupt(format, error) }
}

pub fn unsupported(format: Format, what: impl Display) -> Error {
    Error::unsupported(format!("{format} with {what} is not supported; convert it with another tool first"))
}

/// Refuses a kind of file that gpublur knows but does not read.
pub fn refusal(kind: &str) -> Error {
    Error::unsupported(format!("{kind} files are not supported; convert it to TIFF, PNG or JPEG first"))
}

/// Returns an encoder's own error, or words the one that it met in writing.
pub fn write_error(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::io("write", &error))
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
