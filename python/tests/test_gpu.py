import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import gpublur
import numpy as np
import pytest
from conftest import SAMPLE, needs_gpu, noise

pytestmark = needs_gpu
torch = pytest.importorskip("torch")


def test_a_side_stream_needs_no_synchronising():
    pixels = torch.from_numpy(noise((8, 3, 224, 224))).cuda()
    expected = gpublur.blur(pixels, 3, layout="chw").clone()
    results = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(100):
            late = torch.zeros_like(pixels)
            torch.cuda._sleep(3_000_000)
            late.copy_(pixels)
            soft = gpublur.blur(late, 3, layout="chw")
            # The result is dropped while a kernel that reads it is still queued.
            torch.cuda._sleep(3_000_000)
            results.append(soft.clone())
            del soft
            gpublur.blur(np.zeros((4, 4), np.uint8), 1)
            gpublur.decode([SAMPLE] * 8, device="cuda", size=(224, 224))
    torch.cuda.synchronize()
    assert all(torch.equal(result, expected) for result in results)


def test_cupy_s_side_stream_needs_none_either():
    import cupy

    pixels = cupy.asarray(noise((2000, 2000, 3)))
    expected = gpublur.blur(pixels, 3).get()
    with cupy.cuda.Stream(non_blocking=True):
        late = pixels.copy()
        for _ in range(256):
            late += 1
        assert np.array_equal(gpublur.blur(late, 3).get(), expected)


def test_threads_get_their_own_results():
    def work(seed):
        batch = torch.from_numpy(noise((5, 40 + seed, 50, 3), seed=seed)).cuda()
        return gpublur.encode(gpublur.blur(batch, 1 + seed % 7), "png")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == list(map(work, range(64)))


def test_memory_stays_flat():
    import psutil

    batch = torch.from_numpy(noise((4, 3, 128, 128))).cuda()

    def memory_after(calls):
        for index in range(calls):
            gpublur.blur(batch, 1 + index % 9, layout="chw")
        return torch.cuda.mem_get_info()[0], psutil.Process().memory_info().rss

    free, resident = memory_after(2000)
    later_free, later_resident = memory_after(10_000)
    assert free - later_free <= 64 << 20 and later_resident - resident <= 32 << 20


def test_tensors_stay_tensors_and_gradients_are_refused():
    assert gpublur.blur(torch.ones(9, 9), 1).device.type == "cpu"
    assert torch.from_dlpack(gpublur.decode(SAMPLE, device="cuda")).is_cuda
    with pytest.raises(gpublur.UsageError, match="no gradients"):
        gpublur.blur(torch.ones(9, 9, requires_grad=True), 1)
    with pytest.raises(gpublur.UsageError, match="item 1: .*one device"):
        gpublur.blur([torch.ones(9, 9).cuda(), torch.ones(9, 9)], 1)
    with pytest.raises(gpublur.GpuError, match="no GPU 99"):
        gpublur.decode(SAMPLE, device="cuda:99")


def test_jax_arrays_stay_jax_arrays():
    jax = pytest.importorskip("jax")
    result = gpublur.blur(jax.numpy.full((9, 9), 7, "uint8"), 1)
    assert isinstance(result, jax.Array) and (result == 7).all()


def decode_on_gpu(_):
    gpublur.decode(SAMPLE, device="cuda")


def test_the_gpu_is_refused_after_a_fork():
    decode_on_gpu(None)
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(gpublur.GpuError, match="fork"):
        pool.map_async(decode_on_gpu, [None]).get(60)
