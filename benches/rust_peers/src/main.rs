//! Times libblur's exact Gaussian, or fast_image_resize's Lanczos, on one thread, for `benches/cpu.py`.
//!
//! Usage: `rust-peers blur|resize WIDTH HEIGHT NUMBER IN OUT`, on raw RGB or RGBA bytes. The number is σ,
//! or what the sides are divided by. It prints the median seconds.

use std::error::Error;
use std::time::Instant;

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{PixelType, Resizer};
use libblur::{
    BlurImage, BlurImageMut, ConvolutionMode, EdgeMode, EdgeMode2D, FastBlurChannels, GaussianBlurParams,
    ThreadingPolicy,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn print_median(mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..5 {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{}", times[2].as_secs_f64());
    Ok(())
}

fn blur(pixels: &[u8], [width, height]: [u32; 2], has_alpha: bool, sigma: f64) -> Result<Vec<u8>> {
    let channels = if has_alpha { FastBlurChannels::Channels4 } else { FastBlurChannels::Channels3 };
    let source = BlurImage::borrow(pixels, width, height, channels);
    let mut target = BlurImageMut::alloc(width, height, channels);
    let shape = GaussianBlurParams::new_from_sigma(sigma);
    let edge = EdgeMode2D::new(EdgeMode::Clamp);
    let threads = ThreadingPolicy::Single;
    let mode = ConvolutionMode::Exact;
    print_median(|| Ok(libblur::gaussian_blur(&source, &mut target, shape, edge, threads, mode)?))?;
    Ok(target.data.borrow().to_vec())
}

fn resize(pixels: &[u8], [width, height]: [u32; 2], has_alpha: bool, divisor: u32) -> Result<Vec<u8>> {
    let kind = if has_alpha { PixelType::U8x4 } else { PixelType::U8x3 };
    let source = ImageRef::new(width, height, pixels, kind)?;
    let mut target = Image::new(width / divisor, height / divisor, kind);
    let mut resizer = Resizer::new();
    print_median(|| Ok(resizer.resize(&source, &mut target, None)?))?;
    Ok(target.into_vec())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [operation, width, height, number, input, output] = &arguments[..] else {
        return Err("usage: rust-peers blur|resize WIDTH HEIGHT NUMBER IN OUT".into());
    };
    let size = [width.parse()?, height.parse()?];
    let pixels = std::fs::read(input)?;
    let has_alpha = pixels.len() == 4 * size[0] as usize * size[1] as usize;
    let result = match operation.as_str() {
        "blur" => blur(&pixels, size, has_alpha, number.parse()?)?,
        _ => resize(&pixels, size, has_alpha, number.parse()?)?,
    };
    Ok(std::fs::write(output, result)?)
}
