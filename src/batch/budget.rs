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
    /// Waits for room for a file. One that is larger than the whole budget runs alone.
    pub fn admit(&self, bytes: u64) -> Lease<'_> {
        let bytes = bytes.min(BYTES_IN_FLIGHT);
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

/// What a file's length and header tell; zero where they cannot be read.
#[derive(Clone, Copy, Default)]
pub struct Size {
    bytes: u64,
    pub pixels: u64,
}

impl Size {
    pub fn of(path: &Path) -> Self {
        // A pipe can be read only once.
        let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return Self::default() };
        let pixels =
            imagesize::size(path).map_or(0, |size| (size.width as u64).saturating_mul(size.height as u64));
        Self { bytes: file.len(), pixels }
    }

    /// The file, and its pixels before and after, at the deepest that its kind usually holds.
    pub fn on_host(self, path: &Path) -> u64 {
        let pixel_bytes = match Format::of_path(path) {
            Some(Format::Jpeg) => 4,
            Some(Format::Tiff | Format::Exr | Format::Hdr) => 16,
            _ => 8,
        };
        self.bytes.saturating_add(self.pixels.saturating_mul(2 * pixel_bytes))
    }

    /// A JPEG and its planes.
    pub fn on_card(self) -> u64 {
        self.bytes + 3 * self.pixels
    }
}
