//! An animation or a stack is never cut to one frame in silence.

use std::io::Cursor;

use gpublur::{FileOptions, Samples};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::support::picture::Picture;

const LEVELS: [u8; 2] = [10, 200];

pub fn animated_gif() -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), 2, 2, &[]).unwrap();
    LEVELS.iter().for_each(|&level| encoder.write_frame(&gif::Frame::from_rgb(2, 2, &[level; 12])).unwrap());
    encoder.into_inner().unwrap()
}

pub fn animated_png() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 2);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    LEVELS.iter().for_each(|&level| writer.write_image_data(&[level; 4]).unwrap());
    writer.finish().unwrap();
    file
}

pub fn animated_webp() -> Vec<u8> {
    let mut config = webp::WebPConfig::new().unwrap();
    config.lossless = 1;
    let pixels = LEVELS.map(|level| [level; 12]);
    let mut encoder = webp::AnimEncoder::new(2, 2, &config);
    pixels
        .iter()
        .zip([0, 100])
        .for_each(|(pixels, time)| encoder.add_frame(webp::AnimFrame::from_rgb(pixels, 2, 2, time)));
    encoder.encode().to_vec()
}

pub fn stack() -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    LEVELS.iter().for_each(|&level| encoder.write_image::<colortype::Gray8>(2, 2, &[level; 4]).unwrap());
    file.into_inner()
}

#[test]
fn one_image_of_several_frames_has_to_be_picked() {
    for file in [
        animated_gif(),
        animated_png(),
        animated_webp(),
        stack(),
        b"P5 1 1 255\n\x0aP5 1 1 255\n\xc8".to_vec(),
    ] {
        assert!(
            FileOptions::new()
                .decode(&file)
                .unwrap_err()
                .to_string()
                .contains("2 frames; pick one with `frame`")
        );
        for (frame, level) in LEVELS.into_iter().enumerate() {
            assert_eq!(
                Picture::of(&FileOptions::new().frame(frame).decode(&file).unwrap()).values[0],
                f64::from(level)
            );
        }
        assert!(FileOptions::new().frame(2).decode(&file).unwrap_err().to_string().contains("no frame 2"));
    }
}

/// Every frame of a file, which must be sound and have one at least.
#[track_caller]
pub fn all_frames(file: &[u8]) -> Vec<Picture> {
    let mut frames = Vec::new();
    loop {
        let index = frames.len();
        match FileOptions::new().frame(index).decode(file) {
            Ok(image) => frames.push(Picture::of(&image)),
            Err(error) if index > 0 && error.to_string().contains("it has no frame") => return frames,
            Err(error) => panic!("frame {index}: {error}"),
        }
    }
}

/// Pages of any type and size.
pub fn stack_of(pages: &[Picture]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for page in pages {
        let (bytes, bits, kind): (Vec<u8>, u16, u16) = match page.image().into_samples() {
            Samples::U8(samples) => (samples, 8, 1),
            Samples::U16(samples) => (bytemuck::cast_slice(&samples).to_vec(), 16, 1),
            Samples::F16(samples) => (bytemuck::cast_slice(&samples).to_vec(), 16, 3),
            Samples::F32(samples) => (bytemuck::cast_slice(&samples).to_vec(), 32, 3),
            other => panic!("{other:?} are new"),
        };
        let mut directory = encoder.image_directory().unwrap();
        let count = page.channels.count();
        let offset = directory.write_data(&bytes[..]).unwrap() as usize;
        let numbers = [
            (Tag::ImageWidth, page.width),
            (Tag::ImageLength, page.height),
            (Tag::RowsPerStrip, page.height),
            (Tag::StripOffsets, offset),
            (Tag::StripByteCounts, bytes.len()),
        ];
        numbers.into_iter().for_each(|(tag, number)| directory.write_tag(tag, number as u32).unwrap());
        let lists = [
            (Tag::SamplesPerPixel, vec![count as u16]),
            (Tag::BitsPerSample, vec![bits; count]),
            (Tag::SampleFormat, vec![kind; count]),
            (Tag::PhotometricInterpretation, vec![1 + u16::from(count > 2)]),
            (Tag::ExtraSamples, vec![2; 1 - count % 2]),
        ];
        lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .for_each(|(tag, list)| directory.write_tag(*tag, &list[..]).unwrap());
        directory.finish().unwrap();
    }
    file.into_inner()
}
