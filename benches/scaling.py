"""Jobs whose cost could outgrow their size, each at a usual size and at ten times that, on the CPU.

Usage: benches/scaling.py PATH/TO/gpublur SCRATCH
Needs Pillow, and GNU time for the peak memory.
"""

import itertools
import math
import sys
import tempfile
from pathlib import Path

from common import print_table, run
from PIL import Image


def strip(folder: Path, scale: int) -> list[object]:
    Image.new("RGB", (100_000 * scale, 4), "grey").save(folder / "in.png")
    return ["redact", folder / "in.png", folder / "out.png", "--style", "pixelate", "--box", "0,0,100%,100%"]


def tetrahedron(folder: Path, scale: int) -> list[object]:
    faces = "".join("f {} {} {}\n".format(*face) for face in itertools.combinations(range(1, 5), 3))
    (folder / "in.obj").write_text("v 0 0 0\nv 1 1 0\nv 1 0 1\nv 0 1 1\n" + faces)
    resolution = round(512 * scale ** (1 / 3))
    options = ["--surface", "--resolution", resolution, "--max-pixels", resolution**3]
    return ["voxelize", folder / "in.obj", folder / "out.tif", *options]


def polygon(folder: Path, scale: int) -> list[object]:
    Image.new("RGB", (4000, 3000), "grey").save(folder / "in.ppm")
    angles = (math.tau * corner / (1000 * scale) for corner in range(1000 * scale))
    corners = (f"{0.5 + 0.3 * math.cos(angle):.6f} {0.5 + 0.4 * math.sin(angle):.6f}" for angle in angles)
    (folder / "in.txt").write_text(f"0 {' '.join(corners)}\n")
    return ["redact", folder / "in.ppm", folder / "out.ppm", "--boxes", folder / "in.txt", "--pad", "10%"]


def label_rows(folder: Path, scale: int) -> list[object]:
    (folder / "in/c0").mkdir(parents=True)
    Image.new("RGB", (64, 64), "grey").save(folder / "in/c0/face.jpg")
    rows = (f"c{index}/face.jpg,9,9,20,20\n" for index in range(100_000 * scale))
    (folder / "in.csv").write_text("file,x,y,w,h\n" + "".join(rows))
    return ["redact", folder / "in", folder / "out", "--boxes", folder / "in.csv"]


JOBS = {
    "pixelate 100,000×4 pixels": strip,
    "the surface of a tetrahedron in 512³ voxels": tetrahedron,
    "pad a polygon of 1,000 corners on 12 MP": polygon,
    "100,000 label rows with one file name": label_rows,
}


def main(gpublur: Path, scratch: Path) -> None:
    rows = []
    for job, prepare in JOBS.items():
        cells = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory(dir=scratch) as name:
                usage = Path(name, "usage")
                run(
                    "time",
                    "-o",
                    usage,
                    "-f",
                    "%e %M",
                    gpublur,
                    *prepare(Path(name), scale),
                    "--cpu",
                    "--quiet",
                )
                assert any(Path(name).glob("out*"))
                seconds, kibibytes = usage.read_text().split()
            cells += [seconds, f"{int(kibibytes) * 1.024e-3:.0f}"]
        rows.append([job, *cells])
    print_table(["job", "seconds", "MB", "ten times the size, seconds", "MB"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
