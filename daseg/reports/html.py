"""Self-contained pages. Everything that is put into one is escaped."""

import base64
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(page: str, package: str, **values: Any) -> bytes:
    """A page from `package`'s templates, which may extend those here."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("daseg.reports")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return pages.get_template(f"{page}.jinja").render(**values).encode(errors="replace")


def embedded(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
