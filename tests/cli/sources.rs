//! Every kind of source honours every option of a run.

use gpublur::{Channels, Depth};

use crate::files::frames::{all_frames, stack_of};
use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};
use crate::voxelize::{binary_stl, cuboid};

/// The start of a command for each kind of source, and the number of frames that it gives.
const SOURCES: [(&str, usize); 7] = [
    ("in.png --radius 1", 1),
    ("photo.jpg --radius 1", 1),
    ("stack.tif --radius 1", 3),
    ("mask --center 20,20 --radius 15", 1),
    ("mask --center 20,20 --radius 15 --then particles --frames 3", 3),
    ("particles in.png --frames 3", 3),
    ("voxelize box.stl --resolution 30", 3),
];

fn plant(sandbox: &Sandbox) {
    let pages: Vec<_> =
        (0..3).map(|seed| Picture::noise([30, 20], Channels::Grey, Depth::U8, seed)).collect();
    sandbox.write("photo.jpg", SAMPLE);
    sandbox.write("stack.tif", stack_of(&pages));
    sandbox.write("box.stl", binary_stl(&cuboid([0.0; 3], [30.0, 20.0, 3.0])));
}

fn honours_every_option(sandbox: &Sandbox, (source, frames): (&str, usize), warmth: &str) {
    let run = |options: &str| sandbox.run(&format!("{source} {options} {warmth}"));
    _ = std::fs::remove_file(sandbox.path("out.png"));

    assert!(run("-o out.png --dry-run").expect(0, &[]).text().contains("out.png"), "{source}");
    assert_ne!(run("-o out.png --max-pixels 99").status, Some(0), "{source}");
    run("-o out.png --frame 5").expect(1, &["no frame 5"]);
    run("-o out.png --resume").expect(2, &["--resume"]);
    run("-o out.png --shard 0/2").expect(2, &["--shard"]);
    assert!(!sandbox.path("out.png").exists(), "{source}");

    let report = run("-o out.png --report - -v").expect(0, &["device: ", " ms"]).json_lines();
    assert_eq!(
        (report.len(), &report[0]["output"], &report[0]["status"]),
        (1, &"out.png".into(), &"done".into())
    );
    let written = sandbox.read("out.png");
    assert_eq!(all_frames(&written).len(), frames, "{source}");
    run("-o out.png --no-clobber").expect(1, &["--no-clobber"]);
    assert!(run("-o - --format png").expect(0, &[]).stdout == written, "{source}");
    assert!(
        all_frames(&run("-o - --format png --compression small").stdout) == all_frames(&written),
        "{source}"
    );

    let measured = run("-o out.png --frame 0 --then reduce --json").expect(0, &[]).json_lines();
    assert_eq!(measured.len(), if source.contains("particles") { frames } else { 1 }, "{source}");
    let [coarse, fine] = [10, 95].map(|quality| run(&format!("-o - --format jpg -q --quality {quality}")));
    assert!(
        coarse.stderr.is_empty() && coarse.stdout.starts_with(b"\xff\xd8") && coarse.stdout != fine.stdout,
        "{source}"
    );
}

on_both_devices! {
    fn every_source_honours_every_run_option(sandbox) {
        plant(sandbox);
        // On a GPU each cold call costs a third of a second, so there only the first source makes them.
        let cold = if sandbox.is_on_gpu() { &SOURCES[..1] } else { &SOURCES };
        cold.iter().for_each(|&source| honours_every_option(sandbox, source, "--keep-warm 0"));
        SOURCES.into_iter().for_each(|source| honours_every_option(sandbox, source, "--keep-warm 60"));
    }

    fn labels_and_mask_files_follow_the_pixels_through_a_crop(sandbox) {
        sandbox.write("boxes.csv", "file,x,y,w,h\nin.png,22,12,4,6\nin.png,0,0,3,3\n");
        sandbox.write("in.txt", "0 0.6 0.5 0.1 0.2\n");
        let target = |x, y, _| f64::from((22..26).contains(&x) && (12..18).contains(&y));
        sandbox.save("mask.png", &Picture::paint([40, 30], Channels::Grey, Depth::U8, target));
        // The crop starts at 14,5.
        let crop = "mask in.png - --center 24,15 --radius 10 --feather 0 --crop --then redact --color #123456";
        let typed = sandbox.ok(&format!("{crop} --box 8,7,4,6")).stdout;
        assert_eq!(crate::files::decode(&typed).pixel(8, 7), [18.0, 52.0, 86.0, 255.0]);
        for marks in ["--boxes boxes.csv", "--boxes in.txt", "--mask mask.png"] {
            assert!(sandbox.ok(&format!("{crop} {marks}")).stdout == typed, "{marks}");
        }
    }
}

#[test]
fn a_crop_may_take_a_label_away_and_a_mask_may_be_made_for_the_crop() {
    let sandbox = Sandbox::new();
    let crop = "mask in.png - --center 24,15 --radius 10 --crop";
    sandbox.write("corner.csv", "file,x,y,w,h\nin.png,0,0,3,3\n");
    assert!(
        sandbox.ok(&format!("{crop} --then redact --boxes corner.csv")).stdout == sandbox.ok(crop).stdout
    );
    sandbox.write("outside.csv", "file,x,y,w,h\nin.png,50,0,3,3\n");
    sandbox
        .run(&format!("{crop} --then redact --boxes outside.csv"))
        .expect(1, &["touches no pixel of this 40×30"]);
    sandbox.save("own.png", &Picture::paint([20, 20], Channels::Grey, Depth::U8, |x, _, _| f64::from(x < 5)));
    let [by_mask, by_box] = ["--mask own.png", "--box 0,0,5,20"]
        .map(|marks| sandbox.ok(&format!("{crop} --then redact {marks}")));
    assert!(by_mask.stdout == by_box.stdout);
}

#[test]
fn mask_files_obey_the_pixel_limit() {
    let sandbox = Sandbox::new();
    sandbox.save("masks/in.png", &Picture::noise([50, 50], Channels::Grey, Depth::U8, 1));
    for mask in ["masks/in.png", "masks"] {
        let line = format!("redact in.png out.png --mask {mask} --max-pixels 1500");
        sandbox.run(&line).expect(1, &["masks/in.png", "50×50 is over the limit"]);
    }
}

#[test]
fn numbered_outputs_are_checked_before_the_first_is_written() {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    sandbox.write("parts/02.png", "mine");
    sandbox
        .run("stack.tif parts/%02d.png --radius 1 --no-clobber")
        .expect(1, &["parts/02.png", "--no-clobber"]);
    assert_eq!(sandbox.list("parts"), ["02.png"]);
    sandbox.write("parts/03.png", "older");
    sandbox.run("stack.tif parts/%02d.png --radius 1").expect(0, &["parts/03.png", "earlier run"]);
    assert_eq!((sandbox.list("parts").len(), sandbox.read("parts/03.png")), (4, b"older".into()));
}

#[test]
fn a_mesh_s_slice_can_be_picked() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "two.stl",
        binary_stl(&[cuboid([0.0; 3], [4.0, 4.0, 1.0]), cuboid([0.0, 0.0, 3.0], [4.0; 3])].concat()),
    );
    let slice = |frame| {
        sandbox.ok(&format!("voxelize two.stl --resolution 4 --frame {frame} --then reduce --op max"))
    };
    assert_eq!([0, 1, 3].map(|frame| slice(frame).text().to_owned()), ["255\n", "0\n", "255\n"]);
}
