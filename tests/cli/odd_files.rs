//! Files that are odd but ordinary give what other readers give, and keep what they mean.

use gpublur::{Channels, Depth};

use crate::files::frames::all_frames;
use crate::files::{contains, decode};
use crate::support::data;
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;

const PICTURE: u32 = 0xbf25_8924;
const AS_JPEG: u32 = 0x0b7e_7478;
/// The CRC-32 of all of a file's samples as `djpeg`, Pillow, tifffile or ffmpeg reads them.
const OTHERS_READ: [(&str, u32); 24] = [
    ("bmp_os2_v2.bmp", PICTURE),
    ("gif_frame_larger_than_screen.gif", 0xe66b_b2cc),
    ("jpeg_2_bytes_between_headers.jpg", AS_JPEG),
    ("jpeg_360_projection.jpg", AS_JPEG),
    ("jpeg_adobe_rgb_by_exif.jpg", 0x975a_6fb4),
    ("jpeg_no_eoi_binary_trailer.jpg", AS_JPEG),
    ("jpeg_repeated_component_ids.jpg", 0x975a_6fb4),
    ("jpeg_rows_past_height.jpg", 0x2e8d_63b1),
    ("jpeg_short_adobe_segment.jpg", AS_JPEG),
    ("png_1bit_trns_255.png", 0x11dc_e731),
    ("png_iccp_bad_crc.png", PICTURE),
    ("png_interlaced_animation.png", 0x244b_f881),
    ("png_no_iend.png", PICTURE),
    ("tiff_fax_group4.tif", 0xdc4a_c1b3),
    ("tiff_fillorder_8bit.tif", 0x1318_2a1f),
    ("tiff_lzw_partial_tiles.tif", 0xb50c_fcff),
    ("tiff_no_byte_counts.tif", PICTURE),
    ("tiff_palette_alpha.tif", 0x4f8e_d8a2),
    ("tiff_palette_times_256.tif", 0xd37e_90cc),
    ("tiff_sparse_tiles.tif", 0x3e74_712d),
    ("tiff_tiled_planar.tif", 0xa4bb_8677),
    ("tiff_tiles_under_strip_tags.tif", PICTURE),
    ("tiff_zstd.tif", PICTURE),
    ("webp_exif_flag_no_chunk.webp", PICTURE),
];

fn all_data(sandbox: &Sandbox) {
    data::FILES.iter().for_each(|(name, bytes)| sandbox.write(name, bytes));
}

fn numbers(sandbox: &Sandbox, line: &str) -> Vec<f64> {
    sandbox.run(line).expect(0, &[]).text().split_whitespace().map(|word| word.parse().unwrap()).collect()
}

on_both_devices! {
    fn odd_files_give_the_pixels_that_other_readers_give(sandbox) {
        OTHERS_READ.iter().for_each(|(name, _)| sandbox.write(format!("odd/{name}"), data::file(name)));
        sandbox.script("GPUBLUR_CODECS=gpu $GPUBLUR odd out --radius 0 --format tif");
        for (name, checksum) in OTHERS_READ {
            let frames = all_frames(&sandbox.read(std::path::Path::new("out").join(name).with_extension("tif")));
            let bytes: Vec<u8> = frames.iter().flat_map(|frame| &frame.values).map(|&value| value as u8).collect();
            assert_eq!(crc32fast::hash(&bytes), checksum, "{name}");
        }
    }

    fn no_data_is_left_out_and_stays_no_data(sandbox) {
        all_data(sandbox);
        sandbox.ok("tiff_geo_nodata.tif out.tif --radius 4");
        let [before, after] = ["tiff_geo_nodata.tif", "out.tif"].map(|name| sandbox.open(name).values);
        assert!(before.contains(&-9999.0) && before.iter().zip(&after).all(|(before, after)| (before - after).abs() < 0.01));
        assert_eq!(numbers(sandbox, "reduce tiff_geo_nodata.tif --op min"), [100.0]);
        sandbox.save("hole.png", &Picture::paint([9, 9], Channels::Grey, Depth::U8, |x, _, _| if x == 4 { 0.0 } else { 0.8 }));
        sandbox.run("hole.png out.png --radius 2 --nodata 0").expect(0, &[]);
        assert_eq!(sandbox.open("out.png"), sandbox.open("hole.png"));
    }

    fn signed_samples_and_bands_keep_their_type(sandbox) {
        all_data(sandbox);
        sandbox.ok("tiff_int16.tif out.tif --radius 0");
        assert_eq!(numbers(sandbox, "reduce out.tif --op min"), [-400.0]);
        sandbox.ok("tiff_three_bands.tif out.tif --radius 2");
        let [before, after] = ["tiff_three_bands.tif", "out.tif"].map(|name| numbers(sandbox, &format!("reduce {name} --op mean")));
        assert!(after.len() == 3 && before.iter().zip(after).all(|(before, after)| (before / after - 1.0).abs() < 0.01));
    }

    fn only_z_is_blurred_in_a_hyperstack(sandbox) {
        all_data(sandbox);
        sandbox.ok("tiff_four_axes.tif out.tif --radius 0 --radius-z 1 --edge mirror");
        let totals = |name| [0, 1].map(|channel| all_frames(&sandbox.read(name)).iter().skip(channel).step_by(2).map(|page| page.values[0]).sum::<f64>());
        assert!(totals("out.tif").iter().zip(totals("tiff_four_axes.tif")).all(|(after, before)| (after - before).abs() < 6.0));
        assert!(all_frames(&sandbox.read("out.tif")) != all_frames(data::file("tiff_four_axes.tif")));
    }
}

#[test]
fn what_is_left_out_or_refused_is_named() {
    let sandbox = Sandbox::new();
    all_data(&sandbox);
    for (name, status, words) in [
        ("jpeg_stereo_pair.jpg", 0, "more pictures"),
        ("jpeg_rows_past_height.jpg", 0, "past its last row"),
        ("png_iccp_bad_crc.png", 0, "colours may shift"),
        ("gif_no_trailer.gif", 0, "frames may be missing"),
        ("exr_layers.exr", 0, "ViewLayer.Combined"),
        ("exr_motion_part.exr", 0, "no colour"),
        ("png_apple_cgbi.png", 1, "CgBI"),
        ("tiff_old_jpeg.tif", 1, "old-style JPEG"),
        ("webp_half_written.webp", 1, "partly written"),
    ] {
        sandbox.run(&format!("{name} out.tif --radius 0")).expect(status, &[name, words]);
    }
}

#[test]
fn a_ycbcr_tiff_becomes_the_picture_that_it_was_made_from() {
    let [ours, source] = ["tiff_ycbcr.tif", "picture.png"].map(|name| decode(data::file(name)));
    // libtiff comes as close.
    assert!(ours.values.iter().zip(source.values).all(|(ours, source)| (ours - source).abs() <= 3.0));
}

#[test]
fn no_page_of_a_pyramid_shows_what_was_redacted() {
    let sandbox = Sandbox::new().with_data(&["tiff_pyramid_unflagged.tif"]);
    let is_green = |page: &Picture| page.pixels().any(|pixel| pixel == [0.0, 255.0, 0.0]);
    assert!(is_green(&all_frames(data::file("tiff_pyramid_unflagged.tif"))[0]));
    sandbox
        .run("redact tiff_pyramid_unflagged.tif out.tif --box 40,24,24,16")
        .expect(1, &["page 1", "copy of the first"]);
    sandbox.run("redact tiff_pyramid_unflagged.tif out.tif --box 20%,18%,14%,14%").expect(0, &[]);
    assert!(!all_frames(&sandbox.read("out.tif")).iter().any(is_green));
}

#[test]
fn colour_captions_and_axes_are_carried_or_their_loss_is_named() {
    let sandbox = Sandbox::new();
    all_data(&sandbox);
    let output = |line: &str| sandbox.run(line).expect(0, &[]).stdout;
    for format in ["jpg", "png", "webp", "tif"] {
        assert!(
            contains(
                &output(&format!("jpeg_360_projection.jpg - -r 1 --format {format}")),
                b"equirectangular"
            ),
            "{format}"
        );
    }
    assert!(!contains(&output("redact jpeg_360_projection.jpg - --box 1,1,5,5"), b"equirectangular"));
    assert!(contains(&output("redact jpeg_adobe_rgb_by_exif.jpg - --box 1,1,5,5"), b"ICC_PROFILE"));
    sandbox.run("jpeg_adobe_rgb_by_exif.jpg out.jpg -r 1 --metadata none").expect(0, &["colours"]);
    sandbox.run("tiff_geo_nodata.tif out.tif -r 1 --metadata color").expect(0, &["georeferencing"]);
    assert!(contains(&output("tiff_long_xml.ome.tif - -r 1"), b"SizeZ=\"30\""));
    assert!(contains(&output("redact tiff_long_xml.ome.tif - --box 1,1,5,5"), b"SizeZ=\"30\""));
    assert!(!contains(&output("tiff_long_xml.ome.tif - -r 1 --frame 3"), b"SizeZ=\"30\""));
}

#[test]
fn an_ome_tiff_refers_only_to_itself() {
    let sandbox = Sandbox::new().with_data(&["tiff_names_itself.ome.tif"]);
    for step in
        ["redact --box 1,1,9,9", "redact --box 1,1,9,9 --metadata keep", "blur -r 1", "resize --size 8"]
    {
        sandbox.ok(&format!("{step} tiff_names_itself.ome.tif out.ome.tif"));
        let has = |words: &str| crate::files::contains(&sandbox.read("out.ome.tif"), words.as_bytes());
        assert!(has("SizeT=\"2\"") && !has("FileName") && !has("urn:uuid"), "{step}");
    }
    sandbox.script("LC_ALL=C sed 's/\"mm.ome/\"nn.ome/' tiff_names_itself.ome.tif > part.ome.tif");
    sandbox.run("part.ome.tif out.ome.tif -r 1").expect(0, &["description"]);
    assert!(!crate::files::contains(&sandbox.read("out.ome.tif"), b"FileName"));
}
