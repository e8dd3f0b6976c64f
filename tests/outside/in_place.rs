//! Whatever a file holds, `--in-place` keeps it or leaves the file alone. ExifTool and ffprobe are the judges.

use crate::support::sandbox::Sandbox;

/// Each file that must stay as it is, and a word of the reason.
const REFUSED: [(&str, &str); 27] = [
    ("attachment.mkv", "attachment"),
    ("attributes.exr", "attributes"),
    ("comment.gif", "comments"),
    ("comment.ppm", "comments"),
    ("cover.mp4", "cover"),
    ("data.ts", "data"),
    ("deep.avif", "16-bit"),
    ("exposure.hdr", "exposure"),
    ("format.flv", "FLV"),
    ("format.heic", "HEIC"),
    ("format.jxl", "JPEG XL"),
    ("format.mpg", "MPEG-PS"),
    ("format.mxf", "MXF"),
    ("format.ogv", "Theora"),
    ("format.wmv", "WMV"),
    ("layers.tif", "layers"),
    ("motion.jpg", "video"),
    ("palette.bmp", "palette"),
    ("palette.png", "palette"),
    ("palette.tga", "palette"),
    ("palette.tif", "palette"),
    ("prores.mov", "prores"),
    ("trailing.bmp", "trailing"),
    ("trailing.png", "trailing"),
    ("trailing.qoi", "trailing"),
    ("trailing.webp", "trailing"),
    ("xmp.mp4", "XMP"),
];

/// These tags are of the preview, or say how the bytes are laid out and what wrote them.
const NOT_PARTS: &str = "--IFD1:all --Strip* --RowsPerStrip --Compression --Predictor --PlanarConfiguration \
    --SubfileType --SampleFormat --PageNumber --Software --YCbCrPositioning";
const VIDEO_PARTS: &str = "stream=codec_type,width,height,pix_fmt,nb_read_frames,sample_rate,channels:\
    stream_tags=language,alpha_mode:chapter_tags:format_tags=title,location";

/// Returns a line for each part of a file.
fn parts(sandbox: &Sandbox, path: &str) -> Vec<String> {
    let is_video =
        ["mp4", "mov", "mkv", "webm", "avi", "ts", "y4m"].iter().any(|extension| path.ends_with(extension));
    let listing = if is_video {
        sandbox.script(&format!("ffprobe -v error -count_frames -show_entries {VIDEO_PARTS} -of flat {path}"))
    } else {
        // ExifTool does not know the formats that have no tags.
        let groups = "-EXIF:all -XMP:all -IPTC:all -ICC_Profile:all -Comment";
        let tags = sandbox.script(&format!("exiftool -short2 {groups} {NOT_PARTS} {path} || true"));
        // A TGA has one frame, and no signature by which to know its bytes.
        let frames = if path.ends_with(".tga") {
            1
        } else {
            crate::files::frames::all_frames(&sandbox.read(path)).len()
        };
        let image = gpublur::FileOptions::new().frame(0).open(sandbox.path(path)).unwrap();
        format!("{tags}{frames} frames of {:?} and {:?}", image.channels(), image.depth())
    };
    listing.to_lowercase().lines().map(String::from).collect()
}

#[test]
#[ignore = "needs ffmpeg, exiftool, libheif and other encoders"]
fn every_part_of_every_format_is_kept_or_its_file_is_untouched() {
    let sandbox = Sandbox::new().with_data(&["jpeg_adobe_rgb_by_exif.jpg"]);
    sandbox.ok("redact jpeg_adobe_rgb_by_exif.jpg profiled.jpg --box 1,1,5,5");
    sandbox.script(include_str!("everything.sh"));
    sandbox.script("cp -r set before");
    let ran = sandbox.run("set --in-place --videos -r 1").expect(1, &["all.jpg: its thumbnail was dropped"]);

    for name in sandbox.list("before") {
        let [before, after] = ["before", "set"].map(|folder| format!("{folder}/{name}"));
        let is_untouched = sandbox.read(&before) == sandbox.read(&after);
        if let Some((_, reason)) = REFUSED.iter().find(|(refused, _)| *refused == name) {
            let is_named = ran
                .stderr
                .lines()
                .any(|line| line.contains(&name) && line.split(&name).last().unwrap().contains(reason));
            assert!(is_untouched && is_named, "{name}: {}", ran.stderr);
            continue;
        }
        assert!(!is_untouched, "{name}: {}", ran.stderr);
        let kept = parts(&sandbox, &after);
        let mut lost = parts(&sandbox, &before);
        lost.retain(|part| !kept.contains(part));
        assert!(lost.is_empty(), "{name} lost {lost:?} and has {kept:?}");
    }
    assert!(parts(&sandbox, "set/all.jpg").contains(&"gpslatituderef: north".into()));
    assert_eq!(sandbox.script("exiftool -ThumbnailImage set/all.jpg"), "");

    // A redaction drops what could show the picture unasked, and the rest goes at the user's word.
    for name in ["attachment.mkv", "cover.mp4", "data.ts", "layers.tif", "motion.jpg", "trailing.png"] {
        sandbox.run(&format!("redact before/{name} --in-place --box 1,1,9,9")).expect(0, &["warning"]);
    }
    for name in ["palette.png", "prores.mov", "deep.avif"] {
        sandbox.run(&format!("redact before/{name} --in-place --box 1,1,9,9")).expect(1, &["--allow-loss"]);
        sandbox.run(&format!("before/{name} --in-place -r 1 --allow-loss")).expect(0, &["warning"]);
    }
}
