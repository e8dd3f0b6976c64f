"""Particles and voxels on the GPU beside their CPU twins, and the 3-D blur beside CuPy's.

Usage: benches/frames.py PATH/TO/gpublur SCRATCH
Needs a GPU, CuPy and Pillow. The tests hold the twins to the same output.
"""

import sys
import tempfile
from pathlib import Path

import cupy
import numpy as np
from common import bench, print_table, run
from cupyx.profiler import benchmark
from cupyx.scipy.ndimage import gaussian_filter
from PIL import Image, ImageSequence

TWINS = ["--size 3840x2160 --channels rgb --op particles", "--size 512x512 --channels grey --op voxelize"]
VOLUME = "--gpu --size 512x512 --channels grey --depth 16 --op volume --radius 3"


def cupy_blur(stack: cupy.ndarray) -> cupy.ndarray:
    return gaussian_filter(stack, 3, mode="nearest")


def check_volume(gpublur: Path, folder: Path) -> None:
    stack = np.random.default_rng(1).integers(0, 65536, (40, 512, 512), np.uint16)
    first, *rest = map(Image.fromarray, stack)
    first.save(folder / "in.tif", save_all=True, append_images=rest)
    run(gpublur, folder / "in.tif", folder / "out.tif", "--gpu", "--radius", 3, "--radius-z", 3)
    ours = np.stack(
        [np.asarray(page, int) for page in ImageSequence.Iterator(Image.open(folder / "out.tif"))]
    )
    # CuPy cuts at 4σ, and rounds down after each axis.
    if (apart := np.abs(ours - cupy_blur(cupy.asarray(stack)).get()).max()) > 8:
        raise SystemExit(f"CuPy is {apart} levels from gpublur")


def main(gpublur: Path, scratch: Path) -> None:
    rows = []
    for options in TWINS:
        # The first line is the copy's.
        gpu, cpu = (bench(gpublur, f"--{device} {options}")[1:] for device in ("gpu", "cpu"))
        for ours, twin in zip(gpu, cpu, strict=True):
            rows.append((ours["op"], ours["microseconds"], "CPU twin", twin["microseconds"]))
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        check_volume(gpublur, Path(name))
    stack = cupy.random.randint(0, 65536, (512, 512, 512), cupy.uint16)
    theirs = 1e6 * float(np.median(benchmark(cupy_blur, (stack,), n_repeat=7, n_warmup=2).gpu_times))
    rows.append(("volume", bench(gpublur, VOLUME)[1]["microseconds"], "CuPy", theirs))
    print_table(
        ["operation", "GPU, ms", "peer", "its ms", "times faster"],
        (
            [name, f"{gpu / 1e3:.2f}", peer, f"{other / 1e3:.1f}", f"{other / gpu:.1f}×"]
            for name, gpu, peer, other in rows
        ),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
