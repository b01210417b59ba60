"""The base of every settings model."""

from pydantic import BaseModel, ConfigDict

Vector3 = tuple[float, float, float]


class Settings(BaseModel):
    """One section of a mission file. The docstring under a field is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
