//! `--detect`, through ONNX Runtime. The models are made here, and take a bright square for a face.

use gpublur::{Channels, Depth};

use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

const FACES: &str = "GPUBLUR_MODELS=. $GPUBLUR";

fn with_models() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tiny_models.py", include_str!("../data/tiny_models.py"));
    sandbox.script("python3 tiny_models.py");
    sandbox
}

/// Each square has its left, its top and its side. Any alpha hides them all.
fn squares(size: [usize; 2], channels: Channels, depth: Depth, all: &[[usize; 3]]) -> Picture {
    Picture::paint(size, channels, depth, |x, y, channel| {
        let is_inside = all
            .iter()
            .any(|&[left, top, side]| (left..left + side).contains(&x) && (top..top + side).contains(&y));
        f64::from(is_inside && !(channels == Channels::Rgba && channel == 3))
    })
}

fn is_dark(sandbox: &Sandbox, name: &str) -> bool {
    sandbox.open(name).pixels().all(|pixel| pixel[0] == 0.0)
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn squares_are_hidden_at_any_place_size_and_depth() {
    let sandbox = &with_models();
    // The small ones cross every seam, and the large ones need the next levels.
    let mut all: Vec<_> = (0..14).map(|index| [24 + 47 * index, 10 + 21 * index, 16]).collect();
    all.extend([[100, 400, 64], [700, 700, 256]]);
    let kinds = [
        (Channels::Rgb, Depth::U8),
        (Channels::Grey, Depth::U16),
        (Channels::Rgba, Depth::U8),
        (Channels::Rgb, Depth::F32),
    ];
    for (index, (channels, depth)) in kinds.into_iter().enumerate() {
        sandbox.save(&format!("set/{index}.tif"), &squares([1200, 1100], channels, depth, &all));
    }
    sandbox.save("set/none.png", &squares([90, 60], Channels::Rgb, Depth::U8, &[]));
    let ran = sandbox
        .shell(&format!("{FACES} redact set safe --detect faces --min-score 0.3 --save-boxes found.csv"));
    ran.expect(0, &["5 done", "1 of them with nothing detected"]);
    sandbox.ok("redact set again --boxes found.csv");
    for name in sandbox.list("set") {
        assert!(is_dark(sandbox, &format!("safe/{name}")), "{name}");
        assert_eq!(sandbox.read(format!("safe/{name}")), sandbox.read(format!("again/{name}")));
    }
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn it_is_a_region_like_any_other() {
    let sandbox = with_models();
    sandbox.save("a.png", &squares([256, 192], Channels::Rgb, Depth::U8, &[[96, 56, 16]]));
    sandbox.script(&format!("{FACES} crop a.png face.png --detect faces --pad 0 --min-score 0.9"));
    assert_eq!(sandbox.ok("reduce face.png --op width,height,sum").text(), "24 24 65280 65280 65280\n");
    sandbox.script(&format!(
        "{FACES} resize a.png small.png --size 50% --filter box --then redact --detect faces"
    ));
    assert!(is_dark(&sandbox, "small.png"));

    sandbox.ok("redact a.png out.png --detect plates.onnx --class NumberPlate --pad 0 --min-score 0.9 --save-boxes t.csv");
    assert!(
        String::from_utf8(sandbox.read("t.csv"))
            .unwrap()
            .ends_with("a.png,,,92,52,24,24,number plate,1.0000,256,192\n")
    );
    sandbox.run("crop a.png out.png --detect plates.onnx --class car").expect(0, &["nothing was detected"]);
    assert_eq!(sandbox.open("out.png").width, 256);
    sandbox.run("redact a.png out.png --detect plates.onnx --class bus").expect(2, &["car, number plate"]);
    sandbox
        .run("redact a.png out.png --detect other.onnx")
        .expect(1, &["other.onnx", "input: ", "output0: "]);
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn a_pad_adds_to_the_margins_and_a_corrected_table_is_kept() {
    let sandbox = with_models();
    sandbox.save("a.png", &squares([256, 192], Channels::Rgb, Depth::U8, &[[96, 56, 16]]));
    let crop = format!("{FACES} crop a.png face.png --detect faces --min-score 0.9");
    sandbox.script(&format!("{crop} --save-boxes t.csv; cp t.csv usual.csv"));
    let usual = sandbox.open("face.png").width;
    sandbox
        .script(&format!("echo a row of mine >>t.csv; cp t.csv mine.csv; {crop} --pad 1 --save-boxes t.csv"));
    assert_eq!(sandbox.open("face.png").width, usual + 2);
    assert_eq!(sandbox.read("t.csv"), sandbox.read("usual.csv"));
    assert_eq!(sandbox.read("t.csv~"), sandbox.read("mine.csv"));
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn a_face_is_hidden_on_the_frames_that_the_detector_misses() {
    let sandbox = with_models();
    let mut video = b"YUV4MPEG2 W200 H64 F25:1 Cmono XCOLORRANGE=FULL\n".to_vec();
    for frame in 0..20 {
        // Too dim a square is not found.
        let level = if (3..8).contains(&frame) || (13..17).contains(&frame) { 255 } else { 20 };
        let picture = squares([200, 64], Channels::Grey, Depth::U8, &[[16 + 8 * frame, 24, 16]]);
        video.extend(
            b"FRAME\n"
                .iter()
                .copied()
                .chain(picture.values.iter().map(|&own| if own > 0.0 { level } else { 0 })),
        );
    }
    sandbox.write("in.y4m", video);
    sandbox.script(&format!(
        "{FACES} redact in.y4m out.y4m --detect faces --min-score 0.9 --hold 0 --save-boxes t.csv"
    ));
    assert_eq!(sandbox.script("$GPUBLUR reduce out.y4m --total --op max"), "0");
    sandbox.script(&format!(
        "$GPUBLUR redact in.y4m again.y4m --boxes t.csv --hold 0; cmp out.y4m again.y4m
         cat in.y4m | {FACES} redact - - --detect faces --min-score 0.9 --hold 0 | cmp - out.y4m"
    ));
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn what_is_missing_is_named_with_its_command_and_nothing_is_written() {
    let sandbox = with_models();
    let redact = "$GPUBLUR redact in.png out.png --detect faces --save-boxes out.csv";
    let nowhere = "GPUBLUR_MODELS= XDG_DATA_HOME=$PWD/data HF_HUB_CACHE=$PWD/hub";
    sandbox
        .shell(&format!("{nowhere} {redact}"))
        .expect(1, &["curl", "data/gpublur/face_detection_yunet_2023mar.onnx"]);
    sandbox
        .shell(&format!("GPUBLUR_MODELS=. GPUBLUR_ONNXRUNTIME=/none.so {redact}"))
        .expect(1, &["pip install onnxruntime"]);
    // With no Python, each of the system's names for the runtime is tried in turn.
    let no_runtime = "env -u VIRTUAL_ENV -u CONDA_PREFIX -u GPUBLUR_ONNXRUNTIME PATH=/none";
    sandbox.shell(&format!("GPUBLUR_MODELS=. {no_runtime} {redact}")).expect(1, &["pip install onnxruntime"]);
    sandbox
        .shell(&format!("{nowhere} {no_runtime} {redact}"))
        .expect(1, &["pip install onnxruntime", "curl"]);
    assert!(!sandbox.path("out.png").exists() && !sandbox.path("out.csv").exists());
    let snapshot = "hub/models--opencv--face_detection_yunet/snapshots/0123";
    sandbox.script(&format!("mkdir -p {snapshot}; mv face_*.onnx {snapshot}; {nowhere} {redact}"));
    assert!(sandbox.path("out.png").exists());
}

const OPENCV: &str = r#"
import csv, os, cv2, numpy as np
image = cv2.imread("photo.png")
model = os.path.join(os.environ["GPUBLUR_MODELS"], "face_detection_yunet_2023mar.onnx")
theirs = cv2.FaceDetectorYN.create(model, "", (640, 640), 0.05).detect(image)[1][:, [0, 1, 2, 3, 14]]
ours = np.array([[float(row[name]) for name in ("x", "y", "w", "h", "score")] for row in csv.DictReader(open("t.csv"))])
inside = [own for own in theirs if min(own[:2]) > 0 and max(own[:2] + own[2:4]) < 640]
matched = [own for own in inside if (abs(ours - own) < [0.02, 0.02, 0.02, 0.02, 1e-3]).all(1).any()]
# OpenCV rounds boxes to whole pixels before it compares them.
assert len(inside) > 9 and len(matched) >= 0.95 * len(inside), (len(matched), len(inside))
"#;

#[test]
#[ignore = "needs YuNet in GPUBLUR_MODELS"]
fn the_real_model_agrees_with_opencv() {
    let sandbox = Sandbox::new();
    sandbox.write("photo.jpg", SAMPLE);
    sandbox.write("check.py", OPENCV);
    sandbox.script(
        "$GPUBLUR resize photo.jpg photo.png --size 640x640 --fit stretch
         $GPUBLUR redact photo.png out.png --detect faces --pad 0 --min-score 0.05 --save-boxes t.csv; python3 check.py",
    );
}
