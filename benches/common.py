"""What the side-by-side benchmarks share: their inputs, their clock and their tables."""

import json
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
# Prints the mebibytes in use.
GPU_MEMORY = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-i", "0"]


class Kind(NamedTuple):
    """A kind of input file, with Pillow's options for saving it."""

    name: str
    suffix: str
    width: int
    height: int
    quality: int = 90
    progressive: bool = False


PNG_4K = Kind("4K PNG", "png", 3840, 2160)
JPEG_12_MP = Kind("12 MP JPEG", "jpg", 4000, 3000, quality=92)


def mirrored(photo: Path, width: int, height: int) -> Pixels:
    """The middle of the photo, mirrored out to this size. Tiles would give deflate unreal matches."""
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    down, across = (max(0, -(-(want - have) // 2)) for want, have in zip((height, width), pixels.shape))
    pixels = np.pad(pixels, ((down, down), (across, across), (0, 0)), mode="symmetric")
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2
    return np.ascontiguousarray(pixels[top : top + height, left : left + width])


def originals(photos: Sequence[Path], scratch: Path, kind: Kind) -> list[Path]:
    """A file of this kind from each photo."""

    def save(photo: Path) -> Path:
        file = scratch / f"{photo.stem} {kind.name}.{kind.suffix}"
        if not file.exists():
            image = Image.fromarray(mirrored(photo, kind.width, kind.height))
            image.save(file, quality=kind.quality, progressive=kind.progressive)
        return file

    with ThreadPoolExecutor() as pool:
        return list(pool.map(save, photos))


def mixed_jpegs(photos: Sequence[Path], scratch: Path) -> list[Path]:
    """300 crops of the shrunken photos, saved in the many ways that a training set has."""
    chance = random.Random(1)
    shrunken = [Image.fromarray(mirrored(photo, 3000, 2250)).reduce(3) for photo in photos]
    files = []
    for index in range(300):
        photo = shrunken[index % len(shrunken)]
        width = chance.randint(200, 800)
        height = chance.randint(180, 700)
        left = chance.randint(0, photo.width - width)
        top = chance.randint(0, photo.height - height)
        crop = photo.crop((left, top, left + width, top + height))
        files.append(scratch / f"mixed {index}.jpg")
        crop.convert("L" if index % 50 == 0 else "RGB").save(
            files[-1],
            quality=chance.randint(75, 96),
            subsampling=chance.choice(["4:4:4", "4:2:0"]),
            optimize=index % 3 == 0,
            progressive=index % 12 == 0,
        )
    return files


def folder_of(sources: Sequence[Path], count: int) -> Path:
    """A fresh folder beside the sources, with this many links to them in turn."""
    folder = sources[0].with_name("in")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for index in range(count):
        source = sources[index % len(sources)]
        (folder / f"{index:06}{source.suffix}").hardlink_to(source)
    return folder


def median_seconds(work: Callable[..., object], *arguments: object, runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def process_megabytes(process: int, field: str) -> int:
    """0 for one that has just ended."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(round(int(line.split()[1]) * 1.024e-3) for line in lines if line.startswith(field))


def bench(gpublur: Path, options: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in run(gpublur, "bench", "--json", *options.split()).splitlines()]


def with_alpha(rgb: Pixels) -> Pixels:
    """The peers do not weight by alpha, so the outputs agree only where it is constant."""
    return np.dstack([rgb, np.full_like(rgb[..., 0], 255)])


def through(gpublur: Path, pixels: Pixels, options: str) -> tuple[Pixels, float]:
    """The result of one step of the real binary, by way of PAM on pipes, and the seconds of that step."""
    height, width, count = pixels.shape
    kind = "RGB_ALPHA" if count == 4 else "RGB"
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {count}\nMAXVAL 255\nTUPLTYPE {kind}\nENDHDR\n"
    command = [str(gpublur), *options.split(), "-", "-", "--verbose", "--keep-warm", "0"]
    result = subprocess.run(
        command, input=header.encode() + pixels.tobytes(), check=True, capture_output=True
    )
    header_out, samples = result.stdout.split(b"ENDHDR\n", 1)
    width, height = map(int, re.findall(rb"(?:WIDTH|HEIGHT) (\d+)", header_out))
    milliseconds = re.findall(rb"(?:blur|resize) ([\d.]+) ms", result.stderr)[0]
    return np.frombuffer(samples, np.uint8).reshape(height, width, count), float(milliseconds) / 1e3


def disc_weights(radius: int) -> NDArray[np.float32]:
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    weights = np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)
    return np.asarray(weights / weights.sum(), np.float32)


def motion_weights(radius: int) -> NDArray[np.float32]:
    """A line at 30°, as `gpublur bench` has it."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    along = np.arange(-radius, radius + 1)[:, None, None]
    across, up = along * np.cos(np.pi / 6), along * np.sin(np.pi / 6)
    weights = (np.clip(1 - abs(x - across), 0, 1) * np.clip(1 - abs(y + up), 0, 1)).sum(axis=0)
    return np.asarray(weights / weights.sum(), np.float32)


# Each shaped blur's weights, and what else gpublur must be told.
SHAPES = {"disc": (disc_weights, ""), "motion": (motion_weights, "--angle 30")}


def check_alike(name: str, ours: Pixels, theirs: Pixels, levels: int, border: int = 0) -> None:
    """A time counts only if the two did the same work. Peers round twice and cut their kernels."""
    inside = (slice(border, -border or None),) * 2
    apart = int(np.abs(ours[inside].astype(np.int16) - theirs[inside]).max())
    if apart > levels:
        raise SystemExit(f"{name} is {apart} levels from gpublur")


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
