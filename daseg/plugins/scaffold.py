"""`daseg new`: a small package that registers one plugin."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from daseg.core.errors import DasegError
from daseg.core.files import write_atomically
from daseg.core.registry import ARCHITECTURES, DATASETS, MEASURES, METHODS, RECIPES

_REGISTRIES = {
    "method": METHODS,
    "architecture": ARCHITECTURES,
    "dataset": DATASETS,
    "recipe": RECIPES,
    "measure": MEASURES,
}
_SHARE_NAMES = (METHODS, ARCHITECTURES, RECIPES)
"""`--set` tells them apart by name alone."""


def scaffold(kind: str, name: str, folder: Path | None = None) -> Path:
    registry, folder = _REGISTRIES[kind], folder or Path(f"daseg-{name}")
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or name in ("all", "recipe"):
        raise DasegError(f"'{name}' cannot name a plugin. Use lower-case letters, digits and hyphens, as in my-method.")
    for taken in _SHARE_NAMES if registry in _SHARE_NAMES else (registry,):
        if name in taken.names():
            raise DasegError(f"The {taken.kind} '{name}' exists already, in {taken.entry(name).package}.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DasegError(f"{folder} exists and is not empty. Choose another with -o.")
    module = "daseg_" + name.replace("-", "_")
    # The suffix keeps the class apart from keywords and from the names that its module imports.
    cls = re.sub(r"[-_]", "", name.title()) + kind.title()
    values = {"name": name, "kind": kind, "module": module, "cls": cls, "group": registry.group}
    templates = Environment(
        loader=PackageLoader("daseg.plugins"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    files = {"pyproject.toml": "pyproject.toml", f"{module}.py": f"{kind}.py", f"tests/test_{module}.py": "test.py"}
    for file, template in files.items():
        write_atomically(folder / file, templates.get_template(f"{template}.jinja").render(values))
    return folder
