"""Folders of TIFFs and single huge ones, beside libvips on every core.

Usage: benches/rasters.py PATH/TO/gpublur SCRATCH PHOTO...
SCRATCH should be in memory, with 25 GB free. Needs a GPU, nvidia-smi, pyvips and Pillow.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyvips
from common import GPU_MEMORY, folder_of, mirrored, print_table, process_megabytes, run
from folders import CORES, peer_pool, timed

SIGMA = 3
TILED = {"tile": True, "tile_width": 256, "tile_height": 256}


class Usage(NamedTuple):
    seconds: float
    host_megabytes: int
    gpu_megabytes: int


def libvips(source: Path, target: Path, options: dict[str, Any]) -> None:
    image = pyvips.Image.new_from_file(str(source), access="sequential")
    blurred = image.gaussblur(
        SIGMA, min_ampl=0.01, precision="float" if image.format == "float" else "integer"
    )
    blurred.cast(image.format).tiffsave(str(target), **{**options, "compression": "deflate"})


def check_alike(ours: Path, theirs: Path, top: int) -> None:
    """libvips knows nothing of no-data, so the rows near that are left out."""
    first, second = (
        pyvips.Image.new_from_file(str(file)).crop(0, top, 2000, 1000) for file in (ours, theirs)
    )
    assert (first - second).abs().avg() < 0.005 * first.avg()


def measured(*command: object) -> Usage:
    before = int(run(*GPU_MEMORY))
    with subprocess.Popen([*GPU_MEMORY, "-lms", "50"], stdout=subprocess.PIPE, text=True) as watcher:
        start = time.perf_counter()
        host = 0
        with subprocess.Popen([*map(str, command), "--keep-warm", "0"], stdout=subprocess.DEVNULL) as ours:
            while ours.poll() is None:
                host = max(host, process_megabytes(ours.pid, "VmHWM") or process_megabytes(ours.pid, "VmRSS"))
                time.sleep(0.005)
        seconds = time.perf_counter() - start
        watcher.terminate()
        gpu = max(map(int, watcher.communicate()[0].split()), default=before) - before
    assert ours.returncode == 0
    return Usage(seconds, host, round(gpu * 1.0486))


def counts(photo: Path) -> pyvips.Image:
    """Returns 12-bit counts, with a camera's noise."""
    noise = np.random.default_rng(1).integers(0, 24, (2048, 2048), np.uint16)
    return pyvips.Image.new_from_array(mirrored(photo, 2048, 2048)[..., 1].astype(np.uint16) * 14 + noise)


def folders(gpublur: Path, photos: list[Path], scratch: Path) -> None:
    def heights(photo: Path) -> pyvips.Image:
        return (
            counts(photo)
            .cast("float")
            .gaussblur(2, precision="float")
            .draw_rect(-9999, 0, 0, 2048, 200, fill=True)
        )

    def colours(photo: Path) -> pyvips.Image:
        return pyvips.Image.new_from_array(mirrored(photo, 3840, 2160), interpretation="srgb")

    cases: list[tuple[str, Any, dict[str, Any], int]] = [
        ("2048² 16-bit, deflated", counts, {"compression": "deflate"}, 2000),
        ("2048² f32 tiles with no-data", heights, {"compression": "deflate", **TILED}, 1000),
        ("4K RGB, LZW", colours, {"compression": "lzw"}, 600),
    ]
    rows = []
    with peer_pool() as pool:
        for name, make, options, files in cases:
            sources = [scratch / f"{photo.stem}.tif" for photo in photos]
            for photo, source in zip(photos, sources):
                make(photo).tiffsave(str(source), **options)
            no_data = "--nodata=-9999" if make is heights else ""
            theirs = scratch / "theirs"
            theirs.mkdir(exist_ok=True)
            jobs = [(file, theirs / file.name, options) for file in folder_of(sources, 32).iterdir()]
            # Each process starts libvips first.
            pool.starmap(libvips, jobs[:CORES], 1)
            start = time.perf_counter()
            pool.starmap(libvips, jobs, 1)
            peer = len(jobs) / (time.perf_counter() - start)
            on_cpu = 160 / timed(gpublur, folder_of(sources, 160), f"-r {SIGMA} --cpu {no_data}", runs=1)
            rate = files / timed(gpublur, folder_of(sources, files), f"-r {SIGMA} --gpu {no_data}", runs=1)
            sizes = [
                sum((own / target.name).stat().st_size for _, target, _ in jobs)
                for own in (scratch / "out", theirs)
            ]
            check_alike(scratch / "out/000000.tif", theirs / "000000.tif", top=300)
            rows.append(
                [
                    f"{files} × {name}",
                    f"{rate:.0f}",
                    f"{on_cpu:.0f}",
                    f"{peer:.1f}",
                    f"{rate / peer:.1f}×",
                    f"{sizes[0] / sizes[1]:.3f}",
                ]
            )
    shutil.rmtree(scratch / "out")
    print_table(["folder", "files a second", "--cpu", "libvips", "times faster", "size against its"], rows)


def huge(gpublur: Path, photo: Path, scratch: Path) -> None:
    pyvips.concurrency_set(CORES)
    source, ours, theirs = (scratch / name for name in ("huge.tif", "ours.tif", "theirs.tif"))
    options = {"compression": "deflate", "bigtiff": True, **TILED}
    rows = []
    for side in (24_576, 77_824):
        counts(photo).cast("short").tiffsave(str(source), **options)
        # Enlarging makes such a file in seconds, and libvips would take minutes.
        run(gpublur, "resize", source, source, "--size", side, "--nodata=-9999")
        works = [f"blur -r {SIGMA} -o {ours}", "reduce", f"crop --box 9000,9000,500,500 -o {ours}"]
        for work in works:
            for device in ("gpu", "cpu") if side < 30_000 else ("gpu",):
                ours.unlink(missing_ok=True)
                usage = measured(gpublur, *work.split(), source, f"--{device}")
                rows.append([f"{side}² int16", work.split()[0], device, f"{usage.seconds:.2f}", *usage[1:]])
    print_table(["raster with no-data", "work", "device", "seconds", "host, MB", "GPU, MB"], rows)

    picture = pyvips.Image.new_from_array(mirrored(photo, 4000, 3000), interpretation="srgb")
    picture.embed(0, 0, 24_000, 24_000, extend="mirror").tiffsave(str(source), **options)
    start = time.perf_counter()
    libvips(source, theirs, options)
    peer = time.perf_counter() - start
    usages = []
    for _ in range(3):
        ours.unlink(missing_ok=True)
        usages.append(measured(gpublur, source, ours, "-r", SIGMA, "--gpu"))
    check_alike(ours, theirs, top=0)
    usage = sorted(usages)[1]
    print(
        f"\nOne 24,000² RGB TIFF takes {usage}, and libvips {peer:.1f} s, which is {peer / usage.seconds:.1f}×"
    )


def main() -> None:
    gpublur, scratch, *photos = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folders(gpublur, photos, Path(name))
        huge(gpublur, photos[0], Path(name))


if __name__ == "__main__":
    main()
