//! Times libblur's exact Gaussian on one thread, for `benches/cpu.py`.
//!
//! Usage: `libblur-peer WIDTH HEIGHT SIGMA IN OUT`, on raw RGB bytes. Prints the median seconds.

use std::error::Error;
use std::time::Instant;

use libblur::{
    BlurImage, BlurImageMut, ConvolutionMode, EdgeMode, EdgeMode2D, FastBlurChannels, GaussianBlurParams,
    ThreadingPolicy,
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [width, height, sigma, input, output] = &arguments[..] else {
        return Err("usage: libblur-peer WIDTH HEIGHT SIGMA IN OUT".into());
    };
    let (width, height, pixels) = (width.parse()?, height.parse()?, std::fs::read(input)?);
    let source = BlurImage::borrow(&pixels, width, height, FastBlurChannels::Channels3);
    let mut target = BlurImageMut::alloc(width, height, FastBlurChannels::Channels3);
    let mut times = Vec::new();
    for _ in 0..5 {
        let (shape, edge) =
            (GaussianBlurParams::new_from_sigma(sigma.parse()?), EdgeMode2D::new(EdgeMode::Clamp));
        let start = Instant::now();
        libblur::gaussian_blur(
            &source,
            &mut target,
            shape,
            edge,
            ThreadingPolicy::Single,
            ConvolutionMode::Exact,
        )?;
        times.push(start.elapsed());
    }
    std::fs::write(output, target.data.borrow())?;
    times.sort();
    println!("{}", times[2].as_secs_f64());
    Ok(())
}
