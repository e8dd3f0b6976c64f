"""Blurs a set that outgrows one machine with Ray Data: an actor for each GPU, or for each machine if there are none.

Usage: python samples/ray_blur.py IN OUT, where both are folders that every machine can reach.
It joins the cluster that RAY_ADDRESS names, or starts a local one. The files' metadata is not carried over.
"""

import sys
from pathlib import Path
from typing import Any

import gpublur
import ray

RADIUS = 3
EXTENSIONS = ["jpg", "jpeg", "png"]


class Blur:
    """An actor starts CUDA once, and then takes batch after batch."""

    def __init__(self, source: Path, target: Path) -> None:
        self.source = source
        self.target = target
        # Ray shows an actor only its own GPU.
        self.device = "cuda" if ray.get_gpu_ids() else "cpu"

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        errors: list[gpublur.Error] = []
        images = gpublur.decode(list(batch["bytes"]), device=self.device, srgb=True, errors=errors)
        causes = {error.index: error.args[0] for error in errors}
        paths = [Path(path) for index, path in enumerate(batch["path"]) if index not in causes]
        blurred = gpublur.blur(images, RADIUS)
        for suffix in {path.suffix for path in paths}:
            indices = [index for index, path in enumerate(paths) if path.suffix == suffix]
            files = gpublur.encode([blurred[index] for index in indices], suffix[1:])
            for index, file in zip(indices, files):
                output = self.target / paths[index].relative_to(self.source)
                output.parent.mkdir(parents=True, exist_ok=True)
                output.write_bytes(file)
        return {
            "path": list(batch["path"]),
            "error": [causes.get(index, "") for index in range(len(batch["path"]))],
        }


def main() -> None:
    source, target = (Path(argument).resolve() for argument in sys.argv[1:3])
    ray.init()
    gpus = int(ray.cluster_resources().get("GPU", 0))
    machines = len(ray.nodes())  # type: ignore[no-untyped-call]
    files = ray.data.read_binary_files(str(source), include_paths=True, file_extensions=EXTENSIONS)
    results = files.map_batches(
        Blur,
        fn_constructor_args=(source, target),
        compute=ray.data.ActorPoolStrategy(size=gpus or machines),
        batch_size=256,
        num_gpus=1 if gpus else 0,
        num_cpus=0,
        scheduling_strategy="SPREAD",
    )
    for row in results.iter_rows():
        if row["error"]:
            print(f"{row['path']}: {row['error']}")


if __name__ == "__main__":
    main()
