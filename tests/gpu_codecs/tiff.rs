//! Every layout of strips and tiles, through the GPU and back.

use gpublur::{Codecs, FileOptions, Format, Pipeline, Reduce};

use super::{decodes_on_the_gpu, encoded_on_the_gpu, gets_the_cpus_verdict, mutated};
use crate::files::try_decode;
use crate::support::picture::random;
use crate::support::tiffs::{DEFLATE, FLOAT, LZW, PLAIN, SIGNED, Tiff, UNSIGNED};
use crate::support::{CPUS, in_file};

/// It has noise, flat parts and parts that repeat.
fn sample(x: usize, y: usize, band: usize) -> f64 {
    match y / 20 % 3 {
        0 => (120.0 * random(band as u64, y * 4001 + x)).round(),
        1 => 7.0,
        _ => (x % 13 + band) as f64,
    }
}

fn statistics(file: &[u8]) -> Vec<gpublur::Statistics> {
    let measure = Pipeline::new().then(Reduce::new().sharpness(true));
    in_file("in.tif", file, |path| {
        CPUS[0].run_file(path, None, &measure, &FileOptions::new()).unwrap().statistics
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_decodes_and_encodes_every_layout_of_tiff() {
    let types = [
        (UNSIGNED, 1),
        (UNSIGNED, 2),
        (SIGNED, 1),
        (SIGNED, 2),
        (SIGNED, 4),
        (UNSIGNED, 4),
        (FLOAT, 2),
        (FLOAT, 4),
    ];
    for (number, (kind, bytes)) in types.into_iter().enumerate() {
        for (compression, predictor) in [(PLAIN, 1), (DEFLATE, 1), (DEFLATE, 2), (LZW, 2), (DEFLATE, 3)] {
            for (chunk, samples, is_planar) in
                [([48, 32], 1, false), ([0, 7], 3, false), ([16, 16], 5, true), ([0, 99], 4, false)]
            {
                let predictor = if predictor == 3 && kind != FLOAT { 2 } else { predictor };
                let photometric = if samples > 2 { 2 } else { 1 };
                let is_big_endian = (number + samples) % 2 == 0;
                let layout = Tiff {
                    chunk,
                    samples,
                    is_planar,
                    compression,
                    predictor,
                    photometric,
                    is_big_endian,
                    ..Tiff::grey([131, 75], kind, bytes)
                };
                let file =
                    layout.of(|x, y, band| sample(x, y, band) - if kind == UNSIGNED { 0.0 } else { 60.0 });
                decodes_on_the_gpu(&file, &format!("{layout:?}"));
                let written =
                    encoded_on_the_gpu(&file, Format::Tiff, &FileOptions::new().codecs(Codecs::Gpu));
                assert!(
                    try_decode(&written).unwrap().samples() == try_decode(&file).unwrap().samples(),
                    "{layout:?}"
                );
                assert_eq!(statistics(&written), statistics(&file), "{layout:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_long_strips_and_large_tiles() {
    for (chunk, compression) in [([0, 400], LZW), ([0, 300], DEFLATE), ([512, 512], DEFLATE)] {
        let layout = Tiff { chunk, compression, ..Tiff::grey([1100, 610], UNSIGNED, 2) };
        for file in [layout.of(sample), layout.of(|_, _, _| 0.0)] {
            decodes_on_the_gpu(&file, &format!("{layout:?}"));
            decodes_on_the_gpu(&encoded_on_the_gpu(&file, Format::Tiff, &FileOptions::new()), "its own");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_cpus_verdict_on_damaged_tiffs() {
    for compression in [DEFLATE, LZW] {
        let file = Tiff { chunk: [64, 64], compression, predictor: 2, ..Tiff::grey([100, 90], UNSIGNED, 2) }
            .of(sample);
        for round in 0..300 {
            gets_the_cpus_verdict(
                &mutated(&file, 8, 5, round),
                &format!("compression {compression}, round {round}"),
            );
        }
    }
}
