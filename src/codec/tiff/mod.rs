//! TIFF and BigTIFF. The tiff crate misreads or refuses too many ordinary files, and cannot put directories first.

mod abi;
mod chunks;
pub mod cuda;
mod decompress;
pub mod description;
mod directory;
mod encode;
mod encode_tags;
mod fields;
pub mod geotiff;
pub mod grid;
mod layout;
pub mod page;
mod page_metadata;
pub mod pages;
mod picture;
pub mod pyramid;
pub mod storage;
mod tags;
pub mod writer;

use super::interface::{Codec, Open, Writer};
use super::metadata::captions::Room;
use crate::sequence::Sequence;
use writer::{CodedPage, write_pages};

pub const TIFF: Codec = Codec {
    signature: Some(|head| matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])),
    open: Open::InParts(pages::open),
    writer: Some(Writer {
        depth: |depth| depth,
        holds_profile: true,
        holds_rasters: true,
        captions: Room { iptc_bytes: usize::MAX, ..Room::XMP },
        holds_palette: true,
        sequence: Some(|first, rest, _, out| {
            let mut pages = Sequence::new(rest.remaining(), |_| Ok(rest.pull()?.as_ref().map(CodedPage::of)));
            write_pages(CodedPage::of(&first), &mut pages, out)
        }),
        ..Writer::new(|image, _, _, out| write_pages(CodedPage::of(image), &mut Sequence::empty(), out))
    }),
};
