//! A reader for each kind of label file.

pub mod coco;
pub mod csv;
pub mod cvat;
pub mod json;
pub mod labelme;
pub mod mot;
pub mod ultralytics;
pub mod voc;
pub mod yolo;
