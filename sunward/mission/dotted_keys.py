"""A mission's keys, which may be nested, dotted like "camera.blur_px", or some of each."""

from typing import Any

from gnc_core.errors import InputError
from sunward.mission.settings import Mission
from sunward.mission.validation import section_of, walk

SECTIONS = frozenset(key for key, field in walk(Mission) if section_of(field))


def steps(key: str, prefix: str = "") -> list[str]:
    """Split a key at its dots. Those in a name under a setting stay: "target.classes.Mesh.001"."""
    head, dot, rest = key.partition(".")
    if dot and prefix + head in SECTIONS:
        return [head, *steps(rest, f"{prefix}{head}.")]
    return [head, rest] if dot else [key]


def nested(tree: dict[str, Any]) -> dict[str, Any]:
    """Return a copy with no dotted keys, whose sections share nothing with each other."""
    result: dict[str, Any] = {}
    _merge(result, tree, "")
    return result


def given_twice(key: str) -> InputError:
    """Return the error for a setting that is written in two ways."""
    return InputError(f"'{key}' is given twice, dotted or nested in two ways. Keep one.")


def _merge(branch: dict[str, Any], tree: dict[str, Any], prefix: str) -> None:
    is_section = not prefix or prefix[:-1] in SECTIONS
    for name, value in tree.items():
        if is_section:
            name, dot, rest = str(name).partition(".")
            value = {rest: value} if dot else value
        held = branch.get(name)
        if is_section and isinstance(value, dict) and isinstance(held, dict | None):
            branch[name] = held or {}
            _merge(branch[name], value, f"{prefix}{name}.")
        elif held is None:
            branch[name] = value
        elif value is not None:
            raise given_twice(f"{prefix}{name}")
