//! A file whose pixels are all there is read, whatever small fault it has.

use gpublur::{Channels, Depth, FileOptions, Format};

use super::colour::png_with;
use super::frames::{all_frames, animated_gif, animated_png, animated_webp};
use super::{decode, encode, encode_with, try_decode};
use crate::support::picture::Picture;

/// Its rows need padding in a BMP.
fn noise() -> Picture {
    Picture::noise([23, 18], Channels::Rgb, Depth::U8, 1)
}

fn clean(format: Format) -> Vec<u8> {
    encode(&noise().image(), format)
}

fn patched(file: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..offset], bytes, &file[offset + bytes.len()..]].concat()
}

/// Returns the file with other bytes for so many of its last.
fn ended(file: &[u8], cut: usize, ending: &[u8]) -> Vec<u8> {
    [&file[..file.len() - cut], ending].concat()
}

fn offset_of(file: &[u8], part: &[u8]) -> usize {
    file.windows(part.len()).position(|own| own == part).unwrap()
}

#[track_caller]
fn assert_read_alike(clean: &[u8], damaged: &[Vec<u8>]) {
    for (index, file) in damaged.iter().enumerate() {
        assert!(file != clean, "case {index} has no fault");
        crate::support::read_everything(file, None).unwrap_or_else(|error| panic!("case {index}: {error}"));
        assert!(all_frames(file) == all_frames(clean), "case {index}");
    }
}

#[test]
fn every_format_may_have_data_after_its_end() {
    // A TGA is known only by its name.
    for format in super::FORMATS.into_iter().filter(|&format| format != Format::Tga) {
        let file = clean(format);
        assert_read_alike(
            &file,
            &[&[0; 40][..], b"\n", b"appended by a program"].map(|more| ended(&file, 0, more)),
        );
    }
}

#[test]
fn a_png_may_end_badly() {
    for file in [png_with(&noise(), &[]), animated_png()] {
        let endings: [(usize, &[u8]); 5] = [
            (1, b"!"),
            (12, &[0; 40]),
            (12, b"some other bytes"),
            (12, b"\0\0\0\x40tEXtcut"),
            (12, b"\0\0\0\x01IEND12345"),
        ];
        assert_read_alike(&file, &endings.map(|(cut, ending)| ended(&file, cut, ending)));
    }
}

#[test]
fn a_gif_may_have_padding_and_unknown_blocks() {
    for file in [clean(Format::Gif), animated_gif()] {
        let endings: [(usize, &[u8]); 5] =
            [(1, b"\0;"), (1, b"\0\0\0\0;"), (1, b"!\x77\x02ab\0;"), (2, b";"), (2, b"")];
        assert_read_alike(&file, &endings.map(|(cut, ending)| ended(&file, cut, ending)));
        let control = offset_of(&file, b"!\xf9\x04");
        assert_read_alike(&file, &[[&file[..control], &[0], &file[control..]].concat()]);
    }
}

#[test]
fn a_webp_may_have_a_wrong_length_or_a_flag_with_nothing_behind_it() {
    let lossy = encode_with(&FileOptions::new().quality(80).unwrap(), &noise().image(), Format::WebP);
    let with_len = |file: &[u8], len: usize| patched(file, 4, &(len as u32).to_le_bytes());
    for (file, flags) in [(&lossy, [0x10, 0x02, 0x2c]), (&clean(Format::WebP), [0x20, 0x02, 0x0c])] {
        assert_read_alike(file, &[0, file.len() - 12, file.len()].map(|len| with_len(file, len)));
        let extended = |flags: u8| {
            let file =
                [&file[..12], b"VP8X\x0a\0\0\0", &[flags, 0, 0, 0, 22, 0, 0, 17, 0, 0], &file[12..]].concat();
            with_len(&file, file.len() - 8)
        };
        assert_read_alike(file, &flags.map(extended));
        let cut = ended(&extended(0x04), 0, b"XMP \x40\0\0\0<x:");
        assert_read_alike(file, &[with_len(&cut, cut.len() + 53)]);
    }
    let file = animated_webp();
    assert_read_alike(&file, &[with_len(&file, file.len())]);
}

#[test]
fn the_simple_formats_may_have_wrong_fields_or_lack_their_last_bytes() {
    let bmp = clean(Format::Bmp);
    let fields = [2, 10, 34].map(|offset| patched(&bmp, offset, &[0; 4]));
    assert_read_alike(&bmp, &fields);
    assert_read_alike(&bmp, &[patched(&bmp, 26, &[0]), ended(&bmp, 3, b"")]);
    assert!(try_decode(&ended(&bmp, 4, b"")).is_err());

    let qoi = clean(Format::Qoi);
    assert_read_alike(&qoi, &[ended(&qoi, 8, b""), ended(&qoi, 1, b""), patched(&qoi, 13, &[7])]);
    assert!(try_decode(&ended(&qoi, 9, b"")).is_err());

    let tga = clean(Format::Tga);
    assert!(decode(&patched(&tga, 17, &[tga[17] | 8])) == decode(&tga));
    let ppm = clean(Format::Ppm);
    assert_read_alike(&ppm, &[[b"P6# a comment", &ppm[2..]].concat()]);
    let hdr = clean(Format::Hdr);
    let starts: [&[u8]; 2] = [b"#?RGBE", b"#?RADIANCE\nEXPOSURE=unknown"];
    assert_read_alike(&hdr, &starts.map(|start| [start, &hdr[10..]].concat()));
}

#[test]
fn a_jpeg_may_have_a_segment_that_does_not_count_its_length() {
    let file = clean(Format::Jpeg);
    assert_read_alike(&file, &[[&file[..2], b"\xff\xfe\0\0", &file[2..]].concat()]);
}

#[test]
fn a_tiff_may_misstate_its_only_strip() {
    let file = clean(Format::Tiff);
    let value_of = |tag: &[u8]| {
        file.windows(8).rposition(|entry| entry.starts_with(tag) && entry.ends_with(b"\0\x01\0\0\0")).unwrap()
            + 8
    };
    let no_rows = patched(&file, value_of(b"\x16\x01"), &[0; 4]);
    let too_long = patched(&file, value_of(b"\x17\x01"), &[0, 0x40, 0, 0]);
    assert_read_alike(&file, &[no_rows, too_long]);
}

#[test]
fn an_exr_may_have_an_empty_table_of_offsets() {
    let file = clean(Format::Exr);
    // The table has two entries, and the first points just past it.
    let table = (0..file.len())
        .find(|&offset| file[offset..].starts_with(&(offset as u64 + 16).to_le_bytes()))
        .unwrap();
    assert_read_alike(&file, &[patched(&file, table, &[0; 16])]);
}
