"""4K 4:2:0 y4m from file to file, beside ffmpeg's gblur on all cores. Both are whole processes.

Usage: benches/video.py PATH/TO/gpublur PHOTO SCRATCH
SCRATCH should be in memory, such as /dev/shm. Needs a GPU, ffmpeg and Pillow.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import Pixels, check_alike, median_seconds, mirrored, print_table, run
from PIL import Image

WIDTH, HEIGHT, FRAMES = 3840, 2160, 200
FRAME_BYTES = WIDTH * HEIGHT * 3 // 2


def write_clip(photo: Path, path: Path) -> None:
    luma, *chroma = Image.fromarray(mirrored(photo, WIDTH, HEIGHT)).convert("YCbCr").split()
    frame = b"FRAME\n" + luma.tobytes() + b"".join(plane.reduce(2).tobytes() for plane in chroma)
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 Ip A1:1 C420jpeg\n".encode())
        file.writelines([frame] * FRAMES)


def last_luma(path: Path) -> Pixels:
    assert path.stat().st_size // FRAME_BYTES == FRAMES
    return np.fromfile(path, np.uint8, WIDTH * HEIGHT, offset=path.stat().st_size - FRAME_BYTES).reshape(
        HEIGHT, -1
    )


def main(gpublur: Path, photo: Path, scratch: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        source, target = Path(name, "in.y4m"), Path(name, "out.y4m")
        write_clip(photo, source)

        def timed(*command: object) -> tuple[float, Pixels]:
            rate, luma = FRAMES / median_seconds(run, *command, target, runs=1), last_luma(target)
            target.unlink()
            return rate, luma

        for sigma in (3, 25):
            theirs, their_luma = timed(
                "ffmpeg", "-nostdin", "-v", "error", "-i", source, "-vf", f"gblur=sigma={sigma}"
            )
            cells = []
            for device in ("gpu", "cpu"):
                rate, luma = timed(gpublur, "--radius", sigma, f"--{device}", source)
                # gblur is a recursive filter with a sharp peak, and only roughly a Gaussian.
                check_alike("gblur", luma, their_luma, levels=40)
                cells.append(f"{rate:.0f} ({rate / theirs:.1f}×)")
            rows.append([sigma, *cells, f"{theirs:.0f}"])
    print_table(["σ", "frames a second, GPU", "--cpu", "ffmpeg's gblur"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
