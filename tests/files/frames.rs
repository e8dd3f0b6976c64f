//! An animation or a stack is never cut to one frame in silence.

use std::io::Cursor;

use gpublur::FileOptions;
use tiff::encoder::{TiffEncoder, colortype};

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

fn animated_webp() -> Vec<u8> {
    let mut config = webp::WebPConfig::new().unwrap();
    config.lossless = 1;
    let (pixels, mut encoder) = (LEVELS.map(|level| [level; 12]), webp::AnimEncoder::new(2, 2, &config));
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
fn several_frames_are_refused_unless_one_is_picked() {
    for file in [animated_gif(), animated_png(), animated_webp(), stack()] {
        assert!(
            FileOptions::new()
                .decode(&file)
                .unwrap_err()
                .to_string()
                .contains("2 frames; pick one with --frame")
        );
        for (frame, level) in LEVELS.into_iter().enumerate() {
            assert_eq!(
                Picture::of(&FileOptions::new().frame(frame).decode(&file).unwrap()).values[0],
                f64::from(level)
            );
        }
        assert!(FileOptions::new().frame(2).decode(&file).unwrap_err().to_string().contains("no frame 2"));
    }
    assert!(
        FileOptions::new().decode(b"P5 1 1 255\nAP5 1 1 255\nB").unwrap_err().to_string().contains("--frame")
    );
}
