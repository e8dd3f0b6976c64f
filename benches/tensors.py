"""The Python module on 256 images of 500×375 in memory, beside torchvision and nvImageCodec.

Usage: benches/tensors.py PHOTO...
Needs a GPU, the gpublur wheel, torchvision and Pillow. nvImageCodec is timed if it is installed.
"""

import importlib.util
import io
import os
import random
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gpublur
import torch
from common import median_seconds, mirrored, print_table
from PIL import Image
from torchvision.io import decode_jpeg, decode_png
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2.functional import gaussian_blur, resized_crop

COUNT = 256
SIDE = 224


def files_of(photos: list[Path], format: str) -> list[bytes]:
    files = []
    for photo in photos:
        file = io.BytesIO()
        Image.fromarray(mirrored(photo, 500, 375)).save(file, format, quality=90)
        files.append(file.getvalue())
    return [files[index % len(files)] for index in range(COUNT)]


def milliseconds(work: Callable[[], object], runs: int) -> float:
    def finished() -> None:
        work()
        torch.cuda.synchronize()

    for _ in range(min(runs, 5)):
        finished()
    return 1e3 * median_seconds(finished, runs=runs)


def row(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], levels: float) -> list[str]:
    """A time counts only if the results are within so many levels on average."""
    mine = ours()
    mine = [torch.from_dlpack(own) for own in mine] if isinstance(mine, list) else torch.from_dlpack(mine)
    for own, other in zip(mine, theirs(), strict=True):
        apart = (own.float() - torch.as_tensor(other, device="cuda").float()).abs().mean().item()
        assert apart <= levels, f"{name}: {apart} levels apart"
    our_time = milliseconds(ours, 41)
    their_time = milliseconds(theirs, 5)
    return [
        name,
        f"{our_time:.2f}",
        f"{1e3 * COUNT / our_time:.0f}",
        f"{their_time:.1f}",
        f"{their_time / our_time:.1f}×",
    ]


def main() -> None:
    photos = [Path(name) for name in sys.argv[1:]]
    jpegs = files_of(photos, "jpeg")
    pngs = files_of(photos, "png")
    jpeg_tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in jpegs]
    png_tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in pngs]
    chance = random.Random(1)
    boxes = [
        (chance.randrange(100), chance.randrange(75), chance.randint(200, 400), chance.randint(150, 300))
        for _ in jpegs
    ]
    radii = [chance.uniform(0.5, 3.5) for _ in jpegs]
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))

    def our_batch() -> Any:
        return gpublur.decode(jpegs, device="cuda", size=(SIDE, SIDE), crop=boxes, layout="chw")

    def their_batch() -> Any:
        images = zip(decode_jpeg(jpeg_tensors, device="cuda"), boxes)
        size = [SIDE, SIDE]
        return torch.stack(
            [
                resized_crop(image, y, x, h, w, size, InterpolationMode.BICUBIC)
                for image, (x, y, w, h) in images
            ]
        )

    def decoded(files: list[bytes], layout: Any = "chw") -> Callable[[], Any]:
        return lambda: gpublur.decode(files, device="cuda", layout=layout)

    batch = torch.from_dlpack(our_batch())
    rows = [
        row("Decode JPEG", decoded(jpegs), lambda: decode_jpeg(jpeg_tensors, device="cuda"), 3),
        row("Decode JPEG to one batch", our_batch, their_batch, 4),
        row(
            "Decode PNG; theirs on all cores",
            decoded(pngs),
            lambda: list(pool.map(decode_png, png_tensors)),
            0,
        ),
        row(
            "Blur, one radius",
            lambda: gpublur.blur(batch, 3, layout="chw"),
            lambda: gaussian_blur(batch, [23, 23], [3, 3]),
            1,
        ),
    ]
    alone = gpublur.blur(batch[7], radii[7], layout="chw")
    assert torch.equal(gpublur.blur(batch, radii, layout="chw")[7], alone)
    each = milliseconds(lambda: gpublur.blur(batch, radii, layout="chw"), 41)
    theirs = float(rows[-1][3])
    rows.append(
        [
            "Blur, a radius each; theirs with one",
            f"{each:.2f}",
            f"{1e3 * COUNT / each:.0f}",
            str(theirs),
            f"{theirs / each:.1f}×",
        ]
    )
    if importlib.util.find_spec("nvidia.nvimgcodec"):
        from nvidia import nvimgcodec

        decoder = nvimgcodec.Decoder()
        rows.append(row("Decode JPEG; nvImageCodec", decoded(jpegs, "hwc"), lambda: decoder.decode(jpegs), 3))
        rows.append(row("Decode PNG; nvImageCodec", decoded(pngs, "hwc"), lambda: decoder.decode(pngs), 0))
    print_table(["work", "ms", "images a second", "the peer's ms", "times faster"], rows)


if __name__ == "__main__":
    main()
