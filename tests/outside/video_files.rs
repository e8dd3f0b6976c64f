//! Videos as cameras and programs write them: their containers, their shapes, their times and their sound.

use super::videos::{FFMPEG, probe};
use crate::support::sandbox::Sandbox;

const PICTURE: &str = "-f lavfi -i testsrc2=160x96:r=25:d=1";

fn times(sandbox: &Sandbox, name: &str) -> Vec<f64> {
    let entries = probe(sandbox, name, "frame=best_effort_timestamp_time");
    let stamps = entries.lines().filter_map(|line| line.strip_prefix("best_effort_timestamp_time="));
    // ffprobe has no time for a frame that a decoder held back to the end.
    let times: Vec<f64> =
        stamps.filter(|&stamp| stamp != "N/A").map(|stamp| stamp.parse().unwrap()).collect();
    assert!(!times.is_empty(), "{name} has no frames");
    times
}

#[test]
#[ignore = "needs ffmpeg"]
fn ordinary_containers_are_read_and_a_folder_keeps_what_it_can() {
    let sandbox = Sandbox::new();
    sandbox.write("set/resized.webm", include_bytes!("../data/video/size_changes.webm"));
    sandbox.write("set/code.ts", "Greet();\n");
    let names = ["a.m4v", "b.mts", "c.ts", "d.mpg", "e.flv", "f.wmv", "g.mxf"];
    for name in names {
        sandbox.script(&format!(
            "{FFMPEG} {PICTURE} -f lavfi -i sine=d=1:r=48000 -ar {} set/{name}",
            if name == "e.flv" { 44_100 } else { 48_000 }
        ));
    }
    sandbox.run("set out -r 1 --videos").expect(0, &["8 done"]);
    assert_eq!(
        sandbox.list("out"),
        ["a.m4v", "b.mts", "c.ts", "d.mp4", "e.mp4", "f.mp4", "g.mp4", "resized.webm"]
    );
    for name in sandbox.list("out") {
        assert_eq!(
            times(&sandbox, &format!("out/{name}")).len(),
            if name == "resized.webm" { 30 } else { 25 },
            "{name}"
        );
    }
    assert!(!probe(&sandbox, "out/resized.webm", "frame=width").contains("80"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_file_that_is_cut_between_two_frames_is_refused() {
    let sandbox = Sandbox::new();
    for (name, options) in
        [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.webm", "-live 1"), ("a.avi", "")]
    {
        sandbox.script(&format!("{FFMPEG} {PICTURE} {options} {name}"));
        sandbox.ok(&format!("{name} whole.mp4 -r 0"));
        let positions = probe(&sandbox, name, "packet=pos");
        let middle = positions.lines().nth(15).unwrap().trim_start_matches("pos=");
        sandbox.script(&format!("truncate -s {middle} {name}"));
        sandbox.run(&format!("{name} out.mp4 -r 0")).expect(1, &[name, "cut short"]);
        assert!(!sandbox.path("out.mp4").exists());
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_file_that_is_damaged_in_its_middle_is_refused() {
    const CLUSTER: [u8; 4] = [0x1f, 0x43, 0xb6, 0x75];
    let sandbox = Sandbox::new();
    sandbox.script(&format!("{FFMPEG} -f lavfi -i testsrc=s=96x64:r=25:d=4 -g 5 -pix_fmt yuv420p a.mkv"));
    let mut file = sandbox.read("a.mkv");
    let clusters: Vec<usize> = (0..file.len()).filter(|&at| file[at..].starts_with(&CLUSTER)).collect();
    file[clusters[clusters.len() / 2]..][..16].fill(0);
    sandbox.write("a.mkv", file);
    sandbox.run("a.mkv out.mkv -r 0").expect(1, &["a.mkv", "damaged"]);
    assert!(!sandbox.path("out.mkv").exists());
}

#[test]
#[ignore = "needs ffmpeg"]
fn fields_spheres_and_a_phone_s_tags_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("sphere.mp4", include_bytes!("../data/video/sphere.mp4"));
    sandbox.script(&format!(
        "{FFMPEG} {PICTURE} -vf setfield=bff -flags +ildct+ilme -x264-params bff=1 fields.mp4
         {FFMPEG} {PICTURE} -movflags use_metadata_tags -metadata com.apple.quicktime.make=Apple \
           -metadata com.apple.quicktime.location.ISO6709=+48.8+002.3/ -metadata creation_time=2024-01-01T10:00:00Z phone.mov"
    ));
    for container in ["mp4", "mkv"] {
        let kept = |input: &str, entries: &str| {
            sandbox.run(&format!("{input} out.{container} -r 1")).expect(0, &[]);
            probe(&sandbox, &format!("out.{container}"), entries).to_lowercase()
        };
        assert!(kept("fields.mp4", "stream=field_order").starts_with("field_order=b"));
        assert!(kept("sphere.mp4", "stream_side_data").contains("equirectangular"));
        let tags = kept("phone.mov", "format_tags");
        assert!(
            tags.contains("make=apple") && tags.contains("2024-01-01") && !tags.contains("48.8"),
            "{tags}"
        );
    }
    sandbox.run("sphere.mp4 out.avi -r 1").expect(0, &["360° mapping"]);
    sandbox.run("resize fields.mp4 out.mp4 --size 50%").expect(0, &["interlaced"]);
    sandbox.ok("phone.mov --in-place -r 1");
    assert!(probe(&sandbox, "phone.mov", "format_tags").contains("ISO6709=+48.8"));
}

#[test]
#[ignore = "needs ffmpeg"]
fn pixels_that_are_not_square_look_as_a_player_shows_them() {
    let sandbox = Sandbox::new();
    // The white box is shown as a square.
    sandbox.script(&format!(
        "{FFMPEG} -f lavfi -i color=s=168x96:d=0.1,drawbox=69:28:30:40:white:fill,setsar=4/3 wide.mp4
         {FFMPEG} {PICTURE} -vf setsar=853/720:max=1000 odd.mp4"
    ));
    for (step, size) in [
        ("blur -r 0", [224, 96]),
        ("resize --size 50%", [112, 48]),
        ("resize --size 112x", [112, 48]),
        ("resize --size 48 --fit cover", [48, 48]),
        ("resize --size 100 --fit contain --background black", [100, 100]),
    ] {
        sandbox.script(&format!(
            "$GPUBLUR {step} wide.mp4 still.png --frame 0; $GPUBLUR {step} wide.mp4 out.mkv
             {FFMPEG} -y -i out.mkv -frames:v 1 -vf 'scale=iw*sar:ih' shown.png"
        ));
        for picture in ["still.png", "shown.png"].map(|name| sandbox.open(name)) {
            let across = (0..size[0]).filter(|&x| picture.pixel(x, size[1] / 2)[1] > 128.0).count();
            let down = (0..size[1]).filter(|&y| picture.pixel(size[0] / 2, y)[1] > 128.0).count();
            assert!(
                [picture.width, picture.height] == size && across.abs_diff(down) <= 1 && down > 15,
                "{step}"
            );
        }
    }
    sandbox.ok("odd.mp4 out.mp4 -r 1");
    assert_eq!(probe(&sandbox, "out.mp4", "stream=sample_aspect_ratio"), "sample_aspect_ratio=853:720");
}

/// Returns how long after the picture turns white the tone starts.
fn lag_of_sound(sandbox: &Sandbox, name: &str) -> f64 {
    let log = sandbox.script(&format!(
        "ffmpeg -nostdin -copyts -i {name} -vf blackdetect=d=0.1 -af silencedetect=d=0.1 -f null - 2>&1"
    ));
    let time =
        |key: &str| log.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap();
    time("silence_end:") - time("black_end:")
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_sound_stays_in_step_in_every_container() {
    let sandbox = Sandbox::new();
    let flash = r#"-f lavfi -i "color=s=64x48:r=25:d=1.2,negate=enable='gte(t,0.6)'""#;
    let tone = "-f lavfi -i sine=d=0.6:r=48000,adelay=1000";
    for (name, codec) in [
        ("a.mkv", "ac3 -af 'pan=5.1(side)|FC=c0|FL=c0|FR=c0|SL=c0|SR=c0|LFE=c0'"),
        ("a.mov", "pcm_s16be"),
        ("a.mts", "ac3"),
    ] {
        sandbox.script(&format!(
            "{FFMPEG} -itsoffset 0.4 {flash} {tone} -fps_mode passthrough -c:a {codec} {name}"
        ));
        let before = lag_of_sound(&sandbox, name);
        assert!(before.abs() < 0.1, "{name}: {before}");
        for container in ["mp4", "webm", "avi", "ts"] {
            sandbox.run(&format!("{name} out.{container} -r 0")).expect(0, &[]);
            let lag = lag_of_sound(&sandbox, &format!("out.{container}"));
            assert!((lag - before).abs() < 0.04, "{name} to {container}: {lag} for {before}");
        }
    }
    sandbox.ok("a.mkv --in-place -r 1 --no-audio");
    assert_eq!(sandbox.script("ffprobe -v error -show_entries stream=codec_type -of csv=p=0 a.mkv"), "video");
}

#[test]
#[ignore = "needs ffmpeg"]
fn uneven_times_fit_avi_and_the_last_frame_keeps_its_length() {
    let sandbox = Sandbox::new();
    sandbox.script(&format!(
        "{FFMPEG} {PICTURE} -vf 'select=lt(n\\,8)+not(mod(n\\,4))' -fps_mode vfr gaps.mp4
         {FFMPEG} {PICTURE} -vf 'settb=1/90000,setpts=PTS+1100*mod(N\\,3)' -fps_mode passthrough -enc_time_base 1/90000 jitter.mp4
         {FFMPEG} {PICTURE} even.mkv"
    ));
    for name in ["jitter.mp4", "gaps.mp4"] {
        sandbox.ok(&format!("{name} out.avi -r 0"));
        let [before, after] = [name, "out.avi"].map(|name| times(&sandbox, name));
        assert_eq!(before.len(), after.len(), "{name}");
        assert!(before.iter().zip(&after).all(|(a, b)| (a - b).abs() < 0.034), "{name}: {after:?}");
    }
    sandbox.ok("even.mkv out.mp4 -r 0");
    assert_eq!(probe(&sandbox, "out.mp4", "stream=duration,nb_frames"), "duration=1.000000\nnb_frames=25");
    assert_eq!(times(&sandbox, "out.mp4").len(), 25);
}

#[test]
#[ignore = "needs ffmpeg and libheif"]
fn an_animated_avif_keeps_its_frames_and_its_alpha() {
    let sandbox = Sandbox::new();
    sandbox.script(&format!(
        "{FFMPEG} -f lavfi -i testsrc2=64x48:r=10:d=0.5 -f apng all.png; $GPUBLUR mask all.png half.png --box 0,0,32,48
         $GPUBLUR half.png a.avif -r 0; $GPUBLUR a.avif b.avif -r 0; $GPUBLUR b.avif frames/%d.png -r 0"
    ));
    assert_eq!(sandbox.list("frames").len(), 5);
    let last = sandbox.open("frames/4.png");
    assert!(last.pixel(8, 24)[3] > 253.0 && last.pixel(56, 24)[3] < 2.0);
}
