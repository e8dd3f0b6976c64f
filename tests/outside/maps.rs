//! What GDAL and tifffile find in the maps and stacks that gpublur writes.

use serde_json::json;

use super::writers::gdalinfo;
use crate::support::sandbox::Sandbox;

const PLACE: &str = "-a_srs EPSG:32633 -a_ullr 500 900 1460 260";

/// Returns what GDAL reads of each band: its values, its holes and their meaning.
fn meaning(sandbox: &Sandbox, name: &str) -> Vec<serde_json::Value> {
    let info = gdalinfo(sandbox, name);
    let keys = ["checksum", "noDataValue", "scale", "offset", "mask", "colorInterpretation"];
    let bands = info["bands"].as_array().unwrap().iter();
    bands.flat_map(|band| keys.map(|key| band[key].clone())).chain([info["geoTransform"].clone()]).collect()
}

#[test]
#[ignore = "needs GDAL"]
fn gdal_reads_the_same_values_and_holes_from_a_copy() {
    let sandbox = Sandbox::new().with_data(&["picture.png"]);
    for options in [
        "-b 1 -ot UInt16 -scale 0 255 0 4095 -co NBITS=12 -a_nodata 4095 -a_scale 0.01 -a_offset 5",
        "-b 1 -co PHOTOMETRIC=MINISWHITE -a_nodata 0",
        "-b 1 -ot Float32 -co PHOTOMETRIC=MINISWHITE",
        "-b 1 -ot UInt32 -scale 0 255 0 16000000 -co NBITS=24",
        "-b 1 -ot UInt32 -scale 0 255 0 4000000000 -a_nodata 4294967295",
        "-b 1 -ot Int64 -scale 0 255 -900000000 900000000",
        "-b 1 -co PHOTOMETRIC=PALETTE -a_nodata 100",
        "-co PROFILE=BASELINE -co TFW=YES",
    ] {
        sandbox.script(&format!("rm -f in.* out.*; gdal_translate -q {PLACE} {options} picture.png in.tif; rm -f in.tif.aux.xml; $GPUBLUR convert in.tif out.tif"));
        let table = |name| gdalinfo(&sandbox, name)["bands"][0]["colorTable"].clone();
        assert_eq!(
            (meaning(&sandbox, "out.tif"), table("out.tif")),
            (meaning(&sandbox, "in.tif"), table("in.tif")),
            "{options}"
        );
    }
    sandbox.script("gdal_translate -q -b 1 -b 2 -co COMPRESS=JPEG picture.png two.tif");
    sandbox.run("two.tif o.tif -r 1").expect(1, &["JPEG compression of two bands"]);
}

#[test]
#[ignore = "needs GDAL"]
fn gdals_mask_is_no_data_and_is_written_again() {
    let sandbox = Sandbox::new();
    let pixels = (0..64 * 64).map(|index| if index % 64 < 20 { 0 } else { 200 });
    sandbox.write("half.pgm", b"P5 64 64 255\n".iter().copied().chain(pixels).collect::<Vec<u8>>());
    sandbox.script(
        "gdal_translate -q --config GDAL_TIFF_INTERNAL_MASK YES -b 1 -b 1 -b 1 -mask 1 half.pgm in.tif",
    );
    sandbox.ok("in.tif out.tif -r 5");
    assert_eq!(meaning(&sandbox, "out.tif"), meaning(&sandbox, "in.tif"));
    let mask = |name| {
        sandbox.script(&format!(
            "gdal_translate -q -b mask {name} mask.tif; gdalinfo -checksum mask.tif | grep Checksum"
        ))
    };
    assert_eq!(mask("out.tif"), mask("in.tif"));
    assert_eq!(sandbox.ok("reduce out.tif --op min,area").text(), "200 200 200 2816\n");
}

#[test]
#[ignore = "needs GDAL"]
fn a_cloud_optimised_geotiff_stays_one() {
    let sandbox = Sandbox::new().with_data(&["picture.png"]);
    for options in ["-co COMPRESS=LZW", "-b 1 -ot Int16 -a_nodata 100", "-mask 1 -co COMPRESS=JPEG"] {
        sandbox.script(&format!("gdal_translate -q -of COG -co BLOCKSIZE=128 -outsize 700 500 {PLACE} {options} picture.png in.tif"));
        for limit in ["", "--max-pixels 200000"] {
            sandbox.ok(&format!("redact in.tif out.tif --box 0,0,50%,100% --metadata keep {limit}"));
            let info = gdalinfo(&sandbox, "out.tif");
            assert_eq!(info["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"], "COG");
            assert_eq!(info["bands"][0]["block"], json!([128, 128]));
            assert_eq!(info["bands"][0]["overviews"][2]["size"], json!([88, 63]));
            sandbox.script("/usr/bin/python3 -m osgeo_utils.samples.validate_cloud_optimized_geotiff --full-check=yes out.tif");
            // The overviews show the result, and not what was hidden.
            assert_eq!(sandbox.script("gdallocationinfo -valonly -b 1 -overview 3 out.tif 100 100"), "0");
        }
    }
}

#[test]
#[ignore = "needs tifffile"]
fn tifffile_reads_a_stacks_samples_colour_table_and_pyramid() {
    let sandbox = Sandbox::new();
    let python =
        |code: &str| sandbox.script(&format!("python3 -c 'import numpy as np, tifffile as t\n{code}'"));
    python(
        r#"table = np.zeros((3, 256), "u2"); table[1] = np.arange(256) * 257
t.imwrite("lut.tif", np.full((2, 32, 32), 100, "u1"), imagej=True, colormap=table)
cells = np.arange(32 * 32).reshape(32, 32) % 5 == 0
t.imwrite("bool.tif", cells); t.imwrite("cells.tif", cells.astype("u1") * 200)
with t.TiffWriter("levels.ome.tif") as file:
    file.write(np.full((2, 300, 200), 1.5, "f4"), tile=(64, 64), subifds=1)
    file.write(np.zeros((2, 150, 100), "f4"), tile=(64, 64), subfiletype=1)"#,
    );
    assert_eq!(sandbox.ok("reduce cells.tif --mask bool.tif --op mean").text(), "200\n");
    assert_eq!(sandbox.ok("reduce lut.tif --op mean").text(), "100\n100\n");
    sandbox.ok("lut.tif soft.tif -r 2");
    sandbox.ok("median levels.ome.tif out.ome.tif -r 1");
    let found = python(
        r#"page = t.TiffFile("soft.tif").pages[0]
print(page.asarray().mean(), page.colormap[1, 100])
print([(level.shape, float(level.asarray().mean())) for level in t.TiffFile("out.ome.tif").series[0].levels][:2])"#,
    );
    assert_eq!(found, "100.0 25700\n[((2, 300, 200), 1.5), ((2, 150, 100), 1.5)]");
}
