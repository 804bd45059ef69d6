"""Typed, frozen settings: the base of architectures, methods and recipes."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from daseg.core.errors import DasegError, unknown_name
from daseg.core.plugin_code import note_definition


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        note_definition(cls)

    @classmethod
    def configure(cls, name: str, values: Mapping[str, Any]) -> Self:
        """Build from a user's values, turning a bad one into a one-line error."""
        for field in values:
            if field not in cls.model_fields:
                raise unknown_name(f"option of {name}", field, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            raise DasegError(f"{name}.{first_fault(error)}") from error

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    given = "" if fault["type"] == "missing" else f" (got {fault['input']!r})"
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}{given}."
