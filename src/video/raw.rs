//! Raw frames, as y4m and ffmpeg pipe them.

use std::io::{self, Read};
use std::time::Duration;

use crate::color::yuv::plane_shape;
use crate::error::{Error, Result};
use crate::image::metadata::video::{Layout, Video};
use crate::image::metadata::{Metadata, Timing};
use crate::image::{Channels, Image, Shape};

/// Reads a raw frame of this size. Returns `None` if the input ends inside it.
pub fn read(reader: &mut impl Read, size: Shape, layout: Layout) -> Result<Option<Image>> {
    let shapes = if layout.is_rgb {
        vec![Shape { channels: Channels::new(true, layout.has_alpha), depth: layout.depth(), ..size }]
    } else {
        layout.planes().into_iter().map(|factors| plane_shape(size, factors, layout)).collect()
    };
    let mut planes = Vec::new();
    for shape in shapes {
        let mut outcome = Ok(());
        planes.push(Image::filled(shape, |bytes| {
            outcome = reader.read_exact(bytes);
            Ok(())
        })?);
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            outcome => outcome.map_err(|error| Error::io("read", &error))?,
        }
    }
    let mut frame = planes.remove(0);
    frame.bands = planes;
    Ok(Some(frame))
}

/// Returns the metadata of a frame that lasts as long as its clip's rate says.
pub fn metadata_of(video: Video) -> Metadata {
    let [frames, seconds] = video.clip.rate;
    let timing = Timing { delay: Duration::from_secs(seconds.into()) / frames, plays: 0 };
    Metadata { timing: Some(timing), video: Some(video), ..Metadata::default() }
}
