"""The shape of the source: no import circles, and no crowded folder."""

from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]
PACKAGES = [path.parent.name for path in ROOT.glob("*/__init__.py")]


def test_no_modules_import_each_other_even_lazily():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 200  # It raises on a circle.


def test_no_folder_holds_over_20_modules():
    modules = (path for name in (*PACKAGES, "test") for path in (ROOT / name).rglob("[!_]*.py"))
    assert Counter(path.parent for path in modules).most_common(1)[0][1] <= 20
