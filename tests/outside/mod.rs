//! Tests through other programs and libraries. They are ignored unless asked for, and `.ci/run` installs what they need.

mod films;
mod heif;
mod writers;
