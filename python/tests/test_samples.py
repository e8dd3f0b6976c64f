import re
import shutil
import subprocess
import sys

import gpublur
import pytest
from conftest import SAMPLE, needs_gpu


@pytest.fixture
def photos(tmp_path):
    for name in ["cats/a.jpg", "cats/b.jpg", "dogs/c.jpg"]:
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE, tmp_path / "photos" / name)
    (tmp_path / "photos/dogs/bad.jpg").write_bytes(SAMPLE.read_bytes()[:5000])
    return tmp_path / "photos"


def sample(name, *arguments):
    line = [sys.executable, SAMPLE.with_name(name), *arguments]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_ray_blurs_a_set(photos, tmp_path):
    pytest.importorskip("ray.data")
    assert "bad.jpg" in sample("ray_blur.py", photos, tmp_path / "out")
    assert sorted(file.name for file in (tmp_path / "out").rglob("*.jpg")) == ["a.jpg", "b.jpg", "c.jpg"]
    soft = gpublur.decode(tmp_path / "out/dogs/c.jpg")
    assert abs(soft.astype(int) - gpublur.blur(gpublur.decode(SAMPLE), 3)).mean() < 1.5


@needs_gpu
def test_the_training_loop_runs(photos):
    assert "3 images" in sample("train.py", photos)


def test_the_manual_s_examples_run(photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    shutil.copy(SAMPLE, "in.jpg")
    (photos / "dogs/bad.jpg").unlink()
    blocks = re.findall(r"```python\n(.*?)```", (SAMPLE.parents[1] / "docs/python.md").read_text(), re.DOTALL)
    blocks = [block for block in blocks if "cuda" not in block or not needs_gpu.args[0]]
    assert len(blocks) >= 3
    blocks += re.findall(r"```python\n(.*?)```", (SAMPLE.parents[1] / "README.md").read_text(), re.DOTALL)
    shutil.copy(SAMPLE, "a.jpg")
    gpublur.run("convert", "a.jpg", "b.png")
    names = {}
    for block in blocks:
        exec(block, names)  # noqa: S102
