//! A result, as other libraries take it.

use std::sync::Arc;

use pyo3::exceptions::{PyAttributeError, PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::dlpack::{self, CAPSULE_NAME, ManagedTensor, SAMPLE_TYPES, SampleType, Tensor};

/// Pixels that gpublur made. `torch.from_dlpack` and its like take them without a copy.
#[pyclass(frozen, module = "gpublur")]
pub struct Array {
    pixels: Arc<gpublur::arrays::Array>,
    sides: Vec<usize>,
    gpu: Option<usize>,
}

/// What a consumer holds. It starts with the struct that the consumer sees.
#[repr(C)]
struct Loan {
    managed: ManagedTensor,
    sides: Vec<i64>,
    strides: Vec<i64>,
    pixels: Arc<gpublur::arrays::Array>,
}

unsafe extern "C" fn end_loan(managed: *mut ManagedTensor) {
    // SAFETY: it is the start of a boxed loan, and DLPack calls this once.
    drop(unsafe { Box::from_raw(managed.cast::<Loan>()) });
}

/// A consumer renames the capsule when it takes the loan over.
unsafe extern "C" fn drop_capsule(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes a live capsule, which under this name still owns its loan.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, CAPSULE_NAME.as_ptr()) == 1 {
            end_loan(ffi::PyCapsule_GetPointer(capsule, CAPSULE_NAME.as_ptr()).cast());
        }
    }
}

impl Array {
    /// Leaves out the channels' axis if that is given, and there is one channel.
    pub fn new(pixels: gpublur::arrays::Array, gpu: Option<usize>, needless_axis: Option<usize>) -> Self {
        let mut sides = pixels.sides();
        if let Some(axis) = needless_axis.filter(|&axis| sides[axis] == 1) {
            sides.remove(axis);
        }
        Self { pixels: Arc::new(pixels), sides, gpu }
    }

    fn sample_type(&self) -> &'static SampleType {
        SAMPLE_TYPES.iter().find(|own| own.depth == self.pixels.depth()).expect("every depth is listed")
    }

    fn interface<'py>(&self, py: Python<'py>, is_for_gpu: bool) -> PyResult<Bound<'py, PyDict>> {
        if is_for_gpu != self.gpu.is_some() {
            return Err(PyAttributeError::new_err("the array is on another device"));
        }
        let interface = PyDict::new(py);
        interface.set_item("shape", self.shape(py)?)?;
        interface.set_item("typestr", self.sample_type().interface)?;
        interface.set_item("data", (self.pixels.address(), false))?;
        interface.set_item("version", 3)?;
        Ok(interface)
    }
}

#[pymethods]
impl Array {
    /// The lengths of its axes.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.sides)
    }

    /// NumPy's name for its sample type.
    #[getter]
    fn dtype(&self) -> &'static str {
        self.sample_type().name
    }

    /// Where it lies, such as "cuda:0".
    #[getter]
    fn device(&self) -> String {
        self.gpu.map_or("cpu".into(), |index| format!("cuda:{index}"))
    }

    /// Returns the batch with none of its images.
    fn _emptied(&self) -> Self {
        let mut sides = self.sides.clone();
        sides[0] = 0;
        Self { pixels: self.pixels.clone(), sides, gpu: self.gpu }
    }

    fn __len__(&self) -> usize {
        self.sides[0]
    }

    fn __repr__(&self) -> String {
        format!("<gpublur.Array of {:?} {} on {}>", self.sides, self.dtype(), self.device())
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.interface(py, false)
    }

    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.interface(py, true)
    }

    /// NumPy asks for this only if there is no interface, and would otherwise make an array of one object.
    #[pyo3(signature = (*_arguments, **_options))]
    fn __array__(&self, _arguments: &Bound<PyTuple>, _options: Option<&Bound<PyDict>>) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "the array is on the GPU; take it with torch.from_dlpack or cupy.from_dlpack",
        ))
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        self.gpu.map_or((dlpack::CPU, 0), |index| (dlpack::CUDA, index as i32))
    }

    /// The pixels are complete already, so no stream has anything to wait for.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<PyAny>>,
        max_version: Option<Bound<PyAny>>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        _ = (stream, max_version);
        let (device_type, device_id) = self.__dlpack_device__();
        if copy == Some(true) || dl_device.is_some_and(|device| device != (device_type, device_id)) {
            return Err(PyBufferError::new_err("gpublur lends an array where it is; copy it afterwards"));
        }
        let sides: Vec<i64> = self.sides.iter().map(|&side| side as i64).collect();
        let strides: Vec<i64> =
            dlpack::packed_strides(&self.sides, 1).into_iter().map(|own| own as i64).collect();
        let tensor = Tensor {
            data: self.pixels.address() as *mut _,
            device_type,
            device_id,
            axes: sides.len() as i32,
            data_type: self.sample_type().data_type,
            sides: sides.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let managed = ManagedTensor { tensor, context: std::ptr::null_mut(), deleter: Some(end_loan) };
        let loan = Box::into_raw(Box::new(Loan { managed, sides, strides, pixels: self.pixels.clone() }));
        // SAFETY: the name is static, the destructor matches the pointer, and the result is a new reference or null.
        unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyCapsule_New(loan.cast(), CAPSULE_NAME.as_ptr(), Some(drop_capsule)),
            )
        }
    }
}
