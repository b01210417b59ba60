"""Turning a tree of settings into a model, with errors that name the key and the fix."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from gnc_core.errors import InputError

_Model = TypeVar("_Model", bound=BaseModel)
_MAX_PROBLEMS = 30
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def validate(model: type[_Model], tree: dict[str, Any]) -> _Model:
    """Return the model, or raise InputError with a line for each wrong setting."""
    try:
        return model.model_validate(_without_blanks(tree))
    except ValidationError as error:
        fields = dict(walk(model))
        problems = error.errors()
        lines = dict.fromkeys(_explain(problem, fields) for problem in problems[:_MAX_PROBLEMS])
        if len(problems) > _MAX_PROBLEMS:
            lines[f"There are {len(problems) - _MAX_PROBLEMS:,} more."] = None
        raise InputError("\n".join(lines)) from None


def walk(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted key and the field of every setting and section."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        if section := section_of(field):
            yield from walk(section, f"{prefix}{name}.")


def section_of(field: FieldInfo) -> type[BaseModel] | None:
    """Return the model of a field that is a section of its own."""
    kinds: tuple[Any, ...] = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in kinds if hasattr(kind, "model_fields")), None)


def allowed_range(field: FieldInfo) -> str:
    """Return a field's bounds in words, or nothing if it has none."""
    return " and ".join(
        f"{words} {getattr(bound, name):.10g}"
        for name, words in _BOUNDS.items()
        for bound in field.metadata
        if hasattr(bound, name)
    )


def _without_blanks(tree: Any) -> Any:
    """A key with nothing after it means its default."""
    if not isinstance(tree, dict):
        return tree
    return {key: _without_blanks(value) for key, value in tree.items() if value is not None}


def _explain(problem: Any, fields: dict[str, FieldInfo]) -> str:
    key = ".".join(str(step) for step in problem["loc"] if not isinstance(step, int))
    if problem["type"] == "extra_forbidden":
        section, _, name = key.rpartition(".")
        siblings = {k.rpartition(".")[2]: k for k in fields if k.rpartition(".")[0] == section}
        names = {k.rpartition(".")[2]: k for k in fields} | siblings
        close = [name] if name in names else get_close_matches(name.lower(), siblings, 1)
        close = close or get_close_matches(name.lower(), names, 1)
        if close:
            return f"'{key}' is not a setting. Did you mean '{names[close[0]]}'?"
        return f"'{key}' is not a setting. Here you can set: {', '.join(siblings)}."
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if key in fields and section_of(fields[key]) and problem["type"] == "model_type":
        return f"'{key}' is a section: put its settings on indented 'key: value' lines below it."
    if isinstance(problem["input"], dict) or problem["type"] == "missing":
        return f"'{key or 'mission'}': {cause}."
    if key in fields and (bounds := allowed_range(fields[key])):
        cause = (
            f"it must be {bounds}"
            if "_than" in problem["type"]
            else f"{cause}; it must be {bounds}"
        )
    return f"'{key}' is {str(problem['input'])[:80]!r}, but {cause}."
