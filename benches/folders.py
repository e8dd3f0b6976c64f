"""Folders: gpublur's whole process beside libvips and OpenCV with a process a core.

Usage: benches/folders.py PATH/TO/gpublur SCRATCH PHOTO...
SCRATCH should be in memory, such as /dev/shm. The peers' start-up is left out, and they and --cpu
are timed on fewer files, as their rates do not depend on the number.
Needs a GPU, nvidia-smi, pyvips, OpenCV and Pillow.
"""

import json
import multiprocessing
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from multiprocessing.pool import Pool
from pathlib import Path

from common import (
    CARD_MEMORY,
    folder_of,
    median_seconds,
    originals,
    print_table,
    process_megabytes,
    resized,
    run,
)
from peers import QUALITY, VERSIONS, check_psnr, libvips, opencv, use_one_thread
from PIL import Image

CORES = len(os.sched_getaffinity(0))
# The kind, σ, the peers' files, and each of gpublur's runs as its files, device and GPUBLUR_NVJPEG.
CASES = [
    ("jpg", 3, 160, [(2000, "gpu", "auto"), (2000, "gpu", "hardware"), (256, "cpu", "auto")]),
    ("jpg", 25, 48, [(2000, "gpu", "auto"), (256, "cpu", "auto")]),
    ("png", 3, 48, [(256, "gpu", "auto"), (256, "cpu", "auto")]),
]
# The ranges of a box's x, y, width and height.
BOX = [(0, 3600), (0, 2600), (60, 400), (60, 400)]


def timed(gpublur: Path, folder: Path, options: str, nvjpeg: str = "auto", runs: int = 3) -> float:
    """The median seconds of runs into an empty folder, which keeps the last one's outputs."""
    seconds, out = [], folder.with_name("out")
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        run("env", f"GPUBLUR_NVJPEG={nvjpeg}", gpublur, *options.split(), folder, out, "--quality", QUALITY)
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


def speed(gpublur: Path, sources: dict[str, list[Path]]) -> None:
    rows = []
    os.environ["VIPS_CONCURRENCY"] = "1"
    with multiprocessing.get_context("spawn").Pool(CORES, use_one_thread) as pool:
        pool.map(time.sleep, [1.5] * CORES, 1)
        for kind, sigma, peer_files, runs in CASES:
            peers = peer_rates(pool, folder_of(sources[kind], peer_files), sigma)
            for files, device, nvjpeg in runs:
                folder = folder_of(sources[kind], files)
                repeats = 3 if (device, nvjpeg) == ("gpu", "auto") else 1
                rate = files / timed(gpublur, folder, f"--radius {sigma} --{device}", nvjpeg, repeats)
                for theirs in (file for out in peers for file in sorted(out.iterdir())[: len(sources[kind])]):
                    check_psnr(folder.with_name("out") / theirs.name, theirs)
                route = f"--{device}" + ("" if nvjpeg == "auto" else f", {nvjpeg}")
                figures = [f"{figure:.1f}" for figure in (rate, *peers.values())]
                rows.append([f"{files} {kind}", sigma, route, *figures, f"{rate / max(peers.values()):.1f}×"])
    print_table(["files", "σ", "route", "files a second", "libvips", "OpenCV", "against the faster"], rows)


def stages(gpublur: Path, sources: dict[str, list[Path]]) -> None:
    """Where a core's time goes. With one thread, no stage waits for another file's."""
    names, rows = ["read", "decode", "blur", "encode and write"], []
    for kind, files in sources.items():
        folder = folder_of(files, 4 * len(files))
        command = [str(gpublur), str(folder), str(folder.with_name("out")), "--quality", str(QUALITY)]
        log = subprocess.run(
            [*command, "--radius", "3", "--cpu", "-j", "1", "-v"], check=True, capture_output=True, text=True
        ).stderr
        times = (map(float, re.findall(rf"{name} ([\d.]+) ms", log)) for name in names)
        rows.append([kind, *(f"{statistics.mean(each):.0f}" for each in times)])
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


def memory(gpublur: Path, jpegs: Sequence[Path], small: Sequence[Path]) -> None:
    jobs = [("12 MP", jpegs, 200), ("12 MP", jpegs, 2000), ("64×48", small, 100_000)]
    rows = [[name, *peaks(gpublur, folder_of(sources, files))] for name, sources, files in jobs]
    print_table(["JPEGs", "files", "seconds", "host, MB", "card, MB"], rows)


def redaction(gpublur: Path, jpegs: Sequence[Path]) -> None:
    """Labels for 50,000 images, of which the folder has the first 2,000."""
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


def break_even(gpublur: Path, jpegs: Sequence[Path]) -> None:
    rows = []
    for width, files in [(4000, 20), (4000, 60), (1000, 2000), (500, 8000)]:
        folder = folder_of(jpegs if width == 4000 else resized(jpegs, width), files)
        seconds = (timed(gpublur, folder, "--radius 3 --gpu", nvjpeg, 1) for nvjpeg in ("never", "always"))
        rows.append([f"{files} of {width}×{width * 3 // 4}", *(f"{time:.2f}" for time in seconds)])
    print_table(["JPEGs", "CPU codecs, s", "nvJPEG, s"], rows)


def main(gpublur: Path, scratch: Path, *photos: Path) -> None:
    print(f"{VERSIONS}, {CORES} cores")
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        sources = {kind: originals(photos, Path(name), kind) for kind in ("jpg", "png")}
        speed(gpublur, sources)
        stages(gpublur, sources)
        redaction(gpublur, sources["jpg"])
        memory(gpublur, sources["jpg"], resized(sources["jpg"], 64))
        break_even(gpublur, sources["jpg"])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
