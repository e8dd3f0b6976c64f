"""Redraws the manual's pictures by running its recipes on the sample photo.

Usage: scripts/draw_pictures.py, with gpublur on the PATH. Needs Pillow.
"""

import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "samples/dandelions.jpg"
LABELS = "0 0.293 0.325 0.32 0.5\n0 0.815 0.773 0.14 0.18\n"
HEIGHT = 270
# Each picture, and the recipes' outputs that stand beside the sample in it.
PICTURES = {
    "hero": ["hero.jpg"],
    "placeholder": ["tiny.webp"],
    "avatar": ["avatar.png"],
    "letterbox": ["square.jpg"],
    "vignette": ["vignette.jpg"],
    "corners": ["card.png"],
    "shadow": ["raised.png"],
    "lock": ["lock.png"],
    "watermark": ["marked/a.jpg"],
    "slide": ["slide.jpg"],
    "glass": ["glass.jpg"],
    "progressive": ["caption.jpg"],
    "tilt-shift": ["tilted.jpg"],
    "bokeh": ["portrait.jpg"],
    "motion": ["motion.jpg"],
    "anonymise": ["safe/a.jpg", "mosaic/a.jpg"],
    "soft": ["soft.jpg"],
    "dust": ["dust/20.png", "dust/30.png"],
    "cells": ["found.png"],
    "scan": ["page.png"],
}
# These pictures start from a drawing, and not from the sample.
DRAWINGS = {"cells": "cells.png", "scan": "scan.png"}


def side_by_side(paths: list[Path]) -> Image.Image:
    images = [Image.open(path).convert("RGBA") for path in paths]
    images = [image.resize((image.width * HEIGHT // image.height, HEIGHT)) for image in images]
    sheet, left = Image.new("RGB", (sum(image.width + 8 for image in images) - 8, HEIGHT), "#8a8a96"), 0
    for image in images:
        sheet.paste(image, (left, 0), image)
        left += image.width + 8
    return sheet


def padlock() -> Image.Image:
    icon = Image.new("RGBA", (160, 200))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((30, 0, 130, 160), 50, outline="gold", width=18)
    draw.rounded_rectangle((0, 85, 159, 199), 16, fill="gold")
    return icon


def unevenly_lit(drawing: Image.Image) -> Image.Image:
    shade = Image.linear_gradient("L").rotate(90).resize(drawing.size).point(lambda level: 255 - level // 2)
    return ImageChops.add(
        ImageChops.multiply(drawing, shade), Image.effect_noise(drawing.size, 8), offset=-128
    )


def cells() -> Image.Image:
    drawing = Image.new("L", (960, 540), 110)
    chance = random.Random(1)
    for _ in range(70):
        centre = (chance.randrange(960), chance.randrange(540))
        ImageDraw.Draw(drawing).circle(centre, chance.randint(8, 18), fill=chance.randint(210, 250))
    return unevenly_lit(drawing)


def scan() -> Image.Image:
    drawing = Image.new("L", (960, 540), 230)
    text = "The quick brown fox jumps over a lazy dog.\n" * 8
    ImageDraw.Draw(drawing).text((40, 40), text, fill=40, font_size=44, spacing=14)
    return unevenly_lit(drawing)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for inside in ("photos", "labels"):
            (folder / inside).mkdir()
        for copy in ("in.jpg", "photos/a.jpg"):
            shutil.copy(SAMPLE, folder / copy)
        for copy in ("in.png", "shot.png"):
            Image.open(SAMPLE).save(folder / copy)
        for icon in ("lock-icon.png", "logo.png"):
            padlock().save(folder / icon)
        cells().save(folder / "cells.png")
        scan().save(folder / "scan.png")
        (folder / "labels/a.txt").write_text(LABELS)
        for script in re.findall(r"```sh\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL):
            subprocess.run(["bash", "-e", "-c", script], cwd=folder, check=True)
        for picture, outputs in PICTURES.items():
            source = folder / DRAWINGS[picture] if picture in DRAWINGS else SAMPLE
            sheet = side_by_side([source, *(folder / output for output in outputs)])
            sheet.save(ROOT / f"docs/pictures/{picture}.jpg", quality=85)


if __name__ == "__main__":
    main()
