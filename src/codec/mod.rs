//! Files to images and back. Each format is a file or a folder here, and a row of `table.rs`.

pub mod common;
mod exr;
mod gif;
pub mod heif;
pub mod jpeg;
mod jxl;
pub mod metadata;
pub mod plain;
pub mod png;
mod simple;
mod table;
pub mod tiff;
mod videos;
mod webp;
mod zlib;

pub mod failure;
pub mod file_options;
pub mod fit;
pub mod format;
pub mod input;
pub mod interface;
pub mod mesh;
pub mod numbering;
pub mod sniff;
