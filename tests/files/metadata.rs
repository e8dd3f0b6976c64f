//! What is carried from input to output, and what never is.

use std::io::Cursor;

use exif::{Field, In, Tag, Value};
use gpublur::{Channels, Depth, FileOptions, Format, KeepMetadata};
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use super::{FORMATS, contains, decode, encode, encode_with, psnr, try_decode};
use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

const SECRET: &[u8] = b"the unblurred picture";

fn field(tag: Tag, value: Value) -> Field {
    Field { tag, ifd_num: In::PRIMARY, value }
}

/// With a copy of the picture wherever cameras put one.
pub fn camera_exif(orientation: u16) -> Vec<u8> {
    let fields = [
        field(Tag::Make, Value::Ascii(vec![b"Acme".to_vec()])),
        field(Tag::Orientation, Value::Short(vec![orientation])),
        field(Tag::GPSLatitudeRef, Value::Ascii(vec![b"N".to_vec()])),
        field(Tag::ExposureTime, Value::Rational(vec![(1, 250).into()])),
        field(Tag::MakerNote, Value::Undefined(SECRET.to_vec(), 0)),
        field(Tag(exif::Context::Tiff, 0xc634), Value::Byte(SECRET.to_vec())),
    ];
    let mut writer = exif::experimental::Writer::new();
    let mut bytes = Cursor::new(Vec::new());
    fields.iter().for_each(|field| writer.push_field(field));
    writer.set_jpeg(SECRET, In::THUMBNAIL);
    writer.write(&mut bytes, false).unwrap();
    bytes.into_inner()
}

/// Long enough to need two JPEG segments.
pub fn profile() -> Vec<u8> {
    let mut profile: Vec<u8> = (0..70_000).map(|index| (index % 251) as u8).collect();
    profile[16..20].copy_from_slice(b"RGB ");
    profile
}

pub fn camera_jpeg(picture: &Picture, orientation: u16, profile: &[u8]) -> Vec<u8> {
    let pixels: Vec<u8> = picture.values.iter().map(|&value| value as u8).collect();
    let exif = camera_exif(orientation);
    let encoder = Encoder::new(&pixels, picture.width, picture.height, PixelFormat::Rgb)
        .quality(97)
        .subsampling(Subsampling::S444);
    let file =
        encoder.exif_data(&exif).icc_profile(profile).xmp_data(SECRET).density(1, 300, 150).encode().unwrap();
    [&file, SECRET].concat()
}

fn picture() -> Picture {
    Picture::blocks([48, 32], Channels::Rgb, Depth::U8, 8)
}

fn exif_of(file: &[u8]) -> Option<exif::Exif> {
    exif::Reader::new().read_from_container(&mut Cursor::new(file)).ok()
}

/// Reads any format's profile by way of a JPEG, which holds it as it is.
fn has_profile(file: &[u8]) -> bool {
    let jpeg = encode(&try_decode(file).unwrap(), Format::Jpeg);
    libjpeg_turbo_rs::decompress(&jpeg).unwrap().icc_profile() == Some(&profile()[..])
}

#[test]
fn no_embedded_picture_reaches_any_output() {
    let file = camera_jpeg(&picture(), 1, &profile());
    assert_eq!(file.windows(SECRET.len()).filter(|window| *window == SECRET).count(), 5);
    FORMATS.into_iter().for_each(|format| {
        assert!(!contains(&encode(&try_decode(&file).unwrap(), format), SECRET), "{format}")
    });
}

#[test]
fn profile_exif_and_resolution_are_carried() {
    let image = try_decode(&camera_jpeg(&picture(), 6, &profile())).unwrap();
    assert!(has_profile(&encode(&image, Format::Gif)));
    for format in [Format::Jpeg, Format::Png, Format::WebP, Format::Tiff] {
        let keep = FileOptions::new().metadata(KeepMetadata::All);
        let file = encode_with(&keep, &image, format);
        let again = encode_with(&keep, &try_decode(&file).unwrap(), Format::Jpeg);
        for exif in [exif_of(&file).unwrap(), exif_of(&again).unwrap()] {
            let shown = |tag| exif.get_field(tag, In::PRIMARY).unwrap().display_value().to_string();
            assert_eq!(
                [Tag::Make, Tag::ExposureTime, Tag::GPSLatitudeRef].map(shown),
                ["\"Acme\"", "1/250", "N"],
                "{format}"
            );
            assert_eq!(exif.get_field(Tag::Orientation, In::PRIMARY).unwrap().value.get_uint(0), Some(1));
        }
        assert!(has_profile(&file), "{format}");
    }
    // Turned with the picture: 150 by 300 dots an inch.
    for format in [Format::Jpeg, Format::Png, Format::Tiff, Format::Bmp] {
        let again = encode(&try_decode(&encode(&image, format)).unwrap(), Format::Jpeg);
        assert!(contains(&again, b"JFIF\0\x01\x01\x01\0\x96\x01\x2c"), "{format}");
    }
}

#[test]
fn less_is_carried_when_asked() {
    let image = try_decode(&camera_jpeg(&picture(), 1, &profile())).unwrap();
    for (keep, keeps_profile) in [(KeepMetadata::Color, true), (KeepMetadata::None, false)] {
        for format in [Format::Jpeg, Format::Png, Format::WebP, Format::Tiff] {
            let file = encode_with(&FileOptions::new().metadata(keep), &image, format);
            assert_eq!((contains(&file, b"Acme"), has_profile(&file)), (false, keeps_profile), "{format}");
        }
    }
}

#[test]
fn png_gamma_is_carried() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_source_gamma(png::ScaledFloat::from_scaled(100_000));
    encoder.write_header().unwrap().write_image_data(&[9]).unwrap();
    assert!(contains(&encode(&try_decode(&file).unwrap(), Format::Png), b"gAMA\0\x01\x86\xa0"));
    let warnings =
        FileOptions::new().save(&try_decode(&file).unwrap(), Sandbox::new().path("a.jpg")).unwrap();
    assert!(warnings[0].to_string().contains("gamma"));
}

#[test]
fn a_tiff_keeps_a_scale_that_has_no_unit() {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut file).unwrap();
    let mut page = encoder.new_image::<tiff::encoder::colortype::Gray8>(1, 1).unwrap();
    page.resolution(tiff::tags::ResolutionUnit::None, tiff::encoder::Rational { n: 5, d: 2 });
    page.encoder().write_tag(tiff::tags::Tag::ImageDescription, "unit=um").unwrap();
    page.write_data(&[0]).unwrap();
    let exif = exif_of(&encode(&try_decode(file.get_ref()).unwrap(), Format::Tiff)).unwrap();
    assert_eq!(exif.get_field(Tag::XResolution, In::PRIMARY).unwrap().display_value().to_string(), "2.5");
}

/// The picture as a camera would store it under each orientation tag.
pub fn as_stored(shown: &Picture, tag: u16) -> Picture {
    let w = shown.width;
    let h = shown.height;
    Picture::paint(if tag > 4 { [h, w] } else { [w, h] }, shown.channels, shown.depth, |x, y, c| {
        let (x, y) = match tag {
            1 => (x, y),
            2 => (w - 1 - x, y),
            3 => (w - 1 - x, h - 1 - y),
            4 => (x, h - 1 - y),
            5 => (y, x),
            6 => (w - 1 - y, x),
            7 => (w - 1 - y, h - 1 - x),
            _ => (y, h - 1 - x),
        };
        shown.pixel(x, y)[c] / 255.0
    })
}

#[test]
fn all_eight_orientations_give_the_same_picture() {
    for tag in 1..=8 {
        assert!(
            psnr(&decode(&camera_jpeg(&as_stored(&picture(), tag), tag, &[])), &picture()) > 45.0,
            "tag {tag}"
        );
    }
}

#[test]
fn a_jpeg_keeps_its_quality_and_sampling_and_makes_webp_lossy() {
    // The sample is of quality 92, whose first step is 3, with every pixel's chroma.
    let photo = try_decode(SAMPLE).unwrap();
    let tables = b"\xff\xdb\0\x43\0\x03\x02\x02\x02";
    let full_chroma = b"\x03\x01\x11\0\x02\x11";
    assert!(contains(SAMPLE, tables) && contains(&encode(&photo, Format::Jpeg), &SAMPLE[20..89]));
    assert!(contains(&encode(&photo, Format::Jpeg), full_chroma));
    assert!(contains(&encode(&picture().image(), Format::Jpeg), b"\x03\x01\x22\0\x02\x11"));
    assert!(contains(
        &encode_with(&FileOptions::new().quality(50).unwrap(), &photo, Format::Jpeg),
        b"\0\x43\0\x10\x0b\x0c"
    ));
    assert_eq!(&encode(&photo, Format::WebP)[12..16], b"VP8 ");
    assert_eq!(&encode(&picture().image(), Format::WebP)[12..16], b"VP8L");
}

#[test]
fn only_a_file_that_replaces_its_input_says_where_it_was_taken() {
    let sandbox = Sandbox::new();
    let xmp = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:p="http://ns.adobe.com/photoshop/1.0/" xmlns:d="http://www.dji.com/drone-dji/1.0/"
          xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" p:State="Viken" d:GpsLatitude="+59.91" p:Headline="Harbour">
          <e:ArtworkOrObject><rdf:Description><e:LocationCreated e:City="Oslo"/></rdf:Description></e:ArtworkOrObject>
        </rdf:Description></rdf:RDF></x:xmpmeta>"#;
    let exif = camera_exif(1);
    let encoder =
        Encoder::new(&[0; 8 * 8 * 3], 8, 8, PixelFormat::Rgb).exif_data(&exif).xmp_data(xmp.as_bytes());
    let photo = encoder.iptc_data(b"\x1c\x02\x65\x00\x06Norway\x1c\x02\x78\x00\x05Boats").encode().unwrap();
    let said = |name: &str| {
        let file = sandbox.read(name);
        let words = ["Acme", "Harbour", "Boats", "Viken", "59.91", "Oslo", "Norway"];
        let mut said: Vec<&str> = words.into_iter().filter(|word| contains(&file, word.as_bytes())).collect();
        said.extend(exif_of(&file).unwrap().get_field(Tag::GPSLatitudeRef, In::PRIMARY).map(|_| "GPS"));
        said
    };
    ["set/0.jpg", "set/1.jpg"].iter().for_each(|name| sandbox.write(name, &photo));
    let all = said("set/0.jpg");
    assert_eq!(all.len(), 8);
    for (line, output) in
        [("set out -r 1", "out/1.jpg"), ("resize set out --size 4 --format tif", "out/1.tif")]
    {
        let ran = sandbox.run(line).expect(0, &["--metadata keep"]);
        assert_eq!((said(output), ran.stderr.lines().count()), (all[..3].to_vec(), 1), "{line}");
    }
    for line in [
        "set/1.jpg kept.jpg --metadata keep",
        "set --in-place",
        "set/1.jpg set/1.jpg",
        "set/%d.jpg set/%d.jpg",
    ] {
        assert!(!sandbox.run(&format!("{line} -r 1")).expect(0, &[]).stderr.contains("place"), "{line}");
    }
    let files = FileOptions::new();
    let own = sandbox.path("set/1.jpg");
    let image = files.open(&own).unwrap();
    assert!(files.save(&image, &own).unwrap().is_empty());
    assert_eq!([said("kept.jpg"), said("set/1.jpg")], [all.clone(), all.clone()]);
    files.save(&image, sandbox.path("new.jpg")).unwrap();
    sandbox.run("set --in-place -r 1 --metadata no-place").expect(0, &["place"]);
    assert_eq!([said("new.jpg"), said("set/1.jpg")], [all[..3].to_vec(), all[..3].to_vec()]);
}
