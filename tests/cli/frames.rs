//! Animations and stacks on the command line.

use std::io::Cursor;

use gpublur::{Channels, Depth};

use crate::files::frames::{all_frames, stack_of};
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;
use crate::voxelize::{binary_stl, cuboid};

const DELAYS: [u16; 3] = [7, 0, 250];

/// It plays three times. The second frame is a patch, which is cleared before the third.
fn animation() -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), 8, 6, &[]).unwrap();
    encoder.set_repeat(gif::Repeat::Finite(2)).unwrap();
    for ((side, dispose), delay) in
        [(6, gif::DisposalMethod::Keep), (3, gif::DisposalMethod::Background), (1, gif::DisposalMethod::Keep)]
            .into_iter()
            .zip(DELAYS)
    {
        let pixels = vec![40 * side as u8; 3 * usize::from((side + 2) * side)];
        encoder
            .write_frame(&gif::Frame { delay, dispose, ..gif::Frame::from_rgb(side + 2, side, &pixels) })
            .unwrap();
    }
    encoder.into_inner().unwrap()
}

fn schedule(file: &[u8]) -> (gif::Repeat, Vec<u16>) {
    let mut decoder = gif::DecodeOptions::new().read_info(file).unwrap();
    let delays = std::iter::from_fn(|| decoder.read_next_frame().unwrap().map(|frame| frame.delay)).collect();
    (decoder.repeat(), delays)
}

fn pages(count: u64) -> Vec<Picture> {
    (0..count).map(|seed| Picture::noise([20, 18], Channels::Grey, Depth::U16, seed)).collect()
}

on_both_devices! {
    fn each_frame_gets_what_it_would_alone(sandbox) {
        sandbox.write("in.tif", stack_of(&pages(3)));
        let steps = "--radius 1.5 --then redact --box 2,2,5,5 --then reduce --json --then mask --center 50%,50% --radius 60% --then reduce --json";
        let lines = sandbox.ok(&format!("in.tif out.png {steps}")).json_lines();
        sandbox.ok(&format!("in.tif parts/slice_%04d.tif {steps}"));
        assert_eq!(sandbox.list("parts"), ["slice_0000.tif", "slice_0001.tif", "slice_0002.tif"]);
        let frames = all_frames(&sandbox.read("out.png"));
        for frame in 0..3 {
            let mut alone = sandbox.ok(&format!("in.tif one.png --frame {frame} {steps}")).json_lines();
            alone.iter_mut().for_each(|line| line["frame"] = frame.into());
            assert_eq!(lines[2 * frame..][..2], alone);
            assert!(frames[frame] == sandbox.open("one.png") && frames[frame] == sandbox.open(format!("parts/slice_000{frame}.tif")));
        }
    }

    fn voxels_chain_into_a_blur_across_slices(sandbox) {
        sandbox.write("two.stl", binary_stl(&[cuboid([0.0; 3], [8.0, 8.0, 3.0]), cuboid([0.0, 0.0, 7.0], [8.0; 3])].concat()));
        let line = "voxelize two.stl --resolution 8 --then blur --radius 1 --radius-z 1 --kernel box --then reduce --op max";
        assert_eq!(sandbox.ok(line).text().replace('\n', " "), "255 255 170 85 0 0 85 170 ");
    }

    fn a_grid_of_several_slabs_carries_its_inside_across(sandbox) {
        sandbox.write("cube.stl", binary_stl(&cuboid([0.0; 3], [1.0; 3])));
        assert_eq!(sandbox.ok("voxelize cube.stl --resolution 660 --then reduce --op min").text(), "255\n".repeat(660));
    }
}

#[test]
fn delays_and_plays_are_kept_through_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("0.gif", animation());
    for [from, to] in [["0.gif", "1.png"], ["1.png", "2.webp"], ["2.webp", "3.gif"], ["3.gif", "3.gif"]] {
        let piped = sandbox.ok(&format!("{from} - --radius 0 --format {}", &to[2..])).stdout;
        sandbox.ok(&format!("{from} {to} --radius 0"));
        assert!(all_frames(&piped) == all_frames(&animation()) && piped == sandbox.read(to), "{to}");
    }
    assert_eq!(all_frames(&animation())[2].pixel(4, 1), [0.0; 4]);
    assert_eq!(schedule(&sandbox.read("3.gif")), (gif::Repeat::Finite(2), DELAYS.into()));
    // A twenty-fourth of a second is not whole hundredths, but 24 of them are.
    sandbox.run("particles in.png dust.gif --frames 24 --fps 24").expect(0, &[]);
    let (repeat, delays) = schedule(&sandbox.read("dust.gif"));
    assert_eq!((repeat, delays.len(), delays.iter().sum()), (gif::Repeat::Infinite, 24, 100));
}

#[test]
fn an_apng_is_blended_and_disposed_of_as_it_says() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(Cursor::new(&mut file), 2, 1);
    encoder.set_color(png::ColorType::GrayscaleAlpha);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[100, 255, 200, 255]).unwrap();
    writer.set_frame_dimension(1, 1).unwrap();
    writer.set_blend_op(png::BlendOp::Over).unwrap();
    for (x, dispose) in
        [(1, png::DisposeOp::Previous), (0, png::DisposeOp::Background), (0, png::DisposeOp::None)]
    {
        writer.set_frame_position(x, 0).and_then(|()| writer.set_dispose_op(dispose)).unwrap();
        writer.write_image_data(&[0, 51]).unwrap();
    }
    writer.finish().unwrap();
    let values: Vec<Vec<f64>> = all_frames(&file).into_iter().map(|frame| frame.values).collect();
    assert_eq!(
        values,
        [[100, 255, 200, 255], [100, 255, 160, 255], [80, 255, 200, 255], [0, 51, 200, 255]]
            .map(|frame| frame.map(f64::from))
    );
}

#[test]
fn frames_are_never_lost_in_silence() {
    let sandbox = Sandbox::new();
    let mixed = [pages(1), vec![Picture::noise([5, 4], Channels::Rgb, Depth::U8, 1)]].concat();
    sandbox.write("mixed.tif", stack_of(&mixed));
    sandbox.ok("mixed.tif out.tif --radius 0");
    assert!(all_frames(&sandbox.read("out.tif")) == mixed);
    sandbox.run("mixed.tif out.jpg --radius 1").expect(0, &["only the first of 2"]);
    sandbox.run("mixed.tif out.png --radius 1").expect(1, &["out.png", "frame 1 is 5×4"]);
    sandbox
        .run("mixed.tif z.tif --radius 1 --radius-z 1")
        .expect(1, &["mixed.tif", "one size", "5×4", "20×18"]);
    sandbox.run("particles mixed.tif dust.gif").expect(1, &["mixed.tif", "--frame"]);
    sandbox.write("two.pgm", b"P5 1 1 255\nAP5 1 1 255\nB");
    sandbox.run("two.pgm --in-place --radius 1").expect(1, &["not replacing", "frames"]);
    let whole = animation();
    sandbox.write("cut.gif", &whole[..whole.len() - 8]);
    sandbox.run("cut.gif cut.webp --radius 1").expect(1, &["cut.gif"]);
    assert!(["out.png", "z.tif", "dust.gif", "cut.webp"].iter().all(|name| !sandbox.path(name).exists()));
}

#[test]
fn imagej_s_own_layouts_are_refused_rather_than_spoiled() {
    let sandbox = Sandbox::new();
    for (name, description, pages) in
        [("one.tif", "ImageJ=1.54\nimages=3\n", 1), ("two.tif", "ImageJ=1.54\nimages=4\nchannels=2\n", 4)]
    {
        let mut encoder =
            tiff::encoder::TiffEncoder::new(std::fs::File::create(sandbox.path(name)).unwrap()).unwrap();
        for _ in 0..pages {
            let mut page = encoder.new_image::<tiff::encoder::colortype::Gray8>(2, 2).unwrap();
            page.encoder().write_tag(tiff::tags::Tag::ImageDescription, description).unwrap();
            page.write_data(&[7; 4]).unwrap();
        }
    }
    sandbox.run("one.tif --in-place --radius 1").expect(1, &["3 ImageJ slices"]);
    sandbox.run("two.tif out.tif --radius 1 --radius-z 1").expect(1, &["channels"]);
    sandbox.ok("two.tif out.tif --radius 1");
}

#[test]
fn a_percent_sign_from_an_input_s_name_is_no_pattern() {
    let sandbox = Sandbox::new();
    sandbox.write("set/100%d.png", sandbox.read("in.png"));
    sandbox.ok("set/100%d.png set/100%d.png --radius 1");
    sandbox.ok("in.png set/%d0%b0.png --radius 1");
    assert!(
        sandbox.list("set") == ["%d0%b0.png", "100%d.png"]
            && sandbox.read("set/100%d.png") == sandbox.read("set/%d0%b0.png")
    );
}

#[test]
fn memory_does_not_grow_with_the_frames() {
    let sandbox = Sandbox::new();
    let mut encoder =
        tiff::encoder::TiffEncoder::new(std::fs::File::create(sandbox.path("long.tif")).unwrap()).unwrap();
    (0..400).for_each(|z| {
        encoder.write_image::<tiff::encoder::colortype::Gray8>(1000, 1000, &vec![z as u8; 1_000_000]).unwrap()
    });
    // Half of the stack's size.
    let limited = "ulimit -d 200000; $GPUBLUR long.tif out.tif -j 2 --radius 0 --radius-z 1 --kernel box --then reduce --op max";
    let ran = sandbox.shell(limited).expect(0, &[]);
    assert_eq!((ran.text().lines().count(), ran.text().lines().nth(300)), (400, Some("44")));
}
