"""Kernel time beside NPP, CuPy and torchvision, and beside a device copy.

Usage: benches/gpu.py PATH/TO/gpublur PHOTO PLOT.png
Needs a GPU, NPP, CuPy, torchvision, Pillow and matplotlib.
"""

import ctypes
import ctypes.util
import math
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import cupyx.scipy.ndimage
import matplotlib.pyplot as plt
import numpy as np
import torch
from common import Pixels, bench, blur_with, check_alike, mirrored, print_table
from torchvision.transforms.v2.functional import gaussian_blur

WIDTH, HEIGHT = 7680, 4320
PEER_SIGMAS = [1, 3, 10, 25, 100]
SIGMAS = [0.5, 1, 3, 4.1, 6, 7, 10, 13, 25, 70, 100, 300, 1000]
# In standard deviations. gpublur goes on to 3.7, which is more work.
PEER_CUT = 3.2
NPP_BORDER_REPLICATE = 2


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


def npp(image: Any, sigma: float) -> Callable[[], Any]:
    """The row filter and then the column filter, which is NPP's faster way."""
    library = ctypes.CDLL(ctypes.util.find_library("nppif"))
    card = cupy.cuda.runtime.getDeviceProperties(0)
    names = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock major minor"
    context = NppStreamContext(None, 0, *(card[name] for name in names.split()))
    radius, count = math.ceil(PEER_CUT * sigma), image.shape[2]
    taps = cupy.exp(-0.5 * (cupy.arange(-radius, radius + 1) / sigma) ** 2)
    taps = (taps / taps.sum()).astype(cupy.float32)
    between, result = cupy.empty_like(image), cupy.empty_like(image)

    def blur() -> Any:
        for axis, source, target in [("Row", image, between), ("Column", between, result)]:
            function = getattr(library, f"nppiFilter{axis}Border32f_8u_C{count}R_Ctx")
            reads, writes, weights = (ctypes.c_void_p(array.data.ptr) for array in (source, target, taps))
            size, pitch = Pair(WIDTH, HEIGHT), WIDTH * count
            planes = (reads, pitch, size, Pair(0, 0), writes, pitch, size)
            if status := function(*planes, weights, taps.size, radius, NPP_BORDER_REPLICATE, context):
                raise SystemExit(f"NPP failed with status {status}")
        return result

    return blur


def cupy_filter(image: Any, sigma: float) -> Callable[[], Any]:
    options = {"mode": "nearest", "truncate": PEER_CUT}
    return lambda: cupyx.scipy.ndimage.gaussian_filter(image, (sigma, sigma, 0), **options)


def torchvision_filter(image: Any, sigma: float) -> Callable[[], Any]:
    planes = torch.as_tensor(image, device="cuda").permute(2, 0, 1).contiguous()
    side = 2 * math.ceil(PEER_CUT * sigma) + 1
    return lambda: cupy.asarray(gaussian_blur(planes, [side] * 2, [sigma] * 2).permute(1, 2, 0))


# Each with the largest sigma at which it is worth waiting for.
PEERS = {"NPP": (npp, 100), "CuPy": (cupy_filter, 25), "torchvision": (torchvision_filter, 3)}


def microseconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(5):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(1e3 * float(cupy.cuda.get_elapsed_time(start, end)))
    return statistics.median(times)


def time_peers(gpublur: Path, pixels: Pixels, sigma: float) -> dict[str, float]:
    ours, image, times = blur_with(gpublur, pixels, sigma, "--gpu"), cupy.asarray(pixels), {}
    for name, (prepare, largest) in PEERS.items():
        if sigma <= largest:
            work = prepare(image, sigma)
            # torchvision only mirrors at the border.
            check_alike(name, ours, work().get(), levels=3, border=12 * (name == "torchvision"))
            times[name] = microseconds(work)
    return times


def plot(curves: dict[str, dict[float, float]], title: str, path: Path) -> None:
    plt.figure(figsize=(7, 4.2), layout="constrained")
    for name, curve in curves.items():
        plt.loglog(list(curve), list(curve.values()), ":" if name == "device copy" else "o-", label=name)
    plt.gca().set(xlabel="σ, pixels", ylabel="kernel time, µs", title=title)
    plt.grid(alpha=0.3)
    plt.legend()
    plt.savefig(path, dpi=100)


def main(gpublur: Path, photo: Path, plot_path: Path) -> None:
    radii = ",".join(map(str, SIGMAS))
    lines = bench(gpublur, f"--gpu --channels grey,rgb,rgba --depth 8,16,f16,f32 --op blur --radius {radii}")
    ours: dict[str, dict[Any, Any]] = {}
    for line in lines:
        ours.setdefault(f"{line['channels']} {line['depth']}", {})[line["radius"]] = line
    card = lines[0]["device"].split("(")[1].split(")")[0]
    print(card)

    rgb, rows = mirrored(photo, WIDTH, HEIGHT), []
    # The peers do not weight by alpha, so the outputs agree only where it is constant.
    for kind, pixels in [("rgb 8", rgb), ("rgba 8", np.dstack([rgb, np.full_like(rgb[..., 0], 255)]))]:
        curves = {"gpublur": {sigma: ours[kind][sigma]["microseconds"] for sigma in SIGMAS}}
        for sigma in PEER_SIGMAS:
            peers, own = time_peers(gpublur, pixels, sigma), curves["gpublur"][sigma]
            cells = [
                f"{peers[name]:,.0f} ({peers[name] / own:.1f}×)" if name in peers else "" for name in PEERS
            ]
            rows.append([kind, sigma, f"{own:.0f}", *cells])
            for name, time in peers.items():
                curves.setdefault(name, {})[sigma] = time
    print_table(["pixels", "σ", "gpublur, µs", *PEERS], rows)
    curves["device copy"] = dict.fromkeys(SIGMAS, ours["rgba 8"][None]["microseconds"])
    plot(curves, f"{WIDTH}×{HEIGHT} RGBA8, {card}", plot_path)

    rows = []
    for kind, row in ours.items():
        ratios = [f"{row[sigma]['ratio_to_copy']:.1f}" for sigma in SIGMAS]
        memory = max(line["device_bytes"] for line in row.values()) / (row[None]["device_bytes"] / 2)
        rows.append([kind, f"{row[None]['microseconds']:.0f}", *ratios, f"{memory:.2f}"])
    print_table(["pixels", "copy, µs", *(f"σ {sigma}" for sigma in SIGMAS), "memory, images"], rows)

    others = "--gpu --channels rgba --op mask,reduce,histogram,sharpness"
    pairs = zip(bench(gpublur, others), bench(gpublur, f"{others} --flat"), strict=True)
    rows = [
        [pair[0]["op"], *(f"{t['microseconds']:.0f} ({t['ratio_to_copy']:.2f}×)" for t in pair)]
        for pair in pairs
    ]
    print_table(["operation", "photo-like, µs", "flat, µs"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
