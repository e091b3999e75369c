"""The results file: a CSV with one line for each finished run, small enough to commit."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ..csv_text import Sheet, read_sheet, sheet_text
from ..errors import UserError
from ..files import lock_for, write_text
from ..runs.record import RunRecord
from .finished import Curve, Run

FORMAT = 1
CURVE_POINTS = 21

_SHOWN = ("task", "backend", "routine", "seed", "budget")
_COUNTS = ("steps", "expert_labels")
_WHOLE = {"format", "run_id", "finished", "training_seconds", *_COUNTS}
"""Fields of a record that have a column of their own, or need none."""
_REMEDY = "restore the file, or export its runs to a new one"
_CURVE = TypeAdapter(Curve)


def is_results_file(sheet: Sheet) -> bool:
    return {"details", "curve"} <= set(sheet.columns)


def summary(run: Run) -> dict[str, Any]:
    """A run's names and numbers, flat. A score is named like `test/spl@10%`."""
    record = run.record
    return {
        "run_id": record.run_id,
        **{name: record.settings.get(name) for name in _SHOWN},
        **{name: getattr(record, name) for name in _COUNTS},
        "training_seconds": round(record.training_seconds, 3),
        "revision": record.software.get("revision"),
        **{
            f"{split}/{metric}@{checkpoint}": value
            for checkpoint, splits in record.scores.items()
            for split, scores in splits.items()
            for metric, value in scores.metrics.items()
        },
    }


def read_runs(sheet: Sheet) -> list[Run]:
    return [_read_run(sheet, line) for line in sheet.rows]


def merge_into(path: Path, runs: Iterable[Run]) -> int:
    """Add runs to a results file, or start one. Returns how many it then holds."""
    with lock_for(path):
        merged = {run.record.run_id: run for run in [*_already_in(path), *runs]}
        _write(path, merged.values())
    return len(merged)


def _write(path: Path, runs: Iterable[Run]) -> None:
    rows = sorted(
        map(_row, runs),
        key=lambda row: (row["task"], row["routine"], row["seed"] or 0, row["run_id"]),
    )
    names = dict.fromkeys(name for row in rows for name in row if name not in ("details", "curve"))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, sheet_text([*names, "details", "curve"], rows))


def _already_in(path: Path) -> list[Run]:
    if not path.exists():
        return []
    sheet = read_sheet(path, ["task", "routine"])
    if not is_results_file(sheet):
        raise UserError(f"{path}: is not a results file, and would be lost; export to another path")
    return read_runs(sheet)


def _row(run: Run) -> dict[str, Any]:
    if not run.record.inputs:
        raise UserError("rows of a plain CSV are not whole runs; export from runs or results files")
    details = run.record.model_dump(mode="json", exclude={*_WHOLE, "paths"}, exclude_defaults=True)
    details["paths"] = run.data_names
    for splits in details["scores"].values():
        for scores in splits.values():
            scores["metrics"] = list(scores["metrics"])
    return {
        "format": FORMAT,
        **summary(run),
        "details": json.dumps(details, separators=(",", ":")),
        "curve": json.dumps(_thinned(run.curve()), separators=(",", ":")),
    }


def _thinned(curve: Curve) -> Curve:
    kept = np.linspace(0, len(curve) - 1, min(len(curve), CURVE_POINTS)).round().astype(int)
    return [(*curve[index][:2], float(f"{curve[index][2]:.5g}")) for index in kept]


def _read_run(sheet: Sheet, line: int) -> Run:
    row = sheet.rows[line]
    if "format" not in row or not re.fullmatch("[0-9a-f]{16}", row.get("run_id", "")):
        raise sheet.error(line, f"has lost its format or run_id; {_REMEDY}")
    if (version := sheet.number(line, "format")) > FORMAT:
        raise sheet.error(
            line, f"format {version:g} is newer than this version's {FORMAT}; upgrade embodied-il"
        )
    try:
        fields = json.loads(row["details"])
        for checkpoint, splits in fields["scores"].items():
            for split, scores in splits.items():
                scores["metrics"] = {
                    metric: sheet.number(line, f"{split}/{metric}@{checkpoint}".lower())
                    for metric in scores["metrics"]
                }
        fields |= {name: sheet.number(line, name) for name in (*_COUNTS, "training_seconds")}
        record = RunRecord(run_id=row["run_id"], finished=True, **fields)
        run = Run(record, stored_curve=_CURVE.validate_json(row["curve"]))
        edited = (run.task.strip(), run.routine.strip()) != (row["task"], row["routine"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise sheet.error(line, f"this run is damaged; {_REMEDY}") from error
    if edited:
        raise sheet.error(line, "the task or routine differs from that in `details`; undo the edit")
    return run
