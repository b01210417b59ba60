"""Choose Mitsuba's variant, and keep it away from an LLVM that would abort the process."""

import os
import re
from pathlib import Path

from gnc_core.errors import InputError
from gnc_core.storage.cache import cache_folder

MIN_LLVM = 18
"""Dr.Jit accepts older ones, but 15 aborts while it compiles Mitsuba's kernels."""


def newest_llvm(root: Path) -> Path | None:
    """Return the newest usable libLLVM among the system's libraries under root."""
    found = [
        (int(version[1]), path)
        for folder in ("usr/lib/*-linux-gnu", "usr/lib64", "usr/lib")
        for path in root.glob(f"{folder}/libLLVM*.so*")
        if (version := re.match(r"libLLVM(?:-|\.so\.)(\d+)", path.name)) and path.is_file()
    ]
    return max(found)[1] if found and max(found)[0] >= MIN_LLVM else None


def choose_variant(wanted: str) -> str:
    """Return the Mitsuba variant for `render.variant`. Call it before importing Mitsuba."""
    os.environ.setdefault("DRJIT_CACHE_DIR", str(cache_folder("kernels")))
    # Left alone, Dr.Jit takes the distribution's default LLVM, however old, when it finds one.
    if library := newest_llvm(Path("/")):
        os.environ.setdefault("DRJIT_LIBLLVM_PATH", str(library))
    import drjit as dr
    import mitsuba as mi

    if wanted in ("auto", "cuda"):
        try:
            # A CUDA driver is not enough: making a scene also needs OptiX.
            mi.set_variant("cuda_ad_rgb")
            mi.load_dict({"type": "scene"})
            return "cuda_ad_rgb"
        except (ImportError, RuntimeError) as error:
            if wanted == "cuda":
                raise InputError(
                    f"render.variant is cuda, but CUDA does not work here ({error}). "
                    "Install NVIDIA's driver with OptiX, or set render.variant to auto."
                ) from error
    if wanted in ("auto", "llvm"):
        if dr.has_backend(dr.JitBackend.LLVM) and dr.detail.llvm_version()[0] >= MIN_LLVM:
            return "llvm_ad_rgb"
        if wanted == "llvm":
            raise InputError(
                f"render.variant is llvm, but no LLVM {MIN_LLVM} or newer is loaded. Install one "
                "(apt install libllvm19) or point DRJIT_LIBLLVM_PATH at one, or set "
                "render.variant to auto."
            )
    return "scalar_rgb"
