//! What a program that writes its own files beside gpublur's may need.

pub use crate::batch::protection::{is_one_file, keep_copy};
pub use crate::batch::{abandon_outputs, is_pattern, is_pipe};
pub use crate::codec::png::is_drawn_mask;
