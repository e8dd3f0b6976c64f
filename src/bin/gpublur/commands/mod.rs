//! What each command does.

pub mod bench;
pub mod device_start;
pub mod devices;
mod folder;
pub mod images;
pub mod manual;
mod request;
mod single;
pub mod verify;
