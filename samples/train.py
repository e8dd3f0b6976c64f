"""Feeds a PyTorch training loop. The loader's workers only read bytes, and the GPU decodes and augments them.

Usage: python samples/train.py FOLDER, which has a folder of images for each class.
"""

import sys
from pathlib import Path

import gpublur
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Files(Dataset[tuple[bytes, int]]):  # type: ignore[misc]
    def __init__(self, root: Path) -> None:
        self.classes = sorted(folder for folder in root.iterdir() if folder.is_dir())
        self.files = [(file, label) for label, folder in enumerate(self.classes) for file in folder.iterdir()]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[bytes, int]:
        file, label = self.files[index]
        return file.read_bytes(), label


def random_boxes(count: int) -> list[list[str]]:
    """Boxes in percentages need no knowledge of the images' sizes."""
    sizes = 50 + 50 * torch.rand(count, 2)
    corners = (100 - sizes) * torch.rand(count, 2)
    return [[f"{number}%" for number in box] for box in torch.cat([corners, sizes], 1).tolist()]


def main() -> None:
    files = Files(Path(sys.argv[1]))
    loader = DataLoader(files, batch_size=256, shuffle=True, num_workers=4, collate_fn=list)
    layers = [nn.Conv2d(3, 32, 7, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(32, len(files.classes))).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for samples in loader:
        errors: list[gpublur.Error] = []
        decoded = gpublur.decode(
            [file for file, _ in samples],
            device="cuda",
            size=(224, 224),
            crop=random_boxes(len(samples)),
            depth=8,
            layout="chw",
            errors=errors,
        )
        bad = {error.index for error in errors}
        labels = torch.tensor([label for index, (_, label) in enumerate(samples) if index not in bad])
        images = gpublur.blur(torch.from_dlpack(decoded), 2 * torch.rand(len(labels)), layout="chw")

        loss = nn.functional.cross_entropy(model(images / 255), labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"{len(labels)} images, loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
