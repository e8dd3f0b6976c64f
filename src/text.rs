//! The text of a label file or a mesh, however it was saved.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::error::{Error, ErrorKind, Result};

const MAX_BYTES: u64 = 2 << 30;

/// Reads and decodes a file. `-` is standard input.
pub fn read(path: &Path) -> Result<String> {
    let cannot_read = |error| Error::io("read", &error);
    let too_large = || Error::new(ErrorKind::TooLarge, "a label file can be 2 GiB at most; split it");
    let (file, len): (Box<dyn Read>, u64) = if path.as_os_str() == "-" {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(cannot_read)?;
        let len = file.metadata().map_or(0, |file| file.len());
        (Box::new(file), len)
    };
    if len > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = crate::memory::reserved(len as usize)?;
    // A pipe tells no length.
    let len = file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(cannot_read)?;
    if len as u64 > MAX_BYTES {
        return Err(too_large());
    }
    // Decoding makes one copy, and normalising the line endings makes another.
    crate::memory::check_available(if bytes.is_ascii() { 2 * len } else { 4 * len })?;
    let text = decode(&bytes);
    if text.chars().take(2).any(|letter| letter == '\0') {
        return Err(Error::new(
            ErrorKind::Corrupt,
            "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8",
        ));
    }
    Ok(text)
}

/// Returns the text with every line ended by a line feed alone.
pub fn decode(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // A Western domain settles a close call in favour of Windows-1252, and a byte order mark overrides the guess.
    let mut text = detector.guess(Some(b"fr"), Utf8Detection::Allow).decode(bytes).0.into_owned();
    for ending in ["\r\r\n", "\r\n", "\r"] {
        if text.contains(ending) {
            text = text.replace(ending, "\n");
        }
    }
    text
}

/// Returns where `part`, which must be a slice of `whole`, lies in it.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Tells the line of each of a rising series of offsets.
pub struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn at(&mut self, offset: usize) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf_16_with_no_mark_is_named_as_the_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            std::fs::write(&file, "x,y,w,h".encode_utf16().flat_map(order).collect::<Vec<_>>()).unwrap();
            assert!(read(file.path()).unwrap_err().to_string().contains("UTF-16 with no byte order mark"));
        }
    }

    #[test]
    fn western_names_read_alike_in_every_encoding() {
        for name in
            ["café", "Müller_ß", "niño", "crème_brûlée", "Ångström", "São_João", "smørrebrød", "città", "£5"]
        {
            let text = format!("file,x,y,w,h\n{name}.jpg,1,2,3,4\n");
            let units = || text.encode_utf16();
            let saved: [Vec<u8>; 4] = [
                text.clone().into(),
                encoding_rs::WINDOWS_1252.encode(&text).0.into(),
                [0xfeff].into_iter().chain(units()).flat_map(u16::to_be_bytes).collect(),
                [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(),
            ];
            saved.iter().for_each(|bytes| assert_eq!(decode(bytes), text));
        }
    }
}
