//! Tests through other programs and libraries. They are ignored unless asked for, and `.ci/run` installs what they need.

mod avif;
mod coco;
mod detect;
mod heif;
mod in_place;
mod maps;
mod video_colour;
mod video_files;
mod videos;
mod writers;
