//! Every test, in one executable that can be carried to a GPU host. Those that need a GPU are
//! ignored unless asked for, and then a missing GPU fails them.

#[macro_use]
mod support;
mod data_sets;

mod blur;
mod blur_paths;
mod blur_shapes;
mod chain;
mod cli;
mod compose;
mod corpus_files;
mod documented_api;
mod examples;
mod files;
mod filters;
mod gpu_codecs;
mod library;
mod mask;
mod outside;
mod particles;
mod rasters;
mod reduce;
mod region;
mod resize;
mod sharpen;
mod volume;
mod voxelize;
