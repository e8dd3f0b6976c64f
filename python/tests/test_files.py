import io
import multiprocessing

import gpublur
import numpy as np
import pytest
from conftest import SAMPLE, host, noise
from PIL import Image


def saved(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def test_decode_agrees_with_pillow(device, photo):
    files = [saved(photo, format) for format in ("png", "jpeg", "tiff", "bmp")]
    for file, image in zip(files, gpublur.decode(files, device=device.name), strict=True):
        assert np.array_equal(host(image), Image.open(io.BytesIO(file)))


def test_decode_turns_a_photo_upright_and_flattens_hidden_colour(device, photo):
    exif = Image.Exif()
    exif[0x112] = 6
    assert gpublur.decode(saved(photo, "jpeg", exif=exif), device=device.name, layout="chw").shape == (
        3,
        161,
        120,
    )
    clear = saved(np.dstack([photo, np.zeros_like(photo[..., 0])]), "png")
    assert (host(gpublur.decode(clear, device=device.name, mode="rgb")) == 255).all()
    grey = host(gpublur.decode(saved(photo, "png"), device=device.name, mode="grey"))
    assert np.abs(grey[..., 0] - photo @ [0.299, 0.587, 0.114]).max() <= 0.501


def test_a_batch_is_each_file_cropped_and_resized(device, photo):
    files = [saved(photo, "jpeg"), saved(photo[..., 1], "png"), SAMPLE] * 12
    boxes = np.array([(index, 2 * index, 60 + index, 45) for index in range(36)])
    batch = host(gpublur.decode(files, device=device.name, size=(32, 24), crop=boxes, layout="chw"))
    assert batch.shape == (36, 3, 24, 32)
    for file, (x, y, width, height), result in zip(files, boxes, batch):
        part = device.put(gpublur.decode(file)[y : y + height, x : x + width])
        assert (host(gpublur.resize(part, (32, 24), fit="stretch")).transpose(2, 0, 1) == result).all()


def test_a_bad_file_is_named_or_left_out(device, photo, tmp_path):
    good = saved(photo, "png")
    files = [good, good[:900], b"words", tmp_path / "none.png", good]
    with pytest.raises(gpublur.CorruptError, match="item 1: .*truncated"):
        gpublur.decode(files, device=device.name)
    errors = []
    batch = gpublur.decode(files, device=device.name, size=(161, 120), errors=errors)
    assert np.array_equal(host(batch), [photo, photo])
    assert [error.index for error in errors] == [1, 2, 3]
    assert isinstance(errors[2], OSError) and "none.png" in str(errors[2])


def test_a_batch_of_only_bad_files_is_empty(device):
    errors = []
    batch = gpublur.decode(
        [b"bad"], device=device.name, size=(8, 6), layout="chw", depth="f32", errors=errors
    )
    assert (host(batch).shape, host(batch).dtype, len(errors)) == ((0, 3, 6, 8), np.float32, 1)
    assert len(gpublur.blur(batch, 2, layout="chw")) == 0


def test_decode_warns_that_an_array_has_no_no_data():
    file = saved(np.zeros((2, 2), np.float32), "tiff", tiffinfo={42113: "-9999"})
    with pytest.warns(gpublur.LossWarning, match="no-data value, -9999"):
        gpublur.decode(file)


def test_decode_takes_the_options_of_resize(device, photo):
    options = {"fit": "cover", "anchor": "left", "filter": "box", "linear": True}
    decoded = gpublur.decode(saved(photo, "png"), device=device.name, size=40, **options)
    assert np.abs(host(decoded).astype(int) - gpublur.resize(photo, 40, **options)).max() <= 1


def test_encode_takes_a_depth():
    file = gpublur.encode(np.full((2, 2), 0.2, np.float32), "png", depth=8)
    assert np.array_equal(Image.open(io.BytesIO(file)), np.full((2, 2), 51))


def test_a_batch_keeps_its_depth_unless_the_files_differ(photo):
    deep = gpublur.encode(noise((9, 9), np.uint16), "png")
    assert gpublur.decode([deep, deep], size=(4, 4)).dtype == np.uint16
    with pytest.warns(gpublur.LossWarning, match="differ in depth"):
        assert gpublur.decode([deep, saved(photo, "png")], size=(4, 4)).dtype == np.uint8


def test_encode_gives_the_command_s_bytes_and_warns_of_a_loss(device, photo, tmp_path):
    (tmp_path / "in.png").write_bytes(saved(photo, "png"))
    batch = device.put(np.stack([photo] * 20).transpose(0, 3, 1, 2))
    for format in ("png", "jpg"):
        expected = device.shell(tmp_path / "in.png", "-", "-r", 0, "--format", format)
        assert gpublur.encode(batch, format, layout="chw") == [expected] * 20
    with pytest.warns(gpublur.LossWarning, match="JPEG"):
        gpublur.encode(device.put(noise((9, 9, 4))), "jpg")
    with pytest.warns(gpublur.LossWarning):
        floats = gpublur.encode(device.put(np.full((4, 4), 0.2, np.float32)), "bmp")
    assert (gpublur.decode(floats) == 51).all()


def test_run_does_a_folder(photo, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.png").write_bytes(saved(photo, "png"))
    (tmp_path / "in/b.png").write_bytes(saved(photo, "png")[:900])
    with pytest.raises(gpublur.FileError, match="b.png"):
        gpublur.run(tmp_path / "in", tmp_path / "soft", radius=2)
    errors = []
    report = gpublur.run("resize", tmp_path / "in", tmp_path / "out", size=(40, None), errors=errors)
    assert ([line["status"] for line in report], len(errors)) == (["done", "failed"], 1)
    assert gpublur.run("reduce", tmp_path / "out")[0]["width"] == 40
    with pytest.raises(gpublur.UsageError, match="--radius"):
        gpublur.run(tmp_path / "in", tmp_path / "soft", radius=-1)


def blurred_sum(_):
    return int(gpublur.blur(gpublur.decode(SAMPLE), 2).sum())


def test_the_cpu_works_after_a_fork():
    expected = blurred_sum(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(blurred_sum, [None]).get(60) == [expected]
