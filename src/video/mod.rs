//! Sources and outputs that come and go a frame at a time: pipes, films, and numbered files.

mod children;
mod film_decode;
mod film_encode;
mod joined;
mod numbered;
pub mod planes;
pub mod stream;
mod writing;
mod y4m;

pub use film_decode::open as open_film;
pub use film_encode::remarks;
pub use joined::{Joined, open as open_joined};
pub use numbered::open as open_numbered;
pub use writing::write;
pub use y4m::open as open_y4m;
