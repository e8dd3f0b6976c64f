//! The GPU's codecs against the CPU's. Every test checks that the GPU did the work.

mod batches;
pub mod jpeg;
mod png;
mod tiff;

use gpublur::{Codecs, FileOptions, Format, Outcome};

use crate::files::try_decode;
use crate::support::GPU;
use crate::support::picture::random;

fn has_stage(outcome: &Outcome, name: &str) -> bool {
    outcome.timings().any(|(stage, _)| stage == name)
}

/// Checks that the GPU's route gives the CPU's pixels or the CPU's error. Returns whether the GPU decoded.
#[track_caller]
pub fn gets_the_cpus_verdict(file: &[u8], label: &str) -> bool {
    match (GPU[0].decode(file, &FileOptions::new().max_pixels(1 << 22).codecs(Codecs::Gpu)), try_decode(file))
    {
        (Ok(outcome), Ok(expected)) => {
            let image = outcome.image.as_ref().unwrap();
            assert!(image.samples() == expected.samples() && image.width() == expected.width(), "{label}");
            has_stage(&outcome, "decode on the GPU")
        }
        (Err(ours), Err(expected)) => {
            assert_eq!(ours.to_string(), expected.to_string(), "{label}");
            false
        }
        (gpu, cpu) => panic!("{label}: the GPU says {:?}, and the CPU {:?}", gpu.err(), cpu.err()),
    }
}

#[track_caller]
fn decodes_on_the_gpu(file: &[u8], label: &str) {
    // A sanitizer's report names no input, so `--nocapture` shows which one is running.
    println!("decoding {label}");
    assert!(gets_the_cpus_verdict(file, label), "{label} was left to the CPU");
}

#[track_caller]
fn encoded_on_the_gpu(file: &[u8], format: Format, options: &FileOptions) -> Vec<u8> {
    let options = options.clone().codecs(Codecs::Gpu);
    let image = GPU[0].decode(file, &options).unwrap().image.unwrap();
    let mut written = Vec::new();
    let outcome = GPU[0].encode(&image, format, &options, &mut written).unwrap();
    assert!(has_stage(&outcome, "encode on the GPU"), "{:?}", outcome.timings().collect::<Vec<_>>());
    written
}

/// Changes a byte or a bit from `start` on, or removes a few bytes.
fn mutated(bytes: &[u8], start: usize, seed: u64, round: usize) -> Vec<u8> {
    let chance = |draw: usize, count: usize| (random(seed, round * 2 + draw) * count as f64) as usize;
    let mut damaged = bytes.to_vec();
    let place = start + chance(0, bytes.len() - start);
    match round % 3 {
        0 => damaged[place] = chance(1, 256) as u8,
        1 => damaged[place] ^= 1 << chance(1, 8),
        _ => _ = damaged.drain(place..bytes.len().min(place + 1 + chance(1, 20))),
    }
    damaged
}
