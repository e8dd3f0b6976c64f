"""Checks gpublur's decoders and encoders against independent ones.

Usage: GPUBLUR_CORPUS=DIR[:DIR...] tests/corpus.py PATH/TO/gpublur

Every image under those folders must decode as the other decoder has it, or be refused with its
cause. Only files in a folder named `invalid`, and the exotic forms that the manual lists, may be.
"""

import io
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pyvips
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence

# It would answer for a file of the same name that has since been replaced.
pyvips.cache_set_max(0)

GPUBLUR = sys.argv[1]
SUFFIXES = {".png", ".jpg", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".exr", ".hdr"}
EXOTIC = re.compile(r"JPEG with (12-bit|lossless|its height in a DNL)")


def copy(source, target, *options):
    command = [GPUBLUR, source, target, "--radius", "0", "--cpu", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def as_rgba(pixels):
    """With white as 1, and colour times alpha, so that hidden colour does not count."""
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    with np.errstate(invalid="ignore"):
        pixels = np.atleast_3d(pixels).astype(np.float64) / white
        has_alpha = pixels.shape[2] % 2 == 0
        alpha = pixels[..., -1:] if has_alpha else np.ones_like(pixels[..., :1])
        colour = pixels[..., :-1] if has_alpha else pixels
        weighted = np.where(np.isfinite(alpha), colour * alpha, colour)
    return np.dstack([np.broadcast_to(weighted, (*alpha.shape[:2], 3)), alpha])


def read_exr(path, part):
    channels = OpenEXR.File(str(path), separate_channels=True).channels(part)
    names = "RGB" if "R" in channels else [next(n for n in channels if n != "A")]
    pixels = as_rgba(np.dstack([channels[name].pixels for name in names]))
    if "A" in channels:
        pixels[..., 3] = channels["A"].pixels
    return pixels


def read_with_pillow(path, frame):
    image = Image.open(path)
    image.seek(frame)
    image = ImageOps.exif_transpose(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
    return as_rgba(np.asarray(image.convert("RGBA")))


def read_bit_fields(bmp):
    start, _, width, height = struct.unpack_from("<4I", bmp, 10)
    words = np.frombuffer(bmp, "<u4", width * height, start).reshape(height, width)[::-1]
    return as_rgba(np.dstack([(words & m) / m for m in struct.unpack_from("<3I", bmp, 54)]))


def read_tiff(path, frame):
    with tifffile.TiffFile(path) as file:
        page = file.pages[frame]
        # libvips refuses 12-bit integers and 64-bit floats, and misreads grey and alpha in separate planes.
        if page.bitspersample == 12:
            levels = page.asarray() / 4095
            levels = np.moveaxis(levels, 0, -1) if page.axes == "SYX" else levels
            return as_rgba(1 - levels if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE else levels)
        if page.bitspersample == 64:
            return as_rgba(page.asarray())
        if page.samplesperpixel == 2 and page.planarconfig == 2:
            grey, alpha = page.asarray() / 255
            return np.dstack([grey, grey, grey, alpha])
    image = pyvips.Image.new_from_file(path, page=frame)
    if image.interpretation == "cmyk":
        light = 1 - image.numpy() / np.iinfo(image.numpy().dtype).max
        return as_rgba(light[..., :3] * light[..., 3:])
    return as_rgba(image.numpy())


def read_independently(path, frame=0):
    if path.suffix == ".exr":
        return read_exr(path, frame)
    if path.suffix == ".hdr":
        return as_rgba(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1])
    if path.suffix == ".png":
        return as_rgba(pyvips.Image.new_from_file(path).numpy())
    if path.suffix in (".tif", ".tiff"):
        return read_tiff(path, frame)
    if path.suffix == ".gif":
        return as_rgba(pyvips.Image.new_from_file(path, page=frame).numpy())
    # Pillow reads neither PAM nor every layout of a BMP's bit fields.
    if path.suffix == ".pam":
        return as_rgba(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    if path.suffix == ".bmp" and path.read_bytes()[28:31] == b"\x20\x00\x03":
        return read_bit_fields(path.read_bytes())
    return read_with_pillow(path, frame)


def difference(ours, theirs, lossy):
    if ours.shape != theirs.shape:
        return f"the size is {ours.shape}, not {theirs.shape}"
    finite = np.isfinite(theirs)
    if (np.isfinite(ours) != finite).any():
        return "other samples are non-finite"
    ours, theirs = ours[finite], theirs[finite]
    errors = np.abs(ours - theirs) / np.maximum(1, np.abs(theirs)) * 255
    # Decoders may round a DCT and interpolate chroma differently; the rest only in the last level.
    if lossy:
        rms = np.sqrt((errors**2).mean())
        return f"{20 * np.log10(255 / rms):.1f} dB apart" if rms > 2.55 else None
    return f"up to {errors.max():.2f} levels apart" if errors.max() > 1.01 else None


def check_decoder(path, scratch):
    out = scratch / "decoded.tif"
    result = copy(path, out)
    refused = result.returncode == 1 and path.name in result.stderr and "gave up" not in result.stderr
    if path.parent.name == "invalid":
        return None if refused else "an invalid file was not refused"
    if result.returncode:
        return None if refused and EXOTIC.search(result.stderr) else result.stderr.strip()
    lossy = path.suffix == ".jpg" or "jpeg" in path.name or b"VP8 " in path.read_bytes()
    with tifffile.TiffFile(out) as file:
        pages = [page.asarray() for page in file.pages]
    for frame, page in enumerate(pages):
        ours, theirs = as_rgba(page), read_independently(path, frame)
        # Where no frame has drawn, a browser shows what is behind; libvips drops alpha and shows black.
        if path.suffix == ".gif" and theirs[..., 3].all():
            ours[..., 3] = 1
        if fault := difference(ours, theirs, lossy):
            return f"frame {frame}: {fault}"
    if path.suffix in (".gif", ".webp"):
        return check_animation(path, pages, scratch)
    if path.suffix in (".tif", ".tiff"):
        with tifffile.TiffFile(path) as file:
            wanted = sum(not (page.is_reduced or page.is_mask) for page in file.pages)
        return None if len(pages) == max(wanted, 1) else f"{len(pages)} pages, not {wanted}"
    return None


def schedule(path):
    """How often it plays, 0 being for ever, and each frame's delay."""
    image, delays = Image.open(path), []
    for frame in ImageSequence.Iterator(image):
        frame.load()
        delays.append(round(frame.info.get("duration", 0)))
    # A GIF counts the repeats after the first time.
    loop = image.info.get("loop")
    return 1 if loop is None else loop + (image.format == "GIF" and loop > 0), delays


def check_animation(path, pages, scratch):
    """Through each format that animates, and back by another decoder."""
    if len(pages) != Image.open(path).n_frames:
        return f"{len(pages)} frames, not {Image.open(path).n_frames}"
    for suffix in (".png", ".webp", ".gif") if len(pages) > 1 else ():
        out = scratch / f"animated{suffix}"
        result = copy(path, out)
        plays, delays = schedule(out)
        wanted_plays, wanted_delays = schedule(path)
        if plays != wanted_plays or not np.allclose(delays, wanted_delays, 0, 10 * (suffix == ".gif")):
            return f"as {suffix} it plays {plays, delays}, not {wanted_plays, wanted_delays}"
        is_lossy = result.stderr or b"VP8 " in out.read_bytes()
        for frame, page in enumerate([] if is_lossy else pages):
            theirs = read_with_pillow(out, frame) if suffix != ".gif" else read_independently(out, frame)
            if fault := difference(as_rgba(page), theirs, False):
                return f"frame {frame} as {suffix}: {fault}"
    return None


def check_encoder(suffix, has_alpha, scratch):
    photo = Image.open(Path(__file__).parent.parent / "samples/dandelions.jpg")
    photo = photo.quantize(200).convert("RGB") if suffix == ".gif" else photo
    if has_alpha:
        photo.putalpha(Image.linear_gradient("L").resize(photo.size))
    source, out = scratch / "source.png", scratch / f"encoded{suffix}"
    photo.save(source, compress_level=1)
    if (result := copy(source, out, *(["--quality", "98"] * (suffix == ".jpg")))).returncode:
        return result.stderr.strip()
    wanted = np.asarray(photo) / 255
    if suffix in (".exr", ".hdr"):
        colour = wanted[..., :3]
        colour[:] = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    return difference(read_independently(out), as_rgba(wanted), suffix in (".jpg", ".hdr"))


def main():
    folders = [Path(folder) for folder in os.environ["GPUBLUR_CORPUS"].split(os.pathsep)]
    paths = sorted(p for folder in folders for p in folder.rglob("*") if p.suffix in SUFFIXES)
    assert paths, f"no images in {folders}"
    with tempfile.TemporaryDirectory() as name:
        faults = {str(path): check_decoder(path, Path(name)) for path in paths}
        opaque = [".jpg", ".gif", ".ppm", ".hdr", ".bmp"]
        for suffix in [*opaque, ".png", ".webp", ".tif", ".qoi", ".tga", ".exr", ".pam"]:
            faults[f"writing {suffix}"] = check_encoder(suffix, suffix not in opaque, Path(name))
    failed = {case: fault for case, fault in faults.items() if fault}
    for case, fault in failed.items():
        print(f"{case}: {fault}")
    print(f"corpus: {len(faults) - len(failed)} passed, {len(failed)} failed")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
