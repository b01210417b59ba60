"""appearance.npz: how a survey found the surface to look, for later ones to be held against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gnc_core.errors import InputError
from gnc_core.storage.drafts import drafted
from inspection_metric.photos.appearance import Appearance
from inspection_metric.photos.shading import BASES
from inspection_scene.model import TargetModel

FILE, _FORMAT = "appearance.npz", 1


@dataclass(frozen=True, eq=False)
class Baseline:
    """An appearance, and the finish that it is a ratio to."""

    appearance: Appearance
    finish: np.ndarray

    def save(self, folder: Path, model: TargetModel) -> None:
        """Write it into a folder of results."""
        (keys, sums), cube_m = self.appearance.rows(), self.appearance.cube_m
        with drafted(folder / FILE) as draft:
            np.savez(
                draft,
                format=_FORMAT,
                model=model.sha256,
                cube_m=cube_m,
                keys=keys,
                sums=sums,
                finish=self.finish,
            )

    @classmethod
    def load(cls, folder: Path, model: TargetModel) -> "Baseline":
        """Read it from a folder of results."""
        again = "Give that survey's pictures as --baseline instead."
        try:
            with np.load(folder / FILE) as stored:
                version, sha256, finish = (
                    int(stored["format"]),
                    str(stored["model"]),
                    stored["finish"],
                )
                if version == _FORMAT:
                    appearance = Appearance.of_rows(
                        float(stored["cube_m"]), stored["keys"], stored["sums"]
                    )
        except Exception as error:  # Bad bytes can raise anything.
            raise InputError(f"'{folder / FILE}' is damaged. {again}") from error
        if version != _FORMAT:
            raise InputError(f"'{folder}' was written by a newer Sunward. Upgrade to read it.")
        shapes = [(model.material_of_part.max() + 2, channels, BASES) for channels in (1, 3)]
        if sha256 != model.sha256 or finish.shape not in shapes:
            raise InputError(
                f"'{folder}' was made with another model, or another size of it. {again}"
            )
        return cls(appearance, finish)
