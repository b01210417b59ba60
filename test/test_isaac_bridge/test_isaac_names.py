"""Each Isaac name and keyword that the bridge uses, against the source in NVIDIA's 6.2 wheels."""

import ast
import inspect
import os
import re
import sys
import zipfile
from pathlib import Path

import pytest

BRIDGE = Path(__file__).resolve().parents[2] / "isaac_bridge"
WORKER = (BRIDGE / "worker.py").read_text()
INSTANCES = {"app": "SimulationApp", "sensor": "CameraSensor"}
# The wheels lack Kit, whose settings these are.
UNCHECKED = {
    "/rtx/sceneDb/ambientLightIntensity",
    "/rtx/post/histogram/enabled",
    "/rtx/post/tonemap/enableSrgbToGamma",
}


@pytest.fixture(scope="module")
def files():
    """The text of the wheels' Python and Kit files, by path."""
    found = {}
    for path in Path(sys.prefix, "isaac-wheels").glob("isaacsim*-6.2.*.whl"):
        with zipfile.ZipFile(path) as wheel:
            names = [n for n in wheel.namelist() if n.endswith((".py", ".kit"))]
            found |= {n: wheel.read(n).decode() for n in names if "extsDeprecated" not in n}
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("scripts/test fetches the wheels.")
    return found


def definition(files, module, name):
    """Return the class or function that `from module import name` gives, following imports."""
    stem = "/" + module.replace(".", "/")
    for path in (p for p in files if p.endswith((f"{stem}.py", f"{stem}/__init__.py"))):
        package = module.split(".") + [""] * path.endswith("__init__.py")
        for node in ast.parse(files[path]).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                return node
            relative = isinstance(node, ast.ImportFrom) and node.level and node.module
            if relative and {name, "*"} & {alias.name for alias in node.names}:
                source = ".".join([*package[: -node.level], node.module])
                if found := definition(files, source, name):
                    return found
    return None


def method(cls, name):
    return next((node for node in cls.body if getattr(node, "name", "") == name), None)


def accepts(function, call, bound):
    """Whether a call fits a definition, which is rebuilt with empty defaults and no body."""
    arguments = ast.parse(ast.unparse(function)).body[0].args
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
    arguments.kw_defaults = [default and ast.Constant(None) for default in arguments.kw_defaults]
    signature = inspect.signature(eval(f"lambda {ast.unparse(arguments)}: None"))
    try:
        signature.bind(*[None] * (bound + len(call.args)), **{k.arg: None for k in call.keywords})
    except TypeError:
        return False
    return True


def calls(source):
    return [
        (ast.unparse(n.func), n) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Call)
    ]


def misfits(files, source):
    """Return the calls to Isaac that do not fit, and how many were checked."""
    names = {
        # The top-level package forwards this one name, from a wheel that holds Kit.
        alias.name: definition(
            files, re.sub("^isaacsim$", "isaacsim.simulation_app", node.module), alias.name
        )
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("isaacsim")
        for alias in node.names
    }
    # Replicator is not in the wheels, so NVIDIA's own calls to it stand for its definitions.
    theirs = [
        found
        for path, text in files.items()
        if "orchestrator.step(" in text and path.endswith(".py")
        for found in calls(text)
    ]
    fits = {}
    for text, call in calls(source):
        owner, _, attribute = text.partition(".")
        if owner == "rep":
            alike = [other for name, other in theirs if name == text]
            known = {keyword.arg for other in alike for keyword in other.keywords}
            fits[text] = alike and known >= {keyword.arg for keyword in call.keywords}
        elif (name := INSTANCES.get(owner, owner)) in names:
            found = names[name]
            if bound := isinstance(found, ast.ClassDef):
                found = method(found, attribute or "__init__")
            fits[text] = found and accepts(found, call, bound)
    return [text for text, fit in fits.items() if not fit], len(fits)


def test_every_call_fits(files):
    assert misfits(files, WORKER) == ([], 12)


@pytest.mark.parametrize(
    ("right", "wrong", "call"),
    [
        ("annotators=", "annotator=", "CameraSensor"),
        ("set_setting(key, value)", "set_setting(key)", "app.set_setting"),
        ("get_data(", "get_frame(", "sensor.get_frame"),
        ("rt_subframes=", "subframes=", "rep.orchestrator.step"),
        (
            "experimental.rtx import CameraSensor,",
            "camera import CameraSensor\n    from isaacsim.sensors.experimental.rtx import",
            "sensor.get_data",
        ),
    ],
)
def test_a_wrong_call_is_caught(files, right, wrong, call):
    assert call in misfits(files, WORKER.replace(right, wrong))[0]


def test_every_key_is_one_that_nvidia_uses(files):
    app = definition(files, "isaacsim.simulation_app", "SimulationApp")
    defaults = next(n.value for n in app.body if "DEFAULT_LAUNCHER_CONFIG =" in ast.unparse(n))
    config = next(n for n in ast.walk(ast.parse(WORKER)) if ast.unparse(n).startswith("config ="))
    assert {key.value for key in config.value.keys} <= set(ast.literal_eval(defaults))

    ours = WORKER + (BRIDGE / "stage.py").read_text()
    pattern = r'"(/rtx/.*?|OmniRtx\w+|omni:.*?|exposure:\w+|doNot\w+|PathTracing|EXP_PATH|rgb)"'
    keys, theirs = set(re.findall(pattern, ours)), "".join(files.values())
    assert len(keys) == 15 and {key for key in keys if key not in theirs} == UNCHECKED
    assert f"isaacsim/apps/{re.search(r'[a-z_.]+[.]kit', WORKER)[0]}" in files


def test_the_worker_imports_only_what_isaac_brings():
    modules = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for node in ast.walk(ast.parse(WORKER))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert modules - sys.stdlib_module_names == {"isaacsim", "omni", "pxr"}
