//! The real binary.

mod blur;
mod card_codecs;
mod device;
mod docs;
mod faults;
mod folders;
mod frames;
mod mask;
mod outputs;
mod redact;
mod reduce;
mod sources;
#[cfg(target_os = "linux")]
mod warm;
