"""The faces that are hidden, and the rate, beside deface with its defaults.

Usage: benches/faces.py PATH/TO/gpublur SCRATCH FOLDER PHOTO...
FOLDER has pictures of people, and each PHOTO is made into one of 12 MP for the rate.
Needs deface, onnxruntime, OpenCV and YuNet.
"""

import csv
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import folder_of, mirrored, print_table, run
from deface.centerface import CenterFace

# Left, top, right and bottom.
Box = list[float]
DEFACE_THRESHOLD = 0.2


def found_by_gpublur(gpublur: Path, folder: Path, *options: str) -> dict[str, list[Box]]:
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "boxes.csv")
        run(
            gpublur,
            "redact",
            folder,
            Path(scratch, "out"),
            "--detect",
            "faces",
            "--save-boxes",
            table,
            "-q",
            *options,
        )
        boxes = defaultdict(list)
        for row in csv.DictReader(table.read_text().splitlines()):
            if row["x"]:
                x, y, width, height = (float(row[name]) for name in "xywh")
                boxes[Path(row["file"]).name].append([x, y, x + width, y + height])
        return boxes


def found_by_deface(folder: Path) -> dict[str, list[Box]]:
    model = CenterFace(backend="onnxrt")
    pictures = {
        path.name: np.asarray(cv2.imread(str(path)))[..., ::-1] for path in sorted(folder.glob("*.jpg"))
    }
    return {
        name: model(picture, threshold=DEFACE_THRESHOLD)[0][:, :4].tolist()
        for name, picture in pictures.items()
    }


def is_hidden(face: Box, boxes: list[Box]) -> bool:
    """Whether one box covers the middle of the face, and half of it in all."""
    width, height = face[2] - face[0], face[3] - face[1]
    for box in boxes:
        across = max(0.0, min(face[2], box[2]) - max(face[0], box[0]))
        down = max(0.0, min(face[3], box[3]) - max(face[1], box[1]))
        if across > width / 2 and down > height / 2 and across * down >= width * height / 2:
            return True
    return False


def count_hidden(faces: dict[str, list[Box]], boxes: dict[str, list[Box]]) -> int:
    return sum(is_hidden(face, boxes.get(name, [])) for name, own in faces.items() for face in own)


def compare(gpublur: Path, folder: Path) -> None:
    ours = found_by_gpublur(gpublur, folder)
    tight = found_by_gpublur(gpublur, folder, "--pad", "0")
    theirs = found_by_deface(folder)
    rows = [
        ["gpublur", sum(map(len, tight.values())), count_hidden(tight, theirs)],
        ["deface", sum(map(len, theirs.values())), count_hidden(theirs, ours)],
    ]
    print_table(["detector", "boxes", "of which the other hides"], rows)


def strengths(gpublur: Path, folder: Path, scratch: Path) -> None:
    faces = found_by_gpublur(gpublur, folder, "--pad", "0", "--min-score", "0.7")
    rows = []
    for cells in (8, 6, 5, 4, 3):
        row: list[object] = [cells]
        for style in ("pixelate", "blur"):
            run(
                gpublur,
                "redact",
                folder,
                scratch / "hidden",
                "--detect",
                "faces",
                "--style",
                style,
                "--cells",
                cells,
                "-q",
            )
            row.append(
                count_hidden(
                    faces, found_by_gpublur(gpublur, scratch / "hidden", "--pad", "0", "--min-score", "0.7")
                )
            )
        rows.append(row)
    print_table(
        [f"cells, on {sum(map(len, faces.values()))} faces", "still found after pixelate", "after blur"], rows
    )


def rates(gpublur: Path, photos: list[Path], scratch: Path) -> None:
    sources = [scratch / f"{photo.stem}.jpg" for photo in photos]
    for photo, source in zip(photos, sources):
        cv2.imwrite(str(source), mirrored(photo, 4000, 3000)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
    start = time.perf_counter()
    run(sys.executable, "-m", "deface.deface", *sources)
    peer = len(sources) / (time.perf_counter() - start)
    count = 8 * len(os.sched_getaffinity(0))
    folder = folder_of(sources, count)
    rows = []
    for options in ([], ["--cpu"], ["--min-face", "48"]):
        shutil.rmtree(scratch / "out", ignore_errors=True)
        start = time.perf_counter()
        run(gpublur, "redact", folder, scratch / "out", "--detect", "faces", "-q", *options)
        rate = count / (time.perf_counter() - start)
        rows.append([" ".join(options) or "none", f"{rate:.1f}", f"{peer:.2f}", f"{rate / peer:.0f}×"])
    print_table(["options", "12 MP photos a second", "deface", "times faster"], rows)


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    gpublur, scratch, folder, *photos = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        compare(gpublur, folder)
        strengths(gpublur, folder, Path(name))
        rates(gpublur, photos, Path(name))


if __name__ == "__main__":
    main()
