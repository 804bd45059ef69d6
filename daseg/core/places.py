"""Where daseg keeps things unless told otherwise: the same from any folder."""

import os
from pathlib import Path

from platformdirs import user_data_path

LOOPBACK = "127.0.0.1"
"""The only address that anything daseg starts listens on."""


def home() -> Path:
    return Path(os.environ.get("DASEG_HOME") or user_data_path("daseg", appauthor=False))


def default_workspace() -> Path:
    return Path(os.environ.get("DASEG_WORKSPACE") or home() / "workspace")
