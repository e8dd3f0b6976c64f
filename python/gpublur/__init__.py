"""Decodes, blurs, resizes, masks and measures images and tensors, on an NVIDIA GPU or on the CPU.

    batch = gpublur.decode(files, device="cuda", size=(224, 224), layout="chw")
    soft = gpublur.blur(torch.from_dlpack(batch), radii, layout="chw")
    files = gpublur.encode(soft, "png", layout="chw")

Arrays are NumPy's, or any that have DLPack. Work happens where an array lies, and never changes it. There are no
gradients.
"""

from ._codecs import decode, encode
from ._command import run
from ._errors import (
    CorruptError,
    Error,
    FileError,
    GpuError,
    LossWarning,
    TooLargeError,
    UnsupportedError,
    UsageError,
)
from ._native import Array, __version__
from ._operations import (
    adjust,
    blur,
    convert,
    crop,
    mask,
    median,
    morph,
    overlay,
    particles,
    redact,
    reduce,
    resize,
    shadow,
    sharpen,
    threshold,
)
from ._types import Region

__all__ = [
    "Array",
    "CorruptError",
    "Error",
    "FileError",
    "GpuError",
    "LossWarning",
    "Region",
    "TooLargeError",
    "UnsupportedError",
    "UsageError",
    "__version__",
    "adjust",
    "blur",
    "convert",
    "crop",
    "decode",
    "encode",
    "mask",
    "median",
    "morph",
    "overlay",
    "particles",
    "redact",
    "reduce",
    "resize",
    "run",
    "shadow",
    "sharpen",
    "threshold",
]
