import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import gpublur
import numpy as np
import pytest
from conftest import SAMPLE, host, noise
from gpublur._command import command

CASES = [
    ("blur", {"radius": 3}, "--radius 3"),
    ("blur", {"radius": (2, 9), "edge": "wrap", "linear": True}, "--radius 2,9 --edge wrap --linear"),
    (
        "blur",
        {"radius": 5, "kernel": "disc", "ramp": (0, 0, 0, "100%")},
        "-r 5 --kernel disc --ramp 0,0,0,100%",
    ),
    (
        "blur",
        {"radius": "4%", "circle": (50, 50, 30), "feather": 5, "tint": "#fff4"},
        "-r 4% --circle 50,50,30 --feather 5 --tint #fff4",
    ),
    ("resize", {"size": (70, None)}, "--size 70x"),
    (
        "resize",
        {"size": 64, "fit": "contain", "background": "red"},
        "--size 64 --fit contain --background red",
    ),
    (
        "adjust",
        {"levels": (20, "90%"), "contrast": 1.2, "depth": 16},
        "--levels 20,90% --contrast 1.2 --depth 16",
    ),
    ("adjust", {"levels": "auto", "grey": True}, "--levels auto --grey"),
    ("crop", {"box": (3, 4, 50, 60)}, "--box 3,4,50,60"),
    (
        "overlay",
        {"image": SAMPLE, "size": "30%", "anchor": "top"},
        f"--image {SAMPLE} --size 30% --anchor top",
    ),
    ("shadow", {"radius": 3, "offset": (0, 4), "color": "#0008"}, "--radius 3 --offset 0,4 --color #0008"),
    (
        "median",
        {"radius": 4, "percentile": 30, "combine": "subtract"},
        "-r 4 --percentile 30 --combine subtract",
    ),
    ("morph", {"op": "close", "radius": 3, "shape": "square"}, "--op close -r 3 --shape square"),
    ("threshold", {"level": "otsu", "invert": True, "objects": True}, "--level otsu --invert --objects"),
    ("blur", {"radius": 3, "kernel": "guided", "threshold": 0.2}, "-r 3 --kernel guided --threshold 0.2"),
    ("sharpen", {"amount": 2}, "--amount 2"),
    ("mask", {"center": ("50%", "50%"), "radius": 40, "crop": True}, "--center 50%,50% --radius 40 --crop"),
    ("mask", {"corners": 12}, "--corners 12"),
    (
        "redact",
        {"box": [(5, 5, 20, 9), (40, 9, 30, 30)], "style": "pixelate"},
        "--box 5,5,20,9 --box 40,9,30,30 --style pixelate",
    ),
    (
        "redact",
        {"polygon": [(5, 5), (90, 9), (40, 70)], "color": (1, 2, 3)},
        "--polygon 5,5,90,9,40,70 --color 1,2,3",
    ),
]


@pytest.mark.parametrize(("name", "options", "flags"), CASES)
def test_a_function_gives_what_its_command_does(device, photo, tmp_path, name, options, flags):
    (tmp_path / "in.png").write_bytes(gpublur.encode(photo, "png"))
    expected = gpublur.decode(device.shell(name, tmp_path / "in.png", "-", *flags.split()))
    image = device.put(photo)
    function = getattr(gpublur, name)
    result = function(image, **options)
    assert type(result) is type(image)
    assert np.array_equal(host(result), expected)
    batch = function(device.put(np.stack([photo] * 3).transpose(0, 3, 1, 2)), layout="chw", **options)
    assert np.array_equal(host(batch)[2], expected.transpose(2, 0, 1))
    assert np.array_equal(host(image), photo)


# These need a file's name or several frames, or say how to print.
NOT_FOR_ARRAYS = """outlines boxes images class min-score coordinates hold frame-step unlabelled radius-z then help version
    background size json csv op list where sort total normalize plot"""


def test_each_command_is_a_function_with_its_options():
    def help_of(*words):
        return subprocess.run(
            [command(), *words, "--help"], check=True, capture_output=True, text=True
        ).stdout

    names = set(re.findall(r"^  ([a-z]+)  ", help_of(), re.MULTILINE))
    names -= {"voxelize", "devices", "verify", "bench", "completions", "man", "help"}
    assert len(names) >= 7
    for name in names:
        own_part = help_of(name).split("\nDevice:")[0]
        flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", own_part, re.MULTILINE)) - set(
            NOT_FOR_ARRAYS.split()
        )
        parameters = set(inspect.signature(getattr(gpublur, name)).parameters)
        if "region" in parameters:
            parameters |= set(gpublur.Region.__annotations__)
        assert {flag.replace("-", "_") for flag in flags - {"depth"}} <= parameters, name


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_any_strides_give_the_packed_array_s_result(device, dtype, channels):
    whole = device.put(noise((2, 37, 64, channels), dtype))
    views = [
        whole[0],
        whole[1, 3:30, 1:62],
        whole[:, ::-1, ::2],
        whole[0, :, :, ::-1],
        whole[0].transpose(1, 0, 2),
        whole[0, :, :, 0],
    ]
    for view in views:
        assert np.array_equal(host(gpublur.blur(view, 0)), host(view))
        assert np.array_equal(host(gpublur.blur(view, 2)), host(gpublur.blur(view.copy(), 2)))
    planar = whole.transpose(0, 3, 1, 2).copy()
    assert np.array_equal(
        host(gpublur.blur(planar, 2, layout="chw")), host(gpublur.blur(whole, 2)).transpose(0, 3, 1, 2)
    )


def test_each_image_can_have_its_own_size_and_options(device):
    images = [device.put(noise((20 + 3 * index, 50 - index, 3), seed=index)) for index in range(40)]
    radii = np.linspace(0, 14, 40)
    for image, radius, result in zip(images, radii, gpublur.blur(images, radii), strict=True):
        assert np.array_equal(host(result), host(gpublur.blur(image, radius)))
    hidden = gpublur.redact(images[:3], box=[[(0, 0, 4, 4)], [], [(1, 1, 2, 2), (9, 9, 2, 2)]])
    assert [int((host(own) == 0).all(axis=2).sum()) for own in hidden] == [16, 0, 8]
    assert [own.shape for own in gpublur.crop(images[:2], box=[(1, 2, 3, 4), (5, 5, 9, 7)])] == [
        (4, 3, 3),
        (7, 9, 3),
    ]


def test_a_step_that_works_in_place_leaves_its_input(device):
    original = noise((32, 64, 4))
    image = device.put(original.copy())
    mask = np.zeros((32, 64), bool)
    mask[4:9, 5:20] = True
    assert (host(gpublur.redact(image, mask=mask))[mask] == (0, 0, 0, 255)).all()
    assert np.array_equal(host(image), original)


def test_reduce_gives_the_command_s_json(device, photo, tmp_path):
    (tmp_path / "in.png").write_bytes(gpublur.encode(photo, "png"))
    printed = json.loads(device.shell("reduce", tmp_path / "in.png", "--json", "--histogram"))
    del printed["path"]
    assert gpublur.reduce(device.put(photo), histogram=True) == printed


def test_reduce_measures_each_object():
    image = np.array([[90, 0, 0, 200, 210], [100, 0, 0, 0, 250]], np.uint8)
    labels = gpublur.threshold(image, 50, objects=True)
    entries = gpublur.reduce(image, mask=labels, per_class=True, percentiles=(50, 75))
    found = [
        (own["class"], own["area"], own["channels"][0]["median"], own["channels"][0]["p75"])
        for own in entries
    ]
    assert found == [(1, 2, 95, 97.5), (2, 3, 210, 230)]


def test_particles_gives_frames(device, photo):
    assert [frame.shape for frame in gpublur.particles(device.put(photo), frames=3)] == [(120, 161, 4)] * 3


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: gpublur.blur(np.zeros((4, 4)), 1), gpublur.UsageError, "not float64"),
        (lambda: gpublur.blur(noise((3, 9, 9)), 1), gpublur.UsageError, "check the layout"),
        (lambda: gpublur.blur([noise((9, 9)), "a.png"], 1), gpublur.UsageError, "item 1: .* str"),
        (lambda: gpublur.blur(noise((2, 9, 9, 3)), [1, float("nan")]), gpublur.UsageError, "item 1"),
        (lambda: gpublur.blur(noise((2, 9, 9, 3)), [1, 2, 3]), gpublur.UsageError, "3 values for 2"),
        (lambda: gpublur.blur(noise((9, 9)), 1, sigma=2), gpublur.UsageError, "no option `sigma`"),
        (lambda: gpublur.blur(noise((0, 9)), 1), gpublur.UnsupportedError, "no pixels"),
        (lambda: gpublur.blur(noise(9), 1), gpublur.UsageError, "not 1"),
        (lambda: gpublur.resize(noise((9, 9)), 10**6), gpublur.TooLargeError, "limit"),
        (
            lambda: gpublur.redact(noise((9, 9)), box=(20, 20, 2, 2)),
            gpublur.UnsupportedError,
            "touches no pixel",
        ),
        (
            lambda: gpublur.crop(noise((2, 9, 9, 1)), box=[(0, 0, 2, 2), (0, 0, 3, 3)]),
            gpublur.UnsupportedError,
            "one batch",
        ),
    ],
)
def test_bad_input_raises_with_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_detector_is_a_region(tmp_path):
    script = Path(__file__).parents[2] / "tests/data/tiny_models.py"
    subprocess.run([sys.executable, script], check=True, cwd=tmp_path)
    image = np.zeros((2, 192, 256, 3), np.uint8)
    image[0, 56:72, 96:112] = 255
    model = tmp_path / "plates.onnx"
    assert gpublur.redact(image, detect=model, classes="number plate").max() == 0
    assert gpublur.redact(image, detect=model, classes=["car"]).max() == 255
    assert gpublur.crop(image[0], detect=model, min_score=0.9, pad=0).shape == (24, 24, 3)


def test_duplicates_are_grouped_with_the_largest_first():
    photo = gpublur.decode(SAMPLE)
    blank = np.zeros_like(photo)
    images = [gpublur.resize(photo, "50%"), blank, photo[::-1], photo, blank]
    assert gpublur.reduce(images, duplicates=True) == [[3, 0]]
