//! Frames that a thread of their own reads, a few ahead of their use.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};

use crate::codec::failure::corrupt;
use crate::codec::format::Format;
use crate::codec::interface::Decoded;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::metadata::video::SQUARE;

/// So many frames wait between two threads, which is enough to keep both at work.
pub const FRAMES_AHEAD: usize = 2;

/// A frame, or `None` at the end.
type NextFrame = Result<Option<Decoded>>;

/// A source that can be read only once.
pub struct FrameStream {
    pub name: PathBuf,
    pub format: Format,
    /// The shape of its first frame, which for a video is that of the luma.
    pub shape: Shape,
    pub pixel_aspect: [u32; 2],
    /// Whether its frames have an alpha plane.
    pub has_alpha_plane: bool,
    /// The number of its frames if that is certain, and the number that it is likely to have.
    pub total: Option<usize>,
    pub expected: Option<usize>,
    /// The number that its first frame's file has.
    pub first_number: usize,
    /// The path that it was opened by, and for a pipe the file that keeps its bytes, if it can be read again.
    pub origin: Option<(PathBuf, Option<std::fs::File>)>,
    frames: Mutex<(Option<Decoded>, Receiver<NextFrame>)>,
}

impl FrameStream {
    /// Calls `start` on a new thread, and then what that returns for each frame. Waits for the first.
    pub fn spawn<Next>(
        name: &Path,
        format: Format,
        start: impl FnOnce() -> Result<Next> + Send + 'static,
    ) -> Result<Self>
    where
        Next: FnMut() -> Result<Option<Decoded>>,
    {
        let (sender, receiver) = mpsc::sync_channel(FRAMES_AHEAD);
        let read = move || match start() {
            Err(error) => _ = sender.send(Err(error)),
            Ok(mut next) => loop {
                let frame = next();
                let is_last = !matches!(frame, Ok(Some(_)));
                if sender.send(frame).is_err() || is_last {
                    break;
                }
            },
        };
        std::thread::Builder::new().spawn(read).map_err(|error| Error::io("start a thread", &error))?;
        let first = received(&receiver, format)?.ok_or_else(|| corrupt(format, "it has no frames"))?;
        let metadata = first.image.metadata();
        Ok(Self {
            name: name.into(),
            format,
            shape: first.image.shape(),
            pixel_aspect: metadata.video.as_ref().map_or(SQUARE, |video| video.pixel_aspect),
            has_alpha_plane: metadata.planar_clip().is_some_and(|clip| clip.layout.has_alpha),
            total: None,
            expected: None,
            first_number: 0,
            origin: None,
            frames: Mutex::new((Some(first), receiver)),
        })
    }

    /// Returns the next frame. It must not be called again after the last, or after an error.
    pub fn next(&self) -> Result<Option<Decoded>> {
        let (first, receiver) = &mut *self.frames.lock().unwrap();
        match first.take() {
            Some(first) => Ok(Some(first)),
            None => received(receiver, self.format),
        }
    }
}

/// The end is sent like a frame, so that the death of the thread is not taken for the end.
fn received(receiver: &Receiver<NextFrame>, format: Format) -> NextFrame {
    receiver.recv().unwrap_or_else(|_| Err(corrupt(format, "its decoder gave up")))
}
