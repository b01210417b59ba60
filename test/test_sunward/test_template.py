import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gnc_core.errors import InputError
from sunward.cli import app
from sunward.mission.file import load_mission
from sunward.mission.settings import Mission
from sunward.mission.template import write_template
from sunward.mission.validation import walk
from sunward.reference import meaning, reference

COMMENTED = re.compile(r"^( *)#(?=\w)", re.MULTILINE)


@pytest.fixture
def template(tmp_path):
    write_template(Mission(), tmp_path / "mission.yaml")
    return tmp_path / "mission.yaml"


def test_the_settings_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text("utf-8") == reference(), "python -m sunward.reference > docs/settings.md"


def test_every_setting_is_explained_and_in_the_template(template):
    text = template.read_text("utf-8")
    for key, field in walk(Mission):
        assert meaning(field), key
        assert f"{key.rpartition('.')[2]}:" in text


def test_the_template_gives_the_defaults(template):
    assert load_mission(template) == Mission()


def test_any_one_line_can_be_uncommented(template):
    text = re.sub(r"(?m)^ *##.*\n", "", template.read_text("utf-8"))
    matches = list(COMMENTED.finditer(text))
    assert len(matches) > 50
    for match in matches:
        rest = text[match.end() :]
        template.write_text(text[: match.end() - 1] + rest, "utf-8")
        is_example = bool(re.match(r"\w+: \{\w", rest))
        assert (load_mission(template) == Mission()) != is_example, rest.splitlines()[0]


def test_all_lines_can_be_uncommented_together(template):
    template.write_text(COMMENTED.sub(r"\1", template.read_text("utf-8")), "utf-8")
    mission = load_mission(template)
    assert mission.orbit.elements is not None and mission.camera == Mission().camera


def test_init_names_the_target_relative_to_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Path("sat #1: é.glb")
    model.touch()
    Path("missions").mkdir()
    arguments = ["init", "missions/a.yaml", "--target", str(model), "--size", "12"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert str(tmp_path) not in Path("missions/a.yaml").read_text("utf-8")
    target = load_mission("missions/a.yaml").target
    assert target.file.samefile(model) and target.size_m == 12


def test_init_never_overwrites(template):
    template.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        write_template(Mission(), template)
    assert template.read_text() == "mine"
