"""Builds the wheel with maturin, after putting the native command where maturin packs scripts.

A Python entry point would add the interpreter's start to every call of a shell loop.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import get_requires_for_build_wheel

__all__ = ["build_wheel", "get_requires_for_build_wheel"]

SCRIPTS = Path("python/wheel.data/scripts")


def build_command() -> None:
    # Naming both packages gives the dependencies the features that the module's build will want.
    options = "--release --locked --workspace --bin gpublur --message-format=json-render-diagnostics"
    log = subprocess.run(
        ["cargo", "build", *options.split()], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    messages = [json.loads(line) for line in log.splitlines()]
    [command] = [message["executable"] for message in messages if message.get("executable")]
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    shutil.copy(command, SCRIPTS)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    build_command()
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
