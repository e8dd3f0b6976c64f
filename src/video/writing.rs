//! Writes frames as YUV4MPEG2 or as a film, on a thread of its own.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};

use super::film_encode::{self, TICKS_A_SECOND};
use super::stream::FRAMES_AHEAD;
use super::{planes, y4m};
use crate::codec::failure::write_error;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::image::video::Clip;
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
        let writer = std::thread::Builder::new().spawn_scoped(scope, move || match pipe {
            Some(pipe) => write_frames(frames, clip, &header, pipe, ivf_frame_header(clip)),
            None => write_frames(frames, clip, y4m::header(shape, clip).as_bytes(), file, |_, _| {
                b"FRAME\n".into()
            }),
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

/// Returns what makes each frame's header, from the frame and its length.
fn ivf_frame_header(clip: &Clip) -> impl FnMut(&Image, usize) -> Vec<u8> {
    let mut next = 0;
    move |frame, len| {
        let (metadata, [frames, seconds]) = (frame.metadata(), clip.rate.map(f64::from));
        let time = metadata.video.as_ref().and_then(|video| video.time).unwrap_or(next);
        let delay = metadata
            .timing
            .map(|timing| timing.delay.as_secs_f64())
            .filter(|&delay| delay > 0.0)
            .unwrap_or(seconds / frames);
        next = time
            + match &clip.film {
                Some(film) => (delay * f64::from(film.time_base[1]) / f64::from(film.time_base[0]))
                    .round()
                    .max(1.0) as i64,
                None if metadata.video.is_some() => 1,
                None => (delay * f64::from(TICKS_A_SECOND)).round() as i64,
            };
        [&(len as u32).to_le_bytes()[..], &time.to_le_bytes()].concat()
    }
}

fn write_frames(
    frames: Receiver<Image>,
    clip: &Clip,
    header: &[u8],
    mut out: impl Write,
    mut frame_header: impl FnMut(&Image, usize) -> Vec<u8>,
) -> io::Result<()> {
    out.write_all(header)?;
    for frame in frames {
        let mut planes = planes::to_planes(&frame, clip)?;
        out.write_all(&frame_header(&frame, planes.iter().map(|plane| plane.shape().bytes()).sum()))?;
        drop(frame);
        for plane in &mut planes {
            // A sharpened or resized sample may have overshot its bits.
            if (9..16).contains(&clip.bits) {
                plane
                    .view_mut::<u16>()?
                    .iter_mut()
                    .for_each(|sample| *sample = (*sample).min((1 << clip.bits) - 1));
            }
            out.write_all(plane.view())?;
        }
    }
    Ok(())
}
