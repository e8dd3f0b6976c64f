"""Prints the licences of the crates that gpublur is linked with, from `cargo metadata` on standard input."""

import json
import re
import sys
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|patents", re.IGNORECASE)


def main() -> None:
    metadata = json.load(sys.stdin)
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    linked: set[str] = set()
    waiting = [metadata["resolve"]["root"]]
    while waiting:
        for dependency in nodes[waiting.pop()]["deps"]:
            if dependency["pkg"] not in linked and any(
                use["kind"] is None for use in dependency["dep_kinds"]
            ):
                linked.add(dependency["pkg"])
                waiting.append(dependency["pkg"])
    for package in (package for package in metadata["packages"] if package["id"] in linked):
        print(f"===== {package['name']} {package['version']}: {package['license']}\n")
        # Two levels, for the C libraries that some of them bring along.
        folder = Path(package["manifest_path"]).parent
        for file in sorted([*folder.glob("*"), *folder.glob("*/*")]):
            if file.is_file() and LICENCE_FILE.match(file.name):
                print(file.read_text(errors="replace"))


if __name__ == "__main__":
    main()
