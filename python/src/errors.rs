//! The library's errors as the exceptions of `gpublur/_errors.py`.

use gpublur::{Error, ErrorKind, Message, Setting};
use pyo3::prelude::*;

/// An error that `?` can make from either side's.
pub struct Raised(PyErr);

pub type Result<T> = std::result::Result<T, Raised>;

impl Raised {
    /// Has one of our exceptions name the image that it is about.
    pub fn of_item(self, index: usize) -> Self {
        Python::attach(|py| _ = self.0.value(py).setattr("index", index));
        self
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        exception(error.kind(), worded(&error.message()))
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

/// Names each setting as a keyword argument.
pub fn worded(message: &Message) -> String {
    message.spelled(|setting| match (setting, setting.value()) {
        (Setting::Cpu, _) => "the CPU".to_owned(),
        (Setting::GpuIndex, _) => "the index".to_owned(),
        (_, Some(value)) => format!("{}={value:?}", setting.name()),
        (_, None) => format!("`{}`", setting.name()),
    })
}

pub fn usage(message: impl Into<String>) -> Raised {
    exception(ErrorKind::Usage, message.into())
}

pub fn exception(kind: ErrorKind, message: String) -> Raised {
    let class = match kind {
        ErrorKind::Usage => "UsageError",
        ErrorKind::Io => "FileError",
        ErrorKind::Corrupt => "CorruptError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::TooLarge => "TooLargeError",
        ErrorKind::NoGpu | ErrorKind::Gpu | ErrorKind::GpuMemory => "GpuError",
        _ => "Error",
    };
    Python::attach(|py| {
        let made = py.import("gpublur._errors").and_then(|errors| errors.call_method1(class, (message,)));
        Raised(made.map_or_else(|error| error, PyErr::from_value))
    })
}
