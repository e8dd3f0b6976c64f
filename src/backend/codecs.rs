//! The card's decoders and encoders, by format.

use super::Codecs;
use crate::codec::card::{Coded, Encoding};
use crate::codec::failure::{Attempt, Declined};
use crate::codec::{jpeg, png};
use crate::device::cuda::{Buffer, Stream};
use crate::error::Result;

impl Codecs for Stream {
    const HAS_CODECS: bool = true;

    fn decode(&self, coded: &Coded) -> Result<Attempt<Buffer>> {
        match coded {
            Coded::Png(deflated) => png::cuda::decode::decode(self, deflated),
            Coded::JpegScan(scan) => jpeg::cuda::decode::decode_scan(self, scan),
            Coded::JpegCoefficients(coefficients) => {
                jpeg::cuda::decode::decode_coefficients(self, coefficients).map(Ok)
            }
        }
    }

    fn encode(&self, source: &Buffer, encoding: &Encoding) -> Result<Attempt<Vec<u8>>> {
        // The expected length spares a small file a second copy and a second wait.
        let (result, expected) = match encoding {
            Encoding::Png => (png::cuda::encode::encode(self, source)?, source.shape.bytes() / 2),
            Encoding::Jpeg(tables) => {
                (jpeg::cuda::encode::encode(self, source, tables)?, source.shape.bytes() / 8)
            }
        };
        let bytes = self.download_coded(&result, expected)?;
        Ok(if bytes.is_empty() { Err(Declined("it hardly compresses")) } else { Ok(bytes) })
    }
}
