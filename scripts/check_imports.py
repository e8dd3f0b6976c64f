"""Fails if any source files, or any top-level folders, import each other in a cycle.

Usage: scripts/check_imports.py
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOTS = [Path("src/lib.rs"), Path("src/bin/gpublur/main.rs")]
Module = tuple[str, ...]


def modules(root: Path) -> dict[Module, Path]:
    """Each file of the crate, by its module's path."""
    found: dict[Module, Path] = {(): root}
    for file in root.parent.rglob("*.rs"):
        parts = file.relative_to(root.parent).with_suffix("").parts
        if file != root and parts[0] != "bin":
            found[parts[:-1] if parts[-1] == "mod" else parts] = file
    return found


def expand(tree: str) -> Iterator[list[str]]:
    """The paths in a `use` tree, such as `a::{b, c::d}`."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = (group[1] + item.strip() for item in group[2].split(",") if item.strip())
        tree = tree.replace(group[0], ",".join(items))
    return (path.split(" as ")[0].strip().split("::") for path in tree.split(","))


def code_of(file: Path) -> str:
    """The file without its comments and its unit tests."""
    return re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests")[0])


def defining_file(files: dict[Module, Path], module: Module, path: list[str]) -> Path | None:
    """The file that `path`, as written in `module`, leads to through any re-exports."""
    if path[0] == "crate":
        module, path = (), path[1:]
    elif path[0] != "super" and (*module, path[0]) not in files:
        return None
    while path and path[0] == "super":
        module, path = module[:-1], path[1:]
    while path and any(known[: len(module) + 1] == (*module, path[0]) for known in files):
        module, path = (*module, path[0]), path[1:]
    # A module that is declared inline has no file of its own.
    owner = next(module[:length] for length in range(len(module), -1, -1) if module[:length] in files)
    for tree in re.findall(r"pub(?:\(crate\))? use ([^;]*);", code_of(files[owner])):
        for exported in expand(tree):
            if path and exported[-1] == path[-1] and exported[1:] != [*module, *path]:
                return defining_file(files, module, exported) or files[owner]
    return files[owner]


def top_level(root: Path, file: Path) -> Path:
    return Path(file.relative_to(root.parent).parts[0])


def check_order(imports: dict[Path, set[Path]]) -> None:
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as cycle:
        sys.exit("these import each other: " + " <- ".join(map(str, cycle.args[1])))


def main() -> None:
    for root in ROOTS:
        files = modules(root)
        imports: dict[Path, set[Path]] = {}
        for module, file in files.items():
            code = code_of(file)
            paths = [path for tree in re.findall(r"\buse ([^;$]*);", code) for path in expand(tree)]
            inline = re.findall(r"(?<!\$)\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]*;", "", code))
            paths += [path.split("::") for path in inline]
            targets = (defining_file(files, module, path) for path in paths)
            imports[file] = {target for target in targets if target and target != file}
        check_order(imports)
        folders: dict[Path, set[Path]] = {}
        for file, used in imports.items():
            own = top_level(root, file)
            folders.setdefault(own, set()).update({top_level(root, other) for other in used} - {own})
        check_order(folders)


if __name__ == "__main__":
    main()
