//! Walks a GIF's blocks, to leave out what browsers pass over and the decoder does not.

use std::borrow::Cow;

use crate::codec::common::parts::without_padding;
use crate::image::metadata::loss::Loss;

const FRAME: u8 = b',';
const EXTENSION: u8 = b'!';
const TRAILER: u8 = b';';
const GRAPHIC_CONTROL: u8 = 0xf9;
const KNOWN_APPLICATIONS: [&[u8]; 4] = [b"NETSCAPE", b"ANIMEXTS", b"ICCRGBG1", b"ImageMagick"];

fn palette_len(flags: u8) -> usize {
    if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) }
}

/// Returns a file of only the frames, the loop count and the profile, and notes what else there was.
/// A file whose damage may have cost pixels is returned as it is, for the decoder to refuse.
pub fn mended<'a>(bytes: &'a [u8], losses: &mut Vec<Loss>) -> Cow<'a, [u8]> {
    let Some(kept) = kept_parts(bytes, losses) else { return bytes.into() };
    let is_unchanged = kept.iter().try_fold(bytes, |rest, part| rest.strip_prefix(*part)).is_some();
    if is_unchanged { bytes.into() } else { kept.concat().into() }
}

fn kept_parts<'a>(mut rest: &'a [u8], losses: &mut Vec<Loss>) -> Option<Vec<&'a [u8]>> {
    let header_len = 13 + palette_len(*rest.get(10)?);
    let mut kept = vec![rest.split_off(..header_len)?];
    let mut has_description = false;
    loop {
        match rest {
            [FRAME, _, _, _, _, _, _, _, _, flags, ..] => {
                let data_start = 11 + palette_len(*flags);
                let len = data_start + sub_blocks_len(rest.get(data_start..)?);
                kept.extend([rest.split_off(..len)?, &[0]]);
                rest = rest.strip_prefix(&[0]).unwrap_or(rest);
            }
            [EXTENSION, label, data @ ..] => {
                let name = data.get(1..)?;
                let is_known = *label == GRAPHIC_CONTROL
                    || KNOWN_APPLICATIONS.iter().any(|known| name.starts_with(known));
                let block = rest.split_off(..2 + sub_blocks_len(data) + 1)?;
                if is_known {
                    kept.push(block);
                } else {
                    has_description = true;
                }
            }
            [TRAILER, after @ ..] => {
                if !without_padding(after).is_empty() {
                    losses.push(Loss::PrivateData("trailing data"));
                }
                break;
            }
            [] => {
                losses.push(Loss::NoEndMarker);
                break;
            }
            // Zeros up to the file's end are not padding, but a file that was only partly written.
            [0 | 0xff, after @ ..] if !after.is_empty() => rest = after,
            _ => return None,
        }
    }
    if has_description {
        losses.push(Loss::Description("comments or XMP"));
    }
    kept.push(&[TRAILER]);
    Some(kept)
}

/// Returns the length of a run of sub-blocks without the empty one that ends it, which the last frame may lack.
fn sub_blocks_len(data: &[u8]) -> usize {
    let mut len = 0;
    while !matches!(data.get(len..), None | Some([] | [0, ..] | [TRAILER])) {
        len += 1 + usize::from(data[len]);
    }
    len
}
