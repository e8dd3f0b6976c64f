//! Takes a TIFF that is too large to hold through its steps in windows.
//!
//! A window of a step's result is made from the window of its input that the step asks for, and so on back to the
//! file's chunks. No window depends on another, so several are made at once, and each can fall back to the CPU.

mod cutting;
mod making;
pub mod route;
pub mod writing;

pub use making::Windows;
