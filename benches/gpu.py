"""Kernel time beside NPP, CuPy and torchvision, and beside a device copy.

Usage: benches/gpu.py PATH/TO/gpublur PHOTO PLOT.png
Needs a GPU, NPP, CuPy, torchvision, Pillow and matplotlib.
"""

import sys
from pathlib import Path
from typing import Any

import cupy
import gpu_peers
import matplotlib.pyplot as plt
from common import SHAPES, Pixels, bench, check_alike, mirrored, print_table, through, with_alpha
from gpu_peers import Work, microseconds

WIDTH, HEIGHT = 7680, 4320
PEER_SIGMAS = [1, 3, 10, 25, 100]
SIGMAS = [0.5, 1, 3, 4.1, 6, 7, 10, 13, 25, 70, 100, 300, 1000]
# Each with the largest sigma at which it is worth waiting for.
PEERS = {
    "NPP": (gpu_peers.npp_gaussian, 100),
    "CuPy": (gpu_peers.cupy_gaussian, 25),
    "torchvision": (gpu_peers.torchvision_gaussian, 3),
}


def time_peers(gpublur: Path, pixels: Pixels, sigma: float) -> dict[str, float]:
    ours, image, times = through(gpublur, pixels, f"--radius {sigma} --gpu")[0], cupy.asarray(pixels), {}
    for name, (prepare, largest) in PEERS.items():
        if sigma <= largest:
            work = prepare(image, sigma)
            # torchvision only mirrors at the border.
            check_alike(name, ours, work().get(), levels=3, border=12 * (name == "torchvision"))
            times[name] = microseconds(work)
    return times


def plot(curves: dict[str, dict[float, float]], title: str, path: Path) -> None:
    plt.figure(figsize=(7, 4.2), layout="constrained")
    for name, curve in curves.items():
        plt.loglog(list(curve), list(curve.values()), ":" if name == "device copy" else "o-", label=name)
    plt.gca().set(xlabel="σ, pixels", ylabel="kernel time, µs", title=title)
    plt.grid(alpha=0.3)
    plt.legend()
    plt.savefig(path, dpi=100)


def other_operations(gpublur: Path, pixels: Pixels) -> None:
    image, rows = cupy.asarray(pixels), []

    def peer(name: str, work: Work, options: str, levels: int = 2) -> tuple[str, float]:
        theirs = work().clip(0, 255).round().astype(cupy.uint8).get()
        check_alike(name, through(gpublur, pixels, f"{options} --gpu")[0], theirs, levels)
        return name, microseconds(work)

    # NPP does not widen its filter when it shrinks, so it reads fewer pixels and aliases.
    resizers = [("NPP, which aliases", microseconds(gpu_peers.npp_quarter(image)))]
    resizers.append(peer("PyTorch", gpu_peers.torch_quarter(image), "resize --size 25% --filter cubic"))
    cases: dict[str, list[tuple[str, float]]] = {
        "mask,reduce,histogram,sharpness,adjust,overlay": [],
        "resize": resizers,
        "sharpen --radius 1,3": [],
        "ramp --radius 25": [],
        "blur --kernel box --radius 10,100,1000": [],
        "blur --kernel binomial --radius 10,100,1000": [],
        "blur --edge mirror --radius 25,100,1000": [],
        "blur --edge wrap --radius 25,100,1000": [],
    }
    for shape, (weights, more) in SHAPES.items():
        options = f"--kernel {shape} --radius 25"
        cases[f"blur {options}"] = [
            peer(name, prepare(image, weights(25)), f"{options} {more}")
            for name, prepare in [("NPP", gpu_peers.npp_filter), ("CuPy's FFT", gpu_peers.cupy_fft)]
        ]
    for options, peers in cases.items():
        for line in bench(gpublur, f"--gpu --channels rgba --op {options}")[1:]:
            words, own = [line["op"], *options.split("--radius")[0].split()[1:]], line["microseconds"]
            radius = f" --radius {line['radius']:g}" if line["radius"] else ""
            others = "; ".join(f"{name}: {time:,.0f} ({time / own:.1f}×)" for name, time in peers)
            rows.append([" ".join(words) + radius, f"{own:,.0f}", f"{line['ratio_to_copy']:.2f}", others])
    print_table(["operation", "µs", "× copy", "peers, µs"], rows)


def main(gpublur: Path, photo: Path, plot_path: Path) -> None:
    radii = ",".join(map(str, SIGMAS))
    lines = bench(gpublur, f"--gpu --channels grey,rgb,rgba --depth 8,16,f16,f32 --op blur --radius {radii}")
    ours: dict[str, dict[Any, Any]] = {}
    for line in lines:
        ours.setdefault(f"{line['channels']} {line['depth']}", {})[line["radius"]] = line
    gpu = lines[0]["device"].split("(")[1].split(")")[0]
    print(gpu)

    rgb, rows = mirrored(photo, WIDTH, HEIGHT), []
    for kind, pixels in [("rgb 8", rgb), ("rgba 8", with_alpha(rgb))]:
        curves = {"gpublur": {sigma: ours[kind][sigma]["microseconds"] for sigma in SIGMAS}}
        for sigma in PEER_SIGMAS:
            peers, own = time_peers(gpublur, pixels, sigma), curves["gpublur"][sigma]
            cells = [
                f"{peers[name]:,.0f} ({peers[name] / own:.1f}×)" if name in peers else "" for name in PEERS
            ]
            rows.append([kind, sigma, f"{own:.0f}", *cells])
            for name, time in peers.items():
                curves.setdefault(name, {})[sigma] = time
    print_table(["pixels", "σ", "gpublur, µs", *PEERS], rows)
    curves["device copy"] = dict.fromkeys(SIGMAS, ours["rgba 8"][None]["microseconds"])
    plot(curves, f"{WIDTH}×{HEIGHT} RGBA8, {gpu}", plot_path)

    rows = []
    for kind, row in ours.items():
        ratios = [f"{row[sigma]['ratio_to_copy']:.1f}" for sigma in SIGMAS]
        memory = max(line["device_bytes"] for line in row.values()) / (row[None]["device_bytes"] / 2)
        rows.append([kind, f"{row[None]['microseconds']:.0f}", *ratios, f"{memory:.2f}"])
    print_table(["pixels", "copy, µs", *(f"σ {sigma}" for sigma in SIGMAS), "memory, images"], rows)

    other_operations(gpublur, with_alpha(rgb))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
