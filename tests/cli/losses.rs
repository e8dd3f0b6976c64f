//! No command loses a user's file, or part of one, in silence.

use std::process::Stdio;
use std::time::Duration;

use gpublur::{Channels, Depth};

use crate::files::metadata::camera_jpeg;
use crate::support::picture::{Picture, random};
use crate::support::sandbox::{Ran, Sandbox, small_picture};

#[test]
fn a_file_of_several_pictures_is_not_cut_to_one() {
    let sandbox =
        Sandbox::new().with_data(&["jpeg_stereo_pair.jpg", "picture.png", "jpeg_360_projection.jpg"]);
    sandbox.script("cat picture.png picture.png > two.png; cat jpeg_360_projection.jpg{,} > two.jpg");
    for name in ["jpeg_stereo_pair.jpg", "two.png", "two.jpg"] {
        let before = sandbox.read(name);
        sandbox.run(&format!("{name} --in-place --radius 1")).expect(1, &[name, "more pictures"]);
        assert!(sandbox.read(name) == before);
        sandbox.run(&format!("{name} out.png --radius 1")).expect(0, &["warning", "more pictures"]);
    }
    let one = sandbox.ok("picture.png - --radius 1").stdout;
    assert!(
        Ran::of(&mut sandbox.command("- - --radius 1"), &sandbox.read("two.png")).expect(0, &[]).stdout
            == one.repeat(2)
    );
}

#[test]
fn labels_and_masks_are_never_written_over() {
    let sandbox = Sandbox::new();
    sandbox.write("l.csv", "file,x,y,w,h\nin.png,1,1,5,5\n");
    sandbox
        .script("mkdir masks set; cp in.png masks; cp in.png set; cp in.png map.png; ln -s l.csv link.csv");
    let files = || sandbox.script("cksum l.csv map.png masks/in.png");
    let before = files();
    for line in [
        "redact in.png out.png --boxes l.csv --report l.csv",
        "redact in.png out.png --boxes l.csv --report link.csv",
        "redact in.png l.csv --format png --boxes l.csv",
        "redact in.png map.png --mask map.png",
        "redact set masks --mask masks",
        "in.png map.png --radius 2 --map map.png",
        "reduce in.png --mask map.png --plot map.png",
    ] {
        assert_ne!(sandbox.run(line).status, Some(0), "{line}");
        assert!(files() == before && !sandbox.path("out.png").exists(), "{line}");
    }
}

#[test]
fn a_photo_that_is_replaced_by_mistake_is_kept() {
    let sandbox = Sandbox::new();
    let original = camera_jpeg(&small_picture(), 1, &[]);
    ["a.jpg", "b.jpg"].iter().for_each(|name| sandbox.write(name, &original));
    sandbox.run("a.jpg b.jpg --radius 3").expect(0, &["b.jpg~"]);
    assert!(sandbox.read("b.jpg~") == original && sandbox.read("b.jpg") != original);
    assert!(!sandbox.run("a.jpg b.jpg --radius 4").expect(0, &[]).stderr.contains('~'));

    sandbox.write("a.y4m", b"YUV4MPEG2 W2 H1 Cmono\nFRAME\nAz");
    sandbox.script("cp in.png a.png; cp a.png b.png; cp a.y4m b.y4m; cp a.jpg c.jpg");
    for (input, output) in [("a.png", "b.png"), ("a.y4m", "b.y4m"), ("a.png", "c.jpg")] {
        let before = sandbox.read(output);
        sandbox.run(&format!("{input} {output} --radius 3")).expect(0, &[&format!("{output}~")]);
        assert!(sandbox.read(format!("{output}~")) == before);
        sandbox.ok(&format!("{input} {output} --radius 4"));
    }
    sandbox.script("$GPUBLUR b.png --in-place --radius 1");
    sandbox.run("a.png b.png --radius 3").expect(0, &["b.png~2"]);

    let photo = sandbox.read("in.png");
    sandbox.run("reduce a.jpg --plot in.png").expect(0, &["in.png~"]);
    sandbox.ok("reduce a.jpg --plot in.png");
    assert!(sandbox.read("in.png~") == photo);
}

#[test]
fn a_mask_that_misses_the_image_does_not_erase_it() {
    let sandbox = Sandbox::new();
    let miss = "--center 400,400 --radius 9";
    let before = sandbox.read("in.png");
    sandbox.run(&format!("mask in.png --in-place {miss}")).expect(1, &["in.png"]);
    assert!(sandbox.read("in.png") == before);
    sandbox.run(&format!("mask in.png out.png {miss}")).expect(0, &["warning"]);
}

fn plant(sandbox: &Sandbox, files: usize) {
    for index in 0..files {
        sandbox.save(
            &format!("set/{}/{index}.png", index % 3),
            &Picture::noise([160, 120], Channels::Rgb, Depth::U8, index as u64),
        );
    }
}

fn done(sandbox: &Sandbox) -> usize {
    sandbox
        .list("once")
        .iter()
        .filter(|name| sandbox.read(format!("once/{name}")) == sandbox.read(format!("set/{name}")))
        .count()
}

/// Kills the command this long after it has replaced one more file, and says whether it was still running.
fn kill(sandbox: &Sandbox, line: &str, delay: Duration) -> bool {
    let mut child = sandbox
        .command(&format!("{line} -j 2 --report -"))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    lines.find(|line| line.as_ref().unwrap().contains("\"done\""));
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

#[test]
fn in_place_changes_each_file_once_wherever_it_is_killed() {
    for shards in [&[""][..], &["--shard 0/2", "--shard 1/2"]] {
        let sandbox = Sandbox::new();
        plant(&sandbox, 400);
        sandbox.run("set once --radius 1").expect(0, &[]);
        let lines = shards.iter().map(|shard| format!("set --in-place --radius 1 {shard}"));
        for (round, line) in lines.clone().cycle().take(8).enumerate() {
            assert!(
                kill(&sandbox, &line, Duration::from_secs_f64(0.003 * random(9, round))),
                "round {round}"
            );
        }
        assert!((8..400).contains(&done(&sandbox)));
        sandbox.run("set --in-place --radius 2").expect(2, &["--radius 1", ".gpublur-journal"]);
        lines.for_each(|line| drop(sandbox.run(&line).expect(0, &["done already"])));
        assert_eq!((done(&sandbox), sandbox.list("set")), (400, sandbox.list("once")));
    }
}

#[test]
fn of_two_runs_over_the_same_files_one_is_refused() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 300);
    let halve = |folder: &str| format!("resize {folder} --in-place --size 50% -j 1");
    let mut first =
        sandbox.command(&format!("{} --report -", halve("set"))).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(first.stdout.take().unwrap()));
    lines.next();
    sandbox.script(&format!("kill -STOP {}; cp in.png set/new.png", first.id()));
    let others =
        [halve("set"), halve("set/2"), halve("."), "redact set/2/299.png --in-place --box 1,1,5,5".into()];
    let refusals = others.map(|line| sandbox.run(&line));
    let unclaimed = sandbox.run(&halve("set/new.png"));
    sandbox.script(&format!("kill -CONT {}", first.id()));

    refusals.into_iter().for_each(|ran| drop(ran.expect(1, &["another run"])));
    unclaimed.expect(0, &[]);
    assert!(lines.count() == 299 && first.wait().unwrap().success());
    for name in sandbox.list("set") {
        assert_eq!(sandbox.open(format!("set/{name}")).width, if name == "new.png" { 20 } else { 80 });
    }
}

#[test]
fn a_file_that_changes_during_a_run_is_not_replaced() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 2);
    let pipeline = gpublur::Pipeline::new().then(gpublur::Blur::gaussian(2.0).unwrap());
    let work = gpublur::Batch::new([sandbox.path("set")]).in_place().plan(&pipeline).unwrap();
    sandbox.ok("redact set/0/0.png --in-place --box 1,1,9,9");
    let redacted = sandbox.read("set/0/0.png");
    let mut failures = Vec::new();
    let note = |file: gpublur::FileReport| {
        if let gpublur::Status::Failed(error) = file.status {
            failures.push(error.to_string());
        }
        std::ops::ControlFlow::Continue(())
    };
    work.run(&gpublur::Engine::new(gpublur::Device::Cpu), note).unwrap();
    assert!(
        matches!(&failures[..], [only] if only.contains("0.png: something else changed it")),
        "{failures:?}"
    );
    assert!(sandbox.read("set/0/0.png") == redacted);
}

#[test]
fn a_journal_of_version_1_is_read_and_a_later_one_is_refused() {
    let sandbox = Sandbox::new();
    plant(&sandbox, 2);
    let first = sandbox.read("set/0/0.png");
    let second = sandbox.read("set/1/1.png");
    let journal = "set/.gpublur-journal/run/0-of-1.jsonl";
    let record =
        format!(r#"{{"file":"0/0.png","bytes":{},"crc32":{}}}"#, first.len(), crc32fast::hash(&first));
    let start = |version| {
        format!(r#"{{"version":{version},"command":"gpublur set --in-place --radius 1","settings":7}}"#)
    };
    sandbox.write(journal, format!("{}\n{record}\n", start(3)));
    sandbox.run("set --in-place --radius 1").expect(2, &["version 3"]);
    sandbox.write(journal, format!("{}\n{record}\n{{\"file\":\"1/", start(1)));
    sandbox.run("set --in-place --radius 1").expect(0, &["1 done already"]);
    assert!(sandbox.read("set/0/0.png") == first && sandbox.read("set/1/1.png") != second);
    assert_eq!(sandbox.list("set").len(), 2);
}

#[test]
fn a_label_that_changes_during_a_run_is_applied_by_resume() {
    let sandbox = Sandbox::new();
    sandbox.write("l.csv", "file,x,y,w,h\na.png,1,1,5,5\n");
    sandbox.script(
        "mkdir set; cp in.png set/a.png; touch -d '1 hour ago' set/a.png l.csv; mkfifo list
         (exec 3> list; sleep 0.5; echo a.png,20,20,5,5 >> l.csv; sleep 0.1; echo set/a.png >&3) &
         $GPUBLUR redact --files-from list --out-dir out --boxes l.csv; wait
         $GPUBLUR redact set out --boxes l.csv --resume",
    );
    assert!(sandbox.read("out/a.png") == sandbox.ok("redact in.png - --box 1,1,5,5 --box 20,20,5,5").stdout);
}

#[test]
fn a_dry_run_finds_what_the_real_run_would() {
    let sandbox = Sandbox::new();
    sandbox.script(
        "mkdir set labels; cp in.png set/a.png; cp in.png set/b.png; head -c 20 in.png > set/cut.png",
    );
    sandbox.script("echo 0 .5 .5 .2 .2 | tee labels/a.txt > labels/cut.txt; echo 0 x > labels/b.txt");
    let ran = sandbox.run("redact set out --boxes labels --dry-run").expect(1, &["cut.png", "b.txt"]);
    assert!(ran.text().lines().count() == 1 && !sandbox.path("out").exists());
    sandbox.run("set out --radius 1 -j 100000").expect(2, &["--threads"]);
}

#[test]
fn names_cannot_steer_the_terminal_and_idle_options_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("set/\x1b[2J.png", b"\x89PNG\r\n\x1a\n");
    assert!(!sandbox.run("set out --radius 1").expect(1, &["[2J.png"]).stderr.contains('\x1b'));
    sandbox.run("in.png out.png --radius 1 --radius-z 2").expect(0, &["--radius-z does nothing"]);
}

#[test]
fn thin_and_tall_images_cost_what_their_pixels_do() {
    let sandbox = Sandbox::new();
    sandbox.save("wide.pgm", &Picture::noise([100_000, 4], Channels::Grey, Depth::U8, 1));
    sandbox.script(
        "ulimit -v 1500000; $GPUBLUR redact wide.pgm out.pgm --box 0,0,100%,100% --style pixelate -j 2",
    );
    sandbox.save("tall.pgm", &Picture::paint([1, 90_000], Channels::Grey, Depth::U8, |_, _, _| 1.0));
    sandbox.ok("redact tall.pgm out.pgm --box 0,0,1,1 --feather 80000");
    assert!((220.0..255.0).contains(&sandbox.open("out.pgm").values[70_000]));
}

#[test]
fn a_very_long_side_is_an_error_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    sandbox.script("(printf 'P5 1 60000000 255\n'; head -c 60000000 /dev/zero) > tall.pgm");
    for line in [
        "resize in.png o.png --size 60000000x1 --fit stretch",
        "resize in.png o.png --size 60000000x1 --fit contain",
        "resize tall.pgm o.png --size 100 --fit stretch",
        "redact tall.pgm o.pgm --box 0,0,100%,100% --style pixelate",
        "mask --ellipse 0,0,100%,100% --feather 5 --size 60000000x1 -o o.tif",
    ] {
        sandbox.shell(&format!("ulimit -v 1048576; $GPUBLUR {line}")).expect(1, &["out of memory"]);
    }
}

#[test]
fn running_out_of_memory_is_an_error_and_never_an_abort() {
    let sandbox = Sandbox::new();
    sandbox.script("$GPUBLUR resize in.png big.jpg --size 9000x9000 --fit stretch; $GPUBLUR resize big.jpg big.pam --size 50%");
    sandbox.script("(echo file,x,y,w,h; seq -f '%g.png,1,1,5,5' 900000) > many.csv; (head -c 80 /dev/zero; printf '\\0\\0\\100\\0') > big.stl; truncate -s 209715284 big.stl");
    for line in [
        "big.jpg o.jpg --radius 30",
        "big.pam o.pam --radius 9 --circle 50%,50%,50%",
        "voxelize big.stl o.tif --resolution 64",
        "redact in.png o.png --boxes many.csv",
    ] {
        let statuses =
            [120, 200, 330].map(|cap| sandbox.shell(&format!("ulimit -v {cap}000; $GPUBLUR {line} -j 1")));
        assert!(statuses.iter().all(|ran| matches!(ran.status, Some(0..=2))), "{line}: {statuses:?}");
        assert!(statuses[0].stderr.contains("memory"), "{line}: {statuses:?}");
    }
}

#[test]
fn a_run_with_failures_is_finished_even_after_other_commands() {
    let sandbox = Sandbox::new().with_data(&["mask_palette_classes.png"]);
    plant(&sandbox, 3);
    sandbox.script("mv mask_palette_classes.png set/palette.png");
    let halve = "resize set --in-place --size 50%";
    sandbox.run(halve).expect(1, &["palette.png"]);
    sandbox.ok("set/0 set/1 --in-place --radius 1");
    sandbox.ok("set/2/2.png --in-place --radius 2");
    sandbox.run(&format!("{halve} --allow-loss")).expect(0, &["3 done already"]);
    assert_eq!([0, 1, 2].map(|index| sandbox.open(format!("set/{index}/{index}.png")).width), [80; 3]);
    assert_eq!(sandbox.list("set").len(), 4);
}

#[test]
fn overviews_beside_a_replaced_map_go_with_it() {
    let sandbox = Sandbox::new();
    sandbox.script("$GPUBLUR in.png map.tif -r 0; cp map.tif map.tif.ovr; $GPUBLUR map.tif other.tif -r 1; test -f map.tif.ovr");
    sandbox.run("redact map.tif --in-place --box 1,1,9,9").expect(0, &["map.tif.ovr"]);
    assert!(!sandbox.path("map.tif.ovr").exists());
}

#[test]
fn a_run_that_release_0_1_1_left_unfinished_is_finished_by_the_same_command() {
    let sandbox = Sandbox::new();
    let blurred = b"P5\n3 1\n255\n>f>";
    sandbox.write("set/.gpublur-journal/c1ddffc5/0-of-1.jsonl", include_str!("../data/journal_0_1_1.jsonl"));
    sandbox.write("set/a.pgm", blurred);
    sandbox.write("set/b.pgm", blurred);
    sandbox.write("set/c.pgm", b"P5 3 1 255\n\0\xff\0");
    sandbox.run("set --in-place -r 2").expect(2, &["has changed 2 of these files"]);
    sandbox.run("set --in-place -r 1 --cpu -j 1").expect(0, &[]);
    assert_eq!(sandbox.list("set"), ["a.pgm", "b.pgm", "c.pgm"]);
    for name in sandbox.list("set") {
        assert_eq!(sandbox.read(format!("set/{name}")), blurred, "{name}");
    }
}

#[test]
fn a_grey_bmp_of_os_2_has_no_palette_to_lose() {
    let sandbox = Sandbox::new();
    let mut file = b"BM\x1e\x03\0\0\0\0\0\0\x1a\x03\0\0\x0c\0\0\0\x04\0\x01\0\x01\0\x08\0".to_vec();
    file.extend((0..=u8::MAX).flat_map(|level| [level; 3]));
    file.extend([90; 4]);
    sandbox.write("grey.bmp", file);
    sandbox.ok("grey.bmp --in-place --radius 1");
    assert_eq!(sandbox.open("grey.bmp").pixel(0, 0)[0], 90.0);
}
