//! Labels reach their own image in full, and no image passes while labels that may be its own go unused.

use crate::support::sandbox::Sandbox;

const BOX: &str = "--box 4,6,12,9";
const YOLO: &str = "0 0.25 0.35 0.3 0.3\n";

fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("mkdir set; cp in.png set/a.png; cp in.png set/b.png");
    sandbox
}

fn typed(sandbox: &Sandbox, shape: &str) -> Vec<u8> {
    sandbox.ok(&format!("redact in.png - {shape}")).stdout
}

fn labelme(image: &str) -> String {
    let shape = r#"{"label": "face", "points": [[4, 6], [16, 15]], "shape_type": "rectangle"}"#;
    format!(r#"{{"shapes": [{shape}], "imagePath": "{image}"}}"#)
}

fn coco(image: &str, class: &str) -> String {
    format!(
        r#"{{"images": [{{"id": 1, "file_name": "{image}"}}], "categories": [{{"id": 1, "name": "{class}"}}],
        "annotations": [{{"image_id": 1, "category_id": 1, "bbox": [4, 6, 12, 9]}}]}}"#
    )
}

#[test]
fn a_score_and_a_track_may_follow_every_kind_of_line() {
    let sandbox = planted();
    let polygon = "0 0.1 0.5 0.4 0.5 0.4 0.2 0.1 0.2";
    let pose = "0 0.25 0.35 0.3 0.3 0.2 0.3 0.9 0.3 0.3 0.8 0.25 0.4 0.7 0.2 0.4 0.9 0.3 0.4 0.6";
    for shape in [YOLO.trim(), polygon, pose] {
        for end in ["", " 0.9", " 12", " 0.9 12"] {
            sandbox.write("labels/a.txt", format!("{shape}{end}\n"));
            let hidden = sandbox.ok("redact set/a.png - --boxes labels --min-score 0.5").stdout;
            assert!(hidden == typed(&sandbox, BOX), "{shape}{end}");
        }
    }
    // Track 1 could be a fifth corner, so the four are hidden whatever else is.
    sandbox.write("labels/a.txt", format!("{polygon} 0.9 1\n"));
    sandbox.ok("redact set/a.png out.png --boxes labels");
    assert!(sandbox.ok(&format!("redact out.png - {BOX}")).stdout == sandbox.read("out.png"));
}

#[test]
fn a_file_for_one_image_is_used_whatever_name_it_states() {
    let sandbox = planted();
    let hidden = typed(&sandbox, BOX);
    sandbox.write("a.json", labelme("IMG_0001.jpg"));
    assert!(sandbox.ok("redact set/a.png - --boxes a.json").stdout == hidden);
    sandbox.run("redact set out --boxes a.json --unlabelled copy").expect(0, &["1 of them with no labels"]);
    assert!(sandbox.read("out/a.png") == hidden);
    assert!(sandbox.run("redact in.png - --boxes a.json").expect(0, &["IMG_0001.jpg"]).stdout == hidden);

    sandbox.write("other.json", labelme("b.png"));
    sandbox.run("redact set/a.png - --boxes other.json").expect(1, &["no entry for a.png"]);
}

#[test]
fn nothing_is_let_through_beside_unused_labels_of_a_like_name() {
    for (name, text, boxes) in [
        ("labels/a_png.rf.5f3c.txt", YOLO.into(), "labels"),
        ("labels/5f3c-a.txt", YOLO.into(), "labels"),
        ("labels/renamed.json", labelme("a.png"), "labels"),
        ("labels/a.xml", String::new(), "labels"),
        ("labels/a.png.json", r#"{"objects": [{"geometryType": "rectangle"}]}"#.into(), "labels"),
        ("one.json", labelme("IMG_0001.jpg"), "one.json"),
        ("one.json", coco("IMG_0001.jpg", "face"), "one.json"),
    ] {
        let sandbox = planted();
        sandbox.write(name, &text);
        // A lone image takes a LabelMe file as its own, and a list may be for a part of a set.
        let runs: &[&str] = match name {
            "one.json" if text.contains("shapes") => &["set out"],
            "one.json" => &["set/a.png out/a.png"],
            _ => &["set out", "set/a.png out/a.png"],
        };
        for paths in runs {
            for option in ["", "--unlabelled copy"] {
                let ran =
                    sandbox.run(&format!("redact {paths} --boxes {boxes} {option}")).expect(1, &["a.png"]);
                let about_a = ran.stderr.lines().find(|line| line.contains("set/a.png")).unwrap();
                assert!(
                    !about_a.contains("--unlabelled") && !sandbox.path("out/a.png").exists(),
                    "{about_a}"
                );
            }
        }
    }
}

#[test]
fn only_one_image_s_yolo_file_is_empty_on_purpose() {
    let sandbox = planted();
    for (name, text) in
        [("l.xml", ""), ("l.json", "\n"), ("gt.txt", ""), ("l.txt", ""), ("l.csv", "frame,x,y,w,h\n")]
    {
        sandbox.write(name, text);
        let ran = sandbox.run(&format!("redact set out --boxes {name}"));
        assert!(
            ran.status > Some(0) && ran.stderr.contains(name) && !sandbox.path("out").exists(),
            "{ran:?}"
        );
    }
    sandbox.run("redact set/a.png out.png --boxes l.xml").expect(1, &["empty"]);
    sandbox.ok("redact set/a.png out.png --boxes l.txt");
}

#[test]
fn an_image_needs_labels_in_any_one_of_several_files() {
    let sandbox = planted();
    sandbox.write("train.json", coco("a.png", "face"));
    sandbox.write("val.json", coco("b.png", "plate"));
    let line = "redact set out --boxes train.json --boxes val.json --class face,plate";
    sandbox.ok(line);
    assert!(["out/a.png", "out/b.png"].iter().all(|name| sandbox.read(name) == typed(&sandbox, BOX)));
    sandbox.script("cp in.png set/c.png");
    sandbox.run(&format!("{line} --resume")).expect(1, &["no entry for c.png", "2 up to date"]);
}

#[test]
fn a_set_with_no_poses_has_polygons_and_its_folders_may_be_links() {
    let sandbox = planted();
    let corner = |index: u8| {
        let (sin, cos) = (f64::from(index) * 20.0).to_radians().sin_cos();
        [0.5 + 0.2 * cos, 0.5 + 0.2 * sin].map(|share| (share * 100.0).round())
    };
    let numbers: Vec<f64> = (0..19).flat_map(corner).collect();
    let line: String = numbers.iter().map(|number| format!(" {}", number / 100.0)).collect();
    let shape: Vec<String> = numbers.iter().map(|number| format!("{number}%")).collect();
    sandbox.write("elsewhere/a.txt", format!("0{line}\n"));
    sandbox.write("data/data.yaml", "path: .\ntrain: images/train\nnames: [person]\n");
    sandbox.script(
        "mkdir -p pictures/train data/labels; cp in.png pictures/train/a.png
         ln -s ../pictures data/images; ln -s ../../elsewhere data/labels/train",
    );
    let hidden = typed(&sandbox, &format!("--polygon {}", shape.join(",")));
    for (input, boxes, output) in [
        ("data", "data/data.yaml", "out/images/train/a.png"),
        ("data/images", "data/data.yaml", "out/train/a.png"),
        ("pictures", "data/data.yaml", "out/train/a.png"),
        ("data/images", "data/labels", "out/train/a.png"),
    ] {
        sandbox.script("rm -rf out");
        sandbox.run(&format!("redact {input} out --boxes {boxes}")).expect(0, &[]);
        assert!(sandbox.read(output) == hidden, "{input} {boxes}");
    }
}
