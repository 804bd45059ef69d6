"""The one exception that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class DasegError(Exception):
    """Bad input or a missing resource. The message names the cause and what to do."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> DasegError:
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return DasegError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(choices) or '(none)'}.")


def describe(error: BaseException) -> str:
    """One line for a table or a log."""
    text = " ".join(str(error).split())
    return text if isinstance(error, DasegError) else f"{type(error).__name__}: {text}".rstrip(": ")


class NewerFormat(DasegError):
    """Never treated as corruption: the file is fine, and must be left as it is."""


def check_format(what: object, found: int, known: int) -> None:
    if found > known:
        raise NewerFormat(f"{what} has format {found}, but this daseg reads up to {known}. Upgrade daseg to open it.")
