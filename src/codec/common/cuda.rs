//! What the GPU's encoders share.

use super::abi::CODED_START;
use crate::codec::failure::{Attempt, Declined};
use crate::device::cuda::Stream;
use crate::device::cuda::queue::DeviceSlice;
use crate::error::Result;
use crate::memory;

/// Up to this much of an encoder's result is fetched before its length is known.
const MAX_GUESSED_BYTES: usize = 256 << 10;

/// Waits for an encoder, and returns the bytes that it made. Knowing about how many are `expected` spares a small
/// file a second copy and a second wait.
pub fn download_coded(
    stream: &Stream,
    result: &DeviceSlice<u8>,
    expected: usize,
) -> Result<Attempt<Vec<u8>>> {
    let guessed = if expected <= MAX_GUESSED_BYTES { expected } else { 0 };
    let mut start = vec![0; result.len().min(CODED_START + guessed)];
    stream.download_bytes(result, 0, &mut start)?;
    let len = u32::from_ne_bytes(*start.first_chunk().expect("it starts with its length")) as usize;
    if len == 0 {
        return Ok(Err(Declined("it hardly compresses")));
    }
    let mut bytes = memory::zeroed(len)?;
    let fetched = len.min(start.len() - CODED_START);
    bytes[..fetched].copy_from_slice(&start[CODED_START..][..fetched]);
    if fetched < len {
        stream.download_bytes(result, CODED_START + fetched, &mut bytes[fetched..])?;
    }
    Ok(Ok(bytes))
}
