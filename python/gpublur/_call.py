"""What every function does around the native call: sorting its arguments, and raising what went wrong."""

import importlib.util
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from . import _native
from ._arrays import borrow, like
from ._errors import Error, LossWarning, UsageError
from ._types import Images, Region

# Each option has a list, of one value for all the images or of one for each.
Options = dict[str, list[Any]]
Step = tuple[str, Options]

# How deeply the value for one image nests lists. A value that nests deeper has one for each image.
DEPTHS = {"box": 2, "ellipse": 2, "circle": 2, "polygon": 3, "center": 1, "ramp": 1, "scale": 1, "origin": 1}
DEPTHS |= {"offset": 1, "levels": 1, "range": 1, "percentiles": 1, "classes": 1}
PICTURES = {"mask", "map", "image", "labels"}


def depth_of(value: Any) -> int:
    if hasattr(value, "ndim"):
        return int(value.ndim)
    if isinstance(value, list | tuple):
        # An empty list stands for no shapes, and a shape is a list.
        return 1 + max(map(depth_of, value), default=1)
    return 0


def picture(source: Any) -> _native.Picture:
    """Returns a mask, a map or the like as an image on the host."""
    if isinstance(source, str | os.PathLike):
        return picture_of(os.fspath(source), "hwc", None)
    if isinstance(source, np.ndarray) and source.dtype == bool:
        source = source * np.uint8(255)
    array = borrow(source)
    is_planar = len(array.sides) == 3 and array.sides[0] <= 4 < array.sides[2]
    return picture_of(array, "chw" if is_planar else "hwc", array.gpu)


def picture_of(source: _native.Borrowed | str, layout: str, gpu: int | None) -> _native.Picture:
    done = _native.process([source], [], given(output="pictures", layout=layout, gpu=gpu))
    for _, error in done["errors"]:
        raise error
    if len(done["results"]) != 1:
        raise UsageError("a picture for each image goes in a list, and not in a batch")
    result: _native.Picture = done["results"][0]
    return result


def given(**values: Any) -> Options:
    """Returns the options that are set, each for all the images."""
    return {name: [value] for name, value in values.items() if value is not None and value is not False}


def sorted_options(values: Mapping[str, Any], count: int, depths: Mapping[str, int] = DEPTHS) -> Options:
    options = {}
    for name, value in values.items():
        if value is None or value is False:
            continue
        if name in PICTURES:
            is_each = isinstance(value, list | tuple)
            options[name] = [picture(own) for own in value] if is_each else [picture(value)]
        else:
            if name in depths:
                is_each = depth_of(value) > depths[name]
            else:
                is_each = isinstance(value, list) or getattr(value, "ndim", 0) > 0
            plain = value.tolist() if hasattr(value, "tolist") else value
            options[name] = list(plain) if is_each else [plain]
        if is_each and len(options[name]) != count:
            raise UsageError(f"`{name}` has {len(options[name])} values for {count} images")
    return options


def with_region(options: dict[str, Any], region: Mapping[str, Any]) -> dict[str, Any]:
    for name in region.keys() - Region.__annotations__.keys():
        raise UsageError(f"there is no option `{name}`")
    return {**options, **region, **detector_options(region.get("detect"))}


def detector_options(model: str | os.PathLike[str] | None) -> dict[str, Any]:
    if model is None:
        return {}
    # Some builds of the runtime would otherwise send usage data to their maker.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    package = importlib.util.find_spec("onnxruntime")
    return {
        "detect": os.fspath(model),
        "runtime": package and package.origin and os.path.dirname(package.origin),
    }


def report(done: "_native.Processed", is_one: bool, errors: list[Error] | None, stacklevel: int) -> set[int]:
    """Raises the first failure, unless there is a list for them. Returns their indices."""
    if errors is not None and not isinstance(errors, list):
        raise UsageError("`errors` is a list, which gets an exception for each item that fails")
    failures = sorted(done["errors"], key=lambda failure: failure[0])
    for index, error in failures:
        error.index = None if is_one else index
        if errors is None or is_one:
            raise error
        errors.append(error)
    # A batch of photos from one camera would say the same of each.
    first_items: dict[str, int] = {}
    for index, text in done["warnings"]:
        first_items.setdefault(text, index)
    for text, index in first_items.items():
        warnings.warn(text if is_one else f"item {index}: {text}", LossWarning, stacklevel=stacklevel)
    return {index for index, _ in failures}


class Given:
    """One image, a batch or a list, as a function was given it."""

    def __init__(self, images: Any) -> None:
        self.is_list = isinstance(images, list | tuple)
        self.originals: Sequence[Any] = images if self.is_list else [images]
        self.arrays = []
        for index, image in enumerate(self.originals):
            try:
                self.arrays.append(borrow(image))
                if self.is_list and len(self.arrays[-1].sides) > 3:
                    raise UsageError("a list holds images, and not batches")
            except Error as error:
                error.index = index if self.is_list else None
                raise
        self.is_batch = not self.is_list and len(self.arrays[0].sides) == 4
        self.is_one = not self.is_list and not self.is_batch
        self.count = self.arrays[0].sides[0] if self.is_batch else len(self.arrays)

    def run(
        self, steps: Sequence[Step], errors: list[Error] | None = None, **settings: Any
    ) -> "_native.Processed":
        gpu = self.arrays[0].gpu if self.arrays else None
        done = _native.process(self.arrays, steps, given(gpu=gpu, **settings))
        report(done, self.is_one, errors, stacklevel=4)
        return done

    def each(self, results: list[Any]) -> Any:
        """Returns a list of results, or the result itself for one image."""
        return results[0] if self.is_one else results

    def frames(self, results: list[Any]) -> list[list[Any]]:
        """Returns each image's frames, as arrays of its own kind."""
        originals = [self.originals[0]] * self.count if self.is_batch else self.originals
        return [[like(original, frame) for frame in own] for original, own in zip(originals, results)]


def transform(
    command: str, images: Images, layout: str, options: Mapping[str, Any], depths: Mapping[str, int] = DEPTHS
) -> Images:
    """Runs a command that makes one image of each."""
    inputs = Given(images)
    steps = [(command, sorted_options(options, inputs.count, depths))]
    settings: dict[str, Any] = {"layout": layout, "depth": options.get("depth")}
    if not inputs.is_batch:
        frames = inputs.frames(inputs.run(steps, output="arrays", **settings)["results"])
        return cast(Images, inputs.each([first for first, *_ in frames]))
    # A loader's batch is empty if all its files were bad.
    if inputs.count == 0:
        return images
    return cast(Images, like(images, inputs.run(steps, output="batch", **settings)["batch"]))
