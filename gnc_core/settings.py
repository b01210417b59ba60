"""The base of every settings model."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict

Vector3 = tuple[float, float, float]
_Self = TypeVar("_Self", bound="Settings")


class Settings(BaseModel):
    """One section of a mission file. The docstring under a field is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def with_defaults(self: _Self, **defaults: object) -> _Self:
        """Return a copy in which each of these fields that is None has the given value."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)
