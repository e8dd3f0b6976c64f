//! Decodes whatever libFuzzer makes of the seeds, as labels, as a mesh and as an image with all its
//! frames, and writes the first frame and its metadata back out.
//! Any panic is a finding, even one that the library would have turned into an error.

#![no_main]

use gpublur::{FileOptions, Format, Voxelize, diagnostics, for_cli};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for_cli::is_drawn_mask(bytes);
    diagnostics::labels_parse(bytes);
    diagnostics::suits_the_card(bytes);
    _ = diagnostics::read_everything(bytes, None);
    _ = diagnostics::read_stream(bytes);
    _ = diagnostics::read_everything(bytes, Some(&Voxelize::new(8).unwrap().surface(bytes.len() % 2 == 0)));
    let options = FileOptions::new().max_pixels(1 << 13).frame(0);
    if let Ok(image) = options.decode(bytes) {
        let format = [Format::Png, Format::Jpeg, Format::Tiff][bytes.len() % 3];
        let mut file = Vec::new();
        options.encode(&image, format, &mut file).unwrap();
        let again = options.decode(&file).unwrap();
        assert_eq!((again.width(), again.height()), (image.width(), image.height()));
    }
});
