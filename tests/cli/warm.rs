//! `--keep-warm`: the helper's life, and what happens when it is not what it should be.

use std::fs::{self, File};
use std::io::{IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use crate::files::{decode, psnr};
use crate::support::picture::random;
use crate::support::sandbox::{Ran, SAMPLE, Sandbox, binary};

const BLUR: &str = "in.png - --radius 2";

/// Each running helper's process and the calls that it has served.
fn helpers(sandbox: &Sandbox) -> Vec<(u32, u32)> {
    let number = |line: &str, after: &str| {
        line.split(after).nth(1).unwrap().split([' ', ',']).next().unwrap().parse().unwrap()
    };
    let devices = sandbox.ok("devices --helpers");
    devices.text().lines().map(|line| (number(line, "process "), number(line, "served: "))).collect()
}

fn warm(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.run(&format!("{line} --keep-warm 60"))
}

/// A call that must give what a cold one does, and the helper that there is after it.
#[track_caller]
fn call(sandbox: &Sandbox) -> Option<(u32, u32)> {
    let ran = warm(sandbox, BLUR).expect(0, &[]);
    assert!(ran.stderr.is_empty() && ran.stdout == sandbox.ok(BLUR).stdout, "{}", ran.stderr);
    let helpers = helpers(sandbox);
    assert!(helpers.len() < 2);
    helpers.first().copied()
}

fn socket(sandbox: &Sandbox) -> PathBuf {
    fs::read_dir(sandbox.runtime().join("gpublur")).unwrap().next().unwrap().unwrap().path()
}

fn wait_for_exit(process: u32) {
    let start = Instant::now();
    // An orphan may stay as a zombie where nothing reaps them. Its socket closes with its last thread.
    let has_ended = |status: String| status.contains("(zombie)") && status.contains("Threads:\t1\n");
    while !fs::read_to_string(format!("/proc/{process}/status")).map_or(true, has_ended) {
        assert!(start.elapsed() < Duration::from_secs(60), "process {process} lives on");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What the helper answers to a request with this file attached.
fn answer(sandbox: &Sandbox, file: &File) -> u8 {
    let mut stream = UnixStream::connect(socket(sandbox)).unwrap();
    let mut space = [MaybeUninit::uninit(); 64];
    let descriptors = [file.as_fd()];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(&stream, &[IoSlice::new(b"w")], &mut attached, SendFlags::empty()).unwrap();
    let mut letter = [0];
    stream.read_exact(&mut letter).unwrap();
    letter[0]
}

on_both_devices! {
    fn a_warm_call_does_what_a_cold_one_does(sandbox) {
        sandbox.write("photo.jpg", SAMPLE);
        sandbox.write("cut.jpg", [&SAMPLE[..SAMPLE.len() / 2], b"\xff\xd9"].concat());
        sandbox.write("boxes.csv", "file,x,y,w,h\nin.png,3,4,10,10\n");
        let lines = [
            "in.png - --radius 2,5 --edge wrap --linear --ellipse 1,2,30,20 --invert --feather 3",
            "in.png - --format jpg --radius 1 --then mask --center 50%,50% --radius 40% --crop",
            "redact in.png - --boxes boxes.csv --mask in.png --polygon 1,1,9,2,5,8 --color red --pad 10%",
            "reduce in.png --json --histogram --circle 9,9,7 --then blur --radius 3 --then reduce --csv",
            "mask --center 0.5,1 --radius 2 --scale 8,6 --size 20x10 --depth 16 -o -",
            "in.png --out-dir out --radius 1 --report -",
            "redact in.png - --box 50,50,5,5",
            "cut.jpg - --radius 1",
            "mask --center 9,9 --radius 5 -o - --then redact --boxes boxes.csv",
        ];
        for line in lines {
            let cold = sandbox.run(line);
            let warm = warm(sandbox, line);
            assert_eq!((warm.status, warm.stderr, warm.stdout), (cold.status, cold.stderr, cold.stdout), "{line}");
        }
        assert_eq!(helpers(sandbox)[0].1, 6);

        let script = "umask 027; $GPUBLUR photo.jpg cold.jpg -r 3; GPUBLUR_KEEP_WARM=60 $GPUBLUR photo.jpg warm.jpg -r 3 -v";
        let ran = sandbox.shell(script).expect(0, &["to the helper and back"]);
        assert_eq!(ran.stderr.contains("encode on the GPU"), ran.stderr.contains("device: GPU"));
        assert!(psnr(&decode(&sandbox.read("warm.jpg")), &decode(&sandbox.read("cold.jpg"))) > 40.0);
        assert_eq!(fs::metadata(sandbox.path("warm.jpg")).unwrap().permissions().mode() & 0o777, 0o640);
    }

    fn many_first_calls_start_one_helper_which_keeps_nothing_of_theirs(sandbox) {
        // The substitution ends only when every copy of its pipe, as 1, 2 or 7, is closed.
        let script = "x=$(for i in $(seq 12); do $GPUBLUR reduce in.png --op max --keep-warm 600 2>&1 7>&1 & done; wait); echo $x";
        assert_eq!(sandbox.shell(script).expect(0, &[]).text().split_whitespace().count(), 36);
        let [(process, 12)] = helpers(sandbox)[..] else { panic!("{:?}", helpers(sandbox)) };
        assert_eq!(fs::read_link(format!("/proc/{process}/cwd")).unwrap(), PathBuf::from("/"));
        assert_eq!(fs::metadata(sandbox.runtime().join("gpublur")).unwrap().permissions().mode() & 0o777, 0o700);
        assert!(sandbox.ok("devices").text().contains(&format!("process {process}")));
        assert!(sandbox.ok("devices --stop").text().contains(&format!("process {process}")));
        wait_for_exit(process);
        assert_eq!(helpers(sandbox), []);
    }

    fn an_idle_helper_exits(sandbox) {
        sandbox.ok(BLUR);
        assert!(!sandbox.runtime().join("gpublur").exists());
        let (process, _) = call(sandbox).unwrap();
        sandbox.ok(&format!("{BLUR} --keep-warm 0.2"));
        wait_for_exit(process);
        assert_eq!(fs::read_dir(sandbox.runtime().join("gpublur")).unwrap().count(), 0);
    }

    fn a_dead_stuck_or_foreign_helper_costs_only_time(sandbox) {
        let signal = |name: &str, process: u32| sandbox.shell(&format!("kill -{name} {process}")).expect(0, &[]);
        let (first, _) = call(sandbox).unwrap();
        signal("KILL", first);
        wait_for_exit(first);
        let (second, calls) = call(sandbox).unwrap();
        assert!(second != first && calls == 1);

        signal("STOP", second);
        assert_eq!(call(sandbox), None);
        signal("CONT", second);
        wait_for_exit(second);

        // One that dies in the middle of the job, and one that answers in some other version's way.
        let (third, _) = call(sandbox).unwrap();
        let path = socket(sandbox);
        for reply in [&b"."[..], b"d", b"\0\0"] {
            fs::remove_file(&path).unwrap();
            let listener = UnixListener::bind(&path).unwrap();
            let stranger = std::thread::spawn(move || {
                let (mut stream, _) = listener.accept().unwrap();
                stream.read_exact(&mut [0]).and_then(|()| stream.write_all(reply)).unwrap();
            });
            assert_eq!(call(sandbox), None);
            stranger.join().unwrap();
        }
        wait_for_exit(third);
    }

    fn another_build_or_gpu_gets_a_helper_of_its_own(sandbox) {
        call(sandbox).unwrap();
        sandbox.shell(&format!("cp $GPUBLUR copy; ./copy {BLUR} --keep-warm 60; CUDA_DEVICE_ORDER=PCI_BUS_ID $GPUBLUR {BLUR} --keep-warm 60")).expect(0, &[]);
        assert_eq!(helpers(sandbox).iter().map(|(_, calls)| *calls).collect::<Vec<_>>(), [1; 3]);
    }

    fn a_bad_request_is_refused_and_the_helper_lives_on(sandbox) {
        let (process, _) = call(sandbox).unwrap();
        let identity = u64::from_str_radix(socket(sandbox).file_stem().unwrap().to_str().unwrap(), 16).unwrap();
        for seed in 0..200 {
            // After a sound start: mostly small numbers, which get furthest into the parser.
            let noise = (0..seed).map(|index| (random(seed as u64, index).powi(8) * 256.0) as u8);
            // That start is the identity, an idle time of 60 s and 0 ns, and a pipeline of one step.
            let start = [&identity.to_ne_bytes()[..], &[60, 0, 1]].concat();
            sandbox.write("request", start.into_iter().chain(noise).collect::<Vec<u8>>());
            assert_eq!(answer(sandbox, &File::open(sandbox.path("request")).unwrap()), b'r', "seed {seed}");
        }
        File::create(sandbox.path("huge")).unwrap().set_len(2 << 30).unwrap();
        for name in ["huge", "."] {
            assert_eq!(answer(sandbox, &File::open(sandbox.path(name)).unwrap()), b'r');
        }
        let _silent = UnixStream::connect(socket(sandbox)).unwrap();
        assert_eq!(call(sandbox), Some((process, 2)));
    }

    fn the_sample_script_takes_any_file_name(sandbox) {
        let names = ["-dash.png", "100%d.PNG", "a b\n'c'*.png", "mask.png"];
        names.iter().for_each(|name| sandbox.write(format!("-in/{name}"), sandbox.read("in.png")));
        sandbox.write("script.sh", include_bytes!("../../samples/blur-folder.sh"));
        sandbox.shell(&format!("PATH={}:$PATH bash script.sh -in -out 2", binary().parent().unwrap().display())).expect(0, &[]);
        assert_eq!((sandbox.list("-out/loop"), helpers(sandbox)[0].1), (names.map(String::from).into(), 4));
        assert!(names.iter().all(|name| sandbox.read(format!("-out/loop/{name}")) == sandbox.read(format!("-out/once/{name}"))));
    }
}

#[test]
fn a_folder_that_others_can_enter_is_not_used() {
    let sandbox = Sandbox::new();
    let folder = sandbox.runtime().join("gpublur");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(warm(&sandbox, BLUR).expect(0, &["warning", "only you"]).stdout == sandbox.ok(BLUR).stdout);
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    fs::rename(&folder, sandbox.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("elsewhere"), &folder).unwrap();
    warm(&sandbox, BLUR).expect(0, &["warning", "only you"]);
    assert_eq!(sandbox.list("elsewhere"), [""; 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_helper_whose_gpu_faults_exits_and_the_call_does_the_work() {
    let sandbox = Sandbox::on("gpu");
    crate::cli::faults::build_shim(&sandbox);
    let mut first = sandbox.command(&format!("{BLUR} --keep-warm 600"));
    Ran::of(
        first.env("LD_LIBRARY_PATH", sandbox.path("driver")).env("TROUBLE", "fault").env("AFTER", "40"),
        &[],
    )
    .expect(0, &[]);
    let cold = sandbox.ok(BLUR).stdout;
    let (process, _) = helpers(&sandbox)[0];
    (0..45).for_each(|_| assert!(warm(&sandbox, BLUR).expect(0, &[]).stdout == cold));
    wait_for_exit(process);
}

/// Runs a script whose calls have no flags.
fn unasked(sandbox: &Sandbox, script: &str) -> Ran {
    sandbox.shell(&format!("unset GPUBLUR_KEEP_WARM; {script}")).expect(0, &[])
}

#[test]
#[ignore = "needs a GPU"]
fn a_loop_warms_the_gpu_and_a_lone_call_does_not() {
    let sandbox = Sandbox::on("auto");
    sandbox.write("photo.jpg", SAMPLE);
    let blur = "$GPUBLUR photo.jpg $i.png --radius 3";
    unasked(&sandbox, &format!("i=lone; {blur}; sleep 2.1; {blur}"));
    assert_eq!(helpers(&sandbox), []);

    let script = format!("i=first; {blur}; for i in 1 2 3; do {blur}; done; $GPUBLUR devices --helpers");
    let ran = unasked(&sandbox, &script);
    assert!(ran.stderr.is_empty() && ran.text().lines().count() == 1, "{}{}", ran.text(), ran.stderr);
    assert!(sandbox.read("3.png") == sandbox.read("lone.png"));
    wait_for_exit(ran.text().split(' ').nth(2).unwrap().parse().unwrap());

    unasked(&sandbox, &format!("for i in 1 2 3; do {blur} --keep-warm 0; done"));
    assert_eq!(helpers(&sandbox), []);
}

#[test]
#[ignore = "needs a GPU"]
fn callers_at_once_share_one_start_of_the_gpu() {
    let sandbox = Sandbox::on("auto");
    let script =
        "for i in $(seq 8); do $GPUBLUR in.png $i.png --radius 3 & done; wait; $GPUBLUR devices --stop";
    let ran = unasked(&sandbox, script);
    assert!(ran.text().matches("process").count() == 1 && ran.text().contains("served: 7"), "{}", ran.text());
}

#[test]
#[ignore = "needs a GPU"]
fn a_loop_does_not_shorten_the_time_that_the_gpu_was_asked_to_stay_warm() {
    let sandbox = Sandbox::on("auto");
    unasked(&sandbox, "$GPUBLUR in.png 1.png -r 3 --keep-warm 600; $GPUBLUR in.png 2.png -r 3");
    let helper = sandbox.ok("devices --stop");
    let left: u32 = helper.text().split("left: ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(helper.text().contains("served: 2") && left > 100, "{}", helper.text());
}

#[test]
fn a_loop_on_the_cpu_leaves_nothing() {
    let sandbox = Sandbox::new();
    unasked(&sandbox, "for i in 1 2 3; do $GPUBLUR in.png $i.png --radius 3; done");
    assert!(!sandbox.runtime().join("gpublur").exists());
}
