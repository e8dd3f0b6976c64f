//! A frame on its device.

use std::sync::Arc;

use super::plan::Plan;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Image;
use crate::image::metadata::Metadata;
use crate::sequence::Sequence;

/// A still is a sequence of one.
#[derive(Clone)]
pub struct Frame {
    pub buffer: Buffer,
    /// A map's further bands, or a video's chroma.
    pub bands: Vec<Buffer>,
    /// Its number in its sequence, unless it is a still.
    pub number: Option<usize>,
    /// The same pixels on the host, until a step changes them.
    pub original: Option<Image>,
    /// Its picture as the source made it, if some step needs that.
    pub source: Option<Buffer>,
    pub metadata: Arc<Metadata>,
    /// The plan for frames of the shape that this one had at its source.
    pub plan: Arc<Plan>,
}

pub type Frames<'a> = Sequence<'a, Frame>;

impl Frame {
    /// Makes a still with no metadata.
    pub fn new(buffer: Buffer, plan: Arc<Plan>) -> Self {
        let source = plan.keeps_source.then(|| buffer.clone());
        Self {
            buffer,
            bands: Vec::new(),
            number: None,
            original: None,
            source,
            metadata: Arc::default(),
            plan,
        }
    }

    /// Returns the frame with these pixels in place of its picture and its bands.
    pub fn with_only(&self, buffer: Buffer) -> Self {
        Self {
            number: self.number,
            source: self.source.clone(),
            metadata: self.metadata.clone(),
            ..Self::new(buffer, self.plan.clone())
        }
    }

    /// Returns its pixels on the host, with its metadata.
    pub fn download(&self, backend: &Backend) -> Result<Image> {
        let mut image = backend.download(&self.buffer)?;
        image.bands = self.bands.iter().map(|band| backend.download(band)).collect::<Result<_>>()?;
        Ok(image.with_metadata(self.metadata.clone()))
    }
}
