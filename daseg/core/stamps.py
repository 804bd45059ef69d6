"""Tell that a file is unchanged without reading it again."""

import os
from pathlib import Path
from stat import S_ISREG

from daseg.core.hashing import digest

Stamp = tuple[int, int, int]
"""Size, and the times of the last write and of the last change of any kind, which no copying tool can set back."""

_digests: dict[tuple[str, Stamp | None], str] = {}


def stamp_of(path: Path | str) -> Stamp | None:
    """None unless it is a file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if S_ISREG(status.st_mode) else None


def digest_at(path: Path | str, stamp: Stamp | None) -> str | None:
    """Of the file's contents while it had `stamp`. None if these were replaced before they were asked for."""
    key = str(path), stamp
    if key not in _digests and stamp and stamp == stamp_of(path):
        try:
            _digests[key] = digest(Path(path).read_bytes())
        except OSError:
            return None
    return _digests.get(key)


def digest_now(path: Path | str) -> str | None:
    return digest_at(path, stamp_of(path))
