//! Sources and outputs that come and go a frame at a time: pipes, video files, and numbered files.

mod carrying;
mod children;
mod clock;
mod coding;
mod container;
mod decode;
mod encode;
mod joined;
mod matroska;
mod numbered;
mod probe;
mod raw;
pub mod stream;
mod writing;
mod y4m;

pub use coding::{Coding, is_lossless};
pub use decode::open as open_file;
pub use joined::{Joined, open as open_joined};
pub use numbered::open as open_numbered;
pub use writing::Writing;
pub use y4m::open as open_y4m;
