"""The CPU blur alone, on a 4K RGB8 image, beside libblur and OpenCV.

Usage: benches/cpu.py PATH/TO/gpublur PATH/TO/libblur-peer PHOTO
Build the peer with `cargo build --release` in benches/libblur. Needs OpenCV and Pillow.
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import Pixels, bench, blur_with, check_alike, median_seconds, mirrored, print_table, run

WIDTH, HEIGHT = 3840, 2160
SIGMAS = [3, 25, 300]
LARGEST_PEER_SIGMA = 25


def opencv(pixels: Pixels, sigma: float) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE))


def time_peers(gpublur: Path, libblur: Path, pixels: Pixels, sigma: float) -> list[float]:
    ours = blur_with(gpublur, pixels, sigma, "--cpu")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        pixels.tofile(source)
        libblur_seconds = float(run(libblur, WIDTH, HEIGHT, sigma, source, target))
        check_alike("libblur", ours, np.fromfile(target, np.uint8).reshape(pixels.shape), levels=3)
    check_alike("OpenCV", ours, opencv(pixels, sigma), levels=3)
    return [libblur_seconds, median_seconds(opencv, pixels, sigma, runs=3)]


def main(gpublur: Path, libblur: Path, photo: Path) -> None:
    cv2.setNumThreads(1)
    pixels, cores, rows = mirrored(photo, WIDTH, HEIGHT), os.cpu_count(), []
    for sigma in SIGMAS:
        options = f"--cpu --size {WIDTH}x{HEIGHT} --channels rgb --op blur --radius {sigma}"
        one, every = (
            bench(gpublur, f"{options} -j {threads}")[1]["microseconds"] / 1e3 for threads in (1, cores)
        )
        peers = time_peers(gpublur, libblur, pixels, sigma) if sigma <= LARGEST_PEER_SIGMA else []
        cells = [f"{1e3 * seconds:.0f} ({1e3 * seconds / one:.1f}×)" for seconds in peers] or ["", ""]
        rows.append([sigma, f"{one:.1f}", *cells, f"{every:.1f} ({one / every:.1f}× one)"])
    print_table(["σ", "gpublur, ms", "libblur exact", "OpenCV", f"gpublur on {cores} cores"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
