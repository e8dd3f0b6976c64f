//! One channel of an image as a plane of floats, with NaN for what is left out. Work that orders or counts samples
//! then needs no code for each pixel type, nor for no-data and hidden colour.

pub mod abi;
pub mod bands;
pub mod counts;
mod pairs;
mod values;

pub use values::{Channel, each_channel, values_shape};
