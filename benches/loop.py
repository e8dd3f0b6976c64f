"""A shell loop of one call a file with --keep-warm, beside libvips and OpenCV on all cores.

Usage: benches/loop.py PATH/TO/gpublur SCRATCH PHOTO...
gpublur's first call, which starts the helper, is included; the peers' start-up is left out.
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
    CARD_MEMORY,
    folder_of,
    median_seconds,
    originals,
    print_table,
    process_megabytes,
    resized,
    run,
)
from peers import QUALITY, check_psnr, libvips, opencv

FILES = 200
# Their rate does not depend on the number.
PEER_FILES = 24
CALL = f'"$0" --gpu --radius 3 --quality {QUALITY} --keep-warm 30 --out-dir "$2"'
LOOPS = {
    "for f in *.jpg": f'for f in "$1"/*.jpg; do {CALL} "$f"; done',
    "xargs -P 8": f'find "$1" -name "*.jpg" -print0 | xargs -0 -n 1 -P 8 {CALL}',
}


def loop(gpublur: Path, script: str, folder: Path) -> float:
    out = folder.with_name("out")
    shutil.rmtree(out, ignore_errors=True)
    seconds = median_seconds(run, "bash", "-e", "-c", script, gpublur, folder, out, runs=1)
    assert len(os.listdir(out)) == len(os.listdir(folder))
    return seconds


def helper_memory(gpublur: Path) -> list[object]:
    process, calls = re.findall(r"process (\d+).*served: (\d+)", run(gpublur, "devices", "--helpers"))[0]
    return [calls, process_megabytes(int(process), "VmRSS"), round(int(run(*CARD_MEMORY)) * 1.0486)]


def main(gpublur: Path, scratch: Path, *photos: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        os.environ["XDG_RUNTIME_DIR"] = name
        jpegs = originals(photos, Path(name), "jpg")
        folder, peers = folder_of(jpegs, FILES), {}
        for peer in (libvips, opencv):
            start = time.perf_counter()
            for file in sorted(folder.iterdir())[:PEER_FILES]:
                peer(file, Path(name, f"{peer.__name__}-{file.name}"), 3)
            peers[peer.__name__] = (time.perf_counter() - start) / PEER_FILES

        rows = []
        for title, script in LOOPS.items():
            each = loop(gpublur, script, folder) / FILES
            run(gpublur, "devices", "--stop")
            for theirs in Path(name).glob("*-00000[0-3].jpg"):
                check_psnr(folder.with_name("out") / theirs.name.split("-")[1], theirs)
            times = (f"{1e3 * seconds:.1f}" for seconds in (each, *peers.values()))
            rows.append([title, *times, f"{min(peers.values()) / each:.1f}×"])
        print_table(["loop", "ms a file", *peers, "against the faster"], rows)

        small, readings = resized(jpegs, 1000), []
        for calls in (1000, 10_000):
            loop(gpublur, LOOPS["xargs -P 8"], folder_of(small, calls))
            readings.append(helper_memory(gpublur))
        run(gpublur, "devices", "--stop")
        print_table(["calls served, 1000×750", "helper, MB", "card, MB"], readings)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
