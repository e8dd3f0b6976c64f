//! Rewrites a label file, so that it fits its pictures after a run. What is not a shape, a size or a name stays as
//! it was written.

mod coco;
mod cvat;
pub mod dispatch;
pub mod follower;
mod json_edits;
mod labelme;
mod motion;
pub mod pictures;
mod table;
mod voc;
mod yolo;
