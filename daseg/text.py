"""Text files that users write."""

from pathlib import Path

from daseg.errors import DasegError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DasegError(f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel: 'CSV UTF-8').") from error
    except OSError as error:
        raise DasegError(f"Cannot read {path}: {error.strerror}.") from error
