//! The commands that the manual and the help show are run, and the help is what people expect.

use std::fs;
use std::path::Path;

use gpublur::{Channels, Depth};

use crate::files::frames::stack_of;
use crate::support::picture::Picture;
use crate::support::sandbox::{Ran, SAMPLE, Sandbox, binary};
use crate::voxelize::{binary_stl, cuboid};

/// The shell blocks of the README and the manual, but for those that build gpublur or need a GPU.
fn scripts() -> impl Iterator<Item = String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([root.join("README.md")]).filter(|page| page.is_file());
    let blocks = pages.flat_map(|page| {
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        blocks.map(String::from).collect::<Vec<_>>()
    });
    blocks.filter(|block| !["cargo ", "scripts/", "benches/"].iter().any(|word| block.contains(word)))
}

/// With every file that the examples name.
fn run(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    ["in.jpg", "photos/a.jpg", "photos/b.jpg", "coco/a.jpg"]
        .iter()
        .for_each(|name| sandbox.write(name, SAMPLE));
    ["labels/a.txt", "labels/b.txt"].iter().for_each(|name| sandbox.write(name, "0 0.3 0.3 0.3 0.4 0.9\n"));
    ["logo.png", "lock-icon.png", "shot.png", "cells.png", "scan.png"]
        .iter()
        .for_each(|name| sandbox.write(name, sandbox.read("in.png")));
    sandbox.ok("threshold cells.png objects.png --level otsu --objects");
    sandbox.write("faces.csv", "file,x,y,w,h,class\na.jpg,9,9,50,50,face\nb.jpg,9,9,50,50,plate\n");
    sandbox.write("part.stl", binary_stl(&cuboid([0.0; 3], [3.0, 2.0, 1.0])));
    sandbox.write("stack.tif", stack_of(&vec![Picture::noise([20, 20], Channels::Grey, Depth::U16, 1); 4]));
    sandbox.write("dem.tif", stack_of(&[Picture::noise([20, 20], Channels::Grey, Depth::U16, 1)]));
    sandbox.write("coco/b.png", sandbox.read("in.png"));
    sandbox.write("coco/masks/b.png", sandbox.read("in.png"));
    let settings = "export SLURM_ARRAY_TASK_ID=0 SLURM_ARRAY_TASK_COUNT=1 HOME=$PWD";
    let ran = sandbox.shell(&format!(
        "set -e -o pipefail; PATH={}:$PATH; {settings}\n{script}",
        binary().parent().unwrap().display()
    ));
    assert_eq!(ran.status, Some(0), "{script}\n{}", ran.stderr);
    sandbox
}

#[test]
fn the_manual_s_commands_work() {
    let needs_nothing =
        |script: &String| !["parallel ", ".mp4", "--detect"].iter().any(|word| script.contains(word));
    let sandboxes: Vec<Sandbox> = scripts().filter(needs_nothing).map(|script| run(&script)).collect();
    assert!(sandboxes.len() > 30);
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_manual_s_videos_work() {
    let scripts = scripts().filter(|script| script.contains(".mp4") && !script.contains("--detect"));
    assert!(scripts.map(run_with_a_video).count() >= 3);
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime and GPUBLUR_MODELS"]
fn the_real_model_runs_the_manual_s_detections() {
    assert!(scripts().filter(|script| script.contains("--detect")).map(run_with_a_video).count() >= 2);
}

fn run_with_a_video(script: String) -> Sandbox {
    let video =
        "ffmpeg -v error -f lavfi -i testsrc=size=320x240:duration=1 -f lavfi -i sine=duration=1 in.mp4";
    run(&format!("{video}\n{script}"))
}

#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel_runs_a_shard_a_job() {
    let script = scripts().find(|script| script.starts_with("parallel")).unwrap();
    assert_eq!(run(&script).list("blurred"), ["a.jpg", "b.jpg"]);
}

#[test]
fn each_help_leads_with_examples_that_work() {
    for command in [
        "",
        "blur",
        "resize",
        "sharpen",
        "median",
        "morph",
        "threshold",
        "mask",
        "reduce",
        "redact",
        "particles",
        "voxelize",
        "crop",
        "adjust",
        "overlay",
        "shadow",
        "convert",
    ] {
        let help = Sandbox::new().ok(&format!("{command} --help"));
        let examples =
            help.text().split("\n\n").nth(1).and_then(|part| part.strip_prefix("Examples:\n")).unwrap();
        // The test of the real model runs the manual's detections.
        run(&examples.lines().filter(|line| !line.contains("--detect")).collect::<Vec<_>>().join("\n"));
    }
}

#[test]
fn the_short_help_fits_one_screen() {
    let help = Sandbox::new().ok("-h");
    assert!(help.text().lines().count() <= 40);
    for line in help.text().lines() {
        assert!(line.chars().count() <= 80, "{line}");
    }
}

#[test]
fn colour_obeys_no_color() {
    let is_coloured = |settings: &[(&str, &str)]| {
        let ran = Ran::of(
            Sandbox::new()
                .command("--help")
                .current_dir("/")
                .env_remove("NO_COLOR")
                .envs(settings.iter().copied()),
            &[],
        );
        ran.text().contains('\x1b')
    };
    assert!(
        is_coloured(&[("CLICOLOR_FORCE", "1")])
            && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
    );
}

#[test]
fn a_mistyped_command_gets_a_suggestion() {
    let sandbox = Sandbox::new();
    for (line, meant) in [
        ("redcat in.png out.png --box 1,1,2,2", "redact"),
        ("device", "devices"),
        ("anonymize photos safe", "redact IN OUT --detect faces"),
        ("in.png o.png -r 1 --then Maks", "mask"),
    ] {
        sandbox.run(line).expect(2, &[&format!("did you mean `gpublur {meant}`")]);
    }
    sandbox.run("-x.png out.png -r 3").expect(2, &["-- -x"]);
    sandbox.run("in.png out.jpg -r 3 -q 80").expect(2, &["--quality"]);
    assert!(!sandbox.run("in.png out.png -r 3 --json").expect(2, &["--json"]).stderr.contains("-- --json"));
    assert!(!sandbox.run("mask in.png -c 5,5 -r 3").expect(2, &["--in-place"]).stderr.contains("-o in.png"));
    sandbox.write("masks/a.png", sandbox.read("in.png"));
    sandbox.ok("masks out --radius 1");
    sandbox.run("missing.png out.png --radius 1").expect(1, &["missing.png", "No such file"]);
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    let sandbox = Sandbox::new();
    let complete = "source <($GPUBLUR completions bash); COMP_WORDS=(gpublur in.png --keep); COMP_CWORD=2; _gpublur gpublur --keep in.png; echo ${COMPREPLY[*]}";
    assert_eq!(sandbox.shell(complete).expect(0, &[]).text(), "--keep-warm\n");
    ["zsh", "fish"]
        .iter()
        .for_each(|shell| assert!(sandbox.ok(&format!("completions {shell}")).text().contains("radius-z")));
    let page = sandbox.ok("man");
    assert!(
        [".TH gpublur 1", ".SH VOXELIZE", r"\-\-min\-score"].iter().all(|part| page.text().contains(part))
    );
    assert_eq!(page.text().matches(r"\fB\-\-resume").count(), 1);
}
