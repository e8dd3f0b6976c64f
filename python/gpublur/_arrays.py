"""Takes arrays from other libraries, and gives results back as their own kind."""

import sys
from typing import Any

import numpy as np

from . import _native
from ._errors import UsageError

# DLPack's numbers for devices.
HOST = {1, 3}
CUDA = {2, 13}


def borrow(array: Any) -> _native.Borrowed:
    if isinstance(array, np.ndarray):
        return _native.Borrowed.of_numpy(array)
    if not hasattr(array, "__dlpack__"):
        raise UsageError(f"an image is a NumPy array or has DLPack, and this is a {type(array).__name__}")
    if getattr(array, "requires_grad", False):
        raise UsageError("gpublur has no gradients; pass `tensor.detach()`")
    kind, index = array.__dlpack_device__()
    if kind in HOST:
        return _native.Borrowed.of_capsule(array.__dlpack__(), array)
    if kind not in CUDA:
        raise UsageError("an array must be on the CPU or on an NVIDIA GPU")
    stream = _native.lending_stream(index)
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor) and torch.cuda.current_device() != index:
        # PyTorch lends only from its current device.
        with torch.cuda.device(index):
            return _native.Borrowed.of_capsule(array.__dlpack__(stream=stream), array)
    return _native.Borrowed.of_capsule(array.__dlpack__(stream=stream), array)


def like(original: Any, result: Any) -> Any:
    """Returns the result as an array of the original's library, with no copy."""
    if hasattr(original, "__array_namespace__") and not isinstance(original, np.ndarray):
        return original.__array_namespace__().from_dlpack(result)
    for kind in type(original).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ("torch", "cupy"):
            return sys.modules[library].from_dlpack(result)
    return np.asarray(result) if result.device == "cpu" else result
