//! Small files share their launches, and nothing else.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use gpublur::{
    Batch, Blur, Device, Engine, FileOptions, Format, Length, Mask, Pipeline, Redact, Reduce, Region, Resize,
    Sharpen, Status, diagnostics,
};
use png::BitDepth;

use super::jpeg::{ordinary, turned};
use super::mutated;
use super::png::indexed;
use crate::files::{decode, encode};
use crate::support::CHANNELS;
use crate::support::picture::Picture;
use crate::support::sandbox::SAMPLE;

/// Returns sound files of many kinds and sizes, each followed by a cut or a damaged copy.
fn mixed_files() -> Vec<(&'static str, Vec<u8>)> {
    let photo = decode(SAMPLE);
    let mut sound = Vec::new();
    for size in [[40, 30], [131, 77], [301, 203]] {
        sound.extend(ordinary(&photo, size).into_iter().map(|file| ("jpg", file)));
        sound.push(("jpg", turned(&ordinary(&photo, size)[0], 6)));
        sound.push(("png", indexed(size, BitDepth::Four, Some(16), &[0, 99])));
        for (channels, depth) in
            CHANNELS.into_iter().zip([gpublur::Depth::U8, gpublur::Depth::U16].into_iter().cycle())
        {
            sound.push(("png", encode(&Picture::noise(size, channels, depth, 1).image(), Format::Png)));
        }
    }
    let mut files = Vec::new();
    for (index, (extension, file)) in sound.into_iter().enumerate() {
        let bad = if index % 4 == 3 {
            file[..file.len() * 2 / 3].to_vec()
        } else {
            mutated(&file, file.len() / 2, 5, index)
        };
        files.extend([(extension, file), (extension, bad)]);
    }
    files
}

/// Returns each file's output and measurements, or its error.
fn results(engine: &Engine, input: &Path, pipeline: &Pipeline) -> Vec<Result<(Vec<u8>, String), String>> {
    let out = tempfile::tempdir().unwrap();
    let work = Batch::new([input]).out_dir(out.path()).options(FileOptions::new()).plan(pipeline).unwrap();
    let mut results = Vec::new();
    let note = |file: gpublur::FileReport| {
        results.push(match file.status {
            Status::Done(outcome) => {
                Ok((fs::read(file.output.unwrap()).unwrap(), format!("{:?}", outcome.statistics)))
            }
            Status::Failed(error) => Err(error.to_string()),
            other => panic!("{other:?}"),
        });
        ControlFlow::Continue(())
    };
    // With few threads, each has many files to take at once.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| work.run(engine, note)).unwrap();
    results
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_each_file_of_a_batch_what_it_gives_it_alone() -> gpublur::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for (index, (extension, file)) in mixed_files().into_iter().enumerate() {
        paths.push(folder.path().join(format!("{index:03}.{extension}")));
        fs::write(&paths[index], file).unwrap();
    }
    let part = || Region::new().rectangle(5.0, 7.0, 21.0, 13.0);
    let middle = Length::Percent(50.0);
    let pipelines = [
        Pipeline::new().then(Blur::gaussian(3.0)?),
        Pipeline::new().then(Blur::gaussian(14.0)?).then(Reduce::new().sharpness(true).histogram(true)),
        Pipeline::new().then(Resize::new(Some(90), Some(90))?).then(Sharpen::new(1.0)?),
        Pipeline::new().then(Redact::new(part()?)).then(Blur::gaussian(2.0)?.region(part()?)),
        Pipeline::new().then(Mask::circle(middle, middle, Length::Percent(40.0))?.crop(true)),
        // This frees so much memory that launches are queued in the middle of a round.
        (0..24).fold(Pipeline::new().then(Resize::new(Some(600), Some(600))?), |steps, _| {
            steps.then(Sharpen::new(0.5).unwrap())
        }),
    ];
    for (number, pipeline) in pipelines.iter().enumerate() {
        let engine = Engine::new(Device::Gpu);
        let together = results(&engine, folder.path(), pipeline);
        for (path, result) in paths.iter().zip(&together) {
            assert!(results(&engine, path, pipeline)[0] == *result, "pipeline {number} on {path:?}");
        }
        assert!(together.iter().step_by(2).all(Result::is_ok) && together.iter().any(Result::is_err));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_many_files_through_each_launch() -> gpublur::Result<()> {
    const FILES: usize = 200;
    let folder = tempfile::tempdir().unwrap();
    let photo = decode(SAMPLE);
    for index in 0..FILES {
        fs::write(folder.path().join(format!("{index}.jpg")), &ordinary(&photo, [100 + index, 90])[0])
            .unwrap();
    }
    let engine = Engine::new(Device::Gpu);
    assert!(
        results(&engine, folder.path(), &Pipeline::new().then(Blur::gaussian(3.0)?))
            .iter()
            .all(Result::is_ok)
    );
    // Alone, each file has seven.
    let launches = diagnostics::launches(&engine)?;
    assert!(launches < 2 * FILES as u64, "{launches} launches");
    Ok(())
}
