"""The types of the arguments."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

# One image, a batch, or a list of images. The result is of the same kind.
Images = TypeVar("Images")
Layout: TypeAlias = Literal["hwc", "chw"]
Depth: TypeAlias = Literal[8, 16, "f16", "f32"]
Mode: TypeAlias = Literal["grey", "grey-alpha", "rgb", "rgba"]
Edge: TypeAlias = Literal["clamp", "mirror", "wrap"]
Fit: TypeAlias = Literal["inside", "cover", "contain", "stretch"]
Filter: TypeAlias = Literal["lanczos", "cubic", "linear", "box", "nearest"]
# Pixels, or a percentage such as "10%".
Length: TypeAlias = float | str
Color: TypeAlias = str | tuple[int, int, int]
# A path, or a file's bytes.
Source: TypeAlias = str | PathLike[str] | bytes | bytearray | memoryview
# Any sequence or array of numbers.
Numbers: TypeAlias = Sequence[Any] | Any


class Region(TypedDict, total=False):
    """The part of an image that a function works on: all these shapes together.

    A shape is its numbers, such as `(x, y, width, height)`, and a list of shapes is several. A list of such lists
    has each image's own. `mask` is an array or a path, or a list with one for each image.
    `detect` is "faces" or the path of a model, which `classes`, `min_score` and `min_face` narrow.
    """

    box: Numbers
    ellipse: Numbers
    circle: Numbers
    polygon: Numbers
    mask: Any
    detect: str | PathLike[str]
    classes: str | Sequence[str]
    min_score: float
    min_face: float
    pad: Length
    corners: Length
    feather: Length
    invert: bool
