//! Pipelines.

use gpublur::{Blur, Device, Engine, Mask, Pipeline, Reduce, diagnostics};

use crate::support::picture::Picture;
use crate::support::pixel_types;

fn steps() -> (Blur, Mask, Blur) {
    (
        Blur::gaussian(2.0).unwrap(),
        Mask::circle(30.0, 20.0, 18.0).unwrap().crop(true),
        Blur::gaussian(9.0).unwrap(),
    )
}

fn chain() -> Pipeline {
    let (first, mask, second) = steps();
    Pipeline::new().then(first).then(Reduce::new()).then(mask).then(second).then(Reduce::new())
}

on_both_back_ends! {
    fn a_chain_equals_its_steps_one_by_one(engines) {
        let (first, mask, second) = steps();
        for (engine, (channels, depth)) in engines.iter().flat_map(|engine| pixel_types().map(move |kind| (engine, kind))) {
            let image = Picture::noise([70, 45], channels, depth, 1).image();
            let soft = engine.blur(&image, &first).unwrap();
            let last = engine.blur(&engine.mask(&soft, &mask).unwrap(), &second).unwrap();
            let outcome = engine.run(&image, &chain()).unwrap();
            assert_eq!(outcome.image.unwrap().samples(), last.samples());
            let alone = [soft, last].map(|image| engine.reduce(&image, &Reduce::new()).unwrap().channels);
            let found: Vec<_> = outcome.statistics.into_iter().map(|statistics| (statistics.step, statistics.channels)).collect();
            assert_eq!(found, (0..).zip(alone).collect::<Vec<_>>());
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_chain_uploads_once_and_downloads_once() {
    // An engine of its own, so that other tests' transfers are not counted.
    let engine = Engine::new(Device::Gpu);
    let image = Picture::noise([70, 45], gpublur::Channels::Rgb, gpublur::Depth::U8, 1).image();
    assert!(engine.run(&image, &chain()).unwrap().on_gpu);
    assert_eq!(diagnostics::transfers(&engine).unwrap(), [1, 1]);
    assert_eq!(engine.measure(&image, &chain()).unwrap().statistics.len(), 2);
    engine.run(&image, &Pipeline::new().then(Reduce::new())).unwrap();
    assert_eq!(diagnostics::transfers(&engine).unwrap(), [3, 1]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_keeps_no_data_on_the_device() {
    let engine = Engine::new(Device::Gpu);
    let mut file = Vec::new();
    let noise = Picture::noise([70, 45], gpublur::Channels::Grey, gpublur::Depth::U8, 1).image();
    gpublur::FileOptions::new().encode(&noise, "png".parse().unwrap(), &mut file).unwrap();
    let image = gpublur::FileOptions::new().nodata(0.0).decode(&file).unwrap();
    let with_no_data = engine.run(&image, &chain()).unwrap().image.unwrap();
    assert_eq!(diagnostics::transfers(&engine).unwrap(), [1, 1]);
    assert_ne!(with_no_data.samples(), engine.run(&noise, &chain()).unwrap().image.unwrap().samples());
}
