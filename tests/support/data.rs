//! The files of `tests/data`, built in so that the tests can be carried to another machine.

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_bytes!(concat!("../data/", $name)))),*] };
}

pub const FILES: &[(&str, &[u8])] = files! {
    "bmp_os2_v2.bmp" "exr_layers.exr" "exr_motion_part.exr"
    "gif_frame_larger_than_screen.gif" "gif_no_trailer.gif" "jpeg_2_bytes_between_headers.jpg"
    "jpeg_360_projection.jpg" "jpeg_adobe_rgb_by_exif.jpg" "jpeg_no_eoi_binary_trailer.jpg"
    "jpeg_repeated_component_ids.jpg" "jpeg_rows_past_height.jpg" "jpeg_short_adobe_segment.jpg"
    "jpeg_stereo_pair.jpg" "mask_palette_classes.png" "mesh_tilted_rod.stl"
    "picture.png" "png_1bit_trns_255.png" "png_apple_cgbi.png"
    "png_iccp_bad_crc.png" "png_interlaced_animation.png" "png_no_iend.png"
    "tiff_fax_group4.tif" "tiff_fillorder_8bit.tif" "tiff_four_axes.tif"
    "tiff_geo_nodata.tif" "tiff_imagej_centimetres.tif" "tiff_int16.tif"
    "tiff_long_xml.ome.tif" "tiff_lzw_partial_tiles.tif" "tiff_no_byte_counts.tif"
    "tiff_old_jpeg.tif" "tiff_palette_alpha.tif" "tiff_palette_times_256.tif"
    "tiff_pyramid_unflagged.tif" "tiff_sparse_tiles.tif" "tiff_three_bands.tif"
    "tiff_tiled_planar.tif" "tiff_tiles_under_strip_tags.tif" "tiff_ycbcr.tif"
    "tiff_names_itself.ome.tif" "tiff_zstd.tif" "webp_exif_flag_no_chunk.webp" "webp_half_written.webp"
};

pub fn file(name: &str) -> &'static [u8] {
    FILES.iter().find(|file| file.0 == name).unwrap().1
}
