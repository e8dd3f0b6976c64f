//! The error for wrong usage.

use std::fmt;

use super::flags::worded;

/// Wrong usage that the parser cannot see.
#[derive(Debug)]
pub struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Returns what puts an option's name in front of the library's objection to its value.
pub fn of_option(name: &str) -> impl Fn(gpublur::Error) -> anyhow::Error {
    move |error| usage(format!("{name}: {}", worded(&error.message())))
}
