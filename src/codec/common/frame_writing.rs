//! What the writers of animations share.

use std::io;
use std::time::Duration;

use rayon::prelude::*;

use crate::codec::format::Format;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::image::metadata::Timing;

/// Up to this many bytes of frames are held at once, so that each core has one to compress.
const BATCH_BYTES: usize = 64 << 20;

/// Returns a frame's timing, or a default for the page of a stack, which has none.
pub fn timing(frame: &Image) -> Timing {
    frame.metadata().timing.unwrap_or(Timing { delay: Duration::from_millis(100), plays: 0 })
}

/// Rounds delays to a format's unit, so that the error does not add up.
#[derive(Default)]
pub struct Clock {
    elapsed: Duration,
}

impl Clock {
    pub fn ticks(&mut self, frame: &Image, ticks_a_second: f64) -> u32 {
        let ticks = |time: Duration| (time.as_secs_f64() * ticks_a_second).round();
        let start = ticks(self.elapsed);
        self.elapsed += timing(frame).delay;
        (ticks(self.elapsed) - start) as u32
    }
}

/// Compresses frames in parallel, from `first` on, and writes them in order.
pub fn write_each<T: Send>(
    format: Format,
    first: Image,
    rest: impl Iterator<Item = Result<Image>>,
    compress: impl Fn(&Image) -> io::Result<T> + Sync,
    mut write: impl FnMut(&Image, T) -> io::Result<()>,
) -> io::Result<()> {
    let shape = first.shape();
    let check = |(index, frame): (usize, Result<Image>)| {
        let frame = frame?;
        let own = frame.shape();
        if own == shape {
            return Ok(frame);
        }
        let advice = "use TIFF, or a name such as frame_%04d.png";
        Err(Error::unsupported(format!(
            "the frames of a {format} must be alike, but frame {index} is {own} and the first {shape}; {advice}"
        )))
    };
    let mut frames = [Ok(first)].into_iter().chain(rest).enumerate().map(check);
    let at_once = (BATCH_BYTES / shape.bytes()).clamp(1, rayon::current_num_threads());
    loop {
        let batch = frames.by_ref().take(at_once).collect::<Result<Vec<_>>>()?;
        if batch.is_empty() {
            return Ok(());
        }
        let compressed = batch.par_iter().map(&compress).collect::<io::Result<Vec<_>>>()?;
        for (frame, compressed) in batch.iter().zip(compressed) {
            write(frame, compressed)?;
        }
    }
}
