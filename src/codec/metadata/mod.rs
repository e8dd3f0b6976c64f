//! The kinds of metadata that several formats hold, and what of them is written.

pub mod captions;
pub mod exif;
pub mod fit;
pub mod location;
pub mod photoshop;
