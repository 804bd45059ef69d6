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

from daseg.core.hashing import make_key
from daseg.core.registry import ARCHITECTURES, METHODS, Registry
from daseg.workspace.records import EXTERNAL, Component, JobRecord
from daseg.workspace.store import MODEL_FILE

R = TypeVar("R", bound=JobRecord)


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
            "weights": study.weights and self._withhold(study.weights),
            "region": study.region and self._withhold(study.region),
        }
        return record.model_copy(
            update={
                "study": study.model_copy(update=changes),
                "methods": [self._component(method, METHODS) for method in record.methods],
                "provenance": origin and origin.model_copy(update={"command": ""}),
            }
        )

    def files(self, folder: Path) -> list[Path]:
        """Of a job whose `record` was taken. A model that stores a withheld option stays here."""
        files = sorted(folder.glob("*.jpg")) if pictures_are_wanted() else []
        if (model := folder / MODEL_FILE).exists():
            with safe_open(model, "np") as file:
                settings = "".join(file.metadata().values())
            if not any(json.dumps(text, ensure_ascii=False) in settings for text in self._withheld):
                files.append(model)
        return files

    def _component(self, component: Component, registry: Registry) -> Component:
        if component.name in self.file_names:
            return component.model_copy(update={"name": self._withhold(component.name)})
        is_plugin = component.code and component.package != EXTERNAL
        declared = _declared_words(registry.load(component.name).model_json_schema()) if is_plugin else set()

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


def _declared_words(schema: Any) -> set[str]:
    """The fields' names, and the choices of each `Literal` or `Enum`, anywhere in a JSON schema."""
    if isinstance(schema, list):
        return set().union(*map(_declared_words, schema))
    if not isinstance(schema, dict):
        return set()
    words = (*schema.get("enum", ()), schema.get("const"), *schema.get("properties", ()))
    inner = [each for name, each in schema.items() if name != "default"]
    return {word for word in words if isinstance(word, str)} | _declared_words(inner)
