//! The numbers of the TIFF tags that gpublur reads or writes by name.

pub const NEW_SUBFILE_TYPE: u16 = 254;
pub const SUBFILE_TYPE: u16 = 255;
pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const DOCUMENT_NAME: u16 = 269;
pub const DESCRIPTION: u16 = 270;
pub const MAKE: u16 = 271;
pub const MODEL: u16 = 272;
pub const STRIP_OFFSETS: u16 = 273;
pub const ORIENTATION: u16 = 274;
pub const SAMPLES: u16 = 277;
pub const ROWS_A_STRIP: u16 = 278;
pub const STRIP_LENGTHS: u16 = 279;
pub const X_RESOLUTION: u16 = 282;
pub const Y_RESOLUTION: u16 = 283;
pub const PLANAR: u16 = 284;
pub const PAGE_NAME: u16 = 285;
pub const FAX_OPTIONS: u16 = 292;
pub const RESOLUTION_UNIT: u16 = 296;
pub const SOFTWARE: u16 = 305;
pub const DATE: u16 = 306;
pub const ARTIST: u16 = 315;
pub const COMPUTER: u16 = 316;
pub const PREDICTOR: u16 = 317;
pub const PALETTE: u16 = 320;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const TILE_OFFSETS: u16 = 324;
pub const TILE_LENGTHS: u16 = 325;
pub const SUBDIRECTORIES: u16 = 330;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
pub const JPEG_TABLES: u16 = 347;
pub const LUMA_WEIGHTS: u16 = 529;
pub const SUBSAMPLING: u16 = 530;
pub const BLACK_AND_WHITE: u16 = 532;
pub const XMP: u16 = 700;
pub const COPYRIGHT: u16 = 33432;
pub const PIXEL_SCALE: u16 = 33550;
pub const IPTC: u16 = 33723;
pub const TIE_POINTS: u16 = 33922;
pub const TRANSFORMATION: u16 = 34264;
pub const PHOTOSHOP_RESOURCES: u16 = 34377;
pub const EXIF: u16 = 34665;
pub const PROFILE: u16 = 34675;
pub const GEO_KEYS: u16 = 34735;
pub const GEO_NUMBERS: u16 = 34736;
pub const GEO_TEXT: u16 = 34737;
pub const GPS: u16 = 34853;
pub const PHOTOSHOP_LAYERS: u16 = 37724;
pub const GDAL_ITEMS: u16 = 42112;
pub const NODATA: u16 = 42113;
pub const DNG_VERSION: u16 = 50706;
pub const IMAGEJ_EXTRAS_LENGTHS: u16 = 50838;
pub const IMAGEJ_EXTRAS: u16 = 50839;
pub const CAMERA_MODEL: u16 = 50844;

/// The bits of `NEW_SUBFILE_TYPE` for a thumbnail or a level of a pyramid, and for a mask.
pub const REDUCED: u64 = 1;
pub const MASK: u64 = 4;

/// Whether a tag says what the picture is, or who made it, and is carried as EXIF.
pub fn is_descriptive(tag: u16) -> bool {
    let known =
        [DOCUMENT_NAME, DESCRIPTION, MAKE, MODEL, PAGE_NAME, DATE, ARTIST, COMPUTER, COPYRIGHT, EXIF, GPS];
    known.contains(&tag) || crate::codec::metadata::exif::WINDOWS_TEXTS.contains(&tag)
}

/// Whether a tag is needed to read the samples.
pub fn is_of_samples(tag: u16) -> bool {
    let layout = [WIDTH, HEIGHT, TILE_WIDTH, TILE_HEIGHT, ROWS_A_STRIP, PLANAR, COMPRESSION, PREDICTOR];
    let meaning = [BITS, SAMPLES, SAMPLE_FORMAT, EXTRA_SAMPLES, PHOTOMETRIC, PALETTE, NODATA];
    layout.contains(&tag) || meaning.contains(&tag)
}

/// Whether a tag is a program's or an instrument's own, and unknown to gpublur.
pub fn is_private(tag: u16) -> bool {
    let known = [
        PIXEL_SCALE,
        IPTC,
        TIE_POINTS,
        TRANSFORMATION,
        PHOTOSHOP_RESOURCES,
        PROFILE,
        GEO_KEYS,
        GEO_NUMBERS,
        GEO_TEXT,
        PHOTOSHOP_LAYERS,
        GDAL_ITEMS,
        NODATA,
        IMAGEJ_EXTRAS_LENGTHS,
        IMAGEJ_EXTRAS,
        CAMERA_MODEL,
    ];
    tag >= 0x8000 && !known.contains(&tag) && !is_descriptive(tag)
}
