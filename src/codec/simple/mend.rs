//! Mends the harmless faults in the simple formats that other readers pass over and the image crate refuses.

use std::borrow::Cow;

use crate::codec::failure::{truncated, unsupported};
use crate::codec::format::Format;
use crate::error::Result;

pub const QOI_END: &[u8] = b"\0\0\0\0\0\0\0\x01";

/// Where a BMP's second header starts, and the length of the usual one.
const BMP_HEADER: usize = 14;
const BMP_HEADER_LEN: usize = 40;

pub fn mended(bytes: &[u8], format: Format) -> Result<Cow<'_, [u8]>> {
    let mut file = Cow::from(bytes);
    match format {
        Format::Bmp => bmp(&mut file)?,
        Format::Qoi if file.len() > 14 => qoi(&mut file),
        // Pixels of 24 bits have no room for the alpha that some writers declare.
        Format::Tga if matches!(file.get(16..18), Some([24, flags]) if flags & 0x0f != 0) => {
            file.to_mut()[17] &= 0xf0;
        }
        _ => (),
    }
    Ok(file)
}

/// Returns the little-endian 32 bits at this offset, or 0 past the end.
pub fn word(file: &[u8], offset: usize) -> usize {
    file.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes) as usize)
}

fn set_word(file: &mut Cow<[u8]>, offset: usize, value: usize) {
    file.to_mut()[offset..][..4].copy_from_slice(&(value as u32).to_le_bytes());
}

fn bmp(file: &mut Cow<[u8]>) -> Result<()> {
    const PIXELS_OFFSET: usize = 10;
    const PLANES: usize = 26;
    const BITS: usize = 28;
    const COMPRESSION: usize = 30;
    const COLOURS: usize = 46;
    const BIT_FIELDS: u8 = 3;
    let own_len = word(file, BMP_HEADER);
    if file.len() < BMP_HEADER + own_len {
        return Err(truncated(Format::Bmp));
    }
    match own_len {
        12 => return Ok(()),
        // OS/2's second header starts as Windows's does, so it is read as that with the rest cut off or added.
        16 | 64 => {
            let kept_len = own_len.min(BMP_HEADER_LEN);
            let added = std::iter::repeat_n(0, BMP_HEADER_LEN - kept_len);
            file.to_mut().splice(BMP_HEADER + kept_len..BMP_HEADER + own_len, added);
            if file[COMPRESSION] > 2 {
                return Err(unsupported(Format::Bmp, "OS/2's own compression"));
            }
            set_word(
                file,
                PIXELS_OFFSET,
                (word(file, PIXELS_OFFSET) + BMP_HEADER_LEN).saturating_sub(own_len),
            );
            set_word(file, BMP_HEADER, BMP_HEADER_LEN);
        }
        _ => (),
    }
    if file[PLANES] == 0 {
        file.to_mut()[PLANES] = 1;
    }

    // Where the pixels' offset is unset, they follow the header and its table.
    let bits = usize::from(file[BITS]);
    let header_end = BMP_HEADER + word(file, BMP_HEADER);
    if word(file, PIXELS_OFFSET) < header_end {
        let entries = match word(file, COLOURS) {
            _ if file[COMPRESSION] == BIT_FIELDS && own_len == BMP_HEADER_LEN => 3,
            0 if bits <= 8 => 1 << bits,
            stated => stated,
        };
        set_word(file, PIXELS_OFFSET, header_end + 4 * entries);
    }

    // The last row's padding may be missing.
    let [width, height] = [18, 22].map(|offset| (word(file, offset) as i32).unsigned_abs() as usize);
    let row_len = (width * bits).div_ceil(8);
    let pitch = row_len.next_multiple_of(4);
    let end = pitch.saturating_mul(height).saturating_add(word(file, PIXELS_OFFSET));
    let is_uncompressed = matches!(file[COMPRESSION], 0 | BIT_FIELDS);
    if is_uncompressed && (1..=pitch - row_len).contains(&end.saturating_sub(file.len())) {
        file.to_mut().resize(end, 0);
    }
    Ok(())
}

fn qoi(file: &mut Cow<[u8]>) {
    const COLOUR_SPACE: usize = 13;
    if file[COLOUR_SPACE] > 1 {
        file.to_mut()[COLOUR_SPACE] = 0;
    }
    if file.ends_with(QOI_END) {
        return;
    }
    // Only counting the pixels tells whether any are missing, or just the end marker.
    let [width, height] = [1, 2].map(|index| u64::from(u32::from_be_bytes(file.as_chunks().0[index])));
    let mut pixels = 0;
    let mut end = COLOUR_SPACE + 1;
    while pixels < width * height && end < file.len() {
        let code = file[end];
        pixels += if (0xc0..0xfe).contains(&code) { u64::from(code - 0xbf) } else { 1 };
        end += match code {
            0xff => 5,
            0xfe => 4,
            0x80..0xc0 => 2,
            _ => 1,
        };
    }
    if pixels == width * height
        && let Some(missing) = file.get(end..).and_then(|rest| QOI_END.strip_prefix(rest))
    {
        file.to_mut().extend(missing);
    }
}
