//! An overlay's picture in the colours of what it is laid on. That is made once for all the images that are alike.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::color::matching::in_space;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::Colour;
use crate::image::{Channels, Depth, Image};

/// A folder may mix a few colour spaces and depths.
const KEPT: usize = 4;

struct Converted {
    source: Image,
    space: Colour,
    result: Image,
}

/// The clones of an overlay, one for each file, share these.
#[derive(Clone, Default)]
pub struct Layers(Arc<Mutex<Vec<Converted>>>);

/// A run is identified by the `Debug` text of its steps, so that text must not show what is cached.
impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Layers")
    }
}

fn is_same(a: &Image, b: &Image) -> bool {
    std::ptr::eq(a.samples(), b.samples())
}

fn keep<T>(kept: &mut Vec<T>, item: T) {
    kept.insert(0, item);
    kept.truncate(KEPT);
}

impl Layers {
    /// Returns the picture on the device, in this space and of this pixel type.
    pub fn get(
        &self,
        backend: &Backend,
        source: &Image,
        space: &Colour,
        channels: Channels,
        depth: Depth,
    ) -> Result<Buffer> {
        let fits = |own: &&Converted| {
            is_same(&own.source, source)
                && own.space == *space
                && (own.result.channels(), own.result.depth()) == (channels, depth)
        };
        let known = self.0.lock().unwrap().iter().find(fits).map(|own| own.result.clone());
        let image = match known {
            Some(image) => image,
            None => {
                let result = in_space(source, space, channels, depth)?;
                let converted =
                    Converted { source: source.clone(), space: space.clone(), result: result.clone() };
                keep(&mut self.0.lock().unwrap(), converted);
                result
            }
        };
        let Backend::Cuda(stream) = backend else { return backend.upload(&image) };
        // A batch's uploads come before all its launches, so its other lanes may use this one too.
        stream.with_cache(|uploaded: &mut Vec<(Image, Buffer)>| {
            if let Some((_, buffer)) = uploaded.iter().find(|(own, _)| is_same(own, &image)) {
                return Ok(buffer.clone());
            }
            let buffer = backend.upload(&image)?;
            keep(uploaded, (image, buffer.clone()));
            Ok(buffer)
        })
    }
}
