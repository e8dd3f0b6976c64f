//! The real binary.

mod blur;
mod device;
mod folders;
mod mask;
mod outputs;
mod reduce;
