use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crate::support::sandbox::{Ran, SAMPLE, Sandbox, small_picture};

const TREE: [&str; 3] = ["a.png", "deep/b.jpg", "deep/er/c.webp"];

fn plant(sandbox: &Sandbox) {
    TREE.iter().for_each(|name| sandbox.save(&format!("tree/{name}"), &small_picture()));
}

fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    sandbox
}

on_both_devices! {
    fn a_tree_is_mirrored_with_the_results_of_single_calls(sandbox) {
        plant(sandbox);
        let steps = "--radius 2 --then mask --center 50%,50% --radius 50% --background black --then reduce --op max";
        assert_eq!(sandbox.ok(&format!("tree out {steps}")).text().lines().count(), 3);
        assert_eq!(sandbox.list("out"), TREE);
        for name in TREE {
            assert_eq!(sandbox.read(format!("out/{name}")), sandbox.ok(&format!("tree/{name} - {}", steps.split("--then reduce").next().unwrap())).stdout);
        }
    }

    fn one_bad_file_does_not_end_the_batch(sandbox) {
        sandbox.save("set/1.png", &small_picture());
        sandbox.write("set/2.png", b"");
        sandbox.save("set/3.png", &small_picture());
        let ran = sandbox.run("set out --radius 1 --report -").expect(1, &["set/2.png", "empty", "2 done", "1 failed"]);
        assert_eq!(sandbox.list("out"), ["1.png", "3.png"]);
        let lines = ran.json_lines();
        assert_eq!(lines.iter().map(|line| line["status"].as_str().unwrap()).collect::<Vec<_>>(), ["done", "failed", "done"]);
        assert!(lines[0]["output"] == "out/1.png" && lines[0]["device"].is_string() && lines[1]["error"].is_string());
    }
}

#[test]
fn what_is_not_an_image_is_skipped_and_counted() {
    let sandbox = planted();
    sandbox.write("tree/notes.txt", b"hello");
    sandbox.write("tree/no-extension", SAMPLE);
    sandbox.save("tree/.hidden.png", &small_picture());
    sandbox.save("tree/.git/inside.png", &small_picture());
    symlink("deep", sandbox.path("tree/linked")).unwrap();
    // Twice, so that the second run has the first one's outputs to not read back.
    for _ in 0..2 {
        sandbox.run("tree tree/out --radius 1").expect(0, &["4 done", "4 skipped"]);
    }
    assert_eq!(sandbox.list("tree/out"), [&TREE[..], &["no-extension"]].concat());
}

#[test]
fn clashes_are_refused_before_any_write() {
    let sandbox = planted();
    sandbox.save("tree/a.jpg", &small_picture());
    let before = (sandbox.list("."), sandbox.read("tree/a.png"));
    sandbox.run("tree out --radius 1 --format png").expect(2, &["tree/a.jpg", "tree/a.png", "out/a.png"]);
    sandbox.run("tree ./tree/ --radius 1").expect(2, &["--in-place"]);
    sandbox.run("tree/a.png --out-dir tree --radius 1").expect(2, &["--in-place"]);
    sandbox.run("tree/a.png ./tree/a.png --in-place --radius 1").expect(2, &["both"]);
    sandbox.run("tree --in-place --resume --radius 1").expect(2, &["--resume"]);
    sandbox.run("tree in.png --radius 1").expect(2, &["not a folder"]);
    sandbox.run("tree out --radius 1 --shard 2/2").expect(2, &["--shard"]);
    sandbox.run("--report tree/a.png tree/a.jpg --out-dir out --radius 1").expect(2, &["--report"]);
    assert_eq!(
        sandbox.ok("tree out --radius 1 --dry-run").text().lines().next(),
        Some("tree/a.jpg -> out/a.jpg")
    );
    assert_eq!((sandbox.list("."), sandbox.read("tree/a.png")), before);
}

#[test]
fn lists_and_in_place_work() {
    let sandbox = planted();
    Ran::of(
        &mut sandbox.command("--files-from - -0 --out-dir out --format qoi --radius 1"),
        b"in.png\0tree/deep/b.jpg\0",
    )
    .expect(0, &[]);
    assert_eq!(sandbox.list("out"), ["b.qoi", "in.qoi"]);
    sandbox.write("list.txt", "\u{feff}tree/a.png\r\n\r\ntree/deep\r\n");
    sandbox.ok("--files-from list.txt --in-place --radius 1");
    assert_eq!(
        (sandbox.list("tree"), sandbox.open("tree/a.png")),
        (TREE.map(String::from).to_vec(), sandbox.open("out/in.qoi"))
    );
}

#[test]
fn resume_and_no_clobber_skip_what_is_there() {
    let sandbox = planted();
    sandbox.ok("tree out --radius 1");
    fs::remove_file(sandbox.path("out/deep/b.jpg")).unwrap();
    File::open(sandbox.path("out/a.png"))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
    assert_eq!(
        sandbox.ok("tree out --radius 1 --no-clobber --dry-run").text(),
        "tree/deep/b.jpg -> out/deep/b.jpg\n"
    );
    sandbox.run("tree out --radius 1 --resume").expect(0, &["2 done", "1 up to date"]);
    sandbox.run("tree out --radius 1 --no-clobber").expect(0, &["0 done", "3 kept"]);
}

#[test]
fn resume_keeps_only_what_the_same_command_made() {
    let sandbox = Sandbox::new();
    sandbox.script("mkdir set other; cp in.png set/a.png; cp in.png set/b.png; cp -p set/* other");
    let redact = "redact set out --box 1,1,9,9 --resume";
    sandbox.ok("set out -r 0");
    sandbox.ok(redact);
    assert!(sandbox.read("out/a.png") == sandbox.ok("redact in.png - --box 1,1,9,9").stdout);
    sandbox.run(&format!("{redact} -j 1 --shard 0/1")).expect(0, &["0 done", "2 up to date"]);
    for change in ["cp set/a.png out", "cp out/a.png a; mv a out/a.png", "touch -d 2001-01-01 set/a.png"] {
        sandbox.script(change);
        sandbox.run(redact).expect(0, &["1 done", "1 up to date"]);
    }
    for other in [format!("{redact} --compression small"), redact.replace("set", "other")] {
        sandbox.run(&format!("{other} -v")).expect(0, &["2 done"]);
        sandbox.run(&format!("{redact} -v")).expect(0, &["2 done"]);
    }
}

#[test]
fn shards_split_the_files_once_each_and_for_good() {
    let sandbox = Sandbox::new();
    (0..60).for_each(|index| sandbox.write(format!("set/sub/{index:02}.png"), sandbox.read("in.png")));
    let share = |index| -> Vec<usize> {
        let listed = sandbox.ok(&format!("set out --radius 1 --dry-run --shard {index}/3"));
        listed.text().lines().map(|line| line[8..10].parse().unwrap()).collect()
    };
    let shares = [0, 1, 2].map(share);
    let mut all = shares.concat();
    all.sort_unstable();
    assert_eq!(all, (0..60).collect::<Vec<_>>());
    assert_eq!(shares.map(|share| (share.len(), share[0])), [(20, 2), (17, 1), (23, 0)]);
}

on_both_devices! {
    fn resume_completes_a_run_that_was_killed(sandbox) {
        (0..40).for_each(|index| sandbox.write(format!("set/{index:02}.jpg"), SAMPLE));
        let outputs =
            || sandbox.list("out").into_iter().filter(|name| !name.starts_with('.')).collect::<Vec<_>>();
        let command = |line: &str| {
            let mut command = sandbox.command(line);
            command.env("GPUBLUR_CODECS", "gpu");
            command
        };
        for stop_at in [1, 7, 16, 25] {
            let mut child = command("set out --radius 2 --resume -q -j 3").spawn().unwrap();
            while outputs().len() < stop_at && child.try_wait().unwrap().is_none() {}
            child.kill().unwrap();
            child.wait().unwrap();
        }
        Ran::of(&mut command("set out --radius 2 --resume -q"), &[]).expect(0, &[]);
        let whole = Ran::of(&mut command("set/00.jpg - --radius 2"), &[]).stdout;
        assert_eq!(outputs(), sandbox.list("set"));
        assert!(outputs().iter().all(|name| sandbox.read(format!("out/{name}")) == whole));
    }
}
