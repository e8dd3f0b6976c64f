//! The codecs, on small files that the tests make themselves.

pub mod colour;
pub mod damage;
mod forms;
pub mod frames;
mod harmless;
pub mod metadata;
pub mod png_rows;
mod round_trip;

use gpublur::{FileOptions, Format, Image};

use crate::support::picture::Picture;

pub const FORMATS: [Format; 12] = {
    use Format::*;
    [Png, Jpeg, WebP, Tiff, Gif, Bmp, Pnm, Pam, Qoi, Tga, Exr, Hdr]
};

pub fn encode(image: &Image, format: Format) -> Vec<u8> {
    encode_with(&FileOptions::new(), image, format)
}

pub fn encode_with(options: &FileOptions, image: &Image, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    options.encode(image, format, &mut file).unwrap();
    file
}

/// Naming TGA lets it be read; any file with a signature is still taken for what it is.
pub fn try_decode(bytes: &[u8]) -> gpublur::Result<Image> {
    FileOptions::new().format(Format::Tga).max_pixels(1 << 22).decode(bytes)
}

pub fn decode(bytes: &[u8]) -> Picture {
    Picture::of(&try_decode(bytes).unwrap())
}

pub fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// In decibels, for 8-bit pictures.
pub fn psnr(a: &Picture, b: &Picture) -> f64 {
    assert_eq!(a.label(), b.label());
    let squares: f64 = a.values.iter().zip(&b.values).map(|(a, b)| (a - b).powi(2)).sum();
    10.0 * (255.0 * 255.0 * a.values.len() as f64 / squares).log10()
}
