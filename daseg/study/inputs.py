"""A plan's inputs, as the workspace's ledger notes them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from daseg.core.hashing import digest, make_key
from daseg.core.plugin_code import PluginCode
from daseg.core.progress import say
from daseg.core.registry import ARCHITECTURES, METHODS, RECIPES, Registry
from daseg.core.stamps import Stamp, digest_now
from daseg.datasets.catalog import Found
from daseg.datasets.loading import Sample
from daseg.images.files import pictures_under, read_bytes
from daseg.workspace.ledger import History, sighting
from daseg.workspace.records import Component, Study


def files_of(sample: Sample) -> tuple[Path | None, ...]:
    """In the order of its hashes."""
    return sample.image, sample.mask, sample.label


def set_input(found: Found, id: str, role: str, samples: Sequence[Sample], stamps: dict[Path, Stamp | None]) -> History:
    files = {path: each for s in samples for path, each in zip(files_of(s), s.hashes, strict=True) if path}
    if found.root.is_file():
        place, listed = found.root.parent, [found.root]
    else:
        kinds = ({path.parent for path in kind if path} for kind in zip(*map(files_of, samples), strict=True))
        place, listed = found.root, [Path(os.path.commonpath(folders)) for folders in kinds if folders]
    return sighting(f"the data set '{found.name}'", id, place, files, role=role, stamps=stamps, listed=listed)


def file_input(path: Path) -> History:
    """Of a file, or of the pictures in a folder. Its id is what a study's title calls it."""
    path = Path(os.path.abspath(path))
    files = {file: digest(read_bytes(file)) for file in (pictures_under(path) if path.is_dir() else [path])}
    return sighting(str(path), f"{path.name} {make_key([*files.values()])[:12]}", path.parent, files)


def plugins_of(study: Study, methods: Iterable[Component]) -> list[tuple[Registry, Component]]:
    parts = [(ARCHITECTURES, study.architecture), (RECIPES, study.recipe), *((METHODS, method) for method in methods)]
    return [(registry, component) for registry, component in parts if component.code]


def code_id(registry: Registry, component: Component) -> str:
    return make_key(registry.kind, component.name, component.code)


def code_input(registry: Registry, component: Component) -> History:
    code = _code(registry, component)
    subject = f"the code of the {registry.kind} '{component.name}'"
    if edited := [path for path, running in code.files.items() if digest_now(path) not in (None, running)]:
        say(
            f"{edited[0]} has changed since '{component.name}' was imported. The old code runs, and its results "
            "are stored as the old code's. Restart Python, or reload the file and then the plugin."
        )
    place = Path(code.home).parent if code.home else None
    return sighting(subject, code_id(registry, component), place, {Path(p): each for p, each in code.files.items()})


def _code(registry: Registry, component: Component) -> PluginCode:
    code = registry.code(component.name)
    assert code is not None
    return code


def reads_of(plugins: Iterable[tuple[Registry, Component]], inherited: Mapping[str, str]) -> dict[str, str]:
    """What a finished job's plugins, and those of its parents, have read."""
    codes = [_code(*plugin) for plugin in plugins]
    reads = {path: contents for code in codes for path, contents in code.reads().items()} | dict(inherited)
    return _homes(codes) | reads if reads else {}


def reads_hold(reads: Mapping[str, str], plugins: Iterable[tuple[Registry, Component]]) -> bool:
    """Whether the plugins would read the same again. A copy of one in another folder would not."""
    return not reads or (
        _homes([_code(*plugin) for plugin in plugins]).keys() <= reads.keys()
        and all(digest_now(path) == contents for path, contents in reads.items())
    )


def _homes(codes: Iterable[PluginCode]) -> dict[str, str]:
    return {code.home: code.files[code.home] for code in codes if code.home}
