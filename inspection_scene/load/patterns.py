"""Pick parts by the patterns in a mission file."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from gnc_core.errors import InputError


def first_matches(
    patterns: Sequence[str], names_of_parts: Sequence[tuple[str, ...]], key: str
) -> list[str | None]:
    """Return the first pattern that matches each part, if any. Refuse one that matches no part.

    A pattern is a glob or an exact name, in any case. It may match any of the part's names, or
    any node along a path among them.
    """
    names = [
        {piece.lower() for name in part for piece in (name, *name.split("/"))}
        for part in names_of_parts
    ]
    known = set().union(*names)
    found: list[str | None] = [None] * len(names)
    for pattern in patterns:
        glob = pattern.lower().lstrip("/")
        matched = {name for name in known if name == glob or fnmatchcase(name, glob)}
        if not matched:
            close = get_close_matches(glob.strip("*"), sorted(known - {""}), n=5, cutoff=0.0)
            raise InputError(
                f"{pattern!r} in {key} matches no part of the target. The closest names are "
                f"{', '.join(map(repr, close))}; * stands for any text."
            )
        found = [
            earlier or (pattern if matched & own else None)
            for earlier, own in zip(found, names, strict=True)
        ]
    return found
