//! Tells a video file that was cut short from the lengths that its container states.
//!
//! ffmpeg decodes what there is of such a file, and may then end with success and no message.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use crate::codec::format::Format;

/// One of the pieces that a file is a series of.
struct Piece {
    /// `None` if it runs on until its contents end, as in a live recording.
    len: Option<u64>,
    /// Whether it holds frames or their index. Phones append data that only looks like a piece.
    is_essential: bool,
}

type Reader = BufReader<File>;

fn bytes<const N: usize>(reader: &mut Reader) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

fn iso_box(reader: &mut Reader) -> io::Result<Piece> {
    let len = u32::from_be_bytes(bytes(reader)?);
    let is_essential = matches!(&bytes(reader)?, b"mdat" | b"moov" | b"moof");
    let len = match len {
        0 => return Ok(Piece { len: Some(u64::MAX), is_essential: false }),
        1 => u64::from_be_bytes(bytes(reader)?).saturating_sub(16),
        len => u64::from(len).saturating_sub(8),
    };
    Ok(Piece { len: Some(len), is_essential })
}

fn riff_chunk(reader: &mut Reader) -> io::Result<Piece> {
    let is_riff = bytes(reader)? == *b"RIFF";
    let len = u32::from_le_bytes(bytes(reader)?);
    // A file that was written to a pipe never learned its length.
    let is_stated = len != 0 && len != u32::MAX;
    Ok(Piece { len: Some(if is_stated { len.into() } else { u64::MAX }), is_essential: is_riff && is_stated })
}

/// Returns an EBML number without its length marker, and its length in bytes.
fn ebml_number(reader: &mut Reader) -> io::Result<(u64, u32)> {
    let [first] = bytes(reader)?;
    let len = first.leading_zeros() + 1;
    if len > 8 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut number = u64::from(first) & (0xff >> len);
    for _ in 1..len {
        number = number << 8 | u64::from(bytes::<1>(reader)?[0]);
    }
    Ok((number, len))
}

fn ebml_element(reader: &mut Reader) -> io::Result<Piece> {
    // These are the segment, a cluster, a group of blocks and a block.
    const ESSENTIAL: [u64; 4] = [0x0853_8067, 0x0f43_b675, 0x20, 0x23];
    let (id, _) = ebml_number(reader)?;
    let (len, len_bytes) = ebml_number(reader)?;
    let is_stated = len != (1 << (7 * len_bytes)) - 1;
    Ok(Piece { len: is_stated.then_some(len), is_essential: ESSENTIAL.contains(&id) })
}

/// Returns how many bytes the file lacks. The other containers are made to be cut anywhere.
pub fn missing_bytes(file: File, format: Format) -> io::Result<u64> {
    let next_piece = match format {
        Format::Mp4 | Format::Mov | Format::Avif | Format::Heic => iso_box,
        Format::Matroska | Format::WebM => ebml_element,
        Format::Avi => riff_chunk,
        _ => return Ok(0),
    };
    let file_len = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    while let Ok(piece) = next_piece(&mut reader) {
        let end = reader.stream_position()?.saturating_add(piece.len.unwrap_or(0));
        if end > file_len {
            return Ok(if piece.is_essential { end - file_len } else { 0 });
        }
        reader.seek(SeekFrom::Start(end))?;
    }
    Ok(0)
}
