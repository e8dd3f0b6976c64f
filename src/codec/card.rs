//! What passes between a format and the card's codecs. The decoder and the encoder are chosen apart,
//! each from the file alone, so a file gives the same bytes whatever job it is part of.

use std::sync::Arc;

use super::jpeg::{Coefficients, JpegEncoding, Scan};
use super::png::Deflated;
use crate::image::metadata::Metadata;

/// A picture that the host has prepared for the card to finish decoding.
pub enum Coded<'a> {
    Png(Deflated<'a>),
    JpegScan(Scan),
    /// A JPEG of several scans, whose Huffman codes the CPU has read.
    JpegCoefficients(Coefficients),
}

pub struct Undecoded<'a> {
    pub coded: Coded<'a>,
    /// The metadata of the picture as it is displayed.
    pub metadata: Metadata,
}

/// What the card is to make of an image.
pub enum Encoding {
    /// The zlib stream of a PNG.
    Png,
    /// The scan of a JPEG, and its end marker.
    Jpeg(Arc<JpegEncoding>),
}
