//! PNG's text chunks, which hold its comments and its XMP.

use std::io::{self, Read, Write};

use super::chunk::{Chunk, write_chunk};
use crate::codec::metadata::captions;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Captions, Metadata};

const XMP_KEYWORD: &str = "XML:com.adobe.xmp";
/// These say which program wrote the old file and when, repeat its EXIF, or point to what it was made from.
const STALE_KEYWORDS: [&str; 4] = ["Software", "date:", "exif:", "Thumb::"];
/// ImageMagick keeps EXIF, IPTC and XMP in hexadecimal under keywords that start this way.
const RAW_PROFILE: &str = "Raw profile type";
/// All of a file's text may unpack to this much.
const MAX_BYTES: u64 = 16 << 20;

/// Returns what comes before the first NUL, and what comes after it.
fn split_text(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.iter().position(|&byte| byte == 0).map(|end| (&bytes[..end], &bytes[end + 1..]))
}

fn keyword_and_text(chunk: Chunk, room: u64) -> Option<(String, Vec<u8>)> {
    let (keyword, rest) = split_text(chunk.data)?;
    let (is_compressed, text) = match (chunk.name, rest) {
        (b"tEXt", text) => (false, text),
        (b"zTXt", [_, text @ ..]) => (true, text),
        // The language and the translated keyword come before the text.
        (b"iTXt", [flag, _, rest @ ..]) => (*flag != 0, split_text(split_text(rest)?.1)?.1),
        _ => return None,
    };
    let mut plain = Vec::new();
    if is_compressed {
        flate2::bufread::ZlibDecoder::new(text).take(room).read_to_end(&mut plain).ok()?;
    } else {
        plain.extend(text);
    }
    Some((encoding_rs::mem::decode_latin1(keyword).into_owned(), plain))
}

pub fn absorb<'a>(chunks: impl Iterator<Item = Chunk<'a>>, metadata: &mut Metadata) {
    let mut room = MAX_BYTES;
    for chunk in chunks.filter(|chunk| chunk.name.ends_with(b"Xt") && chunk.is_intact()) {
        let Some((keyword, text)) = keyword_and_text(chunk, room) else { continue };
        room = room.saturating_sub(text.len() as u64);
        if keyword == XMP_KEYWORD {
            captions::absorb_xmp(&text, metadata);
        } else if keyword.starts_with(RAW_PROFILE) {
            metadata.leave_out(Loss::Description("profiles in text chunks"));
        } else if (1..80).contains(&keyword.len())
            && !STALE_KEYWORDS.iter().any(|stale| keyword.starts_with(stale))
        {
            captions::absorb_comment(&keyword, &text, metadata);
        }
    }
}

pub fn write(captions: &Captions, out: &mut dyn Write) -> io::Result<()> {
    let comments = captions.comments.iter().map(|(keyword, text)| (&**keyword, text));
    for (keyword, text) in comments.chain(captions.xmp.iter().map(|xmp| (XMP_KEYWORD, xmp))) {
        // Only the international chunk holds UTF-8. It has four more fields, which are empty here.
        let (name, zeros) =
            if text.is_ascii() && keyword != XMP_KEYWORD { (b"tEXt", 1) } else { (b"iTXt", 5) };
        let keyword = encoding_rs::mem::encode_latin1_lossy(keyword);
        write_chunk(out, name, &[&keyword, &[0; 5][..zeros], text.as_bytes()].concat())?;
    }
    Ok(())
}
