//! What is kept of label files, what fails, and that each is changed exactly once.

use serde_json::json;

use super::{json, text};
use crate::support::sandbox::Sandbox;

const COCO: &str = r#"{"info": {"big": 12345678901234567890123, "v": 1.50},
 "images": [IMAGES],
 "annotations": [BOXES]}"#;
const CROP: &str = "crop set --box 10,10,20,20";

/// Returns a set of so many pictures of 40×30, each with a box that a crop keeps and one that it drops.
fn planted(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let each = |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let images = each(&|id| format!(r#"{{"id": {id}, "file_name": "{id}.png", "width": 40, "height": 30}}"#));
    let boxes = each(&|id| {
        format!(
            r#"{{"image_id": {id}, "bbox": [0, 0, 5, 5]}}, {{"image_id": {id}, "bbox": [12, 14, 30, 4], "mine": [1e0]}}"#
        )
    });
    sandbox.write("set/coco.json", COCO.replace("IMAGES", &images).replace("BOXES", &boxes));
    for id in 0..count {
        sandbox.write(format!("set/images/{id}.png"), sandbox.read("in.png"));
        sandbox.write(format!("set/labels/{id}.txt"), "3 0.5 0.5 0.25 0.2 0.90\r\n");
    }
    sandbox
}

#[track_caller]
fn assert_cropped(sandbox: &Sandbox, folder: &str, count: usize) {
    let set = json(sandbox, &format!("{folder}/coco.json"));
    let boxes: Vec<_> =
        set["annotations"].as_array().unwrap().iter().map(|own| own["bbox"].clone()).collect();
    assert_eq!(boxes, vec![json!([2, 4, 18, 4]); count]);
    for id in 0..count {
        assert_eq!(set["images"][id]["width"], 20);
        assert_eq!(
            text(sandbox, &format!("{folder}/labels/{id}.txt")),
            "3 0.500000 0.250000 0.500000 0.300000 0.90\n"
        );
        assert_eq!(sandbox.open(format!("{folder}/images/{id}.png")).width, 20);
    }
}

#[test]
fn what_is_not_a_shape_is_kept_as_it_was() {
    let sandbox = planted(2);
    let others =
        [("images/0.txt", "a photo of 2 cats\r\n"), ("notes.json", "{oops"), ("train.txt", "images/0.png\n")];
    others.iter().for_each(|(name, text)| sandbox.write(format!("set/{name}"), text));
    sandbox
        .run(&format!("{CROP} out --copy-other-files"))
        .expect(0, &["3 label files rewritten", "2 shapes dropped"]);
    assert_cropped(&sandbox, "out", 2);
    assert!(
        ["12345678901234567890123, \"v\": 1.50}", "[1e0]"]
            .iter()
            .all(|part| text(&sandbox, "out/coco.json").contains(part))
    );
    others.iter().for_each(|(name, own)| assert_eq!(text(&sandbox, &format!("out/{name}")), *own));

    sandbox.ok("resize set half --size 50% --format jpg --copy-other-files");
    assert_eq!(sandbox.read("half/labels/0.txt"), sandbox.read("set/labels/0.txt"));
    assert_eq!(
        json(&sandbox, "half/coco.json")["images"][1],
        json!({"id": 1, "file_name": "1.jpg", "width": 20, "height": 15})
    );
    assert_eq!(text(&sandbox, "half/train.txt"), "images/0.jpg\n");
}

#[test]
fn labels_that_cannot_follow_never_stay_beside_their_pictures() {
    let sandbox = planted(2);
    sandbox.run(&format!("{CROP} out --copy-other-files")).expect(0, &[]);
    sandbox.write("set/labels/0.txt", "3 20 15 10 6\n");
    sandbox
        .run(&format!("{CROP} out --copy-other-files --dry-run"))
        .expect(1, &["set/labels/0.txt", "line 1"]);
    sandbox.run(&format!("{CROP} out --copy-other-files")).expect(1, &["set/labels/0.txt", "was removed"]);
    assert_eq!(sandbox.list("out/labels"), ["1.txt"]);
    sandbox.ok("set soft -r 1 --copy-other-files");

    let coco = sandbox.read("set/coco.json");
    sandbox.write("set/coco.json", &coco[..coco.len() - 9]);
    sandbox.run(&format!("{CROP} --in-place")).expect(1, &["set/coco.json", "no picture was replaced"]);
    assert_eq!(sandbox.read("set/images/1.png"), sandbox.read("in.png"));
    sandbox.write("set/coco.json", &coco);
    sandbox.run(&format!("{CROP} --in-place")).expect(1, &["0.png: not replaced, since set/labels/0.txt"]);
    assert_eq!(json(&sandbox, "set/coco.json")["images"][0]["width"], 40);

    sandbox.write("set/labels/0.txt", "3 0.5 0.5 0.25 0.2 0.90\n");
    sandbox.write("set/coco.json", text(&sandbox, "set/coco.json").replace("1.50", "2.50"));
    sandbox.run(&format!("{CROP} --in-place")).expect(0, &["1 done already"]);
    assert_cropped(&sandbox, "set", 2);
    assert!(!sandbox.path("set/.gpublur-journal").exists());
}

#[test]
fn shards_leave_a_shared_file_whole() {
    let sandbox = planted(9);
    for shard in 0..3 {
        sandbox.run(&format!("{CROP} out --copy-other-files --shard {shard}/3")).expect(0, &[]);
    }
    assert_cropped(&sandbox, "out", 9);
    sandbox.script(&format!("for k in 0 1; do $GPUBLUR {CROP} --in-place --shard $k/3 & done; wait"));
    for shard in [1, 2] {
        sandbox.run(&format!("{CROP} --in-place --shard {shard}/3")).expect(0, &[]);
    }
    assert_cropped(&sandbox, "set", 9);
}

#[test]
fn a_kill_before_or_after_any_label_file_changes_it_once() {
    let sandbox = planted(3);
    // A picture that fails keeps the journal, which is then cut back to where a kill would have left it.
    sandbox.write("set/images/bad.png", "no picture");
    let names = ["set/coco.json", "set/labels/0.txt", "set/labels/1.txt"];
    let originals = names.map(|name| sandbox.read(name));
    sandbox.run(&format!("{CROP} --in-place")).expect(1, &["bad.png"]);
    names.iter().zip(originals).for_each(|(name, bytes)| sandbox.write(name, bytes));
    sandbox.script("sed -i '/\"failed\"/d; /labels.1.txt/d' set/.gpublur-journal/*/*.jsonl");
    for _ in 0..2 {
        sandbox.run(&format!("{CROP} --in-place")).expect(1, &["3 done already"]);
        assert_cropped(&sandbox, "set", 3);
    }
}

#[test]
fn labels_follow_a_trim_that_only_the_pixels_tell() {
    let sandbox = Sandbox::new();
    sandbox.script("mkdir set; $GPUBLUR resize in.png set/a.png --size 60x30 --fit contain");
    sandbox.write("set/t.csv", "file,x,y,w,h\na.png,15,5,9,9\n");
    sandbox.script("for k in 0 1 2; do $GPUBLUR crop set out --trim --copy-other-files --shard $k/3; done");
    sandbox.script("$GPUBLUR crop set --trim --in-place");
    for name in ["out/t.csv", "set/t.csv"] {
        assert_eq!(text(&sandbox, name), "file,x,y,w,h\na.png,5,5,9,9\n");
    }
}

#[test]
fn labels_beside_the_inputs_stop_a_resize_in_place() {
    let coco = r#"{"images": [{"id": 1, "file_name": "a.png"}], "annotations": []}"#;
    for (picture, labels, text) in [
        ("set/train2017/a.png", "set/annotations/instances.json", coco),
        ("set/images/train/a.png", "set/labels/train/a.txt", "0 0.5 0.5 0.2 0.2\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(picture, sandbox.read("in.png"));
        let folder = picture.trim_end_matches("/a.png");
        let resize = format!("resize {folder} --in-place --size 20 --fit cover");
        sandbox.write(labels, text);
        for line in [resize.clone(), resize.replace(folder, picture)] {
            sandbox.run(&line).expect(1, &["name the whole set", "--allow-loss"]);
            assert_eq!(sandbox.read(picture), sandbox.read("in.png"));
        }
        let only_scaled = sandbox.run(&format!("resize {folder} --in-place --size 50%"));
        only_scaled.expect(if labels.ends_with(".txt") { 0 } else { 1 }, &[]);
        sandbox.ok(&format!("{resize} --allow-loss"));
        // Another set's labels are no obstacle.
        std::fs::rename(sandbox.path(picture), sandbox.path(folder).join("other.png")).unwrap();
        sandbox.ok(&resize);
    }
}

#[test]
fn what_a_run_leaves_behind_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("set/a.png", sandbox.read("in.png"));
    sandbox.write("set/a.txt", "0 0.5 0.5 0.2 0.2\n");
    sandbox.write("set/clip.mp4", "");
    sandbox.script("mkdir elsewhere; ln -s ../elsewhere set/train");
    sandbox.run("resize set small --size 50%").expect(0, &["set/train: a link", "1 of which may be labels"]);
    sandbox
        .run("redact set --in-place --box 1,1,5,5")
        .expect(0, &["videos among the inputs are NOT redacted"]);
}

#[test]
fn only_labels_that_would_become_untrue_stop_it() {
    for (labels, text, status) in [
        ("set/labels/test/a.txt", "Car 0.0 0 -1.5 587.0 173.3 614.1 200.1\n", 1),
        ("set/annotations/a.txt", "684,8,273,116,0,0,0,0\n", 1),
        ("set/annotations/a.png", "", 1),
        ("set/annotations/boxes.csv", "file,x,y,w,h\na.png,1,1,5,5\n", 1),
        ("set/annotations.json", r#"{"images": [{"file_name": "test/a.png"}]}"#, 1),
        ("set/annotations.json", r#"{"images": [{"file_name": "panda.png"}]}"#, 0),
        ("set/labels/train/a.txt", "Car 0.0 0 -1.5 587.0 173.3 614.1 200.1\n", 0),
        ("set/labels/classes.csv", "file,label\na.png,cat\n", 0),
        ("labels/a.txt", "684,8,273,116,0,0,0,0\n", 0),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("set/images/test/a.png", sandbox.read("in.png"));
        sandbox.write(labels, text);
        assert_eq!(
            sandbox.run("resize set/images/test --in-place --size 50%").status,
            Some(status),
            "{labels}: {text}"
        );
    }
}
