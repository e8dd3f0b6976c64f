//! Writes frames as YUV4MPEG2 or as a film, on a thread of its own.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::mpsc::{self, Receiver};

use super::stream::FRAMES_AHEAD;
use super::{film_encode, planes, y4m};
use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::image::video::Clip;
use crate::image::{Image, Shape};
use crate::sequence::Sequence;

/// The frames must be planar, or grey or RGB integers.
pub fn write(
    format: Format,
    first: Image,
    rest: &mut Sequence<Image>,
    options: &FileOptions,
    file: &File,
) -> Result<()> {
    let (clip, shape) = (planes::clip_of(&first, format != Format::Y4m), first.shape());
    let mut encoder = (format != Format::Y4m)
        .then(|| film_encode::start(&first, &clip, format, options, file))
        .transpose()?;
    let pipe = encoder.as_mut().and_then(|encoder| encoder.child.stdin.take());
    let (read, written) = std::thread::scope(|scope| {
        let (sender, frames) = mpsc::sync_channel(FRAMES_AHEAD);
        let (header, clip) =
            (film_encode::ivf_header(shape, &clip, film_encode::time_base(&first, &clip)), &clip);
        let clock = Clock::new(&first, clip);
        let writer = std::thread::Builder::new().spawn_scoped(scope, move || match pipe {
            Some(pipe) => write_ivf(frames, clip, &header, clock, pipe),
            None => write_y4m(frames, clip, shape, file),
        });
        let mut read = Ok(());
        for (index, frame) in [Ok(first)].into_iter().chain(rest).enumerate() {
            match frame {
                Ok(frame) if frame.shape() != shape => {
                    read = Err(Error::unsupported(format!(
                        "a video's frames must be alike, but frame {index} is {} and the first {shape}",
                        frame.shape()
                    )));
                }
                Ok(frame) => match sender.send(frame) {
                    Ok(()) => continue,
                    Err(_) => break,
                },
                Err(error) => read = Err(error),
            }
            break;
        }
        drop(sender);
        (
            read,
            writer.and_then(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        )
    });
    read?;
    match encoder {
        // An encoder that stops reading has failed, and says why.
        Some(mut encoder) => encoder
            .finish(ErrorKind::Io)
            .and(written.map_err(|_| Error::new(ErrorKind::Io, "ffmpeg stopped before the last frame"))),
        None => written.map_err(write_error),
    }
}

/// Gives each frame of a film its time, in ticks.
struct Clock {
    ticks_a_second: f64,
    /// The delay of a frame that has none of its own, and the one that ffmpeg gives the last frame.
    usual_delay: f64,
    last_delay: f64,
    /// When the latest frame starts and ends.
    shown: Range<i64>,
}

impl Clock {
    fn new(first: &Image, clip: &Clip) -> Self {
        let [ticks, a_second] = film_encode::time_base(first, clip).map(f64::from);
        Self {
            ticks_a_second: a_second / ticks,
            usual_delay: f64::from(clip.rate[1]) / f64::from(clip.rate[0]),
            last_delay: film_encode::last_delay(first, clip),
            shown: 0..0,
        }
    }

    fn ticks(&self, seconds: f64) -> i64 {
        (seconds * self.ticks_a_second).round().max(1.0) as i64
    }

    fn start_of(&mut self, frame: &Image) -> i64 {
        let metadata = frame.metadata();
        let start = metadata.video.as_ref().and_then(|video| video.time).unwrap_or(self.shown.end);
        let delay = metadata.timing.map(|timing| timing.delay.as_secs_f64()).filter(|&delay| delay > 0.0);
        self.shown = start..start + self.ticks(delay.unwrap_or(self.usual_delay));
        start
    }

    /// Returns when to show the last frame again, if the film would otherwise end too soon.
    fn start_of_repeat(&self) -> Option<i64> {
        let last = self.ticks(self.last_delay);
        Some(self.shown.end - last).filter(|start| start - self.shown.start > last / 2)
    }
}

fn write_ivf(
    frames: Receiver<Image>,
    clip: &Clip,
    header: &[u8],
    mut clock: Clock,
    mut out: impl Write,
) -> io::Result<()> {
    out.write_all(header)?;
    let mut write = |planes: &[Image], time: i64| {
        let len = planes.iter().map(|plane| plane.shape().bytes() as u32).sum::<u32>();
        out.write_all(&[&len.to_le_bytes()[..], &time.to_le_bytes()].concat())?;
        planes.iter().try_for_each(|plane| out.write_all(plane.view()))
    };
    let mut planes = Vec::new();
    for frame in frames {
        let time = clock.start_of(&frame);
        planes = stored_planes(frame, clip)?;
        write(&planes, time)?;
    }
    clock.start_of_repeat().map_or(Ok(()), |time| write(&planes, time))
}

fn write_y4m(frames: Receiver<Image>, clip: &Clip, luma: Shape, mut out: &File) -> io::Result<()> {
    out.write_all(y4m::header(luma, clip).as_bytes())?;
    for frame in frames {
        out.write_all(b"FRAME\n")?;
        stored_planes(frame, clip)?.iter().try_for_each(|plane| out.write_all(plane.view()))?;
    }
    Ok(())
}

fn stored_planes(frame: Image, clip: &Clip) -> Result<Vec<Image>> {
    let mut planes = planes::to_planes(&frame, clip)?;
    // With no other owner, the planes can be changed without a copy.
    drop(frame);
    // A sharpened or resized sample may have overshot its bits.
    if (9..16).contains(&clip.bits) {
        for plane in &mut planes {
            plane
                .view_mut::<u16>()?
                .iter_mut()
                .for_each(|sample| *sample = (*sample).min((1 << clip.bits) - 1));
        }
    }
    Ok(planes)
}
