"""Reading and writing mission files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from gnc_core.errors import InputError
from gnc_core.settings import Settings
from sunward.mission.bounded_yaml import parse_yaml
from sunward.mission.dotted_keys import nested, steps
from sunward.mission.settings import Mission
from sunward.mission.validation import validate

SHIPPED = Path(__file__).parents[1] / "data" / "missions"
_MAX_BYTES = 1_000_000
_Model = TypeVar("_Model", bound=Settings)


def load_mission(
    source: str | Path = "leo", overrides: Mapping[str, object] | None = None
) -> Mission:
    """Return the mission in a YAML file, or the shipped one of that name.

    Overrides are keyed like "camera.blur_px", as the file's settings may be. Paths in the file
    are relative to the file, and paths in overrides to the working directory.
    """
    path = find_yaml(source, SHIPPED, "mission")
    tree = nested(read_yaml(path))
    _anchor_paths(Mission, tree, path.parent)
    return overridden(Mission, tree, overrides or {})


def overridden(
    model: type[_Model], tree: dict[str, Any], overrides: Mapping[str, object]
) -> _Model:
    """Return the settings of a tree with dotted overrides, whose paths start from here."""
    for key, value in overrides.items():
        *sections, name = steps(key)
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[name] = value
        tree = nested(tree)
    _anchor_paths(model, tree, Path.cwd())
    return validate(model, tree)


def mission_from_command(
    source: str, assignments: Iterable[str], options: Mapping[str, object]
) -> Mission:
    """Return a mission with a command's overrides."""
    return load_mission(source, command_overrides(assignments, options))


def command_overrides(
    assignments: Iterable[str], options: Mapping[str, object]
) -> dict[str, object]:
    """Return KEY=VALUE assignments as overrides, and over those the options that were given."""
    given = {key: value for key, value in options.items() if value is not None}
    return parse_overrides(assignments) | given


def save_mission(mission: Settings, path: Path) -> None:
    """Write every setting, so that loading the file gives the same mission."""
    writer = YAML(typ="safe", pure=True)
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.default_flow_style = False
    writer.representer.add_representer(list, _represent_list)
    writer.dump(mission.model_dump(mode="json"), path)


def parse_overrides(assignments: Iterable[str]) -> dict[str, object]:
    """Return overrides from KEY=VALUE strings, each value read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Write {assignment!r} as KEY=VALUE, such as camera.blur_px=2.")
        overrides[key.strip()] = parse_yaml(text, f"The value of {key!r}")
    return overrides


def find_yaml(source: str | Path, shipped: Path, kind: str) -> Path:
    """Return the file that a user means: their own, or else the shipped one of that name."""
    names = sorted(path.stem for path in shipped.glob("*.yaml"))
    path = Path(source).expanduser()
    if path.is_file():
        return path.absolute()
    if source in names:
        return shipped / f"{source}.yaml"
    raise InputError(
        f"There is no {kind} file '{source}'. Give a YAML file, or one of: {', '.join(names)}."
    )


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the settings in a file."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(
            f"'{path}' is over 1 MB, so it is not a settings file. A model goes after --target."
        )
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
    return parse_settings(content, f"'{path}'")


def parse_settings(text: str | bytes, subject: str) -> dict[str, Any]:
    """Return the settings in the text of a file. Errors begin with the subject."""
    tree = parse_yaml(text, subject)
    if tree is None:
        raise InputError(f"{subject} holds no settings. For the defaults, write 'format: 1' in it.")
    if not isinstance(tree, dict):
        raise InputError(f"{subject} must hold 'key: value' lines, with a space after each colon.")
    return tree


def anchored(path: object, folder: Path) -> Path:
    """Return a path as written in a file in that folder, with either kind of slash."""
    return folder / Path(str(path).replace("\\", "/")).expanduser()


def _anchor_paths(model: type[Settings], tree: dict[str, Any], folder: Path) -> None:
    """Make every path setting absolute."""
    for section, field in model.model_fields.items():
        branch = tree.get(section)
        for name, setting in getattr(field.annotation, "model_fields", {}).items():
            if setting.annotation == Path | None and isinstance(branch, dict) and branch.get(name):
                branch[name] = anchored(branch[name], folder)


def _represent_list(representer: Any, items: list[object]) -> Any:
    return representer.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)
