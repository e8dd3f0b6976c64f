"""What labels cost a folder, and how a COCO file's rewriting grows with its size.

Usage: benches/data_sets.py PATH/TO/gpublur SCRATCH PHOTO...
SCRATCH should be in memory. Needs Pillow.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import mirrored, print_table
from PIL import Image

STEPS = ["resize", "--size", "416", "--fit", "cover", "--copy-other-files", "--quiet"]


def write_coco(path: Path, pictures: int, annotations: int) -> None:
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 480} for n in range(pictures)]
    corners = [round(60 + 13.37 * (n * 7 % 23), 2) for n in range(24)]
    shape = {"category_id": 1, "bbox": [60, 60, 300, 300], "area": 900.5, "segmentation": [corners]}
    shapes = [{"id": n, "image_id": n % pictures, **shape} for n in range(annotations)]
    path.write_text(json.dumps({"images": images, "annotations": shapes}))


def run_on(gpublur: Path, folder: Path, runs: int = 2) -> float:
    """Returns the least time."""
    times = []
    for _ in range(runs):
        shutil.rmtree(folder.with_name("out"), ignore_errors=True)
        start = time.perf_counter()
        subprocess.run([gpublur, *STEPS, folder, folder.with_name("out")], check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    gpublur, scratch, *photos = map(Path, sys.argv[1:])
    count = 20_000
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name, "set")
        (folder / "images").mkdir(parents=True)
        (folder / "labels").mkdir()
        for number, photo in enumerate(photos):
            Image.fromarray(mirrored(photo, 640, 480)).save(folder / f"images/{number}.jpg", quality=90)
        for number in range(len(photos), count):
            (folder / f"images/{number}.jpg").hardlink_to(folder / f"images/{number % len(photos)}.jpg")
        plain = run_on(gpublur, folder)
        rows = [["None", f"{plain:.2f}", ""]]
        for number in range(count):
            (folder / f"labels/{number}.txt").write_text("0 0.5 0.5 0.9 0.3\n" * 7)
        seconds = run_on(gpublur, folder)
        assert (
            (folder.with_name("out") / "labels/0.txt").read_text().startswith("0 0.500000 0.500000 1.000000")
        )
        rows.append(["YOLO, 7 boxes a picture", f"{seconds:.2f}", f"{plain / seconds:.2f}"])
        shutil.rmtree(folder / "labels")
        for annotations in (7 * count, 1_000_000):
            write_coco(folder / "coco.json", count, annotations)
            seconds = run_on(gpublur, folder, runs=1)
            with (folder.with_name("out") / "coco.json").open() as file:
                assert '"width": 416' in file.read(200)
            megabytes = (folder / "coco.json").stat().st_size // 10**6
            rows.append(
                [
                    f"COCO, {annotations:,} polygons in {megabytes} MB",
                    f"{seconds:.2f}",
                    f"{plain / seconds:.2f}",
                ]
            )
    print_table(["labels", "seconds", "share of the unlabelled rate"], rows)


if __name__ == "__main__":
    main()
