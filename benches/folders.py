"""Folders: gpublur's whole process beside libvips and OpenCV with a process a core.

Usage: benches/folders.py PATH/TO/gpublur SCRATCH PHOTO... [--only speed sizes stages redaction memory]
SCRATCH should be in memory, such as /dev/shm. The peers' start-up is left out, and they and --cpu
are timed on fewer files, as their rates do not depend on the number.
Needs a GPU, nvidia-smi, pyvips, OpenCV and Pillow.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from multiprocessing.pool import Pool
from pathlib import Path

from common import (
    CARD_MEMORY,
    JPEG_12_MP,
    PNG_4K,
    Kind,
    folder_of,
    median_seconds,
    originals,
    print_table,
    process_megabytes,
    run,
)
from files import screenshot
from peers import QUALITY, VERSIONS, check_psnr, libvips, opencv, use_one_thread
from PIL import Image, ImageDraw

CORES = len(os.sched_getaffinity(0))
# The kind, σ, the device, and the files for gpublur and for the peers.
CASES = [
    (PNG_4K, 3, "gpu", 1000, 32),
    (Kind("1024×1024 PNG", "png", 1024, 1024), 3, "gpu", 4000, 160),
    (JPEG_12_MP, 3, "gpu", 2000, 96),
    (Kind("500×375 JPEG", "jpg", 500, 375), 3, "gpu", 30_000, 3200),
    (Kind("progressive 4K JPEG", "jpg", 3840, 2160, progressive=True), 3, "gpu", 320, 80),
    (JPEG_12_MP, 25, "gpu", 2000, 32),
    (PNG_4K, 3, "cpu", 160, 32),
    (JPEG_12_MP, 3, "cpu", 160, 96),
]
# The ranges of a box's x, y, width and height.
BOX = [(0, 3600), (0, 2600), (60, 400), (60, 400)]


def timed(gpublur: Path, folder: Path, options: str, runs: int = 3) -> float:
    """The median seconds of runs into an empty folder, which keeps the last one's outputs."""
    seconds, out = [], folder.with_name("out")
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        run(gpublur, *options.split(), folder, out, "--quality", QUALITY)
        seconds.append(time.perf_counter() - start)
    assert len(os.listdir(out)) == len(os.listdir(folder))
    return statistics.median(seconds)


def peer_rates(pool: Pool, folder: Path, sigma: float) -> dict[Path, float]:
    """Files a second, by the folder that holds each peer's outputs."""
    rates = {}
    for peer in (libvips, opencv):
        out = folder.with_name(peer.__name__)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        jobs = [(file, out / file.name, sigma) for file in folder.iterdir()]
        start = time.perf_counter()
        pool.starmap(peer, jobs, 1)
        rates[out] = len(jobs) / (time.perf_counter() - start)
    return rates


def speed(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    rows = []
    os.environ["VIPS_CONCURRENCY"] = "1"
    with multiprocessing.get_context("spawn").Pool(CORES, use_one_thread) as pool:
        pool.map(time.sleep, [1.5] * CORES, 1)
        for kind, sigma, device, files, peer_files in CASES:
            sources = originals(photos, scratch, kind)
            peers = peer_rates(pool, folder_of(sources, peer_files), sigma)
            folder = folder_of(sources, files)
            rate = files / timed(gpublur, folder, f"--radius {sigma} --{device}", 3 if device == "gpu" else 1)
            outputs = (file for out in peers for file in sorted(out.iterdir())[: len(sources)])
            pool.starmap(check_psnr, [(scratch / "out" / theirs.name, theirs) for theirs in outputs])
            figures = [f"{figure:.1f}" for figure in (rate, *peers.values())]
            rows.append(
                [f"{files} × {kind.name}", sigma, device, *figures, f"{rate / max(peers.values()):.1f}×"]
            )
    print_table(["files", "σ", "device", "files a second", "libvips", "OpenCV", "against the faster"], rows)


def artwork() -> Image.Image:
    """Flat shapes with hard edges."""
    picture, chance = Image.new("RGB", (3840, 2160), "white"), random.Random(1)
    draw = ImageDraw.Draw(picture)
    for shape in [draw.ellipse, draw.rectangle] * 20:
        left, top = chance.randrange(3400), chance.randrange(1800)
        right, bottom = left + chance.randrange(100, 900), top + chance.randrange(100, 700)
        shape((left, top, right, bottom), fill=f"#{chance.randrange(1 << 24):06x}")
    return picture


def sizes(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    """The bytes of the card's PNGs against those of OpenCV's."""
    screenshot().save(scratch / "screenshot.png")
    artwork().save(scratch / "artwork.png")
    cases = [(f"photos, σ {sigma}", originals(photos, scratch, PNG_4K), sigma) for sigma in (3, 25)]
    cases += [(f"{name}, σ 3", [scratch / f"{name}.png"], 3) for name in ("screenshot", "artwork")]
    rows = []
    for name, sources, sigma in cases:
        folder, ratios = folder_of(sources, len(sources)), []
        timed(gpublur, folder, f"--radius {sigma} --gpu", runs=1)
        for file in folder.iterdir():
            opencv(file, scratch / "opencv.png", sigma)
            check_psnr(scratch / "out" / file.name, scratch / "opencv.png")
            ratios.append(
                (scratch / "out" / file.name).stat().st_size / (scratch / "opencv.png").stat().st_size
            )
        rows.append([name, f"{min(ratios):.3f}", f"{max(ratios):.3f}"])
    print_table(["PNG size against OpenCV's", "least", "most"], rows)


def stages(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    """Where a core's time goes. With one thread, no stage waits for another file's."""
    names, rows = ["read", "decode", "blur", "encode and write"], []
    for kind in (JPEG_12_MP, PNG_4K):
        folder = folder_of(originals(photos, scratch, kind), 2 * len(photos))
        command = [str(gpublur), str(folder), str(folder.with_name("out")), "--quality", str(QUALITY)]
        log = subprocess.run(
            [*command, "--radius", "3", "--cpu", "-j", "1", "-v"], check=True, capture_output=True, text=True
        ).stderr
        times = (map(float, re.findall(rf"{name} ([\d.]+) ms", log)) for name in names)
        rows.append([kind.name, *(f"{statistics.mean(each):.0f}" for each in times)])
    print_table(["ms a file on one core, σ 3", *names], rows)


def peaks(gpublur: Path, folder: Path) -> list[object]:
    shutil.rmtree(folder.with_name("out"), ignore_errors=True)
    with subprocess.Popen([*CARD_MEMORY, "-lms", "20"], stdout=subprocess.PIPE, text=True) as watcher:
        start = time.perf_counter()
        with subprocess.Popen([gpublur, folder, folder.with_name("out"), "--radius", "3", "--gpu"]) as ours:
            # The kernel's own figure for a child starts from this process's size.
            host = 0
            while ours.poll() is None:
                host = max(host, process_megabytes(ours.pid, "VmHWM"))
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        watcher.terminate()
        card = max(map(int, watcher.communicate()[0].split()))
    assert ours.returncode == 0
    return [
        len(os.listdir(folder.with_name("out"))),
        f"{seconds:.1f}",
        host,
        round(card * 1.0486),
    ]


def memory(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    kinds = [(JPEG_12_MP, 200), (JPEG_12_MP, 2000), (PNG_4K, 200), (PNG_4K, 1000)]
    kinds.append((Kind("64×48 JPEG", "jpg", 64, 48), 100_000))
    jobs = [(kind.name, originals(photos, scratch, kind), files) for kind, files in kinds]
    rows = [[name, *peaks(gpublur, folder_of(sources, files))] for name, sources, files in jobs]
    print_table(["kind", "files", "seconds", "host, MB", "card, MB"], rows)


def redaction(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    """Labels for 50,000 images, of which the folder has the first 2,000."""
    jpegs = originals(photos, scratch, JPEG_12_MP)
    folder, labels, chance = folder_of(jpegs, 2000), jpegs[0].with_name("coco.json"), random.Random(1)
    images = [
        {"id": index, "file_name": f"{index:06}.jpg", "width": 4000, "height": 3000}
        for index in range(50_000)
    ]
    annotations = [
        {
            "id": index,
            "image_id": index // 20,
            "category_id": 1,
            "bbox": [round(chance.uniform(*span), 2) for span in BOX],
        }
        for index in range(1_000_000)
    ]
    labels.write_text(json.dumps({"images": images, "annotations": annotations}))
    loading = median_seconds(
        run, gpublur, "redact", jpegs[0], "-o", "-", "--dry-run", "--boxes", labels, runs=1
    )
    print(f"\nA million COCO annotations, {labels.stat().st_size / 1e6:.0f} MB, load in {loading:.1f} s")

    labels.write_text(json.dumps({"images": images[:2000], "annotations": annotations[:40_000]}))
    blur, rows = timed(gpublur, folder, "--radius 3 --gpu"), []
    for style in ("fill", "pixelate", "blur"):
        seconds = timed(
            gpublur,
            folder,
            f"redact --gpu --style {style} --boxes {labels}",
            runs=3 if style == "fill" else 1,
        )
        if style == "fill":
            x, y, width, height = json.loads(labels.read_text())["annotations"][0]["bbox"]
            pixels = Image.open(folder.with_name("out") / "000000.jpg").convert("L")
            assert pixels.crop((x + 16, y + 16, x + width - 16, y + height - 16)).getextrema() == (0, 0)
        rows.append([style, f"{2000 / seconds:.0f}", f"{blur / seconds:.0%}"])
    print_table(["redact, 20 boxes a file", "files a second", "of the blur's rate"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (speed, sizes, stages, redaction, memory)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("gpublur", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    print(f"{VERSIONS}, {CORES} cores")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        for part in arguments.only:
            parts[part](arguments.gpublur, arguments.photos, Path(name))


if __name__ == "__main__":
    main()
