"""The CPU's operations alone, on a 4K photo and one thread, beside libblur, fast_image_resize and OpenCV.

Usage: benches/cpu.py PATH/TO/gpublur PATH/TO/rust-peers PHOTO
Build the peers with `cargo build --release` in benches/rust_peers. Needs OpenCV and Pillow.
"""

import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import (
    SHAPES,
    Pixels,
    check_alike,
    median_seconds,
    mirrored,
    print_table,
    run,
    through,
    with_alpha,
)

WIDTH, HEIGHT = 3840, 2160
# A peer gives its result and its seconds.
Peer = Callable[[Pixels], tuple[Pixels, float]]


def rust_peer(program: Path, operation: str, number: int, pixels: Pixels) -> tuple[Pixels, float]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        pixels.tofile(source)
        seconds = float(run(program, operation, WIDTH, HEIGHT, number, source, target))
        return np.fromfile(target, np.uint8), seconds


def opencv_filter(shape: str, pixels: Pixels) -> tuple[Pixels, float]:
    work = partial(cv2.filter2D, pixels, -1, SHAPES[shape][0](25), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(work()), median_seconds(work, runs=3)


def main(gpublur: Path, rust_peers: Path, photo: Path) -> None:
    cv2.setNumThreads(1)
    rgb, rows = mirrored(photo, WIDTH, HEIGHT), []
    cases: list[tuple[str, Pixels, str, Peer]] = [
        ("--radius 3", rgb, "libblur", partial(rust_peer, rust_peers, "blur", 3)),
        ("--radius 3", with_alpha(rgb), "libblur", partial(rust_peer, rust_peers, "blur", 3)),
        ("--radius 25", rgb, "libblur", partial(rust_peer, rust_peers, "blur", 25)),
    ]
    for pixels in (rgb, with_alpha(rgb)):
        cases.append(
            ("resize --size 25%", pixels, "fast_image_resize", partial(rust_peer, rust_peers, "resize", 4))
        )
    for shape, (_, options) in SHAPES.items():
        cases.append(
            (f"--radius 25 --kernel {shape} {options}".strip(), rgb, "OpenCV", partial(opencv_filter, shape))
        )
    for options, pixels, name, peer in cases:
        results = [through(gpublur, pixels, f"{options} --cpu -j 1") for _ in range(5)]
        ours, (theirs, their_seconds) = results[0][0], peer(pixels)
        # fast_image_resize clips between its passes.
        check_alike(name, ours, theirs.reshape(ours.shape), levels=12 if "resize" in options else 3)
        seconds = statistics.median(seconds for _, seconds in results)
        times = [
            f"{1e3 * seconds:.1f}",
            name,
            f"{1e3 * their_seconds:.1f}",
            f"{their_seconds / seconds:.1f}×",
        ]
        rows.append([f"`{options}`", "RGB8" if pixels is rgb else "RGBA8", *times])
    print_table(["work", "pixels", "gpublur, ms", "peer", "its ms", "times faster"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
