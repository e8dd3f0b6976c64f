//! A frame as its source puts it on a device.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::codec::interface::Decoded;
use crate::codec::tiff::page::Page;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::window::Window;
use crate::step::frame::Frame;
use crate::step::plan::Plan;
use crate::step::session::{Session, on_cpu};

/// A still that several tasks take in turn, so that only the first decodes it. Each waits for the GPU before it ends, so
/// the next may use the frame on another stream.
#[derive(Clone, Default)]
pub struct SharedFrame(Arc<Mutex<Option<KeptFrame>>>);

#[derive(Clone)]
struct KeptFrame {
    frame: SourceFrame,
    losses: Vec<Loss>,
}

impl SharedFrame {
    pub fn is_ready(&self) -> bool {
        self.0.lock().unwrap().is_some()
    }

    /// Returns the frame if an earlier task has left it on the device that this task uses, and otherwise makes it.
    pub fn get(
        &self,
        session: &Session,
        make: impl FnOnce() -> Result<Option<SourceFrame>>,
    ) -> Result<Option<SourceFrame>> {
        let backend = session.backend();
        let known = self.0.lock().unwrap().clone();
        if let Some(KeptFrame { frame, losses }) = known
            && matches!(frame.buffer, Buffer::Cuda(_)) == backend.is_gpu()
        {
            session.note_losses(losses);
            return Ok(Some(frame));
        }
        let frame = make()?;
        backend.finish()?;
        *self.0.lock().unwrap() =
            frame.clone().map(|frame| KeptFrame { frame, losses: session.losses.borrow().clone() });
        Ok(frame)
    }
}

/// A frame on its device, as its source made it.
#[derive(Clone)]
pub struct SourceFrame {
    pub buffer: Buffer,
    pub bands: Vec<Buffer>,
    pub original: Option<Image>,
    pub metadata: Arc<Metadata>,
}

impl SourceFrame {
    pub fn new(buffer: Buffer, metadata: Metadata) -> Self {
        Self { buffer, bands: Vec::new(), original: None, metadata: metadata.into() }
    }

    pub fn upload(session: &Session, image: Image) -> Result<Self> {
        session.timed("upload", |backend| {
            Ok(Self {
                buffer: backend.upload(&image)?,
                bands: image.bands.iter().map(|band| backend.upload(band)).collect::<Result<_>>()?,
                metadata: image.metadata().clone(),
                original: Some(image),
            })
        })
    }

    pub fn of_decoded(session: &Session, decoded: Decoded) -> Result<Self> {
        session.note_losses(decoded.losses);
        Self::upload(session, decoded.image)
    }

    /// Reads a window of a TIFF's page, on the GPU if that takes it.
    pub fn of_page(session: &Session, page: &Page, window: Window) -> Result<Self> {
        let mut declined = None;
        if let Backend::Cuda(stream) = session.backend() {
            let start = Instant::now();
            let shape = window.shape(page.shape.channels, page.shape.depth);
            let attempt = match session.options.offer_to_gpu(shape) {
                Ok(()) => page.read_on_gpu(&stream, window)?,
                Err(reason) => Err(reason),
            };
            match attempt {
                Ok(planes) => {
                    session.add_time_since(start, "decode on the GPU".into());
                    session.note_losses(page.losses.clone());
                    let mut planes = planes.into_iter().map(Buffer::from);
                    let picture = planes.next().expect("a page has a picture");
                    return Ok(Self { bands: planes.collect(), ..Self::new(picture, page.metadata.clone()) });
                }
                Err(reason) => declined = Some(reason),
            }
        }
        let decoded = session.timed_on_host(on_cpu("decode", declined), || page.read(window)?.displayed())?;
        Self::of_decoded(session, decoded)
    }

    /// Makes it the first step's frame. It has a number unless it is a still.
    pub fn planned(self, plan: Arc<Plan>, number: Option<usize>) -> Frame {
        let Self { buffer, bands, original, metadata } = self;
        let source = plan.keeps_source.then(|| buffer.clone());
        Frame { buffer, bands, number, original, source, metadata, plan }
    }
}
