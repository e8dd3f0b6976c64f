//! A subject that moves through a video stays hidden, whichever frames its labels skip.

use std::fmt::Write;

use crate::support::picture::random;
use crate::support::sandbox::{Ran, Sandbox};

const WIDTH: usize = 160;
const HEIGHT: usize = 96;
const SIDE: usize = 16;
const GROUND: u8 = 100;

/// The top left corner of a white square on each frame.
type Path = Vec<[usize; 2]>;

fn straight(frames: usize) -> Path {
    (0..frames).map(|frame| [8 + 4 * frame, 20]).collect()
}

fn video(sandbox: &Sandbox, path: &Path) {
    let mut file = format!("YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 Cmono\n").into_bytes();
    for [left, top] in path {
        let mut pixels = vec![GROUND; WIDTH * HEIGHT];
        pixels.chunks_mut(WIDTH).skip(*top).take(SIDE).for_each(|row| row[*left..][..SIDE].fill(255));
        file.extend(b"FRAME\n".iter().chain(&pixels));
    }
    sandbox.write("clip.y4m", file);
}

fn redact(sandbox: &Sandbox, options: &str) -> Ran {
    sandbox.run(&format!("redact clip.y4m out.y4m --report - --boxes {options}"))
}

/// Returns how many pixels of each of the output's frames have this level.
fn counts(sandbox: &Sandbox, level: u8) -> Vec<usize> {
    let file = sandbox.read("out.y4m");
    let frames = &file[file.iter().position(|&byte| byte == b'\n').unwrap() + 1..];
    let count = |frame: &[u8]| frame[6..].iter().filter(|&&own| own == level).count();
    let counts: Vec<usize> = frames.chunks(6 + WIDTH * HEIGHT).map(count).collect();
    assert!(!counts.is_empty());
    counts
}

/// Returns the frames that show any of the square.
fn bare_frames(sandbox: &Sandbox) -> Vec<usize> {
    counts(sandbox, 255)
        .into_iter()
        .enumerate()
        .filter(|&(_, count)| count > 0)
        .map(|(frame, _)| frame)
        .collect()
}

fn cvat_track(attributes: &str, path: &Path, frames: &[usize], first_number: usize) -> String {
    let mut track = format!("<track id='0' label='face' {attributes}>\n");
    for &frame in frames {
        let [x, y] = path[frame];
        let corners = format!("xtl='{x}' ytl='{y}' xbr='{}' ybr='{}'", x + SIDE, y + SIDE);
        writeln!(track, "<box frame='{}' outside='0' {corners}/>", first_number + frame).unwrap();
    }
    track + "</track>\n"
}

fn cvat_task(id: usize, video: &str, fields: &str) -> String {
    let size = format!("<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>");
    format!("<task><id>{id}</id>{fields}{size}<source>{video}</source></task>")
}

/// Returns a square as the numbers of a YOLO box, or of a rotated box, which has corners.
fn yolo_shape([x, y]: [usize; 2], has_corners: bool) -> String {
    let [x, y, side] = [x, y, SIDE].map(|number| number as f64);
    let points = match has_corners {
        true => vec![[x, y + side], [x + side, y + side], [x + side, y], [x, y]],
        false => vec![[x + side / 2.0, y + side / 2.0], [side, side]],
    };
    points.iter().map(|[x, y]| format!(" {} {}", x / WIDTH as f64, y / HEIGHT as f64)).collect()
}

const FORMATS_WITH_IDS: [&str; 6] = ["mot", "table", "cvat", "yolo", "yolo with scores", "yolo corners"];

/// Labels these frames of the path, and returns what to give `--boxes`.
fn label(sandbox: &Sandbox, format: &str, path: &Path, frames: &[usize]) -> &'static str {
    let rows = |first: usize, id: &str, end: &str| -> String {
        let row = |&frame: &usize| {
            format!("{},{id}{},{},{SIDE},{SIDE}{end}\n", frame + first, path[frame][0], path[frame][1])
        };
        frames.iter().map(row).collect()
    };
    let text = match format {
        "mot" => rows(1, "7,", ",0.9,-1,-1,-1"),
        "table" => format!("frame,id,x,y,w,h\n{}", rows(0, "Ann,", "")),
        "table with no ids" => format!("frame,x,y,w,h\n{}", rows(0, "", "")),
        "cvat" => format!("<annotations>{}</annotations>", cvat_track("", path, frames, 0)),
        _ => {
            sandbox.script("rm -rf frames");
            let end = match format {
                "yolo" => " 3",
                "yolo with no ids" => " 0.9",
                _ => " 0.9 1",
            };
            for &frame in frames {
                let shape = yolo_shape(path[frame], format == "yolo corners");
                sandbox.write(format!("frames/clip_{}.txt", frame + 1), format!("0{shape}{end}\n"));
            }
            return "frames";
        }
    };
    sandbox.write("tracks", text);
    "tracks"
}

fn smooth_path(seed: u64, frames: usize) -> Path {
    let wave = |axis: usize, room: usize, frame: usize| {
        let pick = |index: usize| random(seed, 3 * axis + index);
        let angle = (0.04 + 0.1 * pick(0)) * frame as f64 + 7.0 * pick(1);
        (room as f64 / 2.0 * (1.0 + (0.2 + 0.4 * pick(2)) * angle.sin())).round() as usize
    };
    (0..frames).map(|frame| [wave(0, WIDTH - SIDE, frame), wave(1, HEIGHT - SIDE, frame)]).collect()
}

on_both_devices! {
    fn no_pixel_shows_when_a_smooth_track_drops_frames(sandbox) {
        const FRAMES: usize = 48;
        for seed in 0..if sandbox.is_on_gpu() { 1 } else { 12 } {
            let path = smooth_path(seed, FRAMES);
            video(sandbox, &path);
            let gap_start = 2 + (random(seed, 9) * 34.0) as usize;
            let is_kept = |&frame: &usize| {
                let is_end = !(2..FRAMES - 2).contains(&frame);
                is_end || !(gap_start..gap_start + 10).contains(&frame) && random(seed, 10 + frame) < 0.6
            };
            let frames: Vec<usize> = (0..FRAMES).filter(is_kept).collect();
            for format in FORMATS_WITH_IDS {
                let ran = redact(sandbox, label(sandbox, format, &path, &frames)).expect(0, &[]);
                assert_eq!((bare_frames(sandbox), ran.stderr), (vec![], String::new()), "{format}, seed {seed}");
                let most_hidden = counts(sandbox, 0).into_iter().max().unwrap();
                assert!(most_hidden < WIDTH * HEIGHT / 4, "{format}, seed {seed}: {most_hidden}");
            }
        }
    }
}

#[test]
fn an_even_track_is_interpolated_exactly() {
    let sandbox = Sandbox::new();
    let path = straight(30);
    video(&sandbox, &path);
    let frames: Vec<usize> = (0..9).chain(19..30).collect();
    redact(&sandbox, &format!("{} --hold 0", label(&sandbox, "table", &path, &frames))).expect(0, &[]);
    assert_eq!((bare_frames(&sandbox), counts(&sandbox, 0)), (vec![], vec![SIDE * SIDE; 30]));
}

#[test]
fn labels_at_a_regular_step_cover_the_frames_between_and_beyond() {
    let sandbox = Sandbox::new();
    let path = straight(30);
    video(&sandbox, &path);
    for format in ["table with no ids", "yolo with no ids", "mot"] {
        for frames in [&[0, 5, 10, 15, 20, 25][..], &[2, 7, 17, 22, 27]] {
            let ran = redact(&sandbox, label(&sandbox, format, &path, frames)).expect(0, &[]);
            assert_eq!((bare_frames(&sandbox), ran.stderr), (vec![], String::new()), "{format} {frames:?}");
        }
    }
}

#[test]
fn frames_with_no_label_are_named_and_a_stride_covers_them() {
    let sandbox = Sandbox::new();
    let path = straight(25);
    video(&sandbox, &path);
    let frames: Vec<usize> = (0..25).filter(|frame| !(5..12).contains(frame) && *frame != 20).collect();
    let ran = redact(&sandbox, label(&sandbox, "table with no ids", &path, &frames));
    let report = ran.expect(0, &["frames 5 to 11 had no label"]).json_lines().remove(0);
    assert_eq!(report["unlabelled_frames"], serde_json::json!([[5, 11]]));

    // Ultralytics looks at the last frame of each stride, and numbers those from 1.
    let strided: Path = path.iter().copied().skip(4).step_by(5).collect();
    label(&sandbox, "yolo with no ids", &strided, &[0, 1, 2, 3, 4]);
    redact(&sandbox, "frames").expect(0, &["frames 5 to 24 had no label", "--frame-step"]);
    assert_eq!(redact(&sandbox, "frames --frame-step 5").expect(0, &[]).stderr, "");
    assert_eq!(bare_frames(&sandbox), [0; 0]);
}

#[test]
fn a_file_for_frame_0_shows_where_counting_starts() {
    let sandbox = Sandbox::new();
    let path = straight(10);
    video(&sandbox, &path);
    for (frame, &corner) in path.iter().enumerate() {
        sandbox.write(format!("frames/clip_{frame}.txt"), format!("0{}\n", yolo_shape(corner, false)));
    }
    redact(&sandbox, "frames --hold 0").expect(0, &[]);
    assert_eq!(bare_frames(&sandbox), [0; 0]);
}

#[test]
fn cvat_s_steps_tasks_sizes_and_exits_are_honoured() {
    let sandbox = Sandbox::new();
    let path = straight(30);
    video(&sandbox, &path);
    let all: Vec<usize> = (0..30).collect();
    let export = |meta: &str, tracks: &str| {
        sandbox.write("cvat.xml", format!("<annotations><meta>{meta}</meta>\n{tracks}</annotations>"));
        redact(&sandbox, "cvat.xml --hold 0")
    };

    let stepped = cvat_task(1, "clip.y4m", "<frame_filter>step=15</frame_filter>");
    export(&stepped, &cvat_track("", &path, &[0, 15], 0)).expect(0, &[]);
    assert_eq!(bare_frames(&sandbox), [0; 0]);

    let other = "<size>4</size><start_frame>2</start_frame><frame_filter>step=2</frame_filter>";
    let tasks = [
        cvat_task(12, "clip.y4m", "<size>30</size>"),
        cvat_task(9, "other.mp4", other),
        cvat_task(3, "third.mp4", "<size>50</size><subset>Test</subset>"),
    ];
    let tracks = cvat_track("task_id='9'", &vec![[0, 70]; 9], &[2, 4], 0)
        + &cvat_track("task_id='12'", &path, &all, 10);
    export(&format!("<project><tasks>{}</tasks></project>", tasks.concat()), &tracks).expect(0, &[]);
    assert_eq!((bare_frames(&sandbox), counts(&sandbox, 0)), (vec![], vec![SIDE * SIDE; 30]));

    let task = cvat_task(1, "clip.y4m", "");
    let track = cvat_track("", &path, &(0..11).chain(20..30).collect::<Vec<_>>(), 0);
    export(&task, &track.replace("frame='10' outside='0'", "frame='10' outside='1'"))
        .expect(0, &["10 to 19"]);
    assert_eq!(bare_frames(&sandbox), (10..20).collect::<Vec<_>>());
    export(&task.replace(">160<", ">80<"), &track).expect(1, &["80×96", "160×96"]);
}

#[test]
fn ground_truth_has_no_score_and_a_cut_or_empty_file_is_refused() {
    let sandbox = Sandbox::new();
    video(&sandbox, &straight(2));
    // MOT counts pixels from 1.
    sandbox.write("gt.txt", "1,1,9,21,16,16,0,7,1.0\n1,2,90,60,9,9,1,1,1.0\n2,1,13,21,16,16,0,7,1.0\n");
    redact(&sandbox, "gt.txt --min-score 0.5 --hold 0").expect(0, &[]);
    assert_eq!(bare_frames(&sandbox), [0; 0]);
    sandbox.write("cut.txt", "1,1,9,21,16,16,0.9,-1,-1,-1\n2,1,13,21,16,2");
    redact(&sandbox, "cut.txt").expect(1, &["line 2", "cut short"]);
    sandbox.write("results.txt", "\n");
    redact(&sandbox, "results.txt").expect(1, &["results.txt is empty"]);
    sandbox.ok("clip.y4m clip.gif -r 0");
    sandbox.run("redact clip.gif out.gif --boxes results.txt").expect(1, &["results.txt is empty"]);
    sandbox.write("header.csv", "frame,id,x,y,w,h\n");
    redact(&sandbox, "header.csv").expect(1, &["header.csv"]);
}

#[test]
fn tracks_are_read_as_a_spreadsheet_saves_them() {
    let sandbox = Sandbox::new();
    video(&sandbox, &straight(5));
    sandbox.write("quoted.txt", ",,,,,\n\"1\",\"1\",9,21,16,16\n,,,,,\n5,1,25,21,16,16\n");
    sandbox.write("faces.csv", "frame,face_id,x,y,w,h\n0,a,8,20,16,16\n1,a,12,20,16,16\n4,a,24,20,16,16\n");
    for labels in ["quoted.txt", "faces.csv"] {
        redact(&sandbox, &format!("{labels} --hold 0")).expect(0, &[]);
        assert_eq!(bare_frames(&sandbox), [0; 0], "{labels}");
    }
    sandbox.write("broken.txt", "1,1,9,21\n2,1,13,21,16,16\n");
    redact(&sandbox, "broken.txt").expect(1, &["line 1", "MOT"]);
}

#[test]
fn one_video_s_tracks_are_not_spread_over_a_folder() {
    let sandbox = Sandbox::new();
    let path = straight(3);
    video(&sandbox, &path);
    label(&sandbox, "mot", &path, &[0, 1, 2]);
    sandbox.script(
        "mkdir img1 videos; for n in 1 2 3; do cp in.png img1/00000$n.png; cp clip.y4m videos/$n.y4m; done",
    );
    let ran = sandbox.run("redact img1 out --boxes tracks").expect(2, &["img1/%06d.png"]);
    assert_eq!(ran.stderr.lines().count(), 1);
    sandbox.run("redact videos out --boxes tracks").expect(1, &["nothing was done", "--videos"]);
    sandbox.run("redact videos out --boxes tracks --videos").expect(2, &["one video"]);
    assert!(!sandbox.path("out").exists());
}
