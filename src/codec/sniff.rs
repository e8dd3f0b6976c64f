//! Tells a file's format from its first bytes.

use super::failure::{CAMERA_RAW, refusal};
use super::format::Format;
use crate::error::{Error, ErrorKind, Result};

/// Enough of a file's start to tell its format.
pub const SIGNATURE_BYTES: usize = 64;

/// Returns the format whose signature the file has. What it is `named` as matters only if that format has none.
pub fn sniff(head: &[u8], named: Option<Format>) -> Result<Format> {
    if head.is_empty() {
        return Err(Error::new(ErrorKind::Corrupt, "the file is empty"));
    } else if let Some(kind) = foreign(head) {
        return Err(refusal(kind));
    }
    let signed =
        Format::ALL.iter().find(|format| format.codec().signature.is_some_and(|matches| matches(head)));
    signed.copied().or(named.filter(|format| format.codec().signature.is_none())).ok_or_else(|| {
        let name = |format: &Format| match format.codec().signature {
            Some(_) => format.to_string(),
            None => format!("{format} named .{}", format.extension()),
        };
        let known: Vec<_> =
            Format::ALL.iter().filter(|format| format.family() == **format).map(name).collect();
        Error::new(ErrorKind::Corrupt, format!("not an image; gpublur reads {}", known.join(", ")))
    })
}

/// Returns the name of an image format that gpublur knows but does not read.
fn foreign(head: &[u8]) -> Option<&'static str> {
    if head.get(4..8) == Some(b"ftyp") {
        let has = |wanted: &[&[u8]]| head[8..].chunks(4).any(|brand| wanted.contains(&brand));
        return match () {
            () if has(&[b"avif", b"avis"]) => Some("AVIF"),
            () if has(&[b"crx "]) => Some(CAMERA_RAW),
            () if has(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]) => Some("HEIC"),
            () => None,
        };
    }
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| head.starts_with(signature));
    let is_cr2 = starts(&[b"II*\0"]) && head.get(8..11) == Some(b"CR\x02");
    match () {
        () if starts(&[b"\xff\x0a", b"\0\0\0\x0cJXL "]) => Some("JPEG XL"),
        () if is_cr2 || starts(&[b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"FOVb", b"\0MRM"]) => {
            Some(CAMERA_RAW)
        }
        () => None,
    }
}
