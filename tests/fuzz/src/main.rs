//! Decodes whatever libFuzzer makes of the seeds, as labels, as a mesh and as an image with all its
//! frames, and writes the first frame and its metadata back out.
//! Any panic is a finding, even one that the library would have turned into an error.

#![no_main]

use gpublur::{
    Device, Engine, FileOptions, Format, Input, Labels, Pipeline, Reduce, Voxelize, diagnostics, files,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    files::is_drawn_mask(bytes);
    diagnostics::suits_the_gpu(bytes);
    let folder = tempfile::tempdir().unwrap();
    // Under the second name, pictures that follow each other are a stream.
    let [file, stream] = ["in", "in.mjpeg"].map(|name| folder.path().join(name));
    std::fs::write(&file, bytes).and_then(|()| std::fs::hard_link(&file, &stream)).unwrap();
    _ = Labels::open(&file);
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
