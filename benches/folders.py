"""Folders: gpublur's whole process beside libvips and OpenCV with a process a core.

Usage: benches/folders.py PATH/TO/gpublur SCRATCH PHOTO... [--only PART...] [--chart FILE.png]
The parts are speed, small, gpu_peer, resize, total, watermark, sizes, stages, redaction and memory.
SCRATCH should be in memory, such as /dev/shm. The peers' start-up is left out, and they and --cpu
are timed on fewer files, as their rates do not depend on the number.
Needs a GPU, nvidia-smi, pyvips, OpenCV, torchvision, Pillow and matplotlib.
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
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

from common import (
    GPU_MEMORY,
    JPEG_12_MP,
    PNG_4K,
    Kind,
    folder_of,
    median_seconds,
    mixed_jpegs,
    originals,
    print_table,
    process_megabytes,
    run,
)
from files import screenshot
from peers import QUALITY, VERSIONS, check_psnr, libvips, opencv, use_one_thread, vips_thumbnail
from PIL import Image, ImageDraw

CORES = len(os.sched_getaffinity(0))
SMALL_JPEG = Kind("500×375 JPEG", "jpg", 500, 375)
Peer = Callable[[Path, Path, float], None]


class Case(NamedTuple):
    kind: Kind
    sigma: float
    peer_files: int
    # The device and the number of files, for each of gpublur's runs.
    runs: list[tuple[str, int]]


CASES = [
    Case(PNG_4K, 3, 32, [("gpu", 1000), ("cpu", 160)]),
    Case(JPEG_12_MP, 3, 96, [("gpu", 2000), ("gpu", 50), ("cpu", 160)]),
    Case(JPEG_12_MP, 25, 32, [("gpu", 2000)]),
    Case(Kind("progressive 4K JPEG", "jpg", 3840, 2160, progressive=True), 3, 80, [("gpu", 320)]),
    Case(Kind("1080p WebP", "webp", 1920, 1080), 3, 80, [("gpu", 160)]),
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


def timed_on_four_cores(gpublur: Path, folder: Path, options: str) -> float:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:4])
    seconds = timed(gpublur, folder, options, runs=1)
    os.sched_setaffinity(0, cores)
    return seconds


@contextmanager
def peer_pool() -> Iterator[Pool]:
    """A process a core, each of which has finished its imports."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    with multiprocessing.get_context("spawn").Pool(CORES, use_one_thread) as pool:
        pool.map(time.sleep, [1.5] * CORES, 1)
        yield pool


def peer_rates(
    pool: Pool, folder: Path, sigma: float, peers: Sequence[Peer] = (libvips, opencv)
) -> dict[Path, float]:
    """Files a second, by the folder that holds each peer's outputs."""
    rates = {}
    for peer in peers:
        out = folder.with_name(peer.__name__)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        jobs = [(file, out / file.name, sigma) for file in folder.iterdir()]
        start = time.perf_counter()
        pool.starmap(peer, jobs, 1)
        rates[out] = len(jobs) / (time.perf_counter() - start)
    return rates


def check_outputs(pool: Pool, peer_folders: Iterable[Path], count: int) -> None:
    """Holds each peer's first outputs to those of gpublur's last run."""
    outputs = [file for folder in peer_folders for file in sorted(folder.iterdir())[:count]]
    pool.starmap(check_psnr, [(file.parent.with_name("out") / file.name, file) for file in outputs])


def draw_chart(bars: dict[str, list[float]], chart: Path) -> None:
    import matplotlib.pyplot as plt

    _, panels = plt.subplots(len(bars), figsize=(7, 4.6), layout="constrained")
    for panel, (name, rates) in zip(panels, bars.items(), strict=True):
        drawn = panel.barh(["gpublur", "libvips", "OpenCV"], rates, color=["#2a7f3f", "#999999", "#bbbbbb"])
        panel.bar_label(drawn, fmt="{:,.0f}", padding=3)
        panel.set(xlim=(0, 1.1 * max(rates)), xticks=[], frame_on=False, ylim=(2.5, -0.5))
        panel.set_title(f"{name}, files a second", loc="left", fontsize=10, fontweight="bold")
        panel.tick_params(length=0)
    plt.savefig(chart, dpi=100)


def speed(gpublur: Path, photos: Sequence[Path], scratch: Path, chart: Path | None = None) -> None:
    rows = []
    bars: dict[str, list[float]] = {}
    with peer_pool() as pool:
        for kind, sigma, peer_files, runs in CASES:
            sources = originals(photos, scratch, kind)
            peers = peer_rates(pool, folder_of(sources, peer_files), sigma)
            for device, files in runs:
                folder = folder_of(sources, files)
                options = f"--radius {sigma} --{device}"
                rate = files / timed(gpublur, folder, options, runs=3 if device == "gpu" else 1)
                check_outputs(pool, peers, len(sources))
                on_four = (
                    f"{files / timed_on_four_cores(gpublur, folder, options):.0f}" if files >= 1000 else ""
                )
                theirs = [f"{figure:.1f}" for figure in peers.values()]
                ratio = f"{rate / max(peers.values()):.1f}×"
                rows.append([f"{files} × {kind.name}", sigma, device, f"{rate:.1f}", on_four, *theirs, ratio])
                # The chart shows each kind's first run.
                bars.setdefault(kind.name, [rate, *peers.values()])
    header = ["files", "σ", "device", "files a second", "on 4 cores", "libvips", "OpenCV"]
    print_table([*header, "against the faster"], rows)
    if chart:
        draw_chart(bars, chart)


def copy_rate(folder: Path) -> float:
    """Plain copies a second, with a `cp` on each core, which is the file system's limit."""
    out = folder.with_name("copies")
    out.mkdir()
    names = os.listdir(folder)
    start = time.perf_counter()
    copies = [subprocess.Popen(["cp", *names[core::CORES], out], cwd=folder) for core in range(CORES)]
    assert not any(copy.wait() for copy in copies)
    rate = len(names) / (time.perf_counter() - start)
    shutil.rmtree(out)
    return rate


def small(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    """Small files, which go through each launch in batches."""
    cases = [
        ("mixed small JPEG", mixed_jpegs(photos, scratch), 30_000, 3000),
        ("256×256 PNG", originals(photos, scratch, Kind("256", "png", 256, 256)), 30_000, 2400),
        ("1024×1024 PNG", originals(photos, scratch, Kind("1024", "png", 1024, 1024)), 4000, 160),
    ]
    rows = []
    with peer_pool() as pool:
        for name, sources, files, peer_files in cases:
            peers = peer_rates(pool, folder_of(sources, peer_files), 3)
            folder = folder_of(sources, files)
            rate = files / timed(gpublur, folder, "--radius 3 --gpu")
            check_outputs(pool, peers, len(sources))
            on_four = files / timed_on_four_cores(gpublur, folder, "--radius 3 --gpu")
            figures = [f"{figure:.0f}" for figure in (rate, on_four, copy_rate(folder), *peers.values())]
            rows.append([f"{files} × {name}", *figures, f"{rate / max(peers.values()):.1f}×"])
    print_table(
        ["files", "files a second", "on 4 cores", "copies", "libvips", "OpenCV", "against the faster"], rows
    )


def gpu_peer(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    """torchvision decodes, blurs and encodes JPEGs on the GPU, in batches."""
    import torch
    from torchvision.io import decode_jpeg, encode_jpeg, read_file, write_file
    from torchvision.transforms.v2.functional import gaussian_blur

    def torchvision(files: list[Path], batch: int) -> None:
        for first in range(0, len(files), batch):
            images = decode_jpeg([read_file(file) for file in files[first : first + batch]], device="cuda")
            # Two passes are faster than its one square kernel.
            blurred = gaussian_blur(gaussian_blur(torch.stack(images), [21, 1], [3, 3]), [1, 21], [3, 3])
            for file, coded in zip(files[first:], encode_jpeg(list(blurred), QUALITY)):
                write_file(scratch / f"torchvision {file.name}", coded.cpu())

    rows = []
    for kind, files, peer_files, batch in [(JPEG_12_MP, 2000, 128, 8), (SMALL_JPEG, 30_000, 2048, 256)]:
        folder = folder_of(originals(photos, scratch, kind), files)
        some = sorted(folder.iterdir())[:peer_files]
        torchvision(some[:batch], batch)
        theirs = peer_files / median_seconds(torchvision, some, batch, runs=1)
        ours = files / timed(gpublur, folder, "--radius 3 --gpu", runs=1)
        # It mirrors at the border, and does not halve the chroma.
        check_psnr(scratch / "out" / some[0].name, scratch / f"torchvision {some[0].name}", least=35)
        rows.append([f"{files} × {kind.name}", f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}×"])
    print_table(["files", "files a second", "torchvision", "times faster"], rows)


def resize(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    sources, rows = originals(photos, scratch, JPEG_12_MP), []
    with peer_pool() as pool:
        [(out, theirs)] = peer_rates(pool, folder_of(sources, 160), 1920, [vips_thumbnail]).items()
    for device, files, runs in [("gpu", 2000, 3), ("cpu", 160, 1)]:
        ours = files / timed(gpublur, folder_of(sources, files), f"resize --size 1920 --{device}", runs)
        # Two encodings of sharp pictures differ more than two of blurred ones.
        check_psnr(scratch / "out/000000.jpg", out / "000000.jpg", least=35)
        rows.append([files, device, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}×"])
    print_table(
        ["12 MP JPEGs to 1920 pixels", "device", "files a second", "vips thumbnail", "times faster"], rows
    )


def total(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    folder = folder_of(originals(photos, scratch, JPEG_12_MP), 2000)
    command = (gpublur, "reduce", folder, "--total", "--gpu", "--json")
    assert json.loads(run(*command))["count"] == 2000 * 4000 * 3000
    seconds, blur = median_seconds(run, *command, runs=1), timed(gpublur, folder, "--radius 3 --gpu", runs=1)
    print(
        f"\nreduce --total measures {2000 / seconds:.0f} files a second, {blur / seconds:.1f}× the blur's rate"
    )


def watermark(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    folder = folder_of(originals(photos, scratch, JPEG_12_MP), 2000)
    logo = scratch / "logo.png"
    Image.new("RGBA", (800, 400), "white").save(logo)
    blur = timed(gpublur, folder, "--radius 3 --gpu")
    options = f"--image {logo} --anchor bottom-right --margin 2% --size 15% --opacity 0.5"
    seconds = timed(gpublur, folder, f"overlay --gpu {options}")
    under_logo = (3500, 2700, 3800, 2900)
    before, after = (
        statistics.mean(Image.open(own / "000000.jpg").convert("L").crop(under_logo).tobytes())
        for own in (folder, folder.with_name("out"))
    )
    assert abs(after - (before + 255) / 2) < 1
    print(f"\noverlay marks {2000 / seconds:.0f} files a second, {blur / seconds:.2f}× the blur's rate")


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
    """The bytes of the GPU's PNGs against those of OpenCV's."""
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
    # This process holds some of the GPU's memory if it has run torchvision.
    before = int(run(*GPU_MEMORY))
    with subprocess.Popen([*GPU_MEMORY, "-lms", "20"], stdout=subprocess.PIPE, text=True) as watcher:
        start = time.perf_counter()
        with subprocess.Popen([gpublur, folder, folder.with_name("out"), "--radius", "3", "--gpu"]) as ours:
            # The kernel's own figure for a child starts from this process's size.
            host = 0
            while ours.poll() is None:
                host = max(host, process_megabytes(ours.pid, "VmHWM"))
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        watcher.terminate()
        gpu_memory = max(map(int, watcher.communicate()[0].split())) - before
    assert ours.returncode == 0
    return [
        len(os.listdir(folder.with_name("out"))),
        f"{seconds:.1f}",
        host,
        round(gpu_memory * 1.0486),
    ]


def memory(gpublur: Path, photos: Sequence[Path], scratch: Path) -> None:
    kinds = [(JPEG_12_MP, 200), (JPEG_12_MP, 2000), (PNG_4K, 200), (PNG_4K, 1000)]
    kinds.append((Kind("64×48 JPEG", "jpg", 64, 48), 100_000))
    jobs = [(kind.name, originals(photos, scratch, kind), files) for kind, files in kinds]
    rows = [[name, *peaks(gpublur, folder_of(sources, files))] for name, sources, files in jobs]
    print_table(["kind", "files", "seconds", "host, MB", "GPU, MB"], rows)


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
        run, gpublur, "redact", folder / "000000.jpg", "-o", "-", "--dry-run", "--boxes", labels, runs=1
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
    parts: dict[str, Callable[[Path, Sequence[Path], Path], None]] = {
        part.__name__: part
        for part in (speed, small, gpu_peer, resize, total, watermark, sizes, stages, redaction, memory)
    }
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("gpublur", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    parts["speed"] = partial(speed, chart=arguments.chart)
    print(f"{VERSIONS}, {CORES} cores")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        for part in arguments.only:
            parts[part](arguments.gpublur, arguments.photos, Path(name))


if __name__ == "__main__":
    main()
