"""The commands, as functions.

Each takes one image, a batch or a list, works where that lies, and returns the same kind of thing. An option that
is a list or an array has a value for each image, and a tuple is one value. `**region` is described by `Region`.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._call import DEPTHS, Given, sorted_options, transform, with_region
from ._codecs import size_text
from ._types import Color, Depth, Edge, Filter, Fit, Images, Layout, Length, Mode, Numbers, Region

if TYPE_CHECKING:
    from typing_extensions import Unpack

Combine = Literal["subtract", "divide"]


def own_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns the options among a function's `locals()`, with those of its region."""
    options = {name: value for name, value in arguments.items() if name not in ("images", "layout", "region")}
    return with_region(options, arguments.get("region", {}))


def blur(
    images: Images,
    radius: Length | Numbers,
    *,
    kernel: Literal["gaussian", "box", "binomial", "disc", "motion", "guided"] = "gaussian",
    angle: float | Numbers | None = None,
    highlights: float | None = None,
    threshold: float | Numbers | None = None,
    combine: Combine | None = None,
    ramp: Numbers | None = None,
    map: Any = None,
    focus: float | None = None,
    tint: str | None = None,
    edge: Edge = "clamp",
    linear: bool = False,
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Blurs. `radius` is a Gaussian's standard deviation; a tuple of two is across and down."""
    return transform("blur", images, layout, own_options(locals()))


def resize(
    images: Images,
    size: int | str | tuple[int | None, int | None],
    *,
    fit: Fit | None = None,
    anchor: str | None = None,
    filter: Filter = "lanczos",
    backdrop: Length | None = None,
    background: Color | None = None,
    no_enlarge: bool = False,
    linear: bool = False,
    depth: Depth | None = None,
    layout: Layout = "hwc",
) -> Images:
    """Resizes to fit inside a width and a height, either of which may be None, or to a percentage such as "50%"."""
    size = size_text(size)
    return transform("resize", images, layout, own_options(locals()))


def sharpen(
    images: Images,
    radius: float | Numbers = 1,
    *,
    amount: float | Numbers = 1,
    threshold: float = 0,
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Brings out detail of about `radius` pixels, with an unsharp mask."""
    return transform("sharpen", images, layout, own_options(locals()))


def median(
    images: Images,
    radius: int | Numbers,
    *,
    percentile: float | Numbers = 50,
    combine: Combine | None = None,
    edge: Edge = "clamp",
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Takes the exact median, or another percentile, of a square of 2 × `radius` + 1 pixels a side."""
    return transform("median", images, layout, own_options(locals()))


def morph(
    images: Images,
    op: Literal["erode", "dilate", "open", "close"],
    radius: int | Numbers,
    *,
    shape: Literal["disc", "square"] = "disc",
    combine: Combine | None = None,
    edge: Edge = "clamp",
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Erodes, dilates, opens or closes each channel."""
    return transform("morph", images, layout, own_options(locals()))


def threshold(
    images: Images,
    level: Length | Numbers,
    *,
    fill_holes: bool = False,
    min_area: int | None = None,
    objects: bool = False,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Makes a mask of what is above a value, a percentage or "otsu", or with `invert` of what is not."""
    options = own_options(locals())
    options["inverts_level"] = options.pop("invert", False)
    return transform("threshold", images, layout, options)


def mask(
    images: Images,
    center: Numbers | None = None,
    radius: Length | Numbers | None = None,
    *,
    crop: bool = False,
    background: Color | float | None = None,
    scale: tuple[float, float] | None = None,
    origin: tuple[float, float] | None = None,
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Cuts to a fading circle or to a region. The result has alpha, unless there is a `background`."""
    return transform("mask", images, layout, own_options(locals()))


def redact(
    images: Images,
    *,
    style: Literal["fill", "pixelate", "blur"] = "fill",
    cells: int | None = None,
    color: Color | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Hides a region for good. Only a fill is safe for text."""
    return transform("redact", images, layout, own_options(locals()))


def crop(images: Images, *, trim: bool = False, layout: Layout = "hwc", **region: Unpack[Region]) -> Images:
    """Cuts to a region's bounds, or with `trim` cuts off a plain or transparent border. Here a list of boxes has one for each image."""
    return transform("crop", images, layout, own_options(locals()), DEPTHS | {"box": 1})


def adjust(
    images: Images,
    *,
    levels: Literal["auto"] | Numbers | None = None,
    brightness: float | Numbers | None = None,
    contrast: float | Numbers | None = None,
    saturation: float | Numbers | None = None,
    grey: bool = False,
    depth: Depth | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Images:
    """Stretches `levels` to black and white, and then applies the rest as CSS's filters do."""
    return transform("adjust", images, layout, own_options(locals()))


def overlay(
    images: Images,
    image: Any,
    *,
    anchor: str = "center",
    margin: Length = 0,
    size: int | str | tuple[int | None, int | None] | None = None,
    opacity: float | Numbers = 1,
    mode: Literal["over", "under", "multiply", "screen", "difference"] = "over",
    depth: Depth | None = None,
    layout: Layout = "hwc",
) -> Images:
    """Lays a picture over each image. `image` is an array or a path, or a list with one for each image."""
    size = None if size is None else size_text(size)
    return transform("overlay", images, layout, own_options(locals()))


def shadow(
    images: Images,
    radius: Length | Numbers,
    *,
    offset: Numbers | None = None,
    color: Color | None = None,
    depth: Depth | None = None,
    layout: Layout = "hwc",
) -> Images:
    """Puts the blurred alpha underneath, on a larger canvas, as CSS's `drop-shadow()` does."""
    return transform("shadow", images, layout, own_options(locals()))


def convert(
    images: Images,
    *,
    depth: Depth | None = None,
    mode: Mode | None = None,
    background: Color | None = None,
    layout: Layout = "hwc",
) -> Images:
    """Changes the sample type or the channels. White stays white, which for floats is 1."""
    return transform("convert", images, layout, own_options(locals()))


def particles(
    images: Any,
    *,
    frames: int = 50,
    seed: int = 0,
    fps: float | None = None,
    gravity: Length | None = None,
    wind: Length | None = None,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Any:
    """Dissolves into dust. Returns a list of frames, or for a batch or a list a list of those."""
    options = own_options(locals())
    inputs = Given(images)
    done = inputs.run([("particles", sorted_options(options, inputs.count))], output="arrays", layout=layout)
    return inputs.each(inputs.frames(done["results"]))


def reduce(
    images: Any,
    *,
    histogram: bool = False,
    sharpness: bool = True,
    focus: bool = True,
    opaque: bool = False,
    percentiles: Numbers | None = None,
    range: tuple[float, float] | None = None,
    per_class: bool = False,
    duplicates: bool = False,
    layout: Layout = "hwc",
    **region: Unpack[Region],
) -> Any:
    """Measures. Returns a dict like a line of `gpublur reduce --json`, or for a batch or a list a list of those.

    With `per_class`, each image gives a list of dicts, one for each class of `mask` or else of the image itself.
    With `duplicates`, the result is the indices of each group of like images, the largest image first.
    """
    options = own_options(locals())
    if per_class:
        options["labels"] = options.pop("mask", None)
    inputs = Given(images)
    done = inputs.run([("reduce", sorted_options(options, inputs.count))], output="statistics", layout=layout)
    if duplicates:
        return groups_of([json.loads(text)[0] for text in done["results"]])
    entries = [[as_printed(entry) for entry in json.loads(text)] for text in done["results"]]
    return inputs.each([own if per_class else own[0] for own in entries])


def groups_of(measured: list[dict[str, Any]]) -> list[list[int]]:
    indices = [index for index, own in enumerate(measured) if own["fingerprint"]]
    indices.sort(key=lambda index: -measured[index]["width"] * measured[index]["height"])
    groups = _native.groups(json.dumps([measured[index]["fingerprint"] for index in indices]))
    return sorted([indices[place] for place in group] for group in groups)


def as_printed(statistics: dict[str, Any]) -> dict[str, Any]:
    del statistics["frame"], statistics["step"], statistics["fingerprint"]
    statistics["depth"] = statistics.pop("integers") or statistics["depth"].removeprefix("U").lower()
    if found := statistics.pop("class"):
        statistics["class"] = found.pop("value")
        statistics |= found
    for channel in statistics["channels"]:
        for percentile in channel.pop("percentiles"):
            percent = percentile["percent"]
            channel["median" if percent == 50 else f"p{percent:.15g}"] = percentile["value"]
        exact_sum = channel.pop("exact_sum")
        if exact_sum is not None:
            channel["sum"] = exact_sum
        for name in ("histogram", "histogram_range"):
            if channel[name] is None:
                del channel[name]
    return statistics
