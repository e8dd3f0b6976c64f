//! Another library's array, for the length of a call.

use gpublur::Depth;
use gpublur::arrays::{ArrayView, Layout};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::dlpack::{self, CAPSULE_NAME, ManagedTensor, SAMPLE_TYPES, SampleType};
use crate::errors::{Raised, Result, usage};

#[pyclass(frozen)]
pub struct Borrowed {
    #[allow(dead_code, reason = "it only keeps the memory")]
    owner: Py<PyAny>,
    address: u64,
    depth: Depth,
    #[pyo3(get)]
    pub sides: Vec<usize>,
    /// They count bytes.
    strides: Vec<isize>,
    #[pyo3(get)]
    pub gpu: Option<usize>,
}

fn wrong_type(array: &Bound<PyAny>) -> Raised {
    let name = array.getattr("dtype").map_or("another type".into(), |own| own.to_string());
    usage(format!("its samples must be uint8, uint16, float16 or float32, not {name}"))
}

#[pymethods]
impl Borrowed {
    /// DLPack in its oldest form refuses arrays that are read-only, as Pillow's are.
    #[staticmethod]
    fn of_numpy(array: Bound<PyAny>) -> Result<Self> {
        let interface = array.getattr("__array_interface__")?;
        let name: String = interface.get_item("typestr")?.extract()?;
        let sample =
            SAMPLE_TYPES.iter().find(|own| own.interface == name).ok_or_else(|| wrong_type(&array))?;
        Ok(Self {
            address: interface.get_item("data")?.get_item(0)?.extract()?,
            depth: sample.depth,
            sides: array.getattr("shape")?.extract()?,
            strides: array.getattr("strides")?.extract()?,
            gpu: None,
            owner: array.unbind(),
        })
    }

    /// The capsule is not consumed, so it frees its tensor when this is dropped.
    #[staticmethod]
    fn of_capsule(capsule: Bound<PyAny>, array: &Bound<PyAny>) -> Result<Self> {
        // SAFETY: the object is live. The result is null unless it is a capsule of this name.
        let managed = unsafe { ffi::PyCapsule_GetPointer(capsule.as_ptr(), CAPSULE_NAME.as_ptr()) };
        // SAFETY: such a capsule holds this struct for as long as it lives.
        let tensor = &unsafe { managed.cast::<ManagedTensor>().as_ref() }
            .ok_or_else(|| PyErr::fetch(capsule.py()))?
            .tensor;
        let is_ours = |own: &&SampleType| own.data_type == tensor.data_type;
        let sample = SAMPLE_TYPES.iter().find(is_ours).ok_or_else(|| wrong_type(array))?;
        // SAFETY: DLPack has a number for each axis there.
        let numbers =
            |first: *const i64| (0..tensor.axes as usize).map(move |axis| unsafe { *first.add(axis) });
        let sides: Vec<usize> = numbers(tensor.sides).map(|side| side as usize).collect();
        let step = isize::from(sample.data_type.bits / 8);
        let strides = if tensor.strides.is_null() {
            dlpack::packed_strides(&sides, step)
        } else {
            numbers(tensor.strides).map(|stride| (stride as isize).wrapping_mul(step)).collect()
        };
        let is_on_gpu = matches!(tensor.device_type, dlpack::CUDA | dlpack::CUDA_MANAGED);
        Ok(Self {
            address: tensor.data as u64 + tensor.byte_offset,
            depth: sample.depth,
            sides,
            strides,
            gpu: is_on_gpu.then_some(tensor.device_id as usize),
            owner: capsule.unbind(),
        })
    }
}

impl Borrowed {
    /// Returns its one image, or the image of this index if it is a batch.
    ///
    /// # Safety
    /// The view must not be used once this has been dropped.
    pub unsafe fn view(&self, index: usize, layout: Layout) -> Result<ArrayView> {
        let (address, first_axis) = match self.sides.len() {
            2 | 3 => (self.address, 0),
            4 if index < self.sides[0] => {
                (self.address.wrapping_add_signed(index as i64 * self.strides[0] as i64), 1)
            }
            count => return Err(usage(format!("an image has 2 or 3 axes and a batch has 4, not {count}"))),
        };
        let axes = match (self.sides.len(), layout) {
            (2, _) => [Some(0), Some(1), None],
            (_, Layout::Hwc) => [0, 1, 2].map(|axis| Some(first_axis + axis)),
            (_, Layout::Chw) => [1, 2, 0].map(|axis| Some(first_axis + axis)),
        };
        let sides = axes.map(|axis| axis.map_or(1, |axis| self.sides[axis]));
        let strides = axes.map(|axis| axis.map_or(0, |axis| self.strides[axis]));
        // SAFETY: the owner keeps the memory that it described, and was told which stream to order its work before.
        Ok(unsafe { ArrayView::new(address, self.gpu.is_some(), self.depth, sides, strides) }?)
    }
}
