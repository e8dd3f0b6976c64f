"""Shell loops of one call a file with no flags, beside libvips, OpenCV and --cpu on all cores.

Usage: benches/loop.py PATH/TO/gpublur SCRATCH PHOTO...
gpublur's cold calls, before its helper is running, are included; the peers' start-up is left out.
Needs a GPU, nvidia-smi, pyvips, OpenCV and Pillow.
"""

import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from common import (
    GPU_MEMORY,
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
from peers import QUALITY, check_psnr, libvips, opencv

SMALL = Kind("640×480 PNG", "png", 640, 480)
CASES = [(PNG_4K, 300), (JPEG_12_MP, 300), (SMALL, 600)]
CALL = f'"$0" --radius 3 --quality {QUALITY} --out-dir "$2"'
ONE_BY_ONE = f'for f in "$1"/*; do {CALL} "$f"; done'
EIGHT_AT_ONCE = f'find "$1" -type f -print0 | xargs -0 -n 1 -P 8 {CALL}'


def loop(gpublur: Path, script: str, folder: Path) -> float:
    """The seconds a file."""
    out, files = folder.with_name("out"), len(os.listdir(folder))
    shutil.rmtree(out, ignore_errors=True)
    seconds = median_seconds(run, "bash", "-e", "-c", script, gpublur, folder, out, runs=1)
    assert len(os.listdir(out)) == files
    return seconds / files


def cold_loop(gpublur: Path, script: str, folder: Path) -> float:
    """A new runtime folder has no helper, and no trace of an earlier call."""
    os.environ["XDG_RUNTIME_DIR"] = tempfile.mkdtemp(dir=folder.parent)
    seconds = loop(gpublur, script, folder)
    assert "on NVIDIA" in run(gpublur, "devices", "--stop")
    return seconds


def measure(gpublur: Path, sources: list[Path], files: int) -> list[object]:
    # The others' rates do not depend on the number of files.
    folder, peers = folder_of(sources, 2 * len(sources)), []
    for peer in (libvips, opencv):
        start = time.perf_counter()
        for file in sorted(folder.iterdir())[: len(sources)]:
            peer(file, folder.with_name(f"{peer.__name__}-{file.name}"), 3)
        peers.append((time.perf_counter() - start) / len(sources))
    cpu = loop(gpublur, f"export GPUBLUR_DEVICE=cpu; {ONE_BY_ONE}", folder_of(sources, files // 10))

    folder = folder_of(sources, files)
    ours = [cold_loop(gpublur, script, folder) for script in (ONE_BY_ONE, EIGHT_AT_ONCE)]
    for theirs in folder.parent.glob(f"*-00000?{sources[0].suffix}"):
        check_psnr(folder.with_name("out") / theirs.name.split("-")[1], theirs)
    times = (f"{1e3 * seconds:.1f}" for seconds in (*ours, cpu, *peers))
    return [*times, f"{min(peers) / ours[0]:.1f}×", f"{cpu / ours[0]:.1f}×"]


def helper_memory(gpublur: Path) -> list[object]:
    process, calls = re.findall(r"process (\d+).*served: (\d+)", run(gpublur, "devices", "--helpers"))[0]
    return [calls, process_megabytes(int(process), "VmRSS"), round(int(run(*GPU_MEMORY)) * 1.0486)]


def main(gpublur: Path, scratch: Path, *photos: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        rows = [
            [f"{files} × {kind.name}", *measure(gpublur, originals(photos, Path(name), kind), files)]
            for kind, files in CASES
        ]
        header = ["ms a file", "for loop", "xargs -P 8", "--cpu", "libvips", "OpenCV"]
        print_table([*header, "against the faster peer", "against --cpu"], rows)

        small, readings = originals(photos, Path(name), SMALL), []
        for calls in (1000, 5000):
            loop(gpublur, f"export GPUBLUR_KEEP_WARM=30; {EIGHT_AT_ONCE}", folder_of(small, calls))
            readings.append(helper_memory(gpublur))
        run(gpublur, "devices", "--stop")
        print_table([f"calls served, {SMALL.name}", "helper, MB", "GPU, MB"], readings)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
