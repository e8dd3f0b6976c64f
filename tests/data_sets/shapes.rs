//! After any chain, each format's label lies on the shape that it was drawn round.

use gpublur::{Channels, Depth};

use super::{json, text, turned_png};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::Sandbox;

const SIZE: [usize; 2] = [120, 80];

/// Returns a file of each format, with its path, for a box with these sides.
fn label_files(sides: [usize; 4]) -> Vec<(&'static str, String)> {
    let [left, top, right, bottom] = sides;
    let [width, height] = [right - left, bottom - top];
    let [l, t, r, b] = [0, 1, 2, 3].map(|side| sides[side] as f64 / SIZE[side % 2] as f64);
    let yolo_box = format!("0 {:.6} {:.6} {:.6} {:.6}", (l + r) / 2.0, (t + b) / 2.0, r - l, b - t);
    let corners = format!("{left},{top},{right},{top},{right},{bottom},{left},{bottom}");
    let coco = |segmentation: String| {
        format!(
            r#"{{"images": [{{"id": 1, "file_name": "a.png", "width": 120, "height": 80}}], "annotations":
            [{{"image_id": 1, "bbox": [{left},{top},{width},{height}], "area": {}, "segmentation": {segmentation}}}]}}"#,
            width * height
        )
    };
    let columns = format!(",{},{height}", 80 - height).repeat(width - 1);
    let cvat = |shape: String| {
        format!("<annotations><image name='a.png' width='120' height='80'>{shape}</image></annotations>")
    };
    let [x, y] = [left + right, top + bottom].map(|twice| twice as f64 / 2.0);
    let turned = format!(
        "xtl='{}' ytl='{}' xbr='{}' ybr='{}' rotation='90'",
        x - height as f64 / 2.0,
        y - width as f64 / 2.0,
        x + height as f64 / 2.0,
        y + width as f64 / 2.0
    );
    vec![
        ("box/a.txt", yolo_box.clone()),
        (
            "pose/a.txt",
            format!("{yolo_box} {:.6} {:.6} 2 0 0 0 {l:.6} {t:.6} 1", (l + r) / 2.0, (t + b) / 2.0),
        ),
        ("rotated/a.txt", format!("0 {l:.6} {t:.6} {r:.6} {t:.6} {r:.6} {b:.6} {l:.6} {b:.6}")),
        (
            "polygon/a.txt",
            format!("0 {l:.6} {t:.6} {:.6} {t:.6} {r:.6} {t:.6} {r:.6} {b:.6} {l:.6} {b:.6}", (l + r) / 2.0),
        ),
        ("boxes.json", coco("[]".into())),
        ("polygons.json", coco(format!("[[{corners}]]"))),
        (
            "runs.json",
            coco(format!(r#"{{"size": [80, 120], "counts": [{},{height}{columns}]}}"#, 80 * left + top)),
        ),
        (
            "voc/a.xml",
            format!(
                "<annotation><size><width>120</width><height>80</height></size><object><name>a</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object></annotation>"
            ),
        ),
        (
            "labelme/a.json",
            format!(
                r#"{{"shapes": [{{"shape_type": "rectangle", "points": [[{left},{top}],[{right},{bottom}]]}}], "imagePath": "../a.png", "imageWidth": 120, "imageHeight": 80}}"#
            ),
        ),
        ("box.xml", cvat(format!("<box xtl='{left}' ytl='{top}' xbr='{right}' ybr='{bottom}'/>"))),
        ("turned.xml", cvat(format!("<box {turned}/>"))),
        (
            "mask.xml",
            cvat(format!(
                "<mask left='{left}' top='{top}' width='{width}' height='{height}' rle='0, {}'/>",
                width * height
            )),
        ),
        ("sizes.csv", format!("file,x,y,w,h\na.png,{left},{top},{width},{height}\n")),
        ("centres.csv", format!("file;cx;cy;w;h\na.png;{x};{y};{width};{height}\n").replace(".5", ",5")),
        ("corners.csv", format!("file,x1,y1,x2,y2,x3,y3,x4,y4\na.png,{corners}\n")),
    ]
}

/// Returns the sides of the pixels whose channel is bright, if there are any.
fn bright_sides(picture: &Picture, channel: usize) -> Option<[usize; 4]> {
    let bright = picture.pixels().enumerate().filter(|(_, pixel)| pixel[channel] > 127.0);
    let each = bright
        .map(|(index, _)| [index % picture.width, index / picture.width])
        .map(|[x, y]| [x, y, x + 1, y + 1]);
    each.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

on_both_devices! {
    fn every_format_follows_random_chains(sandbox) {
        let mut outcomes = [0; 2];
        for seed in 0..16 {
            let pick = |index: usize, end: usize| (random(seed, index) * end as f64) as usize;
            let [left, top] = [4 + pick(0, 80), 4 + pick(1, 45)];
            let sides = [left, top, left + 14 + pick(2, 20), top + 14 + pick(3, 15)];
            let is_inside = |x, y| (sides[0]..sides[2]).contains(&x) && (sides[1]..sides[3]).contains(&y);
            let photo = Picture::paint(SIZE, Channels::Rgb, Depth::U8, |x, y, c| f64::from(c == 0 && is_inside(x, y)));
            sandbox.write("set/a.png", turned_png(&photo, seed as u8 % 8 + 1));
            sandbox.save("set/masks/a.png", &Picture::paint(SIZE, Channels::Grey, Depth::U8, |x, y, _| f64::from(is_inside(x, y))));
            let files = label_files(sides);
            files.iter().for_each(|(name, text)| sandbox.write(format!("set/{name}"), text));
            let step = |index: usize| match pick(index, 3) {
                0 => format!("crop --box {}%,{}%,55%,60%", pick(index + 1, 45), pick(index + 2, 40)),
                _ => {
                    let fit = ["inside", "cover", "contain --background black", "stretch"][pick(index + 3, 4)];
                    format!("resize --size {}x{} --fit {fit}", 70 + pick(index + 1, 60), 70 + pick(index + 2, 60))
                }
            };
            let chain = format!("{} set out --then {} --then {}", step(10), step(20), step(30));
            let options = "--copy-other-files --coordinates stored --class-masks masks --ignore-index 0";
            sandbox.run(&format!("{chain} {options}")).expect(0, &[]);

            let result = sandbox.open("out/a.png");
            let shape = bright_sides(&result, 0);
            outcomes[usize::from(shape.is_some())] += 1;
            let check = |found: Option<[usize; 4]>, name: &str| {
                let is_near = match (found, shape) {
                    (Some(found), Some(shape)) => found.iter().zip(shape).all(|(own, side)| own.abs_diff(side) <= 2),
                    // A sliver may fall between the centres of two pixels.
                    (own, other) => own.or(other).is_none_or(|[left, top, right, bottom]| right - left <= 2 || bottom - top <= 2),
                };
                assert!(is_near, "{name} after {chain}, seed {seed}: {found:?}, not {shape:?}");
            };
            check(bright_sides(&sandbox.open("out/masks/a.png"), 0), "the mask");
            for (name, _) in &files {
                let redact = format!("redact out/a.png found.png --boxes out/{name} --outlines --color #00ff00 --unlabelled copy");
                sandbox.run(&redact).expect(0, &[]);
                check(bright_sides(&sandbox.open("found.png"), 1), name);
            }
            if let Some([left, top, right, bottom]) = shape.filter(|[left, top, right, bottom]| (right - left).min(bottom - top) > 9) {
                for name in ["out/boxes.json", "out/polygons.json", "out/runs.json"] {
                    let area = json(sandbox, name)["annotations"][0]["area"].as_f64().unwrap();
                    assert!((area / ((right - left) * (bottom - top)) as f64 - 1.0).abs() < 0.2, "{name}, seed {seed}");
                }
                let pose: Vec<f64> = text(sandbox, "out/pose/a.txt").split_whitespace().map(|word| word.parse().unwrap()).collect();
                let [x, y] = [pose[5] * result.width as f64, pose[6] * result.height as f64];
                assert!(pose[7] == 0.0 && x + y == 0.0 || result.pixel(x as usize, y as usize)[0] > 127.0, "seed {seed}");
            }
        }
        assert!(outcomes[0] > 0 && outcomes[1] > 8, "some shapes must go, and most stay: {outcomes:?}");
    }
}
