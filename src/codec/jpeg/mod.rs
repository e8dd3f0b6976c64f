//! JPEG.

mod abi;
mod baseline;
mod block_starts;
mod cuda;
mod decode;
mod encode;
mod encoding;
mod fdct;
mod head;
mod header;
mod huffman;
mod idct;
mod intervals;
mod layout;
mod markers;
mod marks;
mod planes;
mod private;
mod progressive;
mod reuse;
mod sequential;
mod stuffing;
mod trailer;

pub use decode::{decode_part, is_whole_scan};
pub use encoding::DEFAULT_QUALITY;
pub use reuse::reused;
pub use trailer::may_have_trailer;

use super::interface::{Codec, Open, Writer};
use super::metadata::captions::Room;
use crate::image::Channels;

pub const JPEG: Codec = Codec {
    signature: Some(|head| head.starts_with(&[0xff, markers::SOI, 0xff])),
    open: Open::Searched(decode::open),
    writer: Some(Writer {
        channels: &[Channels::Grey, Channels::Rgb],
        max_side: 65_500,
        holds_profile: true,
        // Each goes into one segment, after its name.
        captions: Room { xmp_bytes: 65_500, iptc_bytes: 65_500, comment_bytes: 65_500 },
        on_gpu: Some(cuda::encode::encode),
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
