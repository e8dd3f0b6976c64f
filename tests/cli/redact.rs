//! `redact`, and regions that come from files.

use std::fs::File;
use std::time::{Duration, SystemTime};

use gpublur::{Channels, Depth};

use crate::files::contains;
use crate::files::metadata::{as_stored, camera_jpeg, profile};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::{Ran, Sandbox, small_picture};

const BOXES: &str = "--box 4,6,10.5,12 --box 24,15,8,6";
const CSV: &str = "file,x,y,w,h,class,score\nsub/a.png,4,6,10.5,12,face,0.9\nsub/a.png,24,15,8,6,plate,0.5\n";
const COCO: &str = r#"{
 "images": [{"id": 7, "file_name": "sub/a.png", "width": 40, "height": 30}],
 "annotations": [
  {"image_id": 7, "category_id": 0, "bbox": [4, 6, 10.5, 12], "score": 0.9, "segmentation": [[1, 2]]},
  {"image_id": 7, "category_id": 1, "bbox": [24, 15, 8, 6], "score": 0.5}
 ],
 "categories": [{"id": 0, "name": "face"}, {"id": 1, "name": "plate"}]
}"#;
const YOLO: &str = "0 0.23125 0.4 0.2625 0.4 0.9\n1 0.6 0.5 0.8 0.5 0.8 0.7 0.6 0.7 0.5\n";

fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save("set/sub/a.png", &Picture::paint([40, 30], Channels::Rgb, Depth::U8, |_, _, _| 1.0));
    sandbox.write("labels/classes.txt", "face\nplate\n");
    sandbox
}

/// The one image, redacted by labels of this kind.
fn by_labels(sandbox: &Sandbox, kind: &str, labels: impl AsRef<[u8]>, options: &str) -> Ran {
    let (file, path) = match kind {
        "yolo" => ("labels/sub/a.txt".into(), "labels".into()),
        _ => (format!("boxes.{kind}"), format!("boxes.{kind}")),
    };
    sandbox.write(file, labels);
    _ = std::fs::remove_dir_all(sandbox.path("out"));
    sandbox.run(&format!("redact set out --boxes {path} {options}"))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn label_files_work_as_people_save_them() {
    let sandbox = planted();
    let clean = sandbox.ok(&format!("redact set/sub/a.png - {BOXES}")).stdout;
    let european = |text: &str| text.replace(',', ";").replace("0.", "0,");
    let mut variants: Vec<(&str, Vec<u8>)> = Vec::new();
    for (kind, text) in [("csv", CSV), ("json", COCO), ("yolo", YOLO)] {
        let spellings = [
            text.into(),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\n{}", text.replace('\n', "\n \n")),
            text.trim().into(),
        ];
        variants.extend(
            spellings.map(|text: String| (kind, text.into())).into_iter().chain([(kind, utf16(text))]),
        );
    }
    let others = [
        ("csv", CSV.replace(',', "\t")),
        ("csv", CSV.replacen("sub/a.png", "set/sub/A.PNG", 1) + "D:\\sub\\a,,,,"),
        ("txt", CSV.replace(',', "\t")),
        ("csv", format!("sep=;\n{}", european(CSV))),
        ("csv", format!("Faces, March\n\n{CSV},,,,,,\n{CSV}")),
        ("csv", CSV.replace(',', " , ").replace("10.5", "\"10.5\"").replace(", \"", ",\"")),
        ("csv", CSV.replace("sub/", ".\\set\\sub\\")),
        ("csv", CSV.replace("sub/", "D:\\work\\photos\\sub\\")),
        ("csv", "Note,YMAX,X Max,Width,height,File_Name,ymin,xmin\n\"a, b\",18,14.5,40,30,sub/a.png,6,4\n,21,32,40,30,sub/a.png,15,24".into()),
        ("json", COCO.replace("sub/", "sub\\\\").replace("\"image_id\": 7", "\"image_id\": \"7\"").replace('\n', "")),
        ("json", r#"[{"image_id": 1, "file_name": "sub/a.png", "bbox": [4, 6, 10.5, 12]}, {"image_id": 1, "bbox": ["24", 15, 8, 6]}]"#.into()),
        ("yolo", YOLO.replace(' ', "\t")),
        ("yolo", YOLO.replace(' ', ", ")),
        ("yolo", format!("# by hand\n{}", YOLO.replace('.', ","))),
    ];
    for (kind, labels) in variants.into_iter().chain(others.map(|(kind, text)| (kind, text.into()))) {
        let ran = by_labels(&sandbox, kind, &labels, "");
        assert!(
            ran.status == Some(0) && ran.stderr.is_empty() && sandbox.read("out/sub/a.png") == clean,
            "{}\n{ran:?}",
            labels.escape_ascii()
        );
    }
}

#[test]
fn a_label_that_does_not_parse_or_fit_names_its_file_and_line() {
    let sandbox = planted();
    for (kind, labels, words) in [
        ("csv", format!("Title\n\n{CSV}\nsub/a.png,1,2,three,4\n"), ["boxes.csv: line 7", "'three'"]),
        ("csv", format!("{CSV}sub/a.png,1,2\n"), ["line 4", "missing"]),
        ("csv", CSV.replace("10.5", "10,5"), ["line 2", "decimal commas"]),
        ("csv", CSV.replace("face", "\"face"), ["line 2", "quote"]),
        ("csv", "file;x;y;w;h\nsub/a.png;1.024;6;10;12".into(), ["line 2", "thousands"]),
        ("csv", "file,x,y,w,h\nsub/a.png,0.1,0.2,0.3,0.4".into(), ["line 2", "fractions"]),
        ("csv", "file,x,y,w,h,xmin,ymin,xmax,ymax".into(), ["line 1", "both"]),
        ("csv", "file,xmin,ymin,xmax,ymax\nsub/a.png,9,9,4,4".into(), ["line 2", "wrong way round"]),
        ("csv", "sub/a.png,4,6,10,12".into(), ["boxes.csv", "no header"]),
        ("csv", CSV.replace(",24,", ",240,"), ["boxes.csv, line 3", "touches no pixel"]),
        ("json", COCO.replace("24, 15,", "24,"), ["boxes.json: line 5", "length 3"]),
        ("json", COCO.replacen("\"image_id\": 7", "\"image_id\": 8", 1), ["line 4", "image_id 8"]),
        ("json", COCO[..200].into(), ["line 5", "EOF"]),
        ("json", COCO.replace("[[1, 2]]", &"[".repeat(100_000)), ["line 4", "nest 64"]),
        ("json", COCO.replace("40, \"height\": 30", "30, \"height\": 40"), ["is for a 30×40", "orientation"]),
        ("yolo", format!("{YOLO}\n0 0.5 0.5 0.1"), ["labels/sub/a.txt: line 4", "YOLO line"]),
        ("yolo", "0\t0.5\t0.5\t0.2\t0.2\t0.9\t0".into(), ["line 1", "triangle"]),
        ("csv", "file,x,y,w,h\nsub/a.png,0,0.2,1.002,0.4".into(), ["line 2", "fractions"]),
        (
            "csv",
            "file,width,height,xmin,ymin,xmax,ymax\nsub/a.png,80,60,4,4,9,9".into(),
            ["is for a 80×60", "40×30"],
        ),
        ("json", COCO.replace("\"score\": 0.5", "\"attributes\": {\"rotation\": 45}"), ["line 5", "rotated"]),
        ("yolo", "0 20 15 8 6".into(), ["line 1", "not a fraction"]),
        ("yolo", "0 0.5 0.5 0.2 0.2 0.9 1".into(), ["line 1", "triangle"]),
    ] {
        by_labels(&sandbox, kind, &labels, "--unlabelled copy").expect(1, &words);
        assert!(!sandbox.path("out").exists(), "{labels}");
    }
    File::create(sandbox.path("huge.csv")).unwrap().set_len(3 << 30).unwrap();
    sandbox.run("redact set out --boxes huge.csv").expect(1, &["huge.csv", "2 GiB"]);
}

#[test]
fn mutated_label_files_are_refused_or_read() {
    let pieces = [
        "\"", ",", ";", "\n", "\r", "\t", ".", "-", "#", "\\", "[", "}", "é", "\u{feff}", "\0", "1e999",
        "nan", "",
    ];
    for (seed, text) in [CSV, COCO, YOLO].into_iter().enumerate() {
        let is_read = |round: &usize| {
            let pick =
                |draw: usize, len: usize| (random(seed as u64, round * 12 + draw) * len as f64) as usize;
            let mut file = text.as_bytes().to_vec();
            for change in 0..1 + round % 4 {
                let at = pick(3 * change, file.len());
                file.splice(
                    at..file.len().min(at + pick(3 * change + 1, 4)),
                    pieces[pick(3 * change + 2, pieces.len())].bytes(),
                );
            }
            crate::support::labels_parse(&file)
        };
        assert!((100..4900).contains(&(0..5000).filter(is_read).count()));
    }
}

#[test]
fn class_and_score_filter_the_labels() {
    let sandbox = planted();
    let face = sandbox.ok("redact set/sub/a.png - --box 4,6,10.5,12").stdout;
    for (kind, labels) in [("csv", CSV), ("json", COCO), ("yolo", YOLO)] {
        for options in ["--class Face", "--min-score 0.6", "--class face,plate --min-score 0.9"] {
            by_labels(&sandbox, kind, labels, options).expect(0, &[]);
            assert!(sandbox.read("out/sub/a.png") == face, "{kind} {options}");
        }
        by_labels(&sandbox, kind, labels, "--class faces").expect(2, &["--class", "face, plate"]);
        by_labels(&sandbox, kind, labels, "--min-score 50").expect(2, &["--min-score"]);
    }
}

#[test]
fn an_image_with_no_labels_is_never_written_in_silence() {
    let sandbox = planted();
    // A namesake of the one that has labels.
    sandbox.save("set/a.png", &small_picture());
    for (kind, labels) in [("csv", CSV), ("json", COCO), ("yolo", YOLO)] {
        by_labels(&sandbox, kind, labels, "").expect(1, &["set/a.png", "no entry", "--unlabelled copy"]);
        assert_eq!(sandbox.list("out"), ["sub/a.png"]);
        by_labels(&sandbox, kind, labels, "--unlabelled copy --invert")
            .expect(0, &["1 of them with no labels"]);
        assert_eq!(sandbox.open("out/a.png"), small_picture());
    }
    by_labels(&sandbox, "csv", CSV.replace("sub/", ""), "").expect(1, &["set/sub/a.png", "(it has a.png)"]);
    sandbox.write("other.csv", CSV.replace("sub/", "train/"));
    sandbox.run("redact set/a.png one.png --boxes other.csv").expect(0, &["warning", "train/a.png"]);
    sandbox.save("case/a.png", &small_picture());
    sandbox.save("case/A.png", &small_picture());
    for other in ["A.png", &sandbox.path("set/a.png").to_string_lossy()] {
        sandbox.write("other.csv", CSV.replace("sub/a.png", other));
        sandbox.run("redact case/a.png two.png --boxes other.csv").expect(1, &["no entry"]);
    }
    // These say that there is nothing to hide.
    sandbox.write("labels/a.txt", "");
    by_labels(&sandbox, "yolo", YOLO, "").expect(0, &[]);
    by_labels(&sandbox, "csv", format!("{CSV}a.png,,,,"), "").expect(0, &[]);
    assert_eq!(sandbox.open("out/a.png"), small_picture());
}

#[test]
fn part_of_a_set_gets_the_labels_that_the_whole_set_would() {
    let sandbox = planted();
    sandbox.write("set/a.png", sandbox.read("set/sub/a.png"));
    sandbox.write("labels/a.txt", "0 0.9 0.9 0.1 0.1");
    let own = sandbox.ok(&format!("redact set/sub/a.png - {BOXES}")).stdout;
    by_labels(&sandbox, "yolo", YOLO, "").expect(0, &[]);
    assert!(sandbox.ok("redact set/sub/a.png - --boxes labels").stdout == own);
    sandbox.ok("redact set/sub part --boxes labels");
    assert!(sandbox.read("part/a.png") == own);
    assert!(sandbox.ok("redact set/sub/../a.png - --boxes labels").stdout == sandbox.read("out/a.png"));

    sandbox.write("both.csv", format!("{CSV}a.png,34,25,4,3,face,1\n"));
    let ran = sandbox
        .run("redact set/sub/a.png - --boxes both.csv")
        .expect(0, &["warning", "of a.png in both.csv"]);
    assert!(ran.stdout == sandbox.ok(&format!("redact set/sub/a.png - {BOXES} --box 34,25,4,3")).stdout);

    // A folder within one of its own name, and a namesake beside them.
    for name in ["sub/a.png", "sub/sub/a.png", "a.png"] {
        sandbox.write(name, sandbox.read("set/a.png"));
    }
    sandbox.ok("redact sub nested --boxes labels");
    assert!(
        sandbox.read("nested/a.png") == sandbox.read("out/a.png") && sandbox.read("nested/sub/a.png") == own
    );

    // Nothing now shows which folder the labels mirror.
    std::fs::remove_file(sandbox.path("set/a.png")).unwrap();
    sandbox.run("redact set/sub part --boxes labels").expect(1, &["more than one", "a and sub/a"]);
}

#[test]
fn what_hides_next_to_nothing_is_warned_of_and_reported() {
    let sandbox = planted();
    sandbox.run("redact in.png out.png --box 0.1,0.1,0.5,0.5").expect(1, &["10%"]);
    assert!(!sandbox.path("out.png").exists());
    let ran =
        sandbox.run("in.png out.png -r 1 --box 0.1,0.1,0.5,0.5 --report -").expect(0, &["warning", "10%"]);
    assert!(ran.json_lines()[0]["warnings"][0].as_str().unwrap().contains("10%"));
    sandbox.ok("redact in.png out.png --box 0,0,1,1 --circle 0.5%,0.5%,1");
    by_labels(&sandbox, "csv", format!("{CSV}sub/a.png,0.1,0.1,0.5,0.5,face,1"), "").expect(0, &["10%"]);
    let ran = by_labels(&sandbox, "csv", CSV.replace("a.png", "b.png"), "--unlabelled copy --report -");
    assert_eq!(ran.json_lines()[0]["unlabelled"], true);
}

#[test]
fn masks_go_by_path_and_stem_and_resume_looks_at_them() {
    let sandbox = planted();
    let mask = |size| {
        Picture::paint(size, Channels::GreyAlpha, Depth::U8, |x, _, c| f64::from((x < 10) == (c == 1)))
    };
    sandbox.save("masks/sub/a.tif", &mask([40, 30]));
    sandbox.write("labels/sub/a.txt", "0 0.1 0.1 0.1 0.1");
    let line = "redact set out --mask masks --boxes labels --class face --resume";
    sandbox.ok(line);
    assert_eq!(sandbox.read("out/sub/a.png"), sandbox.ok("redact set/sub/a.png - --box 0,0,10,30").stdout);
    for source in ["masks/sub/a.tif", "labels/sub/a.txt", "labels/classes.txt"] {
        sandbox.run(line).expect(0, &["1 up to date"]);
        let earlier = SystemTime::now() - Duration::from_secs(60);
        File::open(sandbox.path(source)).unwrap().set_modified(earlier).unwrap();
        sandbox.ok(line);
    }
    sandbox.save("opaque.png", &Picture::paint([40, 30], Channels::Rgba, Depth::U8, |_, _, _| 1.0));
    sandbox
        .run("redact in.png out.png --mask opaque.png --invert")
        .expect(1, &["opaque.png", "without alpha"]);
    sandbox.save("small.png", &mask([20, 30]));
    sandbox.run("in.png out.png --radius 2 --mask small.png").expect(1, &["in.png", "small.png", "20×30"]);
}

#[test]
fn a_region_must_be_given_whole() {
    let sandbox = Sandbox::new();
    for (line, word) in [
        ("redact in.png out.png", "--box"),
        ("redact in.png out.png --box 1,2,3", "4 values"),
        ("redact in.png out.png --box 1,2,-3,4", "above 0"),
        ("redact in.png out.png --polygon 1,2,3,4", "three corners"),
        ("redact in.png out.png --box 1,2,3,4 --style blur --color red", "--color"),
        ("redact in.png out.png --boxes 1,2,3,4", "write --box"),
        ("in.png out.png --radius 2 --invert", "need a region"),
    ] {
        sandbox.run(line).expect(2, &[word]);
    }
}

on_both_devices! {
    fn a_box_lands_on_the_same_place_in_every_orientation(sandbox) {
        let shown = Picture::paint([48, 32], Channels::Rgb, Depth::U8, |x, y, _| if (8..24).contains(&x) && y < 8 { 1.0 } else { 0.5 });
        (1..=8).for_each(|tag| sandbox.write(format!("set/{tag}.jpg"), camera_jpeg(&as_stored(&shown, tag), tag, &profile())));
        for codecs in ["cpu", "gpu"] {
            let mut command = sandbox.command("redact set out --box 8,0,16,8 --color #808080 --then reduce --op min,max");
            let ran = Ran::of(command.env("GPUBLUR_CODECS", codecs), &[]).expect(0, &[]);
            assert_eq!(ran.text(), "128 128 128 128 128 128\n".repeat(8));
            assert!(!contains(&sandbox.read("out/6.jpg"), b"Acme"));
        }
        assert!(contains(&sandbox.ok("redact set/6.jpg - --box 8,0,16,8 --metadata keep").stdout, b"Acme"));
    }

    fn images_that_differ_only_inside_a_fill_give_the_same_bytes(sandbox) {
        for seed in [1, 2] {
            let level = |x: usize, y: usize, c: usize| random(if x < 9 && y < 9 { seed } else { 0 }, (y * 40 + x) * 4 + c);
            sandbox.save(&format!("{seed}.png"), &Picture::paint([40, 30], Channels::Rgba, Depth::U16, level));
        }
        for format in ["png", "jpg", "webp", "tif"] {
            let [first, second] = [1, 2].map(|seed| sandbox.ok(&format!("redact {seed}.png - -q --box 0,0,8.01,8.01 --feather 4 --format {format}")).stdout);
            assert!(first == second, "{format}");
        }
    }
}
