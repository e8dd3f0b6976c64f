//! Finds what lies inside a picture's plain or transparent border.

use super::abi::{TRIM, TrimArgs};
use crate::device::Backend;
use crate::error::Result;
use crate::image::Depth;
use crate::image::view::ImageView;
use crate::image::window::Window;
use crate::step::frame::Frame;

/// JPEG's ringing round the content stays under this share of the range at ordinary qualities.
const LOSSY_TOLERANCE: f32 = 10.5 / 255.0;

/// Returns the window inside a frame's border. A picture that is all border stays whole.
pub fn content(backend: &Backend, frame: &Frame) -> Result<Window> {
    let whole = Window::whole(frame.buffer.shape());
    let tolerance = if frame.metadata.lossy.is_some() { LOSSY_TOLERANCE } else { 0.0 };
    let Backend::Cuda(stream) = backend else {
        return Ok(on_cpu(frame.buffer.cpu_view(), tolerance).unwrap_or(whole));
    };
    let image = frame.buffer.gpu().view();
    let reaches = stream.zeroed::<u32>(4)?;
    let args = TrimArgs { image: image.typed(), reaches: reaches.address(), tolerance };
    // SAFETY: each thread reads its own pixel and the first, and there are four words.
    unsafe { stream.kernel(&TRIM, Depth::U8, [])?.launch(image.pixel_blocks(), &args) }?;
    let reaches = stream.download_table(&reaches)?;
    let start = [0, 1].map(|axis| whole.end[axis] - reaches[axis] as usize);
    let end = [2, 3].map(|side| reaches[side] as usize);
    Ok(if end[0] == 0 { whole } else { Window { start, end } })
}

fn on_cpu(image: ImageView, tolerance: f32) -> Option<Window> {
    let count = image.channels().count();
    let tolerance = tolerance * image.depth().full_scale();
    let border = &image.widened_row(0)[..count];
    let is_clear = image.channels().has_alpha() && border[count - 1] == 0.0;
    let is_alike = |(own, border): (&f32, &f32)| {
        own == border || (own - border).abs() <= tolerance || (own.is_nan() && border.is_nan())
    };
    let is_content = |pixel: &[f32]| {
        if is_clear { pixel[count - 1] != 0.0 } else { !pixel.iter().zip(border).all(is_alike) }
    };
    let row_window = |y: usize| {
        let row = image.widened_row(y);
        let first = row.chunks(count).position(is_content)?;
        let last = row.chunks(count).rposition(is_content)?;
        Some(Window { start: [first, y], end: [last + 1, y + 1] })
    };
    (0..image.height()).filter_map(row_window).reduce(Window::joined)
}
