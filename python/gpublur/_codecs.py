"""Files' bytes to arrays, and back."""

import operator
import os
import re
import warnings
from collections.abc import Sequence
from typing import Any, Literal

from . import _native
from ._arrays import like
from ._call import Given, Step, given, report, sorted_options
from ._errors import Error, LossWarning, UnsupportedError, UsageError
from ._types import Color, Depth, Filter, Fit, Layout, Mode, Numbers, Source


def gpu_of(device: Any) -> int | None:
    match = re.fullmatch(r"cpu|(cuda)(?::(\d{1,4}))?", str(device))
    if not match:
        raise UsageError(f'`device` must be "cpu", "cuda" or "cuda:N", not {device!r}')
    return int(match[2] or 0) if match[1] else None


def holds_bytes(source: Any) -> bool:
    is_flat_array = str(getattr(source, "dtype", "")).endswith("uint8") and len(source.shape) == 1
    return is_flat_array or isinstance(source, bytes | bytearray | memoryview)


def source_of(source: Any, index: int | None) -> bytes | str:
    if isinstance(source, str | os.PathLike):
        # The command's name for standard input is an ordinary file's here.
        return os.path.join(".", "-") if source == "-" else os.fsdecode(source)
    if holds_bytes(source):
        return bytes(source.cpu().numpy() if hasattr(source, "cpu") else source)
    error = UsageError(f"a source is a path or a file's bytes, and this is a {type(source).__name__}")
    error.index = index
    raise error


def decode(
    sources: Source | Sequence[Source],
    *,
    device: str = "cpu",
    size: int | tuple[int, int] | None = None,
    crop: Numbers | None = None,
    mode: Mode | None = None,
    layout: Layout = "hwc",
    depth: Depth | None = None,
    fit: Fit = "stretch",
    anchor: str | None = None,
    filter: Filter | None = None,
    linear: bool = False,
    background: Color | None = None,
    srgb: bool = False,
    frame: int | None = None,
    max_pixels: int | None = None,
    errors: list[Error] | None = None,
) -> Any:
    """Decodes stills of any format, upright. On the GPU, PNG and JPEG are decoded there.

    One source gives one array, and a list gives a list. With `size`, a list gives one batch. On the CPU these are
    NumPy's arrays, and on the GPU they are `gpublur.Array`s.

    Args:
        sources: Paths, or the bytes of files.
        device: "cpu", "cuda" or "cuda:N".
        size: The width and the height to resize to, or one number for both.
        crop: A box of x, y, width and height, or one for each image. The numbers are pixels, or text such as "10%".
            It is clipped to the image, and cut before resizing.
        mode: The channels. By default they are the file's own, or RGB with `size`.
        layout: "hwc" for height, width and channels, or "chw" as PyTorch has them.
        depth: The sample type. By default it is the file's own. A photo's floats run from 0 to 1.
        fit: How an image of other proportions gets the size: stretched, cropped by "cover", or padded by "contain".
        anchor, filter, linear: As in `resize`.
        background: The colour behind an image that loses its alpha; white by default.
        srgb: Whether to convert the colours to sRGB through the file's profile.
        frame: The frame of an animation or the page of a stack.
        errors: A list that gets an exception for each bad source, which is then left out of the result.
    """
    is_one = isinstance(sources, str) or holds_bytes(sources) or not hasattr(sources, "__iter__")
    listed: Any = [sources] if is_one else sources
    files = [source_of(source, None if is_one else index) for index, source in enumerate(listed)]
    is_batch = size is not None and not is_one
    steps: list[Step] = []
    if crop is not None:
        steps.append(("crop", sorted_options({"box": crop}, len(files), {"box": 1})))
    if size is not None:
        steps.append(
            ("resize", given(size=size_text(size), fit=fit, anchor=anchor, filter=filter, linear=linear))
        )
        mode = mode or "rgb"
    converting = given(mode=mode, depth=depth, background=background)
    steps.append(("convert", converting))
    settings = given(gpu=gpu_of(device), layout=layout, srgb=srgb, frame=frame, max_pixels=max_pixels)
    settings["output"] = ["batch" if is_batch else "arrays"]
    try:
        done = _native.process(files, steps, settings)
    except UnsupportedError:
        # The results of a batch did not have one shape, which leaves only their depths to blame.
        if not is_batch or depth is not None or fit == "inside":
            raise
        warnings.warn("the files differ in depth, so all were given 8 bits", LossWarning, stacklevel=2)
        converting["depth"] = [8]
        done = _native.process(files, steps, settings)
    bad = report(done, is_one, errors, stacklevel=3)
    if not is_batch:
        arrays = [like(None, frames[0]) for frames in done["results"] if frames]
        return arrays[0] if is_one else arrays
    if len(bad) == len(files):
        return like(None, empty_batch(steps, settings))
    if bad:
        done = without(bad, files, steps, settings)
    return like(None, done["batch"])


def empty_batch(steps: list[Step], settings: dict[str, list[Any]]) -> _native.Array:
    """Returns a batch of no images, whose other axes and type are those that one black pixel would get."""
    steps = [(command, options) for command, options in steps if command != "crop"]
    settings = {name: values for name, values in settings.items() if name != "frame"}
    batch = _native.process([b"P5 1 1 255 \0"], steps, settings)["batch"]
    assert batch is not None
    return batch._emptied()


def without(
    bad: set[int], files: list[bytes | str], steps: list[Step], settings: dict[str, list[Any]]
) -> "_native.Processed":
    """Makes a batch again of its sound files, which is rare enough to be cheaper than closing its gaps."""

    def sound(values: list[Any]) -> list[Any]:
        if len(values) != len(files):
            return values
        return [value for index, value in enumerate(values) if index not in bad]

    steps = [(command, {name: sound(own) for name, own in options.items()}) for command, options in steps]
    return _native.process(sound(files), steps, settings)


def size_text(size: Any) -> str:
    """Returns a size as the command line writes it."""
    try:
        if isinstance(size, str):
            return size
        if hasattr(size, "__len__"):
            width, height = ("" if side is None else operator.index(side) for side in size)
            return f"{width}x{height}"
        return str(operator.index(size))
    except (TypeError, ValueError):
        raise UsageError(f"`size` must be a whole width and height, not {size!r}") from None


def encode(
    images: Any,
    format: str,
    *,
    layout: Layout = "hwc",
    quality: int | None = None,
    depth: Depth | None = None,
    progressive: bool = False,
    chroma: Literal[420, 422, 444] | None = None,
    compression: Literal["fast", "small"] | None = None,
    background: Color | None = None,
    errors: list[Error] | None = None,
) -> Any:
    """Returns the bytes of a file, or a list of them for a batch or a list. On the GPU, PNG and JPEG are coded there.

    Args:
        format: An extension, such as "png", "jpg", "webp" or "tif".
        quality: From 1 to 100, for JPEG, WebP and AVIF.
        depth: The file's sample type. By default it is the nearest to the array's that the format holds.
        background: The colour behind transparent pixels, if the format has no alpha; white by default.
        errors: A list that gets an exception for each image that fails, which is then left out of the result.
    """
    inputs = Given(images)
    done = inputs.run(
        [],
        errors,
        output="files",
        format=format,
        layout=layout,
        quality=quality,
        depth=depth,
        progressive=progressive,
        chroma=chroma,
        compression=compression,
        background=background,
    )
    return inputs.each([file for file in done["results"] if file is not None])
