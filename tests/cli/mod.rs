//! The real binary.

mod blur;
mod converting;
mod device;
mod docs;
mod faults;
mod folders;
mod frames;
mod gpu_codecs;
mod label_formats;
mod label_matching;
mod losses;
mod mask;
mod odd_files;
mod other_files;
mod outputs;
mod redact;
mod reduce;
mod sources;
mod streams;
mod totals;
mod tracks;
#[cfg(target_os = "linux")]
mod warm;
mod web;
