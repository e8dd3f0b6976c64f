//! DLPack's structs, in the form that every producer and consumer takes.

use std::ffi::{CStr, c_void};

use gpublur::Depth;

pub const CAPSULE_NAME: &CStr = c"dltensor";
pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const CUDA_MANAGED: i32 = 13;

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub axes: i32,
    pub data_type: DataType,
    pub sides: *const i64,
    /// They count samples. Null means that there are no gaps.
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct ManagedTensor {
    pub tensor: Tensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut ManagedTensor)>,
}

/// A sample type, with its names in NumPy's array interface and in DLPack.
pub struct SampleType {
    pub depth: Depth,
    pub name: &'static str,
    pub interface: &'static str,
    pub data_type: DataType,
}

const UNSIGNED: u8 = 1;
const FLOAT: u8 = 2;

pub const SAMPLE_TYPES: [SampleType; 4] = [
    SampleType {
        depth: Depth::U8,
        name: "uint8",
        interface: "|u1",
        data_type: DataType { code: UNSIGNED, bits: 8, lanes: 1 },
    },
    SampleType {
        depth: Depth::U16,
        name: "uint16",
        interface: "<u2",
        data_type: DataType { code: UNSIGNED, bits: 16, lanes: 1 },
    },
    SampleType {
        depth: Depth::F16,
        name: "float16",
        interface: "<f2",
        data_type: DataType { code: FLOAT, bits: 16, lanes: 1 },
    },
    SampleType {
        depth: Depth::F32,
        name: "float32",
        interface: "<f4",
        data_type: DataType { code: FLOAT, bits: 32, lanes: 1 },
    },
];

/// Returns the strides of an array with no gaps, whose samples lie `step` apart.
pub fn packed_strides(sides: &[usize], step: isize) -> Vec<isize> {
    (1..=sides.len()).map(|axis| step * sides[axis..].iter().product::<usize>() as isize).collect()
}
