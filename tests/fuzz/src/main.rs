//! Decodes whatever libFuzzer makes of the seeds, as labels and as an image, and writes its pixels
//! and metadata back out.
//! Any panic is a finding, even one that the library would have turned into an error.

#![no_main]

use gpublur::{FileOptions, Format, diagnostics};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    diagnostics::is_drawn_mask(bytes);
    diagnostics::labels_parse(bytes);
    diagnostics::suits_the_card(bytes);
    let options = FileOptions::new().max_pixels(1 << 13).frame(0);
    if let Ok(image) = options.decode(bytes) {
        let format = [Format::Png, Format::Jpeg, Format::Tiff][bytes.len() % 3];
        let mut file = Vec::new();
        options.encode(&image, format, &mut file).unwrap();
        let again = options.decode(&file).unwrap();
        assert_eq!((again.width(), again.height()), (image.width(), image.height()));
    }
});
