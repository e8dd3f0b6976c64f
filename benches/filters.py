"""Medians, dilation and objects on a 4K grey image, beside CuPy on the GPU, and OpenCV or SciPy on the CPU.

Usage: benches/filters.py PHOTO
Needs a GPU, the gpublur wheel, CuPy, SciPy, OpenCV and Pillow. Whole calls are timed, with the image on its device.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cv2
import gpublur
import numpy as np
from common import median_seconds, mirrored, print_table
from cupyx.scipy import ndimage as gpu_ndimage
from scipy import ndimage


def milliseconds(work: Callable[[], Any], runs: int) -> float:
    def finished() -> None:
        work()
        cupy.cuda.Device().synchronize()

    return 1e3 * median_seconds(finished, runs=runs)


def row(name: str, peer: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> list[str]:
    assert (ours() == theirs()).all(), name
    our_time = milliseconds(ours, 11)
    their_time = milliseconds(theirs, 3)
    return [name, f"{our_time:.3f}", peer, f"{their_time:.2f}", f"{their_time / our_time:.1f}×"]


def main() -> None:
    photo = mirrored(Path(sys.argv[1]), 3840, 2160)
    grey = np.ascontiguousarray(photo[..., 1])
    deep = grey.astype(np.uint16) << 8 | photo[..., 0]
    disc = np.hypot(*np.ogrid[-25:26, -25:26]) <= 25
    on_gpu = cupy.asarray(grey)
    rows = []
    for image, radius in [(on_gpu, 1), (on_gpu, 2), (cupy.asarray(deep), 7), (on_gpu, 15)]:
        theirs = partial(gpu_ndimage.median_filter, image, 2 * radius + 1, mode="nearest")
        rows.append(
            row(f"Median {radius}, {image.dtype}", "CuPy", partial(gpublur.median, image, radius), theirs)
        )
    assert (gpublur.median(on_gpu, 100).get() == gpublur.median(grey, 100)).all()
    rows.append(
        ["Median 100, uint8", f"{milliseconds(partial(gpublur.median, on_gpu, 100), 11):.3f}", "", "", ""]
    )
    theirs = partial(gpu_ndimage.grey_dilation, on_gpu, footprint=cupy.asarray(disc), mode="nearest")
    rows.append(row("Dilation by a disc of 25", "CuPy", partial(gpublur.morph, on_gpu, "dilate", 25), theirs))
    mask = gpublur.threshold(gpublur.blur(on_gpu, 2), "otsu")
    objects = partial(gpublur.threshold, mask, 0, objects=True)
    rows.append(row("Objects", "CuPy", objects, lambda: gpu_ndimage.label(mask, np.ones((3, 3)))[0]))

    for radius in (1, 2, 15, 50):
        theirs = partial(cv2.medianBlur, grey, 2 * radius + 1)
        rows.append(row(f"CPU median {radius}", "OpenCV", partial(gpublur.median, grey, radius), theirs))
    part = deep[:540, :960]
    theirs = partial(ndimage.median_filter, part, 15, mode="nearest")
    rows.append(row("CPU median 7, uint16, 960×540", "SciPy", partial(gpublur.median, part, 7), theirs))
    shapes: list[tuple[Any, Any]] = [("disc", disc), ("square", np.ones_like(disc))]
    for shape, footprint in shapes:
        ours = partial(gpublur.morph, grey, "dilate", 25, shape=shape)
        theirs = partial(cv2.dilate, grey, footprint.astype(np.uint8), borderType=cv2.BORDER_REPLICATE)
        rows.append(row(f"CPU dilation by a {shape} of 25", "OpenCV", ours, theirs))
    print_table(["work", "ms", "peer", "its ms", "times faster"], rows)


if __name__ == "__main__":
    main()
