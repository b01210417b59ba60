"""findings.csv, planted.csv and surface.ply, and the predicted frames that go with findings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gnc_core.storage.drafts import drafted
from gnc_core.survey import Area, Survey
from inspection_scene.model import TargetModel
from inspection_scene.surface.findings import Finding
from orbit_sim.grading.area import AreaGrades
from sunward.record.folder import csv_text, write_png, write_whole

COLORS = {
    Area.SUSPECT: (255, 59, 48),
    Area.NEEDS_SECOND_LOOK: (181, 101, 255),
    Area.CLEAR: (34, 181, 115),
    Area.INCONCLUSIVE: (63, 198, 216),
    Area.TOO_SMALL: (236, 79, 143),
    Area.TOO_BRIGHT: (255, 240, 120),
    Area.TOO_DARK: (150, 110, 60),
    Area.NOT_IN_VIEW: (245, 166, 35),
    Area.NOT_LIT_IN_TIME: (217, 200, 138),
    Area.NEVER_LIT: (111, 155, 255),
}
PALETTE = np.array([COLORS[state] for state in Area], np.uint8)
VERTEX = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz", "area")]
    + [(name, "u1") for name in ("red", "green", "blue", "state", "lightable")]
)
_FINDING_COLUMNS = "id x y z size_m part kind verdict score frame u_px v_px"
_PLANTED_COLUMNS = "id kind x y z size_m part lightable outcome finding clear_share part_named"


class SurfaceLog:
    """Writes what `AreaGrades` makes of the surveys."""

    def __init__(self, grades: AreaGrades, model: TargetModel, folder: Path) -> None:
        self.grades, self._model, self._folder = grades, model, folder
        self.frames: dict[float, str] = {}
        """The names of those that a finding may name, by time."""

    def observe(self, t_s: float, survey: Survey, frame: str) -> bool:
        """Take in the survey of a frame. Return whether that frame shows a finding."""
        self.grades.observe(t_s, survey.changes)
        if survey.expected.size:
            self.frames[t_s], path = frame, self._folder / "expected" / Path(frame).name
            path.parent.mkdir(exist_ok=True)
            write_png(path, survey.expected)
        return bool(survey.expected.size)

    def save(self, last: tuple[str, Sequence[object]] | None = None) -> None:
        """Write the tables and the map. `last` takes the place of the findings' `planted`."""
        grades = self.grades
        name, cells = last or ("planted", [next(iter(on), None) for on in grades.pieces_under])
        findings = [(*self._finding(k, f), cells[k]) for k, f in enumerate(grades.findings)]
        write_whole(self._folder / "findings.csv", _table(f"{_FINDING_COLUMNS} {name}", findings))
        if planted := [self._piece(k) for k in range(len(grades.pieces))]:
            write_whole(self._folder / "planted.csv", _table(_PLANTED_COLUMNS, planted))
        with drafted(self._folder / "surface.ply") as draft:
            draft.write_bytes(self._ply())

    def drop_frames(self, named: set[object], ended: bool) -> None:
        """Delete the pictures that no finding names or may yet name, but for some other frames."""
        shown_s = self.grades.surface.shown_s
        needed_s = shown_s[[f.middle for f in self.grades.findings]] if ended else shown_s
        for t_s in self.frames.keys() - set(np.unique(needed_s).tolist()):
            frame = self.frames.pop(t_s)
            (self._folder / "expected" / Path(frame).name).unlink()
            if frame not in named:
                (self._folder / frame).unlink()

    def _in_file(self, r_target_m: np.ndarray) -> np.ndarray:
        T_file_target = np.linalg.inv(self._model.T_target_file)
        return r_target_m @ T_file_target[:3, :3].T + T_file_target[:3, 3]

    def _place(self, r_target_m: np.ndarray) -> list[float]:
        return [float(f"{x:.7g}") for x in self._in_file(r_target_m)]

    def _finding(self, k: int, finding: Finding) -> tuple[object, ...]:
        surface = self.grades.surface
        row, t_s = surface.rows[finding.middle], float(surface.shown_s[finding.middle])
        return (
            *(k, *self._place(finding.r_target_m), float(f"{finding.size_m:.3g}")),
            *(self._model.parts[finding.part_id].path, finding.kind, finding.verdict.label),
            *(round(finding.score, 1), self.frames.get(t_s)),
            *(round(float(row[axis]), 1) for axis in ("u_px", "v_px")),
        )

    def _piece(self, k: int) -> tuple[object, ...]:
        piece, fate = self.grades.pieces[k], self.grades.fates[k]
        paths = [self._model.parts[i].path for i in (piece.site.part_id, *piece.edits)]
        finding = None if fate.finding is None else self.grades.findings[fate.finding]
        named = bool(finding and self._model.parts[finding.part_id].path in paths)
        return (
            *(k, piece.kind, *self._place(piece.site.r_target_m), float(f"{piece.size_m:.3g}")),
            *(self._model.parts[piece.site.part_id].path, int(fate.lightable)),
            *(fate.outcome, fate.finding, round(fate.clear_share, 2), int(named)),
        )

    def _ply(self) -> bytes:
        elements, state = self.grades.surface.elements, self.grades.state
        normal = elements.normal_target @ self._model.T_target_file[:3, :3]
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        columns = (
            *(*self._in_file(elements.r_target_m).T, *normal.T, elements.area_m2),
            *(*PALETTE[state].T, state, self.grades.lightable),
        )
        header = [
            "ply",
            "format binary_little_endian 1.0",
            "comment Places are in the model file's axes and units, and areas in square metres.",
            *(f"comment state {state.value}: {state.label}" for state in Area),
            f"element vertex {len(elements)}",
            *(f"property {'uchar' if t == '|u1' else 'float'} {name}" for name, t in VERTEX.descr),
            "end_header\n",
        ]
        vertices = np.rec.fromarrays(columns, VERTEX)  # type: ignore[call-overload]
        return "\n".join(header).encode() + vertices.tobytes()


def _table(columns: str, rows: list[tuple[object, ...]]) -> str:
    names = columns.split()
    return csv_text(dict(zip(names, row, strict=True)) for row in rows) or ",".join(names) + "\n"
