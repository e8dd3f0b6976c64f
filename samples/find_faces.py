"""Prints the faces in a folder's photos as a table for `gpublur redact FOLDER OUT --boxes -`.

Usage: find_faces.py MODEL.onnx FOLDER
The model is YuNet, from the OpenCV Zoo. Needs `pip install opencv-python-headless`.
"""

import csv
import sys
from pathlib import Path

import cv2

# The model misses faces that are more than a few hundred pixels across, so it also sees smaller copies.
LONGER_SIDES = (2000, 640)
LEAST_SCORE = 0.6


def main(model: Path, folder: Path) -> None:
    detector = cv2.FaceDetectorYN.create(str(model), "", (320, 320), LEAST_SCORE)
    table = csv.writer(sys.stdout)
    table.writerow(["file", "x", "y", "w", "h", "score"])
    for path in sorted(folder.rglob("*")):
        # OpenCV turns a photo upright, as gpublur does. One that it cannot read gets no row, so redact refuses it.
        image = cv2.imread(str(path)) if path.is_file() and cv2.haveImageReader(str(path)) else None
        if image is None:
            continue
        rows = []
        for scale in {min(1, side / max(image.shape)) for side in LONGER_SIDES}:
            copy = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            detector.setInputSize(copy.shape[1::-1])
            faces = detector.detect(copy)[1]
            if faces is not None:
                rows += [
                    [*(round(float(at) / scale) for at in face[:4]), f"{face[-1]:.2f}"] for face in faces
                ]
        # A row of blanks says that the photo has no face. The dot keeps a spreadsheet from running a name.
        name = f"./{path.relative_to(folder).as_posix()}"
        table.writerows([name, *row] for row in rows or [[""] * 5])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
