"""NPP, CuPy and PyTorch doing gpublur's operations. Each function prepares the work, and returns it."""

import ctypes
import ctypes.util
import math
import statistics
from collections.abc import Callable
from typing import Any

import cupy
import cupyx.scipy.ndimage
import torch
from cupyx.scipy.fft import next_fast_len
from torchvision.transforms.v2.functional import gaussian_blur

# In standard deviations. gpublur goes on to 3.7, which is more work.
PEER_CUT = 3.2
NPP_BORDER_REPLICATE = 2
NPP_LANCZOS = 16
Work = Callable[[], Any]


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class NppStreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_a_multiprocessor", ctypes.c_int),
        ("threads_a_block", ctypes.c_int),
        ("shared_memory", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


class Rectangle(ctypes.Structure):
    _fields_ = (("corner", Pair), ("size", Pair))


def npp_call(library: str, name: str, *arguments: object) -> Work:
    """Takes an image for its address and pitch, and a flat array for its address."""
    function = getattr(ctypes.CDLL(ctypes.util.find_library(library)), f"nppi{name}_Ctx")
    gpu = cupy.cuda.runtime.getDeviceProperties(0)
    names = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock major minor"
    context = NppStreamContext(None, 0, *(gpu[name] for name in names.split()))

    def expanded(argument: Any) -> list[object]:
        if isinstance(argument, cupy.ndarray):
            return [ctypes.c_void_p(argument.data.ptr), *argument.strides[: argument.ndim > 1]]
        return [argument]

    def call() -> None:
        if status := function(*(word for argument in arguments for word in expanded(argument)), context):
            raise SystemExit(f"NPP's {name} failed with status {status}")

    return call


def in_turn(calls: list[Work], result: Any) -> Work:
    def work() -> Any:
        for call in calls:
            call()
        return result

    return work


def npp_gaussian(image: Any, sigma: float) -> Work:
    """The row filter and then the column filter, which is NPP's faster way."""
    radius, size = math.ceil(PEER_CUT * sigma), Pair(*image.shape[1::-1])
    taps = cupy.exp(-0.5 * (cupy.arange(-radius, radius + 1) / sigma) ** 2)
    how = ((taps / taps.sum()).astype(cupy.float32), taps.size, radius, NPP_BORDER_REPLICATE)
    between, result = cupy.empty_like(image), cupy.empty_like(image)
    calls = [
        npp_call(
            "nppif",
            f"Filter{axis}Border32f_8u_C{image.shape[2]}R",
            source,
            size,
            Pair(0, 0),
            target,
            size,
            *how,
        )
        for axis, source, target in [("Row", image, between), ("Column", between, result)]
    ]
    return in_turn(calls, result)


def npp_filter(image: Any, weights: Any) -> Work:
    size, result, side = Pair(*image.shape[1::-1]), cupy.empty_like(image), len(weights)
    how = (cupy.asarray(weights).ravel(), Pair(side, side), Pair(side // 2, side // 2), NPP_BORDER_REPLICATE)
    return in_turn(
        [npp_call("nppif", "FilterBorder32f_8u_C4R", image, size, Pair(0, 0), result, size, *how)], result
    )


def npp_quarter(image: Any) -> Work:
    result = cupy.empty((image.shape[0] // 4, image.shape[1] // 4, 4), cupy.uint8)
    sizes = [Pair(*array.shape[1::-1]) for array in (image, result)]
    source, target = (
        (array, size, Rectangle(Pair(0, 0), size)) for array, size in zip((image, result), sizes)
    )
    return in_turn([npp_call("nppig", "Resize_8u_C4R", *source, *target, NPP_LANCZOS)], result)


def cupy_gaussian(image: Any, sigma: float) -> Work:
    options = {"mode": "nearest", "truncate": PEER_CUT}
    return lambda: cupyx.scipy.ndimage.gaussian_filter(image, (sigma, sigma, 0), **options)


def cupy_fft(image: Any, weights: Any) -> Work:
    """On planes of floats, with the padding and the weights' own transform left out of the time."""
    (height, width, _), reach = image.shape, len(weights) // 2
    padded = cupy.pad(image.transpose(2, 0, 1), ((0, 0), (reach, reach), (reach, reach)), mode="edge")
    size = [next_fast_len(side, real=True) for side in padded.shape[1:]]
    planes = cupy.zeros((len(padded), *size), cupy.float32)
    planes[:, : padded.shape[1], : padded.shape[2]] = padded
    spectrum = cupy.fft.rfft2(cupy.asarray(weights), size)

    def work() -> Any:
        result = cupy.fft.irfft2(cupy.fft.rfft2(planes) * spectrum, size)
        return result[:, 2 * reach : 2 * reach + height, 2 * reach : 2 * reach + width].transpose(1, 2, 0)

    return work


def planes_of(image: Any) -> Any:
    return torch.as_tensor(image, device="cuda").permute(2, 0, 1).contiguous()


def torchvision_gaussian(image: Any, sigma: float) -> Work:
    planes, side = planes_of(image), 2 * math.ceil(PEER_CUT * sigma) + 1
    return lambda: cupy.asarray(gaussian_blur(planes, [side] * 2, [sigma] * 2).permute(1, 2, 0))


def torch_quarter(image: Any) -> Work:
    """It has no Lanczos on the GPU, so this is its cubic, which has two thirds of the taps. It needs floats."""
    planes, size = planes_of(image).half()[None], [side // 4 for side in image.shape[:2]]
    resize = torch.nn.functional.interpolate
    return lambda: cupy.asarray(resize(planes, size, mode="bicubic", antialias=True)[0].permute(1, 2, 0))


def microseconds(work: Work) -> float:
    times = []
    for _ in range(5):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(1e3 * float(cupy.cuda.get_elapsed_time(start, end)))
    return statistics.median(times)
