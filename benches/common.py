"""What the side-by-side benchmarks share: their inputs, their clock and their tables."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
# Prints the mebibytes in use.
CARD_MEMORY = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-i", "0"]


def tiled(photo: Path, width: int, height: int) -> Pixels:
    """The photo, repeated from the top left until it fills this size."""
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    repeats = (-(-height // pixels.shape[0]), -(-width // pixels.shape[1]), 1)
    return np.ascontiguousarray(np.tile(pixels, repeats)[:height, :width])


def originals(photos: Sequence[Path], scratch: Path, kind: str) -> list[Path]:
    """A 12-megapixel JPEG or a 4K PNG from each photo."""
    size = (4000, 3000) if kind == "jpg" else (3840, 2160)
    files = [scratch / f"{index}.{kind}" for index in range(len(photos))]
    for photo, file in zip(photos, files, strict=True):
        Image.fromarray(tiled(photo, *size)).save(file, quality=92, compress_level=3)
    return files


def resized(jpegs: Sequence[Path], width: int) -> list[Path]:
    copies = [jpeg.with_stem(f"{jpeg.stem}-{width}") for jpeg in jpegs]
    for jpeg, copy in zip(jpegs, copies, strict=True):
        Image.open(jpeg).resize((width, width * 3 // 4)).save(copy, quality=92)
    return copies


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


def blur_with(gpublur: Path, pixels: Pixels, sigma: float, device: str) -> Pixels:
    """Through the real binary, by way of a PAM file on its standard input."""
    height, width, count = pixels.shape
    kind = "RGB_ALPHA" if count == 4 else "RGB"
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {count}\nMAXVAL 255\nTUPLTYPE {kind}\nENDHDR\n"
    command = [str(gpublur), "-", "-", "--radius", str(sigma), device]
    result = subprocess.run(
        command, input=header.encode() + pixels.tobytes(), check=True, capture_output=True
    )
    return np.frombuffer(result.stdout[-pixels.size :], np.uint8).reshape(pixels.shape)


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
