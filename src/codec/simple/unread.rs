//! What the simple formats can hold besides their pixels, and their decoders pass over.

use super::mend::{QOI_END, word};
use crate::codec::common::parts::without_padding;
use crate::codec::format::Format;
use crate::codec::sniff::sniff;
use crate::image::metadata::loss::Loss;

/// The file has been decoded, and `rest` is what followed its pixels.
pub fn losses(file: &[u8], format: Format, rest: &[u8]) -> Vec<Loss> {
    let mut losses = match format {
        Format::Bmp => of_bmp(file).into_iter().collect(),
        Format::Tga => of_tga(file),
        Format::Hdr => of_radiance(file).into_iter().collect(),
        Format::Qoi if file[13] != 0 => vec![Loss::Description("mark for linear light")],
        Format::Qoi => Vec::new(),
        _ => of_netpbm(file),
    };
    // A BMP's decoder stops before the last row's padding and a profile, so its stated length counts.
    let trailing = match format {
        Format::Bmp => file.get(word(file, 2).max(file.len() - rest.len())..).unwrap_or_default(),
        Format::Qoi => rest.strip_prefix(QOI_END).unwrap_or(rest),
        Format::Tga => rest.strip_suffix(b"\0\0\0\0\0\0\0\0TRUEVISION-XFILE.\0").unwrap_or(rest),
        _ => rest,
    };
    if !without_padding(trailing).is_empty() && sniff(trailing.trim_ascii_start(), None).is_err() {
        losses.push(Loss::PrivateData("trailing data"));
    }
    losses
}

fn of_bmp(file: &[u8]) -> Option<Loss> {
    let header_len = word(file, 14);
    let bits = *file.get(if header_len == 12 { 24 } else { 28 })?;
    let palette = file.get(14 + header_len..word(file, 10))?;
    // OS/2's entries have no padding byte.
    let entries = || palette.chunks(if header_len == 12 { 3 } else { 4 });
    // A grey picture is stored with a palette in which each index is its own level.
    let is_grey = entries().zip(0..=u8::MAX).all(|(entry, index)| entry.starts_with(&[index; 3]));
    let is_black_and_white =
        bits == 1 && entries().all(|entry| matches!(entry, [0, 0, 0, ..] | [255, 255, 255, ..]));
    (bits <= 8 && !is_grey && !is_black_and_white).then_some(Loss::Palette)
}

fn of_tga(file: &[u8]) -> Vec<Loss> {
    let name = (file[0] > 0).then_some(Loss::Description("image ID"));
    let palette = matches!(file[2], 1 | 9).then_some(Loss::Palette);
    name.into_iter().chain(palette).collect()
}

fn of_radiance(file: &[u8]) -> Option<Loss> {
    let mut header = file.split(|&byte| byte == b'\n').take_while(|line| !line.is_empty());
    let has_variables = header.any(|line| !line.starts_with(b"#") && !line.starts_with(b"FORMAT="));
    has_variables.then_some(Loss::Description("exposure and other header lines"))
}

fn of_netpbm(file: &[u8]) -> Vec<Loss> {
    let is_pam = file[1] == b'7';
    let is_bitmap = matches!(file[1], b'1' | b'4');
    let mut losses = Vec::new();
    // These are the signature, the width, the height and the largest value, or all that precedes a PAM's pixels.
    let mut words: Vec<&[u8]> = Vec::new();
    for line in file.split(|&byte| byte == b'\n') {
        let uncommented = line.split(|&byte| byte == b'#').next().unwrap_or_default();
        words.extend(uncommented.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take(8));
        let is_whole =
            if is_pam { line.starts_with(b"ENDHDR") } else { words.len() >= 4 - usize::from(is_bitmap) };
        if is_whole {
            break;
        } else if uncommented.len() < line.len() && losses.is_empty() {
            losses.push(Loss::Description("comments"));
        }
    }
    let place =
        if is_pam { words.iter().position(|word| word == b"MAXVAL").map(|at| at + 1) } else { Some(3) };
    let largest = place.and_then(|place| str::from_utf8(words.get(place)?).ok()?.parse::<u16>().ok());
    if let Some(largest) = largest.filter(|largest| !is_bitmap && ![0, 1, 255, u16::MAX].contains(largest)) {
        losses.push(Loss::SampleScale(largest.ilog2() + 1));
    }
    losses
}
