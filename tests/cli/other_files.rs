//! What goes into the folder of a redaction besides the images.

use crate::support::sandbox::Sandbox;

const REDACT: &str = "redact set out --box 1,1,9,9 --copy-other-files";

fn planted(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("set/a.png", sandbox.read("in.png"));
    for (name, text) in files {
        sandbox.write(format!("set/{name}"), text.replace("ROOT", &sandbox.path("set").to_string_lossy()));
    }
    sandbox
}

#[test]
fn only_labels_classes_splits_and_licences_are_copied() {
    let known = [
        ("LICENSE.md", "See https://creativecommons.org/licenses/by/4.0/\r\n"),
        ("boxes.csv", "file;x;y;w;h;note\r\na.png;1;1;9;9;fine\r\n"),
        ("classes.txt", "face\nnumber plate\n"),
        ("data.yaml", "# Faces\ntrain: images\nnames: [face]\n"),
        ("gt/gt.txt", "1,1,10,10,20,20,1,1,1.0\n"),
        ("labels/a.txt", "0 0.5 0.5 0.2 0.2\n"),
        ("labels/b.txt", ""),
        ("train.txt", "./a.png\n"),
        ("val.txt", "000005 -1\n"),
    ];
    let others = [
        ("a.png.json", r#"{"title": "a.png", "geoData": {"latitude": 48.85, "longitude": 2.35}}"#),
        ("a.pgw", "0.5\n0\n0\n-0.5\n448000\n5411000\n"),
        ("a.SRT", "1\n00:00:00,000 --> 00:00:00,033\n[latitude: 48.85]\n"),
        ("track.gpx", "<gpx><wpt lat='48.85' lon='2.35'/></gpx>"),
        ("track.xml", "<kml><coordinates>2.35,48.85</coordinates></kml>"),
        ("places.csv", "file,north,east\na.png,48.85,2.35\n"),
        ("geo.txt", "a.png 2.35 48.85\n"),
        ("test.txt", "48.85,2.35\n"),
        ("flight.yaml", "home: [48.85, 2.35]\n"),
        ("log.txt", "1,7,48.85661,2.35222,35,12\n"),
    ];
    let sandbox = planted(&[&known[..], &others].concat());
    sandbox.ok("set out -r 1 --copy-other-files");
    assert_eq!(sandbox.list("out"), sandbox.list("set"));
    sandbox.run(REDACT).expect(0, &others.map(|(name, _)| name));
    assert_eq!(sandbox.list("out").len(), known.len() + 1);
    for (name, text) in known {
        assert_eq!(sandbox.read(format!("out/{name}")), text.as_bytes(), "{name}");
    }
}

#[test]
fn a_failed_redaction_leaves_no_earlier_picture_in_another_folder() {
    let sandbox = planted(&[]);
    let outside = "--box 100,100,9,9";
    for paths in ["set out", "set/a.png out/a.png"] {
        sandbox.ok("set out -r 0");
        sandbox.run(&format!("redact {paths} {outside} --dry-run")).expect(1, &[]);
        sandbox.run(&format!("{paths} -r 1 {outside}")).expect(1, &[]);
        sandbox.run("redact set/missing.png out/a.png --box 1,1,9,9").expect(1, &[]);
        assert_eq!(sandbox.list("out"), ["a.png"]);
        sandbox.run(&format!("redact {paths} {outside}")).expect(1, &["out/a.png was removed"]);
        assert!(sandbox.list("out").is_empty());
    }
    sandbox.script("cp in.png set/b.png");
    sandbox.run(&format!("redact set/a.png set/b.png {outside}")).expect(1, &[]);
    sandbox.run(&format!("redact set --in-place {outside}")).expect(1, &[]);
    assert_eq!(sandbox.list("set"), ["a.png", "b.png"]);
}

#[test]
fn labels_are_copied_without_links_or_places() {
    let coco = r#"{"licenses": [{"url": "http://cc.org/by"}], "annotations": [{"image_id": 1, "bbox": [1.50, 1, 9, 9]}],
        "images": [{"id": 1, "file_name": "ROOT/a.png", "coco_url": "http://secret/a.png", "gps": [48.85, 2.35]}]}"#;
    let voc = "<annotation><filename>a.png</filename><path>C:\\secret\\a.png</path><latitude>48.85</latitude>\
        <object><name>face</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>";
    let cvat = "<annotations><meta><task><url>http://secret/1</url></task></meta><image name='a.png'>\
        <box xtl='1' ytl='1' xbr='9' ybr='9'><attribute name='gps'>48.85</attribute></box></image></annotations>";
    let sandbox = planted(&[
        ("coco.json", coco),
        ("voc.xml", voc),
        ("cvat.xml", cvat),
        ("a.json", r#"{"shapes": [], "imagePath": "../secret/a.png", "imageData": "secret"}"#),
        (
            "t.csv",
            "At 48.85 north\nfile,x,y,w,h,Lat,Easting,wkt,source\na.png,1,1,9,9,48.85,448.85,POINT(2 48.85),https://secret/a\n",
        ),
        ("data.yaml", "path: /secret\ntrain: ROOT/images\nnames: [face]\ndownload: https://secret/all.zip\n"),
        ("train.txt", "ROOT/a.png\n"),
    ]);
    sandbox.ok(REDACT);
    let copy = |name: &str| String::from_utf8(sandbox.read(format!("out/{name}"))).unwrap();
    assert_eq!(sandbox.list("out"), sandbox.list("set"));
    for name in sandbox.list("out").iter().filter(|name| *name != "a.png") {
        assert!(!["secret", "48.85", "/set/"].iter().any(|word| copy(name).contains(word)), "{}", copy(name));
    }
    assert!(copy("coco.json").contains("http://cc.org/by") && copy("coco.json").contains("[1.50, 1, 9, 9]"));
    assert_eq!(copy("train.txt").trim(), sandbox.path("out/a.png").to_string_lossy());
    for labels in ["coco.json", "voc.xml", "cvat.xml", "t.csv"] {
        let ran = sandbox.run(&format!("redact out/a.png again.png --boxes out/{labels} --report -"));
        assert_eq!(ran.expect(0, &[]).json_lines()[0]["shapes"], 1, "{labels}");
    }
}
