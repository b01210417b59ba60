"""The base of every settings model."""

from typing import TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

Vector3 = tuple[float, float, float]
_Self = TypeVar("_Self", bound="Settings")


class Settings(BaseModel):
    """One section of a mission file. The docstring under a field is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _switches_are_not_numbers(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and {int, float} & {kind, *get_args(kind)}:
            raise ValueError("it should be a number")
        return value

    def with_defaults(self: _Self, **defaults: object) -> _Self:
        """Return a copy in which each of these fields that is None has the given value."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)
