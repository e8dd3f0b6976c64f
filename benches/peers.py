"""libvips and OpenCV doing gpublur's main job, file to file."""

import os
from pathlib import Path

import cv2
import numpy as np
import pyvips
from common import Pixels

QUALITY = 90
LEAST_PSNR = 40
VIPS_OPTIONS: dict[str, dict[str, object]] = {
    ".jpg": {"Q": QUALITY, "subsample_mode": "on"},
    ".webp": {"Q": QUALITY},
}
OPENCV_OPTIONS = {".jpg": [cv2.IMWRITE_JPEG_QUALITY, QUALITY], ".webp": [cv2.IMWRITE_WEBP_QUALITY, QUALITY]}
VERSIONS = f"libvips {pyvips.version(0)}.{pyvips.version(1)}, OpenCV {cv2.__version__}"

pyvips.cache_set_max(0)


def read(path: Path) -> Pixels:
    return np.asarray(cv2.imread(str(path)))


def libvips(source: Path, target: Path, sigma: float) -> None:
    # Its default cuts the Gaussian at a fifth of its height.
    image = pyvips.Image.new_from_file(source, access="sequential").gaussblur(sigma, min_ampl=0.01)
    image.write_to_file(target, **VIPS_OPTIONS.get(target.suffix, {}))


def vips_thumbnail(source: Path, target: Path, side: float) -> None:
    pyvips.Image.thumbnail(str(source), int(side)).write_to_file(target, Q=QUALITY, subsample_mode="on")


def opencv(source: Path, target: Path, sigma: float) -> None:
    blurred = cv2.GaussianBlur(read(source), (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    cv2.imwrite(str(target), blurred, OPENCV_OPTIONS.get(target.suffix, []))


def use_one_thread() -> None:
    """For a pool with a process a core, which is their fastest way through a folder."""
    assert os.environ["VIPS_CONCURRENCY"] == "1", "libvips reads this as it is imported"
    cv2.setNumThreads(1)


def check_psnr(ours: Path, theirs: Path, least: float = LEAST_PSNR) -> None:
    """A time counts only if the two did the same work."""
    if (psnr := cv2.PSNR(read(ours), read(theirs))) < least:
        raise SystemExit(f"{theirs} is only {psnr:.1f} dB from {ours}")
