//! Decodes whatever libFuzzer makes of the seeds, as labels, as a mesh and as an image with all its
//! frames, and writes the first frame and its metadata back out. Text is also rewritten as a set's labels.
//! Any panic is a finding, even one that the library would have turned into an error.

#![no_main]

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use gpublur::{
    Batch, Coordinates, Device, Engine, FileOptions, Fit, Format, Input, Labels, Pipeline, Reduce, Resize,
    Voxelize, diagnostics, files,
};

/// Crops and scales a picture, beside which the text lies as its labels or as GDAL's sidecar.
fn follow(text: &str, folder: &Path) {
    let names: &[&str] = match text.trim_start().as_bytes() {
        [b'{' | b'[', ..] => &["a.json"],
        [b'<', b'P', ..] => &["a.pgm.aux.xml"],
        [b'<', ..] => &["a.xml"],
        _ => &["a.txt", "a.csv"],
    };
    let set = folder.join("set");
    fs::create_dir(&set).unwrap();
    fs::write(set.join("a.pgm"), [&b"P5 32 24 255 "[..], &[0; 32 * 24]].concat()).unwrap();
    for name in names {
        fs::write(set.join(name), text).unwrap();
    }
    let resize = "16".parse::<Resize>().unwrap().fit(Fit::Cover);
    let batch = Batch::new([set]).out_dir(folder.join("out")).copy_other_files(true);
    let work = batch.plan(&Pipeline::new().then(resize)).unwrap();
    _ = work.run(&Engine::new(Device::Cpu), |_| ControlFlow::Continue(()));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::is_drawn_mask(bytes);
    diagnostics::suits_the_gpu(bytes);
    let folder = tempfile::tempdir().unwrap();
    // Under the second name, pictures that follow each other are a stream.
    let [file, stream] = ["in", "in.mjpeg"].map(|name| folder.path().join(name));
    fs::write(&file, bytes).and_then(|()| fs::hard_link(&file, &stream)).unwrap();
    _ = Labels::open(&file);
    _ = Labels::open_outlines(&file, None, Coordinates::Unstated);
    if let Ok(text) = str::from_utf8(bytes) {
        follow(text, folder.path());
    }
    let voxelize = Voxelize::new(8).unwrap().surface(bytes.len() % 2 == 0);
    let measure = Pipeline::new().then(Reduce::new());
    for input in [Input::File(&file), Input::File(&stream), Input::Mesh(&file, &voxelize)] {
        _ = Engine::new(Device::Cpu).run_input(
            input,
            None,
            &measure,
            &FileOptions::new().max_pixels(1 << 13),
        );
    }
    let options = FileOptions::new().max_pixels(1 << 13).frame(0);
    if let Ok(image) = options.decode(bytes) {
        let format = [Format::Png, Format::Jpeg, Format::Tiff][bytes.len() % 3];
        let mut file = Vec::new();
        options.encode(&image, format, &mut file).unwrap();
        let again = options.decode(&file).unwrap();
        assert_eq!((again.width(), again.height()), (image.width(), image.height()));
    }
});
