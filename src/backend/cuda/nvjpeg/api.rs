//! The part of `nvjpeg.h` that is used. It is the same in versions 12 and 13.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys::CUstream;
use libloading::Library;

use crate::backend::cuda::Buffer;
use crate::error::{Error, ErrorKind, Result};

pub const BACKEND_DEFAULT: c_int = 0;
pub const BACKEND_HARDWARE: c_int = 3;
pub const OUTPUT_UNCHANGED: c_int = 0;
pub const INPUT_RGBI: c_int = 5;
pub const CSS_444: c_int = 0;
pub const CSS_422: c_int = 1;
pub const CSS_420: c_int = 2;
pub const CSS_440: c_int = 3;
pub const CSS_GRAY: c_int = 6;

/// Any of nvJPEG's opaque handles.
pub type Raw = *mut c_void;

#[repr(transparent)]
#[must_use]
pub struct Status(c_int);

impl Status {
    pub fn result(self) -> Result<()> {
        match self.0 {
            0 => Ok(()),
            status => Err(Error::new(ErrorKind::Gpu, format!("nvJPEG failed with status {status}"))),
        }
    }
}

/// `nvjpegImage_t`.
#[repr(C)]
#[derive(Default)]
pub struct Picture {
    addresses: [u64; 4],
    pitches: [usize; 4],
}

impl Picture {
    pub fn of(buffers: &[Buffer]) -> Self {
        let mut picture = Self::default();
        for (index, plane) in buffers.iter().map(|buffer| buffer.view().plane()).enumerate() {
            (picture.addresses[index], picture.pitches[index]) = (plane.address, plane.pitch as usize);
        }
        picture
    }
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case, reason = "they are NVIDIA's names")]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter: $type),*) -> Status,)*
            _library: Library,
        }

        impl Api {
            /// # Safety
            /// The library must be nvJPEG 12 or 13.
            pub unsafe fn bind(library: Library) -> Option<Self> {
                // SAFETY: the types are the header's, and the library lives as long as the pointers.
                unsafe { Some(Self { $($name: *library.get(stringify!($name)).ok()?,)* _library: library }) }
            }
        }
    };
}

functions! {
    nvjpegGetProperty(property: c_int, value: *mut c_int);
    nvjpegCreateEx(backend: c_int, device_allocator: Raw, pinned_allocator: Raw, flags: c_uint, handle: *mut Raw);
    nvjpegDestroy(handle: Raw);

    nvjpegJpegStateCreate(handle: Raw, state: *mut Raw);
    nvjpegJpegStateDestroy(state: Raw);
    nvjpegDecodeBatchedInitialize(handle: Raw, state: Raw, batch_size: c_int, threads: c_int, format: c_int);
    nvjpegDecodeBatched(handle: Raw, state: Raw, data: *const *const u8, lengths: *const usize, targets: *mut Picture, stream: CUstream);

    nvjpegEncoderStateCreate(handle: Raw, state: *mut Raw, stream: CUstream);
    nvjpegEncoderStateDestroy(state: Raw);
    nvjpegEncoderParamsCreate(handle: Raw, settings: *mut Raw, stream: CUstream);
    nvjpegEncoderParamsDestroy(settings: Raw);
    nvjpegEncoderParamsSetQuality(settings: Raw, quality: c_int, stream: CUstream);
    nvjpegEncoderParamsSetSamplingFactors(settings: Raw, sampling: c_int, stream: CUstream);
    nvjpegEncodeImage(handle: Raw, state: Raw, settings: Raw, source: *const Picture, format: c_int, width: c_int, height: c_int, stream: CUstream);
    nvjpegEncodeYUV(handle: Raw, state: Raw, settings: Raw, source: *const Picture, sampling: c_int, width: c_int, height: c_int, stream: CUstream);
    nvjpegEncodeRetrieveBitstream(handle: Raw, state: Raw, data: *mut u8, length: *mut usize, stream: CUstream);
}

/// An object of nvJPEG's, destroyed when this is dropped.
pub struct Owned {
    pub raw: Raw,
    destroy: unsafe extern "C" fn(Raw) -> Status,
}

// SAFETY: nvJPEG's objects are not tied to the thread that made them.
unsafe impl Send for Owned {}

impl Owned {
    /// # Safety
    /// `destroy` must be the function for what `create` makes.
    pub unsafe fn new(
        destroy: unsafe extern "C" fn(Raw) -> Status,
        create: impl FnOnce(*mut Raw) -> Status,
    ) -> Result<Self> {
        let mut raw = null_mut();
        create(&raw mut raw).result()?;
        Ok(Self { raw, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it was made with this function in mind, and nothing uses it after.
        _ = unsafe { (self.destroy)(self.raw) };
    }
}
