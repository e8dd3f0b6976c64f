from collections.abc import Sequence
from typing import Any, TypedDict, final

from ._errors import Error

__version__: str

@final
class Array:
    """Pixels that gpublur made. `torch.from_dlpack` and its like take them without a copy."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def device(self) -> str: ...
    def _emptied(self) -> Array: ...
    def __len__(self) -> int: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Borrowed:
    sides: list[int]
    gpu: int | None
    @staticmethod
    def of_numpy(array: Any) -> Borrowed: ...
    @staticmethod
    def of_capsule(capsule: Any, array: Any) -> Borrowed: ...

@final
class Picture: ...

class Processed(TypedDict):
    results: list[Any]
    batch: Array | None
    errors: list[tuple[int, Error]]
    warnings: list[tuple[int, str]]

def groups(fingerprints: str) -> list[list[int]]: ...
def lending_stream(gpu: int) -> int: ...
def process(
    sources: Sequence[Borrowed | bytes | str],
    steps: Sequence[tuple[str, dict[str, list[Any]]]],
    settings: dict[str, list[Any]],
) -> Processed: ...
