//! Each label format hides what the same shape would if it were typed, or is refused with the reason.

use gpublur::{Channels, Depth};

use crate::files::metadata::{as_stored, camera_jpeg};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::{Ran, Sandbox, small_picture};

const BOX: &str = "--box 4,6,12,9";
/// The pixels from 4 to 16 and from 6 to 15, whether they are counted from 0 or from 1.
const VOC_BOX: &str = "--box 3,5,14,11";
const TURNED: &str = "--polygon 14.5,4.5,14.5,16.5,5.5,16.5,5.5,4.5";
const TRIANGLE: &str = "--polygon 4,6,16,6,4,15";
const YOLO: &str = "0 0.25 0.35 0.3 0.3\n";
const VOC: &str = "<?xml version=\"1.0\"?>\n<annotation><folder>x</folder><filename>a.png</filename>\n<size><width>40</width><height>30</height><depth>3</depth></size>\n<object><name>face</name><bndbox><xmin>4</xmin><ymin>6</ymin><xmax>16</xmax><ymax>15</ymax></bndbox></object></annotation>\n";
const LABELME: &str = r#"{"version": "5.4.1", "flags": {},
 "shapes": [{"label": "face", "points": [[16.0, 15.0], [4.0, 6.0]], "group_id": null, "shape_type": "rectangle"}],
 "imagePath": "..\\set\\a.png", "imageData": null, "imageHeight": 30, "imageWidth": 40}"#;
const CVAT: &str = "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<annotations><version>1.1</version>\n<image id=\"0\" name=\"a.png\" width=\"40\" height=\"30\">\n<box label=\"face\" occluded=\"0\" xtl=\"4.00\" ytl=\"6.00\" xbr=\"16.00\" ybr=\"15.00\" z_order=\"0\"></box></image></annotations>\n";
const INSTANCES: &str = r#"{"images": [{"id": 9, "file_name": "a.png", "width": 40, "height": 30}], "annotations": [], "categories": [{"id": 1, "name": "face"}]}"#;

fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save("set/a.png", &Picture::noise([40, 30], Channels::Rgb, Depth::U8, 1));
    sandbox.write("instances.json", INSTANCES);
    sandbox
}

/// Redacts the set by one label file, or by the folder that it is in.
fn by(sandbox: &Sandbox, name: &str, labels: impl AsRef<[u8]>, options: &str) -> Ran {
    sandbox.script("rm -rf out labels");
    sandbox.write(name, labels);
    sandbox.run(&format!("redact set out --boxes {} {options}", name.split('/').next().unwrap()))
}

fn forms() -> Vec<(&'static str, String, &'static str, &'static str)> {
    let table = |text: &str| format!("file,{}\n", text.replace('\n', "\na.png,"));
    vec![
        ("labels/a.xml", VOC.into(), "--class face", VOC_BOX),
        ("labels/a.xml", VOC.replace("object", "Object"), "--class face", VOC_BOX),
        ("labels/a.json", LABELME.into(), "--class face", BOX),
        (
            "labels/a.json",
            LABELME.replace("rectangle", "polygon").replace("[16.0, 15.0]", "[16, 6], [4, 15]"),
            "",
            TRIANGLE,
        ),
        (
            "labels/a.json",
            LABELME.replace("rectangle", "circle").replace("4.0, 6.0", "16, 10"),
            "",
            "--circle 16,15,5",
        ),
        ("cvat.xml", CVAT.into(), "--class face", BOX),
        ("cvat.xml", CVAT.replace("z_order", "rotation=\"90\" z_order"), "", TURNED),
        (
            "cvat.xml",
            CVAT.replace("<box ", "<polygon points=\"4,6;16,6;4,15\" ").replace("/box", "/polygon"),
            "",
            TRIANGLE,
        ),
        (
            "results.json",
            r#"[{"image_id": 9, "category_id": 1, "bbox": [4, 6, 12, 9], "score": 0.9}]"#.into(),
            "--images instances.json --class face",
            BOX,
        ),
        ("t.csv", table("left,top,right,bottom\n4,6,16,15"), "", BOX),
        ("t.csv", table("x1,y1,x2,y2,x3,y3,x4,y4\n4,6,16,6,16,15,4,15"), "", BOX),
        ("t.csv", table("x,y,width,height,detection_id\n10,10.5,12,9,f3"), "", BOX),
        ("t.csv", table("cx,cy,w,h,rotation\n10,10.5,12,9,90"), "", TURNED),
        (
            "labels/a.txt",
            "0 0.25 0.35 0.3 0.3 0.25 0.25 0.6 0 0 0.3 0.2 0.3 0.7 0.3 0.45 0.6 0 0 0.2 0 0 0.3\n".into(),
            "",
            BOX,
        ),
        ("labels/a.txt", "0 0.25 0.35 0.3 0.3 0.2 0.3 2 0.3 0.3 2 0.25 0.4 1 0 0 0\n".into(), "", BOX),
    ]
}

#[test]
fn each_format_hides_what_the_typed_shape_does_however_it_was_saved() {
    let sandbox = planted();
    for (name, text, options, shape) in forms() {
        let typed = sandbox.ok(&format!("redact set/a.png - {shape}")).stdout;
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let spellings =
            [text.clone(), format!("\u{feff}{text}"), text.replace('\n', "\r\n"), format!("\n{text}\n\n")];
        for labels in spellings.map(String::into_bytes).into_iter().chain([utf16]) {
            let ran = by(&sandbox, name, &labels, &format!("{options} --report -"));
            assert!(ran.status == Some(0) && sandbox.read("out/a.png") == typed, "{text}\n{}", ran.stderr);
            assert_eq!(ran.json_lines()[0]["shapes"], 1);
        }
    }
}

#[test]
fn what_could_move_a_shape_and_is_not_understood_stops_the_file() {
    let sandbox = planted();
    let laughs: String =
        (1..9).map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10))).collect();
    for (name, labels, words) in [
        ("t.csv", "file,x,y,w,h,units\na.png,4,6,12,9,mm".into(), "units"),
        ("t.csv", "file,cx,cy,w,h,angle\na.png,14,16,12,9,1.2".into(), "radians"),
        ("cvat.xml", CVAT.replace("<box", "<cuboid").replace("/box", "/cuboid"), "unknown type"),
        ("labels/a.json", LABELME.replace("rectangle", "spline"), "unknown type"),
        ("labels/a.xml", VOC.replace(">40<", ">80<"), "80×30"),
        ("dlib.xml", "<dataset><images/></dataset>".into(), "dlib"),
        (
            "s.json",
            r#"[{"annotations": [{"result": [{"from_name": "a", "to_name": "b"}]}]}]"#.into(),
            "Label Studio",
        ),
        ("deep.xml", format!("<annotation>{}", "<a>".repeat(100_000)), "nest"),
        (
            "laughs.xml",
            format!("<!DOCTYPE a [<!ENTITY e0 \"ha\">{laughs}]><annotation>&e8;</annotation>"),
            "laughs.xml",
        ),
        (
            "data.yaml",
            (1..12).fold("a0: &a0 [x]\n".into(), |text: String, n| {
                format!("{text}a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))
            }),
            "alias",
        ),
        ("data.yaml", format!("names: {}", "[".repeat(100_000)), "data.yaml"),
    ] {
        let labels: String = labels;
        let ran = by(&sandbox, name, &labels, "--unlabelled copy");
        assert!(
            matches!(ran.status, Some(1 | 2))
                && ran.stderr.contains(words)
                && !sandbox.path("out/a.png").exists(),
            "{labels:.200}\n{}",
            ran.stderr
        );
    }
}

#[test]
fn mutations_of_each_format_are_refused_or_read() {
    for (seed, (_, text, ..)) in forms().into_iter().enumerate() {
        let read = |round: &usize| {
            let mut bytes = text.clone().into_bytes();
            let chance = |draw| random(seed as u64, 2 * round + draw);
            bytes[(chance(0) * text.len() as f64) as usize] =
                b"09-e.,;\"<>[]\n \xff"[(chance(1) * 15.0) as usize];
            crate::support::labels_parse(&bytes)
        };
        assert!((0..300).filter(read).count() < 300, "{text}");
    }
}

#[test]
fn an_ultralytics_set_is_taken_as_it_lies() {
    let sandbox = planted();
    sandbox.write("data/data.yaml", "path: ../elsewhere\ntrain: images/train\nval: images/val\nkpt_shape: [1, 2]\nnames:\n  0: face\ndownload: touch ran\n");
    for split in ["train", "val"] {
        sandbox.write(format!("data/images/{split}/a.png"), sandbox.read("set/a.png"));
        sandbox.write(
            format!("data/labels/{split}/a.txt"),
            if split == "val" { "" } else { "0 0.25 0.35 0.3 0.3 0.2 0.3\n" },
        );
    }
    sandbox.script("tar cf data/all.tar set; gzip < set/a.png > data/notes.txt; echo CC0 > data/LICENSE");
    sandbox
        .run("redact data out --boxes data/data.yaml --class face --copy-other-files")
        .expect(0, &["all.tar", "notes.txt"]);
    assert_eq!(
        sandbox.list("out"),
        [
            "LICENSE",
            "data.yaml",
            "images/train/a.png",
            "images/val/a.png",
            "labels/train/a.txt",
            "labels/val/a.txt"
        ]
    );
    assert!(
        sandbox.read("out/images/train/a.png") == sandbox.ok(&format!("redact set/a.png - {BOX}")).stdout
    );
    assert!(
        sandbox.open("out/images/val/a.png") == sandbox.open("set/a.png") && !sandbox.path("ran").exists()
    );
}

#[test]
fn an_image_that_may_have_labels_is_never_copied_bare() {
    let sandbox = planted();
    let typed = sandbox.ok(&format!("redact set/a.png - {BOX}")).stdout;
    sandbox.script("mkdir set/day1; mv set/a.png set/day1");
    by(&sandbox, "labels/a.txt", YOLO, "--unlabelled copy").expect(0, &[]);
    assert!(sandbox.read("out/day1/a.png") == typed);
    by(&sandbox, "labels/other/a.txt", YOLO, "--unlabelled copy")
        .expect(1, &["other/a", "not among the inputs"]);
    sandbox.script("cp -r set/day1 set/day2");
    by(&sandbox, "labels/a.txt", YOLO, "--unlabelled copy").expect(1, &["another image"]);
    assert!(sandbox.list("out").is_empty());
    sandbox.script("mv set/day2/a.png set/day2/b.png");
    by(&sandbox, "a.txt", YOLO, "").expect(1, &["b.png", "a.txt"]);
    assert_eq!(sandbox.list("out"), ["day1/a.png"]);

    sandbox.script("rm -rf set labels; mkdir set labels; cp in.png set/a.png; cp in.png set/a.jpg; echo > labels/a.txt; echo > labels/a-2.txt");
    sandbox.run("redact set out --boxes labels").expect(1, &["a-2"]);
    let results = r#"[{"image_id": 1, "file_name": "a.png", "bbox": [4, 6, 12, 9]}, {"image_id": 1, "file_name": "a.jpg", "bbox": [20, 20, 5, 5]}]"#;
    by(&sandbox, "r.json", results, "").expect(0, &[]);
    assert!(sandbox.read("out/a.png") == sandbox.ok(&format!("redact in.png - {BOX}")).stdout);
}

#[test]
fn labels_come_from_a_pipe() {
    let sandbox = planted();
    let piped =
        |labels: &str| Ran::of(&mut sandbox.command("redact set/a.png - --boxes -"), labels.as_bytes());
    assert!(
        piped("file,x,y,w,h\na.png,4,6,12,9\n").stdout
            == sandbox.ok(&format!("redact set/a.png - {BOX}")).stdout
    );
    piped("").expect(1, &["empty"]);
}

#[test]
fn stored_coordinates_turn_with_the_photo() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jpg", camera_jpeg(&as_stored(&small_picture(), 6), 6, &[]));
    sandbox.write("l.csv", "file,x,y,w,h\na.jpg,2,3,10,5\n");
    let redact = |options: &str| sandbox.run(&format!("redact a.jpg - --format png {options}"));
    assert!(redact("--boxes l.csv --coordinates stored").stdout == redact("--box 32,2,5,10").stdout);
    redact("--boxes l.csv").expect(0, &["--coordinates"]);
}

#[test]
fn a_class_is_picked_from_a_mask_by_its_index() {
    let sandbox = Sandbox::new().with_data(&["picture.png", "mask_palette_classes.png"]);
    sandbox.run("picture.png out.png -r 3 --mask mask_palette_classes.png").expect(0, &["--class"]);
    sandbox.ok("redact picture.png out.png --color #010203 --mask mask_palette_classes.png --class 1");
    let mask = sandbox.open("mask_palette_classes.png");
    let result = sandbox.open("out.png");
    let hidden: Vec<_> = mask
        .pixels()
        .zip(result.pixels())
        .filter(|(_, pixel)| *pixel == [1.0, 2.0, 3.0])
        .map(|(class, _)| class)
        .collect();
    assert_eq!(hidden, mask.pixels().filter(|&class| class == hidden[0]).collect::<Vec<_>>());
    assert_ne!(hidden[0], [0.0; 3]);
}

#[test]
fn a_stated_size_and_a_second_box_are_not_passed_over() {
    let sandbox = planted();
    let table = |size| format!("file,x,y,w,h,image_width,image_height\na.png,4,6,12,9,{size}\n");
    by(&sandbox, "t.csv", table("40,30"), "").expect(0, &[]);
    by(&sandbox, "t.csv", table("80,60"), "").expect(1, &["80×60"]);
    by(&sandbox, "labels/a.xml", VOC.replace("</object>", "<bndbox/></object>"), "")
        .expect(1, &["more than one"]);
}

#[test]
fn class_names_are_found_where_labelling_tools_put_them() {
    let sandbox = planted();
    sandbox.script(&format!(
        "mkdir -p deep/images; cp set/a.png deep/images; $GPUBLUR redact set/a.png typed.png {BOX}"
    ));
    sandbox.write("deep/labels/a.txt", YOLO);
    sandbox.write("nested/images/a.txt", YOLO);
    sandbox.write("nested/images/classes.txt", "\nface\nplate\n");
    sandbox.write("darknet/obj_train_data/images/a.txt", YOLO);
    sandbox.write("darknet/obj.names", "face\n");
    // The root is that of the set which this one is a copy of, and no label is of the second class.
    sandbox.script("cp -r deep original");
    let root = sandbox.path("original");
    sandbox
        .write("deep/data.yaml", format!("path: {}\ntrain: images\nnames: [face, tattoo]\n", root.display()));
    for labels in
        ["nested --class face", "darknet/obj_train_data --class face", "deep/data.yaml --class face,tattoo"]
    {
        sandbox.script(&format!("rm -rf out; $GPUBLUR redact deep out --boxes {labels}"));
        assert!(sandbox.open("out/images/a.png") == sandbox.open("typed.png"), "{labels}");
    }
}

#[test]
fn what_stays_visible_is_named() {
    let sandbox = planted();
    let table = "file,x,y,w,h,class,score\na.png,4,6,12,9,number\u{a0}plate,0.5\na.png,0,0,2,2,number-plate,0.5\nb.png,0,0,2,2,car,0.5\n";
    sandbox.write("t.csv", table);
    let redact =
        |more| sandbox.shell(&format!("$GPUBLUR redact set out --boxes t.csv --class 'number plate' {more}"));
    redact("").expect(0, &["2 shapes applied", "such as b.png"]);
    redact("--min-score 0.9").expect(0, &["leave none of its labels"]);

    sandbox.write("set/a.json", LABELME.replace("\"imageData\": null", "\"imageData\": \"iVBORw0K\""));
    sandbox.write("set/a.xmp", "<exif:GPSLatitude>48,48N</exif:GPSLatitude>");
    sandbox
        .run("redact set clean --boxes set --copy-other-files --format jpg")
        .expect(0, &["GPS", "1 label file rewritten"]);
    assert_eq!(sandbox.list("clean"), ["a.jpg", "a.json"]);
    assert!(String::from_utf8(sandbox.read("clean/a.json")).unwrap().contains("a.jpg"));
    sandbox.run("redact set out --boxes set").expect(0, &["a.json", "stays unredacted"]);
    sandbox.run("redact set --in-place --boxes set").expect(0, &[]);
    assert_eq!(sandbox.read("set/a.json"), LABELME.as_bytes());
}
