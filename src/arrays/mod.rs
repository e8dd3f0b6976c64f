//! Lists of images in memory, such as a training batch, whose pixels stay on their device.

mod list;
mod owned;

pub use crate::device::strided::ArrayView;
pub use list::{ListInput, ListItem, ListOutput, ListResult};
pub use owned::{Array, Layout};
