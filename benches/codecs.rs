//! Times our own JPEG and PNG code on one thread, beside the crates that are linked anyway.
//!
//! Usage: `cargo bench --bench codecs -- PHOTO.jpg`

use std::io::Cursor;
use std::time::{Duration, Instant};

use gpublur::{Chroma, FileOptions, Samples};
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

fn median<T>(work: &dyn Fn() -> T) -> Duration {
    let mut times = Vec::new();
    for _ in 0..15 {
        let start = Instant::now();
        std::hint::black_box(work());
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

fn our_pixels(file: &[u8]) -> Vec<u8> {
    let Samples::U8(pixels) = FileOptions::new().decode(file).unwrap().into_samples() else {
        panic!("the photo must have 8 bits");
    };
    pixels
}

fn compare_decoders(name: &str, file: &[u8], levels: u8, theirs: &dyn Fn() -> Vec<u8>) {
    let pixels = our_pixels(file);
    assert_eq!(pixels.len(), theirs().len());
    let apart = pixels.iter().zip(theirs()).map(|(own, other)| own.abs_diff(other)).max();
    assert!(apart <= Some(levels), "{name} is {apart:?} levels from ours");
    let ratio = median(theirs).div_duration_f64(median(&|| our_pixels(file)));
    println!("{name}: {ratio:.2} times our time, and up to {} levels apart", apart.unwrap_or(0));
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let photo = std::env::args().nth(1).expect("name a photo");
    let jpeg = std::fs::read(photo).unwrap();
    compare_decoders("decode with zune-jpeg", &jpeg, 16, &|| {
        zune_jpeg::JpegDecoder::new(zune_core::bytestream::ZCursor::new(&jpeg[..])).decode().unwrap()
    });
    compare_decoders("decode with libjpeg-turbo-rs", &jpeg, 0, &|| {
        libjpeg_turbo_rs::decompress(&jpeg).unwrap().data
    });

    let image = FileOptions::new().decode(&jpeg).unwrap();
    let pixels = our_pixels(&jpeg);
    let our_jpeg = || {
        let mut file = Vec::new();
        let options = FileOptions::new().quality(90).unwrap().chroma(Chroma::Quarter);
        options.encode(&image, "jpg".parse().unwrap(), &mut file).unwrap();
        file
    };
    let their_jpeg = || {
        let encoder = Encoder::new(&pixels, image.width(), image.height(), PixelFormat::Rgb);
        encoder.quality(90).subsampling(Subsampling::S420).encode().unwrap()
    };
    assert!(our_pixels(&their_jpeg()) == our_pixels(&our_jpeg()));
    let ratio = median(&their_jpeg).div_duration_f64(median(&our_jpeg));
    println!("encode with libjpeg-turbo-rs: {ratio:.2} times our time");

    let our_png = || {
        let mut file = Vec::new();
        FileOptions::new().encode(&image, "png".parse().unwrap(), &mut file).unwrap();
        file
    };
    let their_png = |compression| {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, image.width() as u32, image.height() as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(compression);
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        file
    };
    let fast = || their_png(png::Compression::Fast);
    assert!(our_pixels(&fast()) == pixels && our_pixels(&our_png()) == pixels);
    let ratio = median(&fast).div_duration_f64(median(&our_png));
    let size = fast().len() as f64 / our_png().len() as f64;
    println!("encode with png: {ratio:.2} times our time, and {size:.2} times our size");

    let usual = their_png(png::Compression::Balanced);
    compare_decoders("decode with png", &usual, 0, &|| {
        let mut pixels = vec![0; pixels.len()];
        png::Decoder::new(Cursor::new(&usual)).read_info().unwrap().next_frame(&mut pixels).unwrap();
        pixels
    });
}
