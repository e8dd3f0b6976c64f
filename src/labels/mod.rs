//! Label files and mask images, and which of them belong to an input.

mod detections;
pub mod following;
pub mod formats;
mod frame_files;
mod index;
pub mod label;
mod lookalikes;
mod lookup;
mod masks;
mod matching;
mod reading;
mod runs;
mod scrub;
mod tracks;

pub use detections::Labels;
pub use scrub::{Move, without_embedded_image};
