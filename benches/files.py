"""One file to one file, gpublur's whole process beside libvips and OpenCV on all cores.

Usage: benches/files.py PATH/TO/gpublur PHOTO SCRATCH
SCRATCH should be in memory, such as /dev/shm. The peers' start-up is left out.
Needs a GPU, pyvips, OpenCV and Pillow.
"""

import sys
import tempfile
from pathlib import Path

from common import median_seconds, mirrored, print_table, run
from peers import QUALITY, VERSIONS, check_psnr, libvips, opencv
from PIL import Image, ImageDraw

CASES = [
    ("photo.png", 3),
    ("photo.png", 25),
    ("screen.png", 3),
    ("photo.jpg", 3),
    ("photo.jpg", 25),
    ("photo.ppm", 25),
]


def screenshot() -> Image.Image:
    """Windows of text on a plain desktop."""
    screen = Image.new("RGB", (3840, 2160), (40, 70, 110))
    draw, lines = ImageDraw.Draw(screen), Path(__file__).read_text().splitlines()
    for left, paper, ink in [(100, "white", "black"), (1980, "#1e1e1e", "#9cdcfe")]:
        draw.rectangle((left, 120, left + 1760, 2040), fill=paper)
        draw.multiline_text((left + 30, 150), "\n".join(lines[:60]), fill=ink, font_size=26)
    return screen


def measure(gpublur: Path, source: Path, sigma: float) -> list[object]:
    # libvips's wheel is built without PPM.
    peers = [opencv] if source.suffix == ".ppm" else [libvips, opencv]
    command, seconds = (gpublur, source, "--radius", sigma, "--quality", QUALITY, "--keep-warm", 0), {}
    for device in ("cpu", "gpu"):
        seconds[device] = median_seconds(run, *command, source.with_stem(device), f"--{device}")
    for peer in peers:
        seconds[peer.__name__] = median_seconds(peer, source, source.with_stem(peer.__name__), sigma)
    for name in seconds:
        check_psnr(source.with_stem("cpu"), source.with_stem(name))
    speed = min(seconds[peer.__name__] for peer in peers) / seconds["cpu"]
    size = source.with_stem("cpu").stat().st_size / source.with_stem("opencv").stat().st_size
    times = (
        f"{1e3 * seconds[name]:.0f}" if name in seconds else ""
        for name in ("cpu", "gpu", "libvips", "opencv")
    )
    return [source.name, sigma, *times, f"{speed:.1f}×", f"{size:.2f}"]


def main(gpublur: Path, photo: Path, scratch: Path) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        Image.fromarray(mirrored(photo, 4000, 3000)).save(folder / "photo.jpg", quality=92)
        Image.fromarray(mirrored(photo, 3840, 2160)).save(folder / "photo.png")
        Image.fromarray(mirrored(photo, 3840, 2160)).save(folder / "photo.ppm")
        screenshot().save(folder / "screen.png")
        rows = [measure(gpublur, folder / source, sigma) for source, sigma in CASES]
    print(VERSIONS)
    header = ["file", "σ", "--cpu, ms", "--gpu, ms", "libvips", "OpenCV", "--cpu against the faster"]
    print_table([*header, "size against OpenCV's"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
