//! The less plain forms of each format.

use std::io::Cursor;

use gpublur::{Channels, Depth, ErrorKind, FileOptions, Format};
use libjpeg_turbo_rs::{Encoder, PixelFormat};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use super::{contains, decode, encode, try_decode};
use crate::support::picture::Picture;

/// A TIFF of one row, with these tags in place of the encoder's own.
pub fn tiff_with<C: colortype::ColorType<Inner = u8>>(samples: &[u8], tags: &[(Tag, &[u16])]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut image = encoder.new_image::<C>((samples.len() / C::BITS_PER_SAMPLE.len()) as u32, 1).unwrap();
    tags.iter().for_each(|&(tag, values)| image.encoder().write_tag(tag, values).unwrap());
    image.write_data(samples).unwrap();
    file.into_inner()
}

#[test]
fn a_palettes_transparency_survives() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(vec![1, 2, 3, 4, 5, 6]);
    encoder.set_trns(vec![128]);
    encoder.write_header().unwrap().write_image_data(&[0, 1]).unwrap();
    assert_eq!(decode(&file).values, [1.0, 2.0, 3.0, 128.0, 4.0, 5.0, 6.0, 255.0]);
}

#[test]
fn tiff_palettes_inks_and_premultiplied_alpha_become_plain_colour() {
    let map: Vec<u16> = (0..768).map(|index| (index % 256 + index / 256 * 10).min(255) * 257).collect();
    let palette =
        tiff_with::<colortype::Gray8>(&[7], &[(Tag::PhotometricInterpretation, &[3]), (Tag::ColorMap, &map)]);
    assert_eq!(decode(&palette).values, [7.0, 17.0, 27.0]);
    assert_eq!(decode(&tiff_with::<colortype::CMYK8>(&[255, 0, 0, 51], &[])).values, [0.0, 204.0, 204.0]);
    assert_eq!(
        decode(&tiff_with::<colortype::RGBA8>(&[51, 17, 0, 51], &[(Tag::ExtraSamples, &[1])])).values,
        [255.0, 85.0, 0.0, 51.0]
    );
}

#[test]
fn cmyk_and_oddly_sampled_jpegs_keep_their_colours() {
    // As Adobe stores it, inverted: full cyan and nothing else.
    let inks = [0, 255, 255, 255].repeat(32 * 32);
    let mut profile = vec![0; 200];
    profile[16..20].copy_from_slice(b"CMYK");
    let cmyk =
        Encoder::new(&inks, 32, 32, PixelFormat::Cmyk).quality(100).icc_profile(&profile).encode().unwrap();
    let cyan = [0, 255, 255].repeat(32 * 32);
    let odd = Encoder::new(&cyan, 32, 32, PixelFormat::Rgb)
        .quality(100)
        .sampling_factors(vec![(2, 2), (2, 1), (1, 2)])
        .encode()
        .unwrap();
    for file in [&cmyk, &odd] {
        assert!(
            decode(file)
                .pixels()
                .all(|pixel| pixel[0] < 3.0 && pixel[1] > 252.0 && pixel[2] > 252.0 && pixel.len() == 3)
        );
    }
    assert!(!contains(&encode(&try_decode(&cmyk).unwrap(), Format::Jpeg), b"ICC_PROFILE"));
}

#[test]
fn exr_is_premultiplied_in_the_file_and_not_in_memory() {
    let picture = Picture::paint([3, 2], Channels::Rgba, Depth::F16, |_, _, c| [4.0, 1.0, 0.5, 0.25][c]);
    let file = encode(&picture.image(), Format::Exr);
    assert_eq!(decode(&file), picture);
    use exr::prelude::{ReadChannels, ReadLayers, read};
    let stored =
        read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer().all_attributes();
    let channels = stored.from_buffered(Cursor::new(file)).unwrap().layer_data.channel_data.list;
    assert_eq!(
        channels
            .iter()
            .map(|channel| channel.sample_data.value_by_flat_index(0).to_f32())
            .collect::<Vec<_>>(),
        [0.25, 0.125, 0.25, 1.0]
    );
}

#[test]
fn formats_that_are_not_read_are_refused_by_name() {
    let raw = tiff_with::<colortype::Gray8>(&[0], &[(Tag::Unknown(50706), &[1])]);
    for (file, name) in [
        (&b"II*\0\x10\0\0\0CR\x02\0"[..], "camera raw"),
        (&raw, "camera raw"),
        (b"\xff\xd8\xff\xc1\0\x0b\x0c\0\x08\0\x08\x01\x01\x11\0", "12-bit"),
    ] {
        let error = FileOptions::new().decode(file).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(name),
            "{name}: {error}"
        );
    }
}
