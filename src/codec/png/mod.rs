//! PNG.

mod abi;
mod apng;
mod chunk;
mod cuda;
mod decode;
mod deflated;
mod encode;
mod palette;
mod row_filter;
mod text;
mod unfilter;

pub use decode::is_drawn_mask;

use super::interface::{Codec, Open, Writer, integers};
use super::metadata::captions::Room;

pub const PNG: Codec = Codec {
    // The decoder explains a signature whose line endings were changed in transfer.
    signature: Some(|head| head.starts_with(&chunk::SIGNATURE[..4])),
    open: Open::Whole(decode::open),
    writer: Some(Writer {
        depth: integers,
        holds_profile: true,
        holds_gamma: true,
        holds_palette: true,
        captions: Room { comment_bytes: usize::MAX, ..Room::XMP },
        on_gpu: Some(encode::on_gpu),
        sequence: Some(apng::encode_frames),
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
