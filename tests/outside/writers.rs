//! Files from GDAL, libtiff, libjpeg-turbo and exiftool, and what those find in ours.

use crate::files::{contains, psnr};
use crate::support::sandbox::Sandbox;

pub fn gdalinfo(sandbox: &Sandbox, name: &str) -> serde_json::Value {
    serde_json::from_str(&sandbox.script(&format!("gdalinfo -json -checksum {name}"))).unwrap()
}

#[test]
#[ignore = "needs GDAL"]
fn every_layout_of_gdal_s_keeps_its_bands_types_and_place() {
    let sandbox = Sandbox::new().with_data(&["picture.png"]);
    for options in [
        "-ot Int16 -scale 0 255 -900 900 -co COMPRESS=LZW -co PREDICTOR=2 -co TILED=YES",
        "-ot Int32 -b 1 -scale 0 255 -90000 90000 -co COMPRESS=ZSTD -co ENDIANNESS=BIG",
        "-ot UInt32 -b 2 -co COMPRESS=LZMA -a_nodata 0",
        "-ot Float32 -b 1 -b 2 -b 3 -b 1 -b 2 -b 3 -b 1 -co COMPRESS=DEFLATE -co PREDICTOR=3",
        "-ot UInt16 -b 1 -b 2 -b 3 -b 1 -b 2 -co INTERLEAVE=BAND -co BIGTIFF=YES -co COMPRESS=PACKBITS",
        "-of COG",
    ] {
        sandbox.script(&format!("gdal_translate -q -a_srs EPSG:32633 -a_ullr 500 900 1460 260 {options} picture.png in.tif; $GPUBLUR in.tif out.tif -r 0"));
        let facts = |name| {
            let info = gdalinfo(&sandbox, name);
            let bands = info["bands"]
                .as_array()
                .unwrap()
                .iter()
                .map(|band| ["type", "checksum", "noDataValue"].map(|key| band[key].clone()));
            (bands.collect::<Vec<_>>(), info["geoTransform"].clone(), info["coordinateSystem"].clone())
        };
        assert_eq!(facts("out.tif"), facts("in.tif"), "{options}");
    }
    sandbox.script("$GPUBLUR resize in.tif out.tif --size 32x32 --fit cover");
    assert_eq!(
        gdalinfo(&sandbox, "out.tif")["geoTransform"],
        serde_json::json!([660.0, 20.0, 0.0, 900.0, 0.0, -20.0])
    );
}

#[test]
#[ignore = "needs libtiff's and libjpeg-turbo's tools, and pngcheck"]
fn libtiff_s_and_libjpeg_s_forms_are_read_and_they_read_ours() {
    let sandbox = Sandbox::new().with_data(&["picture.png", "tiff_fax_group4.tif"]);
    sandbox.script("$GPUBLUR picture.png a.tif -r 0; $GPUBLUR picture.png a.ppm -r 0");
    for (source, options) in [
        ("a.tif", "-c lzw:2 -t -w 80 -l 48"),
        ("a.tif", "-p separate -c zstd -B"),
        ("tiff_fax_group4.tif", "-c g3:2d:fill -f lsb2msb"),
        ("tiff_fax_group4.tif", "-c g3:1d -r 7"),
    ] {
        sandbox.script(&format!("tiffcp {options} {source} b.tif"));
        assert!(sandbox.open("b.tif") == sandbox.open(source), "{options}");
    }
    sandbox.script("tiffcp -c jpeg -r 16 a.tif b.tif; tiff2rgba -n b.tif c.tif");
    assert!(psnr(&sandbox.open("b.tif"), &sandbox.open("c.tif")) > 45.0);
    for options in [
        "-sample 3x1",
        "-sample 1x3",
        "-sample 1x4",
        "-sample 2x4 -progressive",
        "-sample 1x2 -progressive",
        "-sample 4x1 -restart 1",
    ] {
        sandbox.script(&format!("cjpeg {options} a.ppm > b.jpg; djpeg b.jpg > b.ppm"));
        assert!(sandbox.open("b.jpg") == sandbox.open("b.ppm"), "{options}");
    }
    sandbox.script("$GPUBLUR a.tif o.png -r 2; pngcheck -q o.png; $GPUBLUR a.tif o.jpg -r 2 --progressive; djpeg -strict o.jpg > o.ppm");
}

#[test]
#[ignore = "needs exiftool"]
fn credit_keeps_the_creator_and_drops_the_place() {
    let sandbox = Sandbox::new();
    sandbox.script(
        "$GPUBLUR in.png a.jpg -r 0; exiftool -q -Artist=Ann -XMP-dc:Rights=Reserved -IPTC:By-line=Bea -IPTC:City=Oslo \
         -XMP-photoshop:Country=Norway -Model=Camera9 -Comment=Remark '-XMP-xmp:ThumbnailImage<=in.png' a.jpg",
    );
    let kept = |mode: &str| {
        let file = sandbox.run(&format!("a.jpg - -r 1 --metadata {mode}")).expect(0, &[]).stdout;
        ["Ann", "Reserved", "Bea", "Oslo", "Norway", "Camera9", "Remark", "iVBOR"]
            .into_iter()
            .filter(|word| contains(&file, word.as_bytes()))
            .collect::<Vec<_>>()
    };
    assert_eq!(kept("keep"), ["Ann", "Reserved", "Bea", "Oslo", "Norway", "Camera9", "Remark"]);
    assert_eq!(kept("no-place"), ["Ann", "Reserved", "Bea", "Camera9", "Remark"]);
    assert_eq!(kept("credit"), ["Ann", "Reserved", "Bea"]);
    assert!(kept("color").is_empty());
}
