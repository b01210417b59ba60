"""The commented mission file that `sunward init` writes, generated from the settings models."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gnc_core.errors import InputError
from sunward.mission.settings import Mission
from sunward.mission.validation import section_of
from sunward.reference import allowed, as_yaml, default_of, meaning

_INTRODUCTION = """\
## A Sunward mission. Check it with `sunward preview FILE`, and fly it with `sunward run FILE`.
## A line that starts with one # is a setting at its default: remove the # to change it.
## A key with nothing after it also has its default. Paths are relative to this file.
"""
_COMMON = ("format", "seed", "duration_orbits", "pois.count")


def write_template(mission: Mission, path: Path) -> None:
    """Write a new file with this mission's target, and the default of every other setting."""
    active: dict[str, object] = {}
    if file := mission.target.file:
        if not file.is_file():
            raise InputError(f"There is no model file {file}. Check --target.")
        active["target.file"] = os.path.relpath(file.resolve(), path.resolve().parent)
    if mission.target.size_m:
        active["target.size_m"] = mission.target.size_m
    text = "\n".join([_INTRODUCTION, *_lines(Mission, "", active), ""])
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(f"Cannot create '{path}': {error.strerror}. Choose another.") from error


def _lines(model: type[BaseModel], prefix: str, active: Mapping[str, object]) -> Iterator[str]:
    """Section headings stay active, so that any one line can be uncommented alone."""
    indent = "  " * prefix.count(".")
    for name, field in model.model_fields.items():
        key, default, section = prefix + name, default_of(field), section_of(field)
        if isinstance(default, BaseModel):
            yield from ["", *_comment(field, indent), f"{indent}{name}:"]
            yield from _lines(type(default), f"{key}.", active)
            continue
        is_optional_section = section and default is None
        value = _example(section) if is_optional_section else as_yaml(active.get(key, default))
        mark = "" if key in active or key in _COMMON else "#"
        yield from [*_comment(field, indent), f"{indent}{mark}{name}: {value}".rstrip()]


def _comment(field: FieldInfo, indent: str) -> list[str]:
    text = meaning(field) + (f" ({allowed(field)})" if allowed(field) else "")
    return textwrap.wrap(text, 100, initial_indent=f"{indent}## ", subsequent_indent=f"{indent}## ")


def _example(model: type[BaseModel] | None) -> str:
    """Return a section that is off by default on one line, required settings at their least."""
    assert model is not None
    values = {
        name: next((bound.ge for bound in field.metadata if hasattr(bound, "ge")), None)
        if field.is_required()
        else default_of(field)
        for name, field in model.model_fields.items()
    }
    return "{" + ", ".join(f"{name}: {as_yaml(v) or 'null'}" for name, v in values.items()) + "}"
