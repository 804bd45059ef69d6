"""Self-contained pages. Everything that is put into one is escaped."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("daseg", "templates"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def render(page: str, **values: Any) -> bytes:
    return _PAGES.get_template(f"{page}.jinja").render(**values).encode(errors="replace")


def embedded(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
