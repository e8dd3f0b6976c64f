//! An output appears whole or not at all, and never costs an existing file.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;

use gpublur::{Channels, Depth};

use crate::support::picture::Picture;
use crate::support::sandbox::{Ran, SAMPLE, Sandbox};

#[test]
fn writing_over_the_input_blurs_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jpg", SAMPLE);
    sandbox.ok("a.jpg b.jpg --radius 3");
    sandbox.ok("a.jpg a.jpg --radius 3");
    assert_eq!(sandbox.read("a.jpg"), sandbox.read("b.jpg"));
}

#[test]
fn the_input_is_not_replaced_by_less_than_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jpg", SAMPLE);
    sandbox.write("really-png.jpg", sandbox.read("in.png"));
    sandbox.write("two.gif", crate::files::frames::animated_gif());
    symlink("a.jpg", sandbox.path("link.jpg")).unwrap();
    let contents = || ["a.jpg", "really-png.jpg", "two.gif"].map(|name| sandbox.read(name));
    let before = contents();
    sandbox.run("mask a.jpg link.jpg --center 5,5 --radius 5").expect(1, &["not replacing", "alpha"]);
    sandbox.run("really-png.jpg really-png.jpg --radius 1").expect(1, &["not replacing", "PNG becomes JPEG"]);
    sandbox.run("two.gif --in-place --radius 1 --frame 0").expect(1, &["not replacing", "frames"]);
    sandbox.run("in.png a.jpg --radius 1 --no-clobber").expect(1, &["a.jpg", "exists"]);
    assert_eq!(contents(), before);
}

#[test]
fn a_report_or_a_plot_never_replaces_another_of_the_runs_files() {
    let sandbox = Sandbox::new();
    sandbox.write("set/bare", SAMPLE);
    sandbox.write("list", "set/bare");
    for line in [
        "set/bare out.png --report ./set/bare",
        "set out --report set/bare",
        "--files-from list --out-dir out --report list",
        "in.png both --report both",
        "in.png out.png --then reduce --plot ./out.png",
    ] {
        sandbox.run(&format!("--radius 1 {line}")).expect(2, &["--report"]);
    }
    sandbox.run("in.png out.png --radius 1 --no-clobber --report list").expect(1, &["list", "exists"]);
    assert_eq!(sandbox.list("."), ["in.png", "list", "set/bare"]);
    assert!(sandbox.read("set/bare") == SAMPLE && sandbox.read("list") == b"set/bare");
}

#[test]
fn permissions_are_a_new_files_or_the_replaced_ones() {
    let sandbox = Sandbox::new();
    let mode = || fs::metadata(sandbox.path("out.png")).unwrap().mode() & 0o777;
    sandbox.shell("umask 027; $GPUBLUR in.png out.png --radius 1").expect(0, &[]);
    assert_eq!(mode(), 0o640);
    fs::set_permissions(sandbox.path("out.png"), Permissions::from_mode(0o604)).unwrap();
    sandbox.ok("in.png out.png --radius 2");
    assert_eq!(mode(), 0o604);
}

#[test]
fn links_devices_and_odd_names_work() {
    let sandbox = Sandbox::new();
    sandbox.ok("in.png plain.png --radius 1");
    symlink("target.png", sandbox.path("link.png")).unwrap();
    (0..2).for_each(|_| drop(sandbox.ok("in.png link.png --radius 1")));
    assert!(sandbox.path("link.png").is_symlink());
    assert_eq!(sandbox.read("target.png"), sandbox.read("plain.png"));

    sandbox.ok("in.png /dev/null --radius 1");
    sandbox.run("in.png /dev/full --radius 1").expect(1, &["/dev/full", "No space"]);
    sandbox.shell("{ echo -n x; $GPUBLUR <(cat in.png) /dev/stdout --radius 1; } > joined").expect(0, &[]);
    assert_eq!(sandbox.read("joined")[1..], sandbox.read("plain.png"));

    let name = OsStr::from_bytes(b"caf\xe9.png");
    sandbox.write(name, sandbox.read("in.png"));
    Ran::of(sandbox.command("--radius 1").args([name, name]), &[]).expect(0, &[]);
    assert_eq!(sandbox.read(name), sandbox.read("plain.png"));
}

#[test]
fn a_full_disk_or_a_closed_folder_leaves_the_old_file_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("photo.jpg", SAMPLE);
    sandbox.write("out/old.png", b"old");
    sandbox
        .shell("ulimit -f 20; $GPUBLUR photo.jpg out/old.png --radius 1")
        .expect(1, &["out/old.png", "too large"]);
    sandbox.run("photo.jpg nowhere/new.png --radius 1").expect(1, &["nowhere/new.png", "does not exist"]);

    // Root may write anywhere, so it runs a copy of the binary as nobody.
    // Copied by another process: a descriptor open here could leak into a fork and keep it busy.
    sandbox.shell("cp $GPUBLUR gpublur").expect(0, &[]);
    for (name, mode) in [(".", 0o755), ("out/old.png", 0o666), ("out", 0o555)] {
        fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let mut command = sandbox.program("sh");
    if fs::metadata(sandbox.path("out")).unwrap().uid() == 0 {
        command.uid(65534);
    }
    Ran::of(command.args(["-c", "./gpublur photo.jpg out/old.png --radius 1"]), &[])
        .expect(1, &["Permission denied"]);
    assert_eq!(
        (sandbox.list("out"), sandbox.read("out/old.png")),
        (vec!["old.png".to_owned()], b"old".to_vec())
    );
    fs::set_permissions(sandbox.path("out"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_signal_in_mid_write_leaves_the_old_file_whole() {
    let sandbox = Sandbox::new();
    sandbox.save("big.ppm", &Picture::noise([1500, 1500], Channels::Rgb, Depth::U8, 1));
    for (signal, status, files_left) in [(libc::SIGINT, Some(130), 1), (libc::SIGKILL, None, 2)] {
        sandbox.write("out/old.png", b"old");
        let mut command = sandbox.command("big.ppm out/old.png --radius 1 --compression small -j 1");
        // SAFETY: `signal` is safe to call between fork and exec. A test runner may have it ignored.
        let mut child = unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) }
            .spawn()
            .unwrap();
        while sandbox.list("out").len() < 2 {
            assert!(child.try_wait().unwrap().is_none(), "it finished before it could be stopped");
        }
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().code(), status);
        assert_eq!((sandbox.list("out").len(), sandbox.read("out/old.png")), (files_left, b"old".to_vec()));
    }
}

#[test]
fn huge_headers_are_refused_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    for (name, file) in crate::files::damage::huge_headers() {
        sandbox.write(name, file);
        let capped = |options| {
            sandbox.shell(&format!("ulimit -v 1000000; $GPUBLUR {name} out.png --radius 1 -j 2 {options}"))
        };
        // A TIFF over the limit would go in windows, so its claim is held against its length.
        let cause = |usual| if name.ends_with(".tif") { "more than the file holds" } else { usual };
        capped("").expect(1, &[name, cause("--max-pixels")]);
        capped("--max-pixels 99999999999").expect(1, &[name, cause("out of memory")]);
    }
}

#[test]
fn a_closed_report_is_quiet_and_is_a_failure_only_if_outputs_are_missing() {
    let sandbox = Sandbox::new();
    (0..40).for_each(|index| sandbox.write(format!("set/{index}.png"), sandbox.read("in.png")));
    sandbox.ok("set done -r 1");
    for (line, out) in [
        ("set a -r 1 --report -", "a"),
        ("set b -r 1 --then reduce", "b"),
        ("reduce set", "set"),
        ("set done -r 1 --resume --report -", "done"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = sandbox.command(&format!("{line} -j 2")).stdout(writer).output().unwrap();
        // How many are begun before the first report depends on the scheduler.
        let status = i32::from(sandbox.list(out).len() < 40);
        assert_eq!((ran.status.code(), &ran.stderr[..]), (Some(status), &b""[..]), "{line}");
    }
}
