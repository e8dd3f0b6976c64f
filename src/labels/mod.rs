//! Regions that differ from file to file: a detector's labels, and masks.

mod coco;
mod csv;
mod detections;
mod index;
mod label;
mod masks;
mod yolo;

pub use detections::{Labels, parses};
