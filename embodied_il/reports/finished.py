"""A finished run, whether it was read from its folder or from a CSV file."""

from dataclasses import dataclass, field
from pathlib import Path, PurePath

from ..csv_text import read_sheet
from ..runs.record import CURVES_FILE, REFERENCE_FAMILY, RunRecord

DATA_OPTIONS = ("dataset", "scenes")

Curve = list[tuple[int, int, float]]
"""Steps, expert labels used, and the headline metric on validation episodes."""


@dataclass(frozen=True, eq=False)
class Run:
    record: RunRecord
    folder: Path | None = None
    stored_curve: Curve = field(default_factory=list)

    @property
    def task(self) -> str:
        return self.record.settings["task"]

    @property
    def routine(self) -> str:
        return self.record.settings["routine"]

    @property
    def is_reference(self) -> bool:
        return self.record.family == REFERENCE_FAMILY

    @property
    def data_names(self) -> dict[str, str]:
        """Its episode and scene files, without the folders, which are the machine's affair."""
        paths = self.record.paths
        return {name: PurePath(paths[name]).name for name in DATA_OPTIONS if name in paths}

    def has_scores(self, split: str) -> bool:
        return any(split in splits for splits in self.record.scores.values())

    def score(self, checkpoint: str, split: str, metric: str) -> float | None:
        scores = self.record.scores.get(checkpoint, {}).get(split)
        return scores.metrics.get(metric) if scores else None

    def curve(self) -> Curve:
        if self.folder is None or not (self.folder / CURVES_FILE).exists():
            return self.stored_curve
        sheet = read_sheet(self.folder / CURVES_FILE, ["steps", "expert_labels"])
        column = f"val/{self.record.headline}".lower()
        return [
            (
                int(sheet.number(line, "steps")),
                int(sheet.number(line, "expert_labels")),
                sheet.number(line, column),
            )
            for line, row in sheet.rows.items()
            if row.get(column)
        ]
