//! What a program that links the library relies on, and the command line never shows.

use std::ops::ControlFlow;
use std::path::Path;

use gpublur::*;
use rayon::prelude::*;

use crate::files::encode;
use crate::support::picture::Picture;

fn noise(side: usize) -> Image {
    Picture::noise([side, side], Channels::Rgb, Depth::U8, 1).image()
}

fn folder_of(count: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = encode(&noise(200), Format::Png);
    (0..count).for_each(|n| std::fs::write(folder.path().join(format!("{n:04}.png")), &file).unwrap());
    folder
}

fn blurring(input: &Path, output: &Path) -> Worklist {
    Batch::new([input]).out_dir(output).plan(&Pipeline::new().then(Blur::gaussian(2.0).unwrap())).unwrap()
}

// Losing either trait would break programs, so it stops the tests from compiling.
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Engine, Image, Samples, Pipeline, Step, Region, Labels, Voxelize, Statistics)>();
    crosses_threads::<(Batch, Worklist, FileReport, FileOptions, Outcome, Error)>();
};

#[test]
fn a_batch_that_is_stopped_reports_every_file_that_it_wrote() {
    let total = 60 * rayon::current_num_threads();
    let input = folder_of(total);
    let output = tempfile::tempdir().unwrap();
    let mut reported = Vec::new();
    let stop = |file: FileReport| {
        assert!(matches!(file.status, Status::Done(_)), "{file:?}");
        reported.extend(file.output);
        ControlFlow::Break(())
    };
    blurring(input.path(), output.path()).run(&Engine::new(Device::Cpu), stop).unwrap();
    let mut written: Vec<_> = output.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    written.sort();
    assert_eq!(reported, written);
    assert!(written.len() < total, "all {total} files were done, though the first report asked to stop");
}

#[test]
fn encoding_warns_of_what_the_format_cannot_hold() {
    let deep = Picture::noise([4, 4], Channels::Rgb, Depth::U16, 1).image();
    let warnings = |format| FileOptions::new().encode(&deep, format, Vec::new()).unwrap();
    assert!(warnings(Format::Png).is_empty());
    assert!(
        warnings(Format::Jpeg)
            .iter()
            .any(|warning| matches!(warning, Warning::Loss(Loss::Depth { from: Depth::U16, .. })))
    );
}

#[test]
fn one_shape_can_mix_pixels_and_shares() {
    let count = |region: Result<Region>| {
        Engine::new(Device::Cpu).reduce(&noise(20), &Reduce::new().region(region.unwrap())).unwrap().count
    };
    assert_eq!(count(Region::new().rectangle(0.0, 2.0, Length::Percent(100.0), 3.0)), 60);
}

on_both_back_ends! {
    fn batches_finish_when_every_thread_of_rayon_runs_one(engines) {
        let input = folder_of(3);
        let done = rayon::broadcast(|_| {
            let output = tempfile::tempdir().unwrap();
            let mut done = 0;
            let count = |file: FileReport| {
                done += usize::from(matches!(file.status, Status::Done(_)));
                ControlFlow::Continue(())
            };
            blurring(input.path(), output.path()).run(&engines[0], count).unwrap();
            done
        });
        assert_eq!(done, vec![3; rayon::current_num_threads()]);
    }

    fn more_threads_of_rayon_than_lanes_share_an_engine(engines) {
        let image = noise(700);
        let blur = Blur::gaussian(2.0).unwrap();
        let alone = engines[0].blur(&image, &blur).unwrap();
        let agrees = |_| engines[0].blur(&image, &blur).unwrap().samples() == alone.samples();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(24).build().unwrap();
        assert!(pool.install(|| (0..48).into_par_iter().all(agrees)));
    }
}
