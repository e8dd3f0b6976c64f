//! Writes frames as YUV4MPEG2 or through ffmpeg, on a thread of its own.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};

use super::carrying::{self, Carrying};
use super::clock::Clock;
use super::coding::{Codec, Coding};
use super::stream::FRAMES_AHEAD;
use super::{encode, matroska, y4m};
use crate::codec::failure::write_error;
use crate::codec::file_options::{FileOptions, KeepMetadata};
use crate::codec::interface::Remarks;
use crate::codec::jpeg::DEFAULT_QUALITY;
use crate::color::yuv;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::Layout;
use crate::sequence::Sequence;

/// A video that is about to be written.
pub struct Writing<'a> {
    pub coding: Coding,
    pub keep: KeepMetadata,
    pub options: &'a FileOptions,
}

impl Writing<'_> {
    fn carrying(&self) -> Option<Carrying<'_>> {
        let Self { coding, keep, options } = self;
        coding.file().map(|file| Carrying { file, format: coding.format, keep: *keep, options })
    }

    /// Adds what the output will lack of the source's other tracks.
    pub fn add_remarks(&self, remarks: &mut Remarks) {
        if let Some(carrying) = self.carrying() {
            carrying.add_remarks(remarks);
        }
    }

    /// The frames must be planar, or hold integers. Returns what ffmpeg turned out not to write.
    pub fn write(&self, first: Image, rest: &mut Sequence<Image>, file: &File) -> Result<Option<Loss>> {
        let coding = &self.coding;
        if coding.codec == Codec::Raw {
            feed(first, rest, |frames| write_y4m(frames, coding, file))?.map_err(write_error)?;
            return Ok(None);
        }
        let carrying = self.carrying();
        let clock = Clock::new(&first, coding);
        let quality = self.options.quality.unwrap_or(DEFAULT_QUALITY);
        let mut encoder = encode::start(coding, carrying.as_ref(), &clock, quality, file)?;
        let pipe = encoder.child.stdin.take().expect("it was piped");
        let written = feed(first, rest, |frames| write_matroska(frames, coding, clock, pipe))?;
        // An encoder that stops reading has failed, and says why.
        encoder.finish(ErrorKind::Io)?;
        written.map_err(|_| Error::new(ErrorKind::Io, "ffmpeg stopped before the last frame"))?;
        carrying::unwritten(coding, carrying.as_ref(), file)
    }
}

/// Passes the frames to `write` on another thread. The outer error is the frames', and the inner one the writer's.
fn feed(
    first: Image,
    rest: &mut Sequence<Image>,
    write: impl FnOnce(Receiver<Image>) -> io::Result<()> + Send,
) -> Result<io::Result<()>> {
    let shape = first.shape();
    std::thread::scope(|scope| {
        let (sender, frames) = mpsc::sync_channel(FRAMES_AHEAD);
        let writer = std::thread::Builder::new().spawn_scoped(scope, move || write(frames));
        for (index, frame) in [Ok(first)].into_iter().chain(rest).enumerate() {
            let frame = frame?;
            if frame.shape() != shape {
                return Err(Error::unsupported(format!(
                    "a video's frames must be alike, but frame {index} is {} and the first {shape}",
                    frame.shape()
                )));
            } else if sender.send(frame).is_err() {
                break;
            }
        }
        drop(sender);
        Ok(writer.and_then(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })
}

fn write_matroska(
    frames: Receiver<Image>,
    coding: &Coding,
    mut clock: Clock,
    mut out: impl Write,
) -> io::Result<()> {
    out.write_all(&matroska::header(coding))?;
    let mut write = |planes: &[Image], seconds: f64| {
        let len = planes.iter().map(|plane| plane.shape().bytes()).sum();
        out.write_all(&matroska::frame_header((seconds * matroska::TICKS_A_SECOND).round() as u64, len))?;
        planes.iter().try_for_each(|plane| out.write_all(plane.data()))
    };
    let mut planes = Vec::new();
    for frame in frames {
        let times = clock.times_of(&frame);
        planes = stored_planes(frame, coding.clip.layout)?;
        for time in times {
            write(&planes, time)?;
        }
    }
    if let Some(time) = clock.time_of_repeat() {
        write(&planes, time)?;
    }
    Ok(())
}

fn write_y4m(frames: Receiver<Image>, coding: &Coding, mut out: &File) -> io::Result<()> {
    out.write_all(y4m::header(coding.size, &coding.clip, coding.pixel_aspect).as_bytes())?;
    for frame in frames {
        out.write_all(b"FRAME\n")?;
        for plane in stored_planes(frame, coding.clip.layout)? {
            out.write_all(plane.data())?;
        }
    }
    Ok(())
}

fn stored_planes(frame: Image, layout: Layout) -> Result<Vec<Image>> {
    let mut planes = yuv::to_planes(&frame, layout)?;
    // With no other owner, the planes can be changed without a copy.
    drop(frame);
    // A sharpened or resized sample may have overshot its bits.
    if (9..16).contains(&layout.bits) && !layout.is_rgb {
        let largest = (1 << layout.bits) - 1;
        for plane in &mut planes {
            plane.data_mut::<u16>()?.iter_mut().for_each(|sample| *sample = (*sample).min(largest));
        }
    }
    Ok(planes)
}
