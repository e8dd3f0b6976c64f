//! Label files and mask images, and which of them belong to an input.

mod coco;
mod csv;
mod cvat;
mod detections;
mod frame_files;
mod index;
mod json;
mod label;
mod labelme;
mod lookalikes;
mod lookup;
mod masks;
mod matching;
mod mot;
mod reading;
mod scrub;
mod tracks;
mod ultralytics;
mod voc;
mod yolo;

pub use detections::Labels;
pub use masks::Reading;
pub use reading::parses;
pub use scrub::{Move, without_embedded_image};
