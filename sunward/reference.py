"""The manual's page of settings, generated from the models. Run this module to print it."""

import json
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from sunward.mission.settings import Mission
from sunward.mission.validation import allowed_range, section_of, walk
from sunward.photos.settings import Inspection

_INTRODUCTION = """\
<!-- Generated. Edit the settings models, then run the command below. -->
# Settings

`python -m sunward.reference > docs/settings.md` generates this page from the settings models.

A mission file is YAML, and needs only the settings that differ from their defaults.
`sunward init` writes one that lists them all. On the command line, `--set camera.blur_px=2`
overrides one. A key with nothing after it has its default, and a path is relative to the file.
Keys may be nested or dotted, such as `camera.blur_px: 2`. YAML may be 20 levels deep, and hold
1,000,000 characters with its aliases written out.
Names end in their unit. Where the Default column is empty, the text says what happens.
"""
_INSPECT = """
## sunward inspect

[That command](photos.md) has no mission. It takes those of `target` and `render`, and these."""
_HEADING = "\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|"


def reference() -> str:
    """Return docs/settings.md."""
    sections = [(key, field) for key, field in walk(Mission) if section_of(field)]
    pages = [_INTRODUCTION, "## Top level", *_table(Mission, "")]
    for key, field in sections:
        pages += [f"\n## {key}\n\n{meaning(field)}", *_table(section_of(field), f"{key}.")]
    pages.append(_INSPECT)
    for key in ("limits", "photos"):
        pages += _table(section_of(Inspection.model_fields[key]), f"{key}.")
    return "\n".join(pages) + "\n"


def meaning(field: FieldInfo) -> str:
    """Return what a setting or a section is for, on one line."""
    return " ".join((field.description or section_of(field).__doc__ or "").split())


def allowed(field: FieldInfo) -> str:
    """Return a setting's bounds or choices in words, or nothing."""
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [str(c) for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
    return ", ".join(choices) or allowed_range(field)


def default_of(field: FieldInfo) -> Any:
    """Return a setting's default, or None if it has none."""
    return None if field.is_required() else field.get_default(call_default_factory=True)


def as_yaml(value: Any) -> str:
    """Return a value as one line of YAML, which is blank for None."""
    return "" if value is None else json.dumps(to_jsonable_python(value), ensure_ascii=False)


def _table(model: type[BaseModel] | None, prefix: str) -> list[str]:
    assert model is not None
    rows = [_HEADING]
    for name, field in model.model_fields.items():
        if not section_of(field):
            default = as_yaml(default_of(field))
            default = "required" if field.is_required() else default and f"`{default}`"
            cells = f"`{prefix}{name}`", default, allowed(field), meaning(field)
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return rows


if __name__ == "__main__":
    print(reference(), end="")
