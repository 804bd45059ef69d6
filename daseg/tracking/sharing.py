"""What may leave the workspace for a tracking server: scores, options, curves and the model.

A record also holds paths, file names and subject ids, so runs are made from a copy without them.
"""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from safetensors import safe_open

from daseg.core.errors import DasegError
from daseg.core.hashing import make_key
from daseg.core.path_names import is_path_name
from daseg.core.registry import ARCHITECTURES, MEASURES, METHODS, RECIPES, Registry
from daseg.workspace.records import EXTERNAL, Cell, Choice, Component, JobRecord
from daseg.workspace.store import MODEL_FILE

R = TypeVar("R", bound=JobRecord)
C = TypeVar("C", bound=Component)


def pictures_are_wanted() -> bool:
    return os.environ.get("DASEG_MLFLOW_PICTURES", "").lower() in ("1", "true", "yes")


@dataclass
class Sharing:
    salt: str
    file_names: Collection[str] = ()
    """Names in the records that were taken from a file or a folder."""

    def __post_init__(self) -> None:
        self._withheld: set[str] = set()

    def record(self, record: R) -> R:
        study, origin = record.study, record.provenance
        changes = {
            "architecture": self._component(study.architecture, ARCHITECTURES),
            "recipe": self._component(study.recipe, RECIPES),
            "source": ",".join(map(self._set_name, study.source.split(","))),
            "weights": study.weights and self._withhold(study.weights),
            "region": study.region and self._withhold(study.region),
        }
        shared = record.model_copy(
            update={
                "study": study.model_copy(update=changes),
                "methods": [self._component(method, METHODS) for method in record.methods],
                "provenance": origin and origin.model_copy(update={"command": ""}),
            }
        )
        return shared.model_copy(update=self._of_cell(shared)) if isinstance(shared, Cell) else shared

    def _of_cell(self, cell: Cell) -> dict[str, Any]:
        """A measure's label holds its options, and a sweep's holds its methods'."""
        measures = [self._component(measure, MEASURES) for measure in cell.measures]
        labels = {ours.label: theirs.label for ours, theirs in zip(cell.measures, measures, strict=True)}
        return {
            "target": self._set_name(cell.target),
            "measures": measures,
            "scores": {labels.get(name, name): score for name, score in cell.scores.items()},
            "choice": cell.choice and _choice_in_terms_of(cell, cell.choice),
        }

    def _set_name(self, name: str) -> str:
        return self._withhold(name) if is_path_name(name) else name

    def files(self, folder: Path) -> list[Path]:
        """Of a job whose `record` was taken. A model that stores a withheld option or name stays here."""
        files = sorted(folder.glob("*.jpg")) if pictures_are_wanted() else []
        if (model := folder / MODEL_FILE).exists():
            with safe_open(model, "np") as file:
                settings = file.metadata()["daseg"]
            withheld = any(json.dumps(text, ensure_ascii=False) in settings for text in self._withheld)
            if not (withheld or any(map(is_path_name, json.loads(settings)["sources"]))):
                files.append(model)
        return files

    def _component(self, component: C, registry: Registry) -> C:
        if component.name in self.file_names:
            return component.model_copy(update={"name": self._withhold(component.name)})
        is_plugin = component.code and component.package != EXTERNAL
        declared = _declared_words(_schema(registry, component.name)) if is_plugin else set()

        def shared(value: Any, given: bool) -> Any:
            if isinstance(value, dict):
                return {shared(key, given): shared(each, given) for key, each in value.items()}
            if isinstance(value, list):
                return [shared(each, given) for each in value]
            if not isinstance(value, str) or not value or value in declared:
                return value
            # A plugin's free text may name any file or person. Ours names an encoder, at most by its path.
            is_safe = not given and re.fullmatch(r"[\w-]+", value) if is_plugin else re.fullmatch(r"[\w.+-]+", value)
            return value if is_safe else self._withhold(value)

        options = {name: shared(value, name in component.changed) for name, value in component.options.items()}
        return component.model_copy(update={"options": options})

    def _withhold(self, text: str) -> str:
        """Runs that differ in it can still be told apart."""
        self._withheld.add(text)
        return f"withheld-{make_key(self.salt, text)[:8]}"


def _choice_in_terms_of(cell: Cell, choice: Choice) -> Choice:
    """Written again from the cell's methods, whose options are already fit to share."""
    options = {f"{each.name}.{name}": value for each in cell.methods for name, value in each.options.items()}
    unswept = [
        each.model_copy(update={"changed": [n for n in each.changed if f"{each.name}.{n}" not in choice.values]})
        for each in cell.methods
    ]
    sweep = cell.model_copy(update={"methods": unswept}).method_label
    return choice.model_copy(update={"sweep": sweep, "values": {name: options[name] for name in choice.values}})


def _schema(registry: Registry, name: str) -> dict[str, Any]:
    try:
        return registry.load(name).model_json_schema()
    except DasegError:  # a measure that an earlier command added may have been uninstalled
        return {}


def _declared_words(schema: Any) -> set[str]:
    """The fields' names, and the choices of each `Literal` or `Enum`, anywhere in a JSON schema."""
    if isinstance(schema, list):
        return set().union(*map(_declared_words, schema))
    if not isinstance(schema, dict):
        return set()
    words = (*schema.get("enum", ()), schema.get("const"), *schema.get("properties", ()))
    inner = [each for name, each in schema.items() if name != "default"]
    return {word for word in words if isinstance(word, str)} | _declared_words(inner)
