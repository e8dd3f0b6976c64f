//! Tells a file's format from its first bytes.

use super::common::boxes::has_brand;
use super::failure::{CAMERA_RAW, refusal};
use super::format::Format;
use crate::error::{Error, ErrorKind, Result};

/// Enough of a file's start to tell its format.
pub const SIGNATURE_BYTES: usize = 64;
/// A transport stream shows itself only over several packets.
pub const PACKETS_BYTES: usize = 600;

/// Returns the format whose signature the file has. What it is `named` as matters only if that format has none.
pub fn sniff(head: &[u8], named: Option<Format>) -> Result<Format> {
    if head.is_empty() {
        return Err(Error::new(ErrorKind::Corrupt, "the file is empty"));
    }
    if is_camera_raw(head) {
        return Err(refusal(CAMERA_RAW));
    }
    let signed =
        Format::ALL.iter().find(|format| format.codec().signature.is_some_and(|matches| matches(head)));
    let unsigned = named.filter(|format| format.codec().signature.is_none());
    signed.copied().or(unsigned).ok_or_else(not_an_image)
}

fn not_an_image() -> Error {
    let name = |format: &Format| match format.codec().signature {
        Some(_) => format.to_string(),
        None => format!("{format} named .{}", format.extension()),
    };
    let known: Vec<_> = Format::ALL.iter().filter(|format| format.family() == **format).map(name).collect();
    Error::new(ErrorKind::Corrupt, format!("not an image; gpublur reads {}", known.join(", ")))
}

fn is_camera_raw(head: &[u8]) -> bool {
    let signatures: [&[u8]; 7] = [b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"FOVb", b"\0MRM"];
    let is_cr2 = head.starts_with(b"II*\0") && head.get(8..11) == Some(b"CR\x02");
    is_cr2 || has_brand(head, &[b"crx "]) || signatures.iter().any(|signature| head.starts_with(signature))
}
