"""Filling a template into one HTML file that holds its own scripts, styles and data."""

import base64
from importlib.resources import files
from itertools import count
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gnc_core.errors import InputError
from sunward.record.folder import write_whole


def page_path(out: Path | None, stem: str) -> Path:
    """Return the file that the user named, or else an unused name in the working directory."""
    if out is None:
        names = (Path(f"{stem}-{n}.html" if n > 1 else f"{stem}.html") for n in count(1))
        return next(name for name in names if not name.exists())
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out is '{out}', but it must be an .html file in a folder that exists.")
    return out


def write_page(template: str, path: Path, **context: object) -> Path:
    """Write a page. Its scripts get `data` as JSON, and all else is escaped as text."""
    environment = Environment(
        loader=PackageLoader("sunward.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
    write_whole(path, environment.get_template(template).render(plotly=plotly, **context))
    return path.absolute()


def packed(array: np.ndarray, dtype: str = "float32") -> dict[str, str]:
    """Return numbers in the form that common.js turns into a flat typed array."""
    return {"dtype": dtype, "base64": base64.b64encode(array.astype(dtype).tobytes()).decode()}
