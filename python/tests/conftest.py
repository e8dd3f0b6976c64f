import os
import subprocess
from pathlib import Path

import gpublur
import numpy as np
import pytest
from gpublur._command import command

SAMPLE = Path(__file__).parents[2] / "samples/dandelions.jpg"
needs_gpu = pytest.mark.skipif(
    not os.environ.get("GPUBLUR_TEST_GPU"), reason="set GPUBLUR_TEST_GPU=1 on a GPU host"
)


def host(array):
    if isinstance(array, np.ndarray):
        return array
    import cupy

    return cupy.from_dlpack(array).get()


def noise(shape, dtype=np.uint8, seed=0):
    values = np.random.default_rng(seed).random(shape)
    return (values * (np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1)).astype(dtype)


class Device:
    def __init__(self, name):
        self.name = name

    def put(self, array):
        if self.name == "cpu":
            return array
        import cupy

        return cupy.asarray(array)

    def shell(self, *words):
        flag = "--cpu" if self.name == "cpu" else "--gpu"
        line = [command(), *map(str, words), flag, "--keep-warm", "0"]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return Device(request.param)


@pytest.fixture(scope="session")
def photo():
    return gpublur.decode(SAMPLE, crop=(200, 100, 161, 120))
