"""Scores from elsewhere: a CSV of runs with just names and a metric, or of published cells."""

import logging
import unicodedata
from pathlib import Path
from typing import Any

from ..csv_text import Sheet, read_sheet
from ..errors import UserError
from ..files import digest, file_digest
from ..runs.record import RunRecord
from ..scores import Scores
from ..suite import Published
from .finished import DATA_OPTIONS, Run

_USUAL_METRICS = ("spl", "reward", "success", "score", "value")
_NOT_SETTINGS = ("family", "trial", "checkpoint", "run_id")
_RESERVED = ("task", "routine", "backend", "seed", "steps", "budget", *_NOT_SETTINGS, *DATA_OPTIONS)

log = logging.getLogger(__name__)


def read_runs(sheet: Sheet, metric: str | None) -> list[Run]:
    """A line is a run. Every column that is not a metric or a counter is one of its settings."""
    metrics = _metric_columns(sheet, metric)
    source = file_digest(sheet.path)
    runs = {line: _read_run(sheet, line, metrics, source) for line in sheet.rows}
    if empty := [line for line, run in runs.items() if run is None]:
        log.warning(
            "%s: left out %d lines with no score, from line %d", sheet.path, len(empty), empty[0]
        )
    _refuse_second_spellings(sheet)
    first_lines: dict[str, int] = {}
    for line, row in sheet.rows.items():
        same = digest({name: text for name, text in row.items() if name not in metrics})
        if row.get("seed") and first_lines.setdefault(same, line) != line:
            raise sheet.error(line, f"repeats the seed of line {first_lines[same]}; remove one")
    return [run for run in runs.values() if run]


def read_published(path: Path) -> list[Published]:
    """A `routine` column, then a column of final scores for each task."""
    sheet = read_sheet(path, ["routine"])
    return [
        Published(row["routine"], task, sheet.number(line, task))
        for line, row in sheet.rows.items()
        for task in sheet.columns
        if task != "routine" and row[task]
    ]


def _refuse_second_spellings(sheet: Sheet) -> None:
    """They would split a routine's seeds between rows that look alike."""
    spellings: dict[tuple[str, str], str] = {}
    for line, row in sheet.rows.items():
        for kind in ("task", "routine"):
            plain = unicodedata.normalize("NFKC", row[kind]).casefold().rstrip(".")
            if (first := spellings.setdefault((kind, plain), row[kind])) != row[kind]:
                raise sheet.error(line, f"{row[kind]!a} is spelt {first!a} above; use one spelling")


def _metric_columns(sheet: Sheet, asked: str | None) -> list[str]:
    others = [column for column in sheet.columns if column not in _RESERVED]
    metrics = [name for name in dict.fromkeys([asked, *_USUAL_METRICS]) if name and name in others]
    if not metrics and len(others) != 1:
        raise UserError(
            f"{sheet.path}: cannot tell which column has the score; name it with --metric"
            f" (besides names, the file has: {', '.join(others) or 'nothing'})"
        )
    return metrics or others


def _read_run(sheet: Sheet, line: int, metrics: list[str], source: str) -> Run | None:
    row = sheet.rows[line]
    if not (row["task"] and row["routine"]):
        raise sheet.error(line, "has no task or no routine; fill in both, or remove the line")
    budget, checkpoint = (row.get(name) or "100%" for name in ("budget", "checkpoint"))
    if not {budget, checkpoint} <= {"10%", "100%"}:
        raise sheet.error(line, "a budget or checkpoint must be 10% or 100%")
    scores = {name: sheet.number(line, name) for name in metrics if row[name]}
    if not scores:
        return None
    settings: dict[str, Any] = {
        name: text if (number := sheet.parse_number(text)) is None else number
        for name, text in row.items()
        if text and name not in (*metrics, *_NOT_SETTINGS)
    }
    if isinstance(steps := settings.get("steps"), float) and steps.is_integer():
        settings["steps"] = int(steps)
    return Run(
        RunRecord(
            run_id=digest(source, line),
            settings=settings | {"task": row["task"], "routine": row["routine"], "budget": budget},
            task_options=list(DATA_OPTIONS),
            inputs={},
            family=row.get("family", ""),
            headline=next(iter(scores)),
            finished=True,
            scores={checkpoint: {"test": Scores(episodes=0, metrics=scores)}},
        )
    )
