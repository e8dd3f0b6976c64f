//! Videos, through the real ffmpeg.

use crate::files::contains;
use crate::support::sandbox::Sandbox;

pub const FFMPEG: &str = "ffmpeg -v error -nostdin";

/// With `in.mp4`: 14 frames at a variable rate, with sound, colour tags and a place.
fn with_video() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script(&format!(
        "{FFMPEG} -f lavfi -i testsrc=96x64:d=2:r=10 -f lavfi -i sine=d=2 -vf 'select=mod(n\\,4)*gt(n\\,1)' -fps_mode vfr \
         -pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709 -metadata location=+48.8+002.3/ in.mp4"
    ));
    sandbox
}

pub fn probe(sandbox: &Sandbox, name: &str, entries: &str) -> String {
    sandbox.script(&format!(
        "ffprobe -v error -select_streams v -show_entries {entries} -of default=nw=1 'file:{name}'"
    ))
}

#[test]
#[ignore = "needs ffmpeg"]
fn frames_timing_sound_and_colour_are_kept() {
    let sandbox = with_video();
    sandbox.script("cp in.mp4 './-a: b.mp4'; $GPUBLUR --radius 3 -- '-a: b.mp4' '-c: $(x).mp4'");
    for entries in
        ["frame=pts_time", "stream=width,height,color_space,color_primaries,color_transfer,pix_fmt"]
    {
        assert_eq!(probe(&sandbox, "-c: $(x).mp4", entries), probe(&sandbox, "in.mp4", entries));
    }
    let sound = |name| sandbox.script(&format!("{FFMPEG} -i 'file:{name}' -map 0:a -c copy -f md5 -"));
    assert_eq!(sound("-c: $(x).mp4"), sound("in.mp4"));
    let sharpness = |name| {
        sandbox
            .script(&format!("$GPUBLUR reduce './{name}' --frame 2 --op sharpness -q"))
            .parse::<f64>()
            .unwrap()
    };
    assert!(sharpness("-c: $(x).mp4") < 0.7 * sharpness("in.mp4"));
    for container in ["mkv", "mov", "webm"] {
        sandbox.script(&format!("$GPUBLUR in.mp4 out.{container} --radius 1"));
        assert_eq!(probe(&sandbox, &format!("out.{container}"), "frame=pts_time").lines().count(), 14);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_portrait_clip_is_redacted_upright_and_loses_its_place() {
    let sandbox = with_video();
    let turn = format!(
        "{FFMPEG} -display_rotation 90 -i in.mp4 -c copy turned.mp4 || {FFMPEG} -i in.mp4 -c copy -metadata:s:v rotate=90 turned.mp4"
    );
    sandbox.script(&format!("{turn}; $GPUBLUR redact turned.mp4 out.mp4 --box 0,64,64,32 --color white; {FFMPEG} -i out.mp4 -frames 1 out.png"));
    let shown = sandbox.open("out.png");
    assert!(
        [shown.width, shown.height] == [64, 96]
            && shown.values[70 * 64 * 3..].iter().all(|&value| value > 240.0)
    );
    assert!(
        probe(&sandbox, "turned.mp4", "format_tags").contains("location")
            && !probe(&sandbox, "out.mp4", "format_tags").contains("location")
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_failing_child_or_a_cut_video_leaves_the_old_output() {
    let sandbox = with_video();
    sandbox.write("out.mp4", "old");
    sandbox.write("bin/ffmpeg", "#!/bin/sh\nPATH=${PATH#*:}\ncase \"$*\" in *pipe:0*) echo 'the disk is full' >&2; exit 1;; esac\nexec ffmpeg \"$@\"\n");
    sandbox
        .shell("chmod +x bin/ffmpeg; PATH=$PWD/bin:$PATH $GPUBLUR in.mp4 out.mp4 --radius 1")
        .expect(1, &["the disk is full"]);
    sandbox.script(&format!(
        "{FFMPEG} -i in.mp4 -c copy -movflags faststart cut.mp4; truncate -s -9000 cut.mp4"
    ));
    sandbox.run("cut.mp4 out.mp4 --radius 1").expect(1, &["cut.mp4"]);
    assert_eq!((sandbox.read("out.mp4"), sandbox.list("").len()), (b"old".into(), 5));
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_interrupt_ends_the_children() {
    let sandbox = Sandbox::new();
    sandbox.script(&format!("{FFMPEG} -f lavfi -i testsrc=320x240:d=1 -pix_fmt yuv420p one.mp4; {FFMPEG} -stream_loop 900 -i one.mp4 -c copy in.mp4"));
    // A background job inherits an ignored SIGINT, and so do these tests if they run as one.
    let script = "env --default-signal=INT $GPUBLUR in.mp4 out.mp4 -r 2 &
        until [ $(pgrep -c -P $! ffmpeg) = 2 ]; do sleep 0.05; done
        children=$(pgrep -d, -P $!); kill -INT $!; wait $!; echo $?
        while ps -o stat= -p $children | grep -qv Z; do sleep 0.05; done";
    assert_eq!(sandbox.shell(script).text(), "130\n");
    assert_eq!(sandbox.list(""), ["in.mp4", "in.png", "one.mp4"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_folder_s_videos_wait_to_be_asked_for_and_pipes_keep_their_kind() {
    let sandbox = with_video();
    sandbox.script(
        "mkdir set; cp in.mp4 in.png set; $GPUBLUR set without -r 1; $GPUBLUR set with -r 1 --videos",
    );
    assert_eq!([sandbox.list("without").len(), sandbox.list("with").len()], [1, 2]);
    for kind in [
        "yuv4mpegpipe -strict -1 -pix_fmt yuv420p10le",
        "image2pipe -c:v png",
        "image2pipe -c:v mjpeg",
        "image2pipe -c:v ppm",
    ] {
        let count = format!(
            "{FFMPEG} -i in.mp4 -fps_mode passthrough -f {kind} - | $GPUBLUR - - -r 2 | ffprobe -v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0 -"
        );
        assert_eq!(sandbox.script(&count), "14", "{kind}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn delays_and_the_whole_length_survive_between_videos_and_animations() {
    let sandbox = with_video();
    let length = |name: &str| {
        let entry = probe(&sandbox, name, "format=duration");
        entry.trim_start_matches("duration=").parse::<f64>().unwrap()
    };
    sandbox.script(&format!(
        "{FFMPEG} -f lavfi -i testsrc=96x64:d=0.3:r=10 -final_delay 150 slow.gif
         {FFMPEG} -f lavfi -i testsrc=96x64:d=1:r=2 -pix_fmt yuv420p two.mp4"
    ));
    for (input, seconds) in [("slow.gif", 1.7), ("two.mp4", 1.0), ("in.png", 0.04)] {
        for output in ["out.mp4", "out.webm", "out.mkv"] {
            sandbox.script(&format!("$GPUBLUR {input} {output} -r 1"));
            assert!((length(output) - seconds).abs() < 0.002, "{input} to {output}: {}", length(output));
        }
    }
    sandbox.script("$GPUBLUR in.mp4 out.gif -r 1");
    let times = |name| {
        let entries = probe(&sandbox, name, "frame=pts_time");
        let stamps = entries.lines().filter_map(|line| line.strip_prefix("pts_time="));
        let times: Vec<f64> = stamps.map(|stamp| stamp.parse().unwrap()).collect();
        times.iter().map(|time| (100.0 * (time - times[0])).round()).collect::<Vec<_>>()
    };
    assert_eq!((times("out.gif"), times("in.mp4").len()), (times("in.mp4"), 14));
}

#[test]
#[ignore = "needs ffmpeg"]
fn colours_and_credits_stay_true_where_the_output_differs() {
    let sandbox = Sandbox::new();
    sandbox.script(&format!(
        "{FFMPEG} -f lavfi -i testsrc=1280x64:d=0.1 -pix_fmt yuv420p -metadata artist=Ada -metadata location=+48.8+002.3/ plain.mp4
         $GPUBLUR resize plain.mp4 small.mp4 --size 50% --metadata credit"
    ));
    assert_eq!(probe(&sandbox, "small.mp4", "stream=color_space"), "color_space=bt709");
    let tags = probe(&sandbox, "small.mp4", "format_tags");
    assert!(tags.contains("artist=Ada") && !tags.contains("location"), "{tags}");
    sandbox.run("resize plain.mp4 small.y4m --size 50%").expect(0, &["colour matrix"]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn only_a_video_that_replaces_its_input_says_where_it_was_taken() {
    let sandbox = with_video();
    sandbox.write("drone.srt", "1\n00:00:00,000 --> 00:00:01,000\nISO 100, GPS (2.3522, 48.8566, 19)\n");
    sandbox.write("speech.srt", "1\n00:00:00,000 --> 00:00:01,000\nThe GPS is broken.\n");
    for (extension, subtitles) in [("mp4", "mov_text"), ("mkv", "srt")] {
        sandbox.script(&format!(
            "{FFMPEG} -i in.mp4 -i drone.srt -i speech.srt -map 0 -map 1 -map 2 -c copy -c:s {subtitles} \
             -metadata title=Harbour -metadata:s:a location=+48.8+002.3/ a.{extension}"
        ));
        let said = |name: &str| {
            let tags = sandbox.script(&format!("ffprobe -v error -show_format -show_streams {name}"));
            let file = [tags.as_bytes(), &sandbox.read(name)].concat();
            ["Harbour", "is broken", "+48.8", "48.8566"].map(|word| contains(&file, word.as_bytes()))
        };
        sandbox.run(&format!("a.{extension} b.{extension} -r 1")).expect(0, &["--metadata keep"]);
        assert_eq!(said(&format!("b.{extension}")), [true, true, false, false], "{extension}");
        sandbox.ok(&format!("a.{extension} --in-place -r 1"));
        assert_eq!(said(&format!("a.{extension}")), [true; 4], "{extension}");
    }
}
