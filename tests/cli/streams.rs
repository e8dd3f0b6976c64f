//! Video on pipes, numbered inputs, and boxes that move.

use std::io::{Read, Write};
use std::process::Stdio;

use gpublur::{Channels, Depth, Edge};

use crate::files::frames::all_frames;
use crate::support::picture::Picture;
use crate::support::reference::{Case, compare, gaussian};
use crate::support::sandbox::{Ran, Sandbox};

const SIZE: [usize; 2] = [41, 31];

/// A y4m stream's colour tag, its chroma subsampling and its depth.
type Layout = (&'static str, [usize; 2], Depth);
const USUAL: Layout = ("420jpeg", [2, 2], Depth::U8);

fn header((tag, ..): Layout) -> String {
    format!("YUV4MPEG2 W{} H{} F30000:1001 Ip A4:3 C{tag} XCOLORRANGE=LIMITED\n", SIZE[0], SIZE[1])
}

fn planes((tag, factors, depth): Layout, frame: u64) -> Vec<Picture> {
    let size =
        |plane| [0, 1].map(|axis| if plane == 0 { SIZE[axis] } else { SIZE[axis].div_ceil(factors[axis]) });
    (0..if tag == "mono" { 1 } else { 3 })
        .map(|plane| Picture::noise(size(plane), Channels::Grey, depth, 3 * frame + plane))
        .collect()
}

fn frame(layout: Layout, index: u64) -> Vec<u8> {
    let bytes = |&value: &f64| {
        (value as u16).to_le_bytes().into_iter().take(if layout.2 == Depth::U8 { 1 } else { 2 })
    };
    b"FRAME\n"
        .iter()
        .copied()
        .chain(planes(layout, index).iter().flat_map(|plane| &plane.values).flat_map(bytes))
        .collect()
}

pub fn y4m(layout: Layout, frames: u64) -> Vec<u8> {
    header(layout).bytes().chain((0..frames).flat_map(|index| frame(layout, index))).collect()
}

fn parse(layout: Layout, stream: &[u8]) -> Vec<Vec<Picture>> {
    let one = |bytes: &[u8]| {
        let mut samples = bytes[6..]
            .chunks(if layout.2 == Depth::U8 { 1 } else { 2 })
            .map(|sample| sample.iter().rev().fold(0.0, |sum, &byte| 256.0 * sum + f64::from(byte)));
        planes(layout, 0)
            .into_iter()
            .map(|plane| Picture { values: samples.by_ref().take(plane.values.len()).collect(), ..plane })
            .collect()
    };
    stream.strip_prefix(header(layout).as_bytes()).unwrap().chunks(frame(layout, 0).len()).map(one).collect()
}

fn piped(sandbox: &Sandbox, line: &str, stream: &[u8]) -> Ran {
    Ran::of(&mut sandbox.command(line), stream)
}

/// Which of six frames a redaction by these labels changes.
fn hidden(sandbox: &Sandbox, options: &str) -> Vec<usize> {
    sandbox.write("clip.y4m", y4m(USUAL, 6));
    let frames = parse(USUAL, &sandbox.run(&format!("redact clip.y4m - {options}")).expect(0, &[]).stdout);
    (0..6).filter(|&index| frames[index] != planes(USUAL, index as u64)).collect()
}

on_both_devices! {
    fn each_plane_is_blurred_as_it_is(sandbox) {
        for layout in [USUAL, ("422", [2, 1], Depth::U8), ("444p16", [1, 1], Depth::U16), ("mono", [1, 1], Depth::U8)] {
            let frames = parse(layout, &piped(sandbox, "- - --radius 3", &y4m(layout, 3)).expect(0, &[]).stdout);
            assert_eq!(frames.len(), 3);
            for (index, (source, result)) in planes(layout, 2).iter().zip(&frames[2]).enumerate() {
                let radii = layout.1.map(|factor| if index == 0 { 3.0 } else { 3.0 / factor as f64 });
                compare(source, result, &Case { radii, ..gaussian(0.0, Edge::Clamp) }.exact(source)).unwrap();
            }
        }
    }

    fn a_redaction_hides_every_chroma_sample_that_it_touches_and_no_other(sandbox) {
        let frames = parse(USUAL, &piped(sandbox, "redact - - --box 5,5,8,8", &y4m(USUAL, 1)).expect(0, &[]).stdout);
        for ((source, result), (inside, black)) in planes(USUAL, 0).iter().zip(&frames[0]).zip([(5..13, 16.0), (2..7, 128.0), (2..7, 128.0)]) {
            for (index, (before, after)) in source.values.iter().zip(&result.values).enumerate() {
                let is_inside = inside.contains(&(index % source.width)) && inside.contains(&(index / source.width));
                assert_eq!(*after, if is_inside { black } else { *before });
            }
        }
    }

    fn frames_come_out_while_the_input_is_open(sandbox) {
        let png = sandbox.read("in.png");
        let one_png = sandbox.ok("in.png - --radius 1").stdout.len();
        for (input, wanted) in [(y4m(USUAL, 2), y4m(USUAL, 2).len()), (png.repeat(3), 2 * one_png)] {
            let mut child = sandbox.command("- - --radius 1").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.as_mut().unwrap().write_all(&input).unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut vec![0; wanted]).unwrap();
            assert!(child.wait_with_output().unwrap().status.success());
        }
    }
}

#[test]
fn a_stream_that_ends_inside_a_frame_is_an_error() {
    let sandbox = Sandbox::new();
    for stream in [
        y4m(USUAL, 3),
        sandbox.read("in.png").repeat(3),
        b"P5 9 9 255\n".iter().chain(&[7; 81]).copied().collect::<Vec<_>>().repeat(3),
    ] {
        piped(&sandbox, "- out.tif --radius 1", &stream[..stream.len() - 40]).expect(1, &["standard input"]);
        assert!(!sandbox.path("out.tif").exists());
        assert_eq!(crate::support::count_frames("in.mjpeg", &stream, None).unwrap(), 3);
    }
}

#[test]
fn boxes_go_by_frame_and_are_held() {
    let sandbox = Sandbox::new();
    sandbox.write("l.csv", "frame,x,y,w,h\n2,4,4,9,9\n");
    sandbox.write("gt.txt", "3,1,4,4,9,9,1,-1,-1,-1\n");
    sandbox.write("labels/clip_3.txt", "0 0.5 0.5 0.2 0.2\n");
    for labels in ["l.csv", "gt.txt", "labels"] {
        assert_eq!(hidden(&sandbox, &format!("--boxes {labels}")), [1, 2, 3], "{labels}");
        assert_eq!(hidden(&sandbox, &format!("--boxes {labels} --hold 0")), [2], "{labels}");
    }
    sandbox.write("late.csv", "frame,x,y,w,h\n6,4,4,9,9\n");
    sandbox.run("redact clip.y4m out.y4m --boxes late.csv").expect(1, &["late.csv", "frame"]);
    assert!(!sandbox.path("out.y4m").exists());
}

#[test]
fn numbered_inputs_are_one_sequence() {
    let sandbox = Sandbox::new();
    (1..=4).for_each(|index| {
        sandbox.save(
            &format!("frames/{index:03}.png"),
            &Picture::noise([9, 9], Channels::Grey, Depth::U8, index),
        )
    });
    sandbox.ok("frames/%03d.png stack.tif --radius 0");
    let blurred =
        |input| all_frames(&sandbox.ok(&format!("{input} - --format tif --radius 1 --radius-z 1")).stdout);
    assert!(blurred("frames/%03d.png").len() == 4 && blurred("frames/%03d.png") == blurred("stack.tif"));
}

#[test]
fn a_long_stream_takes_no_more_memory_than_a_short_one() {
    let sandbox = Sandbox::new();
    let peak = |frames: usize| {
        let mut child = sandbox
            .command("- - --radius 2 -j 2")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let frame = [&b"FRAME\n"[..], &[9; 96 * 96]].concat();
        pipe.write_all(b"YUV4MPEG2 W96 H96 F25:1 Cmono\n").unwrap();
        (0..frames).for_each(|_| pipe.write_all(&frame).unwrap());
        let kilobytes: usize = sandbox
            .script(&format!("awk '/VmHWM/ {{ print $2 }}' /proc/{}/status", child.id()))
            .parse()
            .unwrap();
        drop(pipe);
        assert!(child.wait().unwrap().success());
        kilobytes
    };
    assert!(peak(10_000) < peak(100) + 2000);
}

#[test]
fn without_ffmpeg_a_video_says_what_to_install() {
    let sandbox = Sandbox::new();
    sandbox.write("in.mp4", b"\0\0\0\x18ftypisom\0\0\0\0isommp42");
    Ran::of(sandbox.command("in.mp4 out.mp4 --radius 1").env("PATH", ""), &[])
        .expect(1, &["in.mp4", "install ffmpeg"]);
}
