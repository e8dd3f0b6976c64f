//! The system's libheif, loaded at run time, and owners of its objects.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use libloading::Library;

use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::error::{Error, Result};

pub const RGB: c_int = 1;
pub const INTERLEAVED: c_int = 10;
/// These ask for the planes as they are coded, and pick the first.
pub const AS_CODED: c_int = 99;
pub const LUMA: c_int = 0;
pub const RED: c_int = 3;
pub const HEVC: c_int = 1;
pub const AV1: c_int = 4;

/// Any of the library's opaque objects.
pub type Object = *mut c_void;

#[repr(C)]
#[must_use]
pub struct Status {
    code: c_int,
    subcode: c_int,
    message: *const c_char,
}

/// The start of the library's `heif_color_profile_nclx`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CodePoints {
    version: u8,
    pub primaries: c_int,
    pub transfer: c_int,
    pub matrix: c_int,
    pub is_full_range: u8,
}

/// The start of the library's `heif_decoding_options`.
#[repr(C)]
pub struct DecodingOptions {
    version: u8,
    pub ignores_transformations: u8,
}

#[repr(C)]
pub struct ByteWriter {
    pub version: c_int,
    pub write: unsafe extern "C" fn(Object, *const u8, usize, *mut c_void) -> Status,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// Each is the C function of this name with `heif_` before it.
        #[allow(non_snake_case, reason = "they are the library's own names")]
        pub struct Heif {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        fn load(name: &str) -> Option<Heif> {
            // SAFETY: libheif's initialisers are sound to run at any time, the symbols have these
            // signatures, and they are kept together with the library.
            unsafe {
                let library = Library::new(name).ok()?;
                // Before 1.17 only this loads the plugins, and before 1.13 there are none.
                if let Ok(init) = library.get::<unsafe extern "C" fn(*const c_void) -> Status>("heif_init") {
                    _ = init(std::ptr::null());
                }
                Some(Heif { $($name: *library.get(concat!("heif_", stringify!($name))).ok()?,)* _library: library })
            }
        }
    };
}

functions! {
    get_version() -> *const c_char;
    get_version_number() -> u32;
    have_decoder_for_format(c_int) -> c_int;
    have_encoder_for_format(c_int) -> c_int;
    context_alloc() -> Object;
    context_free(Object);

    context_read_from_memory_without_copy(Object, *const u8, usize, *const c_void) -> Status;
    context_get_number_of_top_level_images(Object) -> c_int;
    context_get_list_of_top_level_image_IDs(Object, *mut u32, c_int) -> c_int;
    context_get_primary_image_ID(Object, *mut u32) -> Status;
    context_get_image_handle(Object, u32, *mut Object) -> Status;
    image_handle_release(Object);
    image_handle_get_width(Object) -> c_int;
    image_handle_get_height(Object) -> c_int;
    image_handle_has_alpha_channel(Object) -> c_int;
    image_handle_is_premultiplied_alpha(Object) -> c_int;
    image_handle_get_luma_bits_per_pixel(Object) -> c_int;
    image_handle_has_depth_image(Object) -> c_int;
    image_handle_get_number_of_thumbnails(Object) -> c_int;
    image_handle_get_number_of_auxiliary_images(Object, c_int) -> c_int;
    image_handle_get_raw_color_profile_size(Object) -> usize;
    image_handle_get_raw_color_profile(Object, *mut u8) -> Status;
    image_handle_get_nclx_color_profile(Object, *mut Object) -> Status;
    nclx_color_profile_free(Object);
    image_handle_get_list_of_metadata_block_IDs(Object, *const c_char, *mut u32, c_int) -> c_int;
    image_handle_get_metadata_size(Object, u32) -> usize;
    image_handle_get_metadata(Object, u32, *mut u8) -> Status;
    image_handle_get_auxiliary_image_handle(Object, u32, *mut Object) -> Status;
    decoding_options_alloc() -> Object;
    decoding_options_free(Object);
    image_get_nclx_color_profile(Object, *mut Object) -> Status;
    decode_image(Object, *mut Object, c_int, c_int, *const c_void) -> Status;
    image_release(Object);
    image_has_channel(Object, c_int) -> c_int;
    image_get_width(Object, c_int) -> c_int;
    image_get_height(Object, c_int) -> c_int;
    image_get_bits_per_pixel_range(Object, c_int) -> c_int;
    image_get_plane(Object, c_int, *mut c_int) -> *mut u8;

    image_create(c_int, c_int, c_int, c_int, *mut Object) -> Status;
    image_add_plane(Object, c_int, c_int, c_int, c_int) -> Status;
    image_set_raw_color_profile(Object, *const c_char, *const u8, usize) -> Status;
    context_get_encoder_for_format(Object, c_int, *mut Object) -> Status;
    encoder_release(Object);
    encoder_set_lossy_quality(Object, c_int) -> Status;
    context_encode_image(Object, Object, Object, *const c_void, *mut Object) -> Status;
    context_add_exif_metadata(Object, Object, *const u8, c_int) -> Status;
    context_add_XMP_metadata(Object, Object, *const u8, c_int) -> Status;
    context_write(Object, *const ByteWriter, *mut c_void) -> Status;
}

/// Returns the library, which stays loaded for good. `GPUBLUR_LIBHEIF` names a file to load in its place.
pub fn library(format: Format) -> Result<&'static Heif> {
    static LIBRARY: OnceLock<Option<Heif>> = OnceLock::new();
    let find = || match std::env::var("GPUBLUR_LIBHEIF") {
        Ok(name) => load(&name),
        Err(_) => ["libheif.so.1", "libheif.1.dylib", "heif.dll"].into_iter().find_map(load),
    };
    LIBRARY.get_or_init(find).as_ref().ok_or_else(|| {
        Error::unsupported(format!(
            "{format} needs libheif 1.12 or later; on Debian or Ubuntu, apt install libheif1"
        ))
    })
}

/// Refuses deep samples on a version that decodes them some levels off. A version has a byte for each of its numbers.
pub fn check_deep_samples(version: u32) -> Result<()> {
    let [major, minor, patch, _] = version.to_be_bytes();
    if [major, minor] >= [1, 15] {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "it has more than 8 bits, which need libheif 1.15 or later, and this is {major}.{minor}.{patch}"
    )))
}

/// Says what was found, for people to read.
pub fn describe() -> String {
    let heif = match library(Format::Heic) {
        Ok(heif) => heif,
        Err(error) => return format!("not found, and {error}"),
    };
    // SAFETY: the version is a static C string, and the others take a number.
    let (version, abilities) = unsafe {
        let reads = |coding| (heif.have_decoder_for_format)(coding);
        let abilities = [
            (reads(HEVC), "reads HEIC"),
            (reads(AV1), "reads AVIF"),
            ((heif.have_encoder_for_format)(AV1), "writes AVIF"),
        ];
        (CStr::from_ptr((heif.get_version)()).to_string_lossy(), abilities)
    };
    let abilities: Vec<_> = abilities.iter().filter(|own| own.0 != 0).map(|own| own.1).collect();
    format!(
        "{version}, which {}",
        if abilities.is_empty() { "has no plugins".into() } else { abilities.join(", ") }
    )
}

/// Returns the library's number for interleaved RGB. Deep samples are little-endian.
pub fn chroma(is_deep: bool, has_alpha: bool) -> c_int {
    (if is_deep { 14 } else { 10 }) + c_int::from(has_alpha)
}

impl Status {
    pub const OK: Self = Self { code: 0, subcode: 0, message: c"".as_ptr() };

    pub fn check(self, format: Format) -> Result<()> {
        const UNSUPPORTED: [c_int; 3] = [3, 4, 11];
        const OF_WRITING: [c_int; 2] = [8, 9];
        if self.code == 0 {
            return Ok(());
        }
        // SAFETY: a failure's message is a C string, which lives until the library's next call on its object.
        let message = if self.message.is_null() { c"" } else { unsafe { CStr::from_ptr(self.message) } };
        let cause = message.to_string_lossy();
        Err(if UNSUPPORTED.contains(&self.code) {
            unsupported(format, format_args!("what this libheif or its plugins lack ({cause})"))
        } else if OF_WRITING.contains(&self.code) {
            Error::unsupported(format!("libheif could not write it as {format} ({cause})"))
        } else {
            corrupt(format, cause)
        })
    }
}

/// Releases an object when it is dropped.
pub struct Owned(pub Object, pub unsafe extern "C" fn(Object));

impl Owned {
    /// Takes the object that `make` stores, if that succeeds.
    pub fn made(
        format: Format,
        release: unsafe extern "C" fn(Object),
        make: impl FnOnce(*mut Object) -> Status,
    ) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        make(&mut object).check(format)?;
        Ok(Self(object, release))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the one that releases this kind of object, and nothing else owns it.
        unsafe { (self.1)(self.0) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_that_misreads_deep_samples_is_refused_by_name() {
        assert!(super::check_deep_samples(0x010c_0000).unwrap_err().to_string().contains("this is 1.12.0"));
        assert!(super::check_deep_samples(0x010f_0100).is_ok());
    }
}
