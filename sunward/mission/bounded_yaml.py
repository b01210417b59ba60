"""Parsing YAML within limits, since a few aliases can stand for gigabytes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from gnc_core.errors import InputError

MAX_DEPTH = 20
MAX_CHARACTERS = 1_000_000
"""Of the keys and values with every alias written out, and one more for each of them."""


def parse_yaml(text: str | bytes, subject: str) -> Any:
    """Return the value that the text holds. Errors begin with the subject."""
    try:
        _check_limits(YAML(typ="safe", pure=True).parse(text), subject)
        return YAML(typ="safe", pure=True).load(text)
    except InputError:
        raise
    # The library lets the others out for a bad date, a list as a key, a wrong tag or a version.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        cause = re.sub(r'in "<\w+ string>", ', "at ", str(error).split("To suppress")[0])
        raise InputError(
            f"{subject} is not valid YAML: {' '.join(cause.split())}. Save it as UTF-8, indent "
            "with spaces, use no tabs or no-break spaces, give each key once, and put Windows "
            "paths in single quotes."
        ) from error


@dataclass
class _Extent:
    """How much a value holds, with its aliases written out."""

    characters: int = 1
    levels: int = 0
    is_open: bool = False


def _check_limits(stream: Iterable[events.Event], subject: str) -> None:
    """Measure the text from the parser's events, before anything is built from it."""
    anchors: dict[str | None, _Extent] = {}
    parents, total = [_Extent()], 0
    for event in stream:
        line = event.start_mark.line + 1
        if isinstance(event, events.CollectionStartEvent):
            value = anchors[event.anchor] = _Extent(levels=1, is_open=True)
        elif isinstance(event, events.ScalarEvent):
            value = anchors[event.anchor] = _Extent(1 + len(event.value))
        elif isinstance(event, events.AliasEvent):
            value = anchors.get(event.anchor, _Extent())
            if value.is_open:
                raise InputError(
                    f"{subject} has *{event.anchor} on line {line} inside &{event.anchor}, so it "
                    "holds itself without end. Write the value out."
                )
        elif isinstance(event, events.CollectionEndEvent):
            value = parents.pop()
            value.is_open = False
            total -= value.characters  # It is counted again below, as part of its parent.
        else:
            continue
        total += value.characters
        if len(parents) - 1 + value.levels > MAX_DEPTH:
            raise InputError(
                f"{subject} is nested over {MAX_DEPTH} levels deep on line {line}, which is the "
                "limit. Check its brackets and indents."
            )
        if total > MAX_CHARACTERS:
            raise InputError(
                f"{subject} is over {MAX_CHARACTERS:,} characters by line {line} with its aliases "
                "written out, which is the limit. Use fewer aliases of aliases."
            )
        if value.is_open:
            parents.append(value)
        else:
            parents[-1].characters += value.characters
            parents[-1].levels = max(parents[-1].levels, value.levels + 1)
