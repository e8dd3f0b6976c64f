//! Bounds the bytes of the files in flight, whatever their number.

use std::path::Path;
use std::sync::{Condvar, Mutex};

use crate::codec::format::Format;

/// About thirty 12-megapixel photos.
const BYTES_IN_FLIGHT: u64 = 3 << 30;

#[derive(Default)]
pub struct Budget {
    /// Held by the first in line, so that small files cannot keep a large one waiting for ever.
    turn: Mutex<()>,
    in_flight: Mutex<u64>,
    freed: Condvar,
}

pub struct Lease<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    /// Waits for room for this file. One that is larger than the whole budget runs alone.
    pub fn admit(&self, path: &Path) -> Lease<'_> {
        let bytes = estimate(path).min(BYTES_IN_FLIGHT);
        let _turn = self.turn.lock().unwrap();
        *self
            .freed
            .wait_while(self.in_flight.lock().unwrap(), |used| *used + bytes > BYTES_IN_FLIGHT)
            .unwrap() += bytes;
        Lease { budget: self, bytes }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        *self.budget.in_flight.lock().unwrap() -= self.bytes;
        self.budget.freed.notify_one();
    }
}

/// The file, and its pixels before and after, at the deepest that its kind usually holds.
fn estimate(path: &Path) -> u64 {
    // A pipe can be read only once.
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return 0 };
    let pixel_bytes = match Format::of_path(path) {
        Some(Format::Jpeg) => 4,
        Some(Format::Tiff | Format::Exr | Format::Hdr) => 16,
        _ => 8,
    };
    let pixels =
        imagesize::size(path).map_or(0, |size| (size.width as u64).saturating_mul(size.height as u64));
    file.len().saturating_add(pixels.saturating_mul(2 * pixel_bytes))
}
