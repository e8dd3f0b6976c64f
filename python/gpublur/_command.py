"""Files and folders, by way of the command that the wheel also holds."""

import functools
import importlib.metadata
import json
import os
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

from ._errors import Error, FileError, GpuError, LossWarning, UsageError

WRONG_USAGE = 2
NO_GPU = 3


@functools.cache
def command() -> str:
    files = importlib.metadata.files("gpublur") or []
    return next(str(file.locate()) for file in files if file.name == "gpublur")


def word(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(word, value))
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)


def flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        # `class` is one of Python's keywords.
        flag = "--class" if name == "classes" else "--" + name.rstrip("_").replace("_", "-")
        if name == "device":
            kind, _, index = str(value).partition(":")
            words += ["--gpu", f"--gpu-index={index or 0}"] if kind == "cuda" else [f"--{kind}"]
        elif value is True:
            words.append(flag)
        elif name == "size" and isinstance(value, tuple):
            words.append(f"{flag}={value[0] or ''}x{value[1] or ''}")
        elif value is not None and value is not False:
            words += [f"{flag}={word(own)}" for own in (value if isinstance(value, list) else [value])]
    return words


def run(*arguments: Any, errors: list[Error] | None = None, **options: Any) -> list[dict[str, Any]]:
    """Does files and folders as the command line does, and returns the lines of its `--report`.

    `run("resize", "photos/", "small/", size=640, resume=True)` is `gpublur resize photos/ small/ --size 640
    --resume`. Keyword options belong to the last step, and a list repeats one. If that step is `reduce`, its JSON
    lines are returned instead. A `pathlib.Path` is never taken for a command or an option.

    Args:
        errors: A list that gets an exception for each file that fails. Without one the first is raised, once
            the other files are done.
    """
    words = [os.path.join(".", own) if isinstance(own, os.PathLike) else word(own) for own in arguments]
    last_step = words[len(words) - words[::-1].index("--then") :] if "--then" in words else words
    measures = last_step[:1] in (["reduce"], ["stats"])
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(options.setdefault("report", Path(scratch, "report.jsonl")))
        line = [command(), *words, *flags(options), *(["--json"] if measures else [])]
        ran = subprocess.run(line, check=False, stdin=subprocess.DEVNULL, capture_output=True)
        messages = ran.stderr.decode(errors="replace").replace("gpublur: ", "")
        if ran.returncode in (WRONG_USAGE, NO_GPU):
            cause = messages.removeprefix("error: ").split("\n\nUsage")[0].strip()
            raise (UsageError if ran.returncode == WRONG_USAGE else GpuError)(cause)
        files = [json.loads(own) for own in report.read_bytes().splitlines()] if report.exists() else []
    causes = []
    for message in messages.splitlines():
        if message.startswith("warning: "):
            warnings.warn(message.removeprefix("warning: "), LossWarning, stacklevel=2)
        elif message.startswith("error: "):
            causes.append(message.removeprefix("error: "))
    if ran.returncode != 0:
        failures = [
            FileError(cause) for cause in causes or [f"the command ended with status {ran.returncode}"]
        ]
        if errors is None:
            raise failures[0]
        errors += failures
    return [json.loads(own) for own in ran.stdout.splitlines()] if measures else files
