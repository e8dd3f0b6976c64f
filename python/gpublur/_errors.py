"""The exceptions and the warning."""


class Error(Exception):
    """Any failure of gpublur's. `index` is the place in a list or a batch of the image that it is about."""

    index: int | None = None

    def __str__(self) -> str:
        cause = super().__str__()
        return cause if self.index is None else f"item {self.index}: {cause}"


class UsageError(Error, ValueError, TypeError):
    """An argument has the wrong type or is out of range, or the call contradicts itself."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class CorruptError(Error, ValueError):
    """The data is damaged, or is not an image."""


class UnsupportedError(Error, ValueError):
    """The data is sound, but gpublur cannot do this with it."""


class TooLargeError(Error, ValueError):
    """The image is over the pixel limit, or there is no memory for it."""


class GpuError(Error, RuntimeError):
    """No GPU is usable, or it failed or ran out of memory."""


class LossWarning(UserWarning):
    """The result lacks something that the input holds."""
