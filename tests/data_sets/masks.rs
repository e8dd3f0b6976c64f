//! Class masks and palettes keep their classes.

use std::collections::BTreeSet;

use crate::support::sandbox::Sandbox;

const PALETTE: [u8; 9] = [0, 0, 0, 128, 0, 0, 0, 128, 0];

/// Returns a PNG of 40×30 with the classes 0, 1 and 2, in 4 bits.
fn palette_mask() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 40, 30);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Four);
    encoder.set_palette(&PALETTE[..]);
    let rows: Vec<u8> = (0..600).map(|index| [0x00, 0x22, 0x21][index % 20 / 7]).collect();
    encoder.write_header().unwrap().write_image_data(&rows).unwrap();
    file
}

/// Returns a PNG's bits a sample, and its palette.
fn storage(file: &[u8]) -> (u8, Vec<u8>) {
    let reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    (reader.info().bit_depth as u8, reader.info().palette.as_deref().unwrap_or_default().into())
}

fn classes(sandbox: &Sandbox, name: &str) -> BTreeSet<u32> {
    let ran = sandbox.ok(&format!("reduce {name} --per-class --op class"));
    ran.text().lines().map(|line| line.parse().unwrap()).collect()
}

on_both_devices! {
    fn a_palette_is_kept_where_no_pixels_are_mixed(sandbox) {
        sandbox.write("mask.png", palette_mask());
        for steps in ["resize --size 333% --filter nearest", "crop --box 1,1,37,20"] {
            sandbox.ok(&format!("{steps} mask.png out.png"));
            assert_eq!(storage(&sandbox.read("out.png")), (4, PALETTE.into()));
            assert_eq!(classes(sandbox, "out.png"), [0, 1, 2].into());
        }
        sandbox.run("resize mask.png out.png --size 50%").expect(0, &["--filter nearest"]);
        let entry = &sandbox.ok("reduce mask.png --histogram --json").json_lines()[0];
        assert_eq!(entry["channels"][0]["histogram"][2], 600);
    }

    fn a_mask_follows_only_the_geometry(sandbox) {
        sandbox.write("set/JPEGImages/a.png", sandbox.read("in.png"));
        for name in ["set/SegmentationClass/a.png", "set/mine/a_mask.png", "elsewhere/a.png"] {
            sandbox.write(name, palette_mask());
        }
        let steps = "--then blur -r 3 --then redact --box 1,1,9,9 --format jpg --class-masks set/mine --class-masks elsewhere";
        sandbox.ok(&format!("resize set out --size 25x25 --fit contain --background white {steps}"));
        assert_eq!(sandbox.list("out"), ["JPEGImages/a.jpg", "SegmentationClass/a.png", "elsewhere/a.png", "mine/a_mask.png"]);
        for name in &sandbox.list("out")[1..] {
            assert_eq!(classes(sandbox, &format!("out/{name}")), [0, 1, 2, 255].into());
            assert!(storage(&sandbox.read(format!("out/{name}"))).1.starts_with(&PALETTE));
        }
        sandbox.ok("resize set --in-place --size 50% --class-masks mine");
        assert_eq!(storage(&sandbox.read("set/mine/a_mask.png")), (4, PALETTE.into()));
        assert_eq!(sandbox.open("set/SegmentationClass/a.png").width, 20);

        sandbox.write("set/mine/a_mask.png", palette_mask());
        sandbox.run("resize set --in-place --size 50% --class-masks mine").expect(1, &["a_mask.png", "its photo is 20×15"]);
        assert_eq!(sandbox.open("set/JPEGImages/a.png").width, 20);
    }
}
