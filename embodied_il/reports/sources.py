"""Finds finished runs in folders and CSV files."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..csv_text import NoHeaderError, Sheet, read_sheet
from ..errors import UserError
from ..runs.record import RECORD_FILE, RunRecord
from . import plain_files, results_file
from .finished import Run

if TYPE_CHECKING:
    import pandas as pd

Source = str | os.PathLike[str]

log = logging.getLogger(__name__)


def load_results(*sources: Source) -> "pd.DataFrame":
    """One row for each finished run: its names, its scores (`test/spl@10%`) and its settings.

    `steps` counts the steps taken; the setting of that name is `full_steps`.
    """
    import pandas as pd

    return pd.DataFrame(
        results_file.summary(run)
        | {"family": run.record.family, "headline": run.record.headline}
        | {
            "full_steps" if name == "steps" else name: value
            for name, value in run.record.settings.items()
        }
        for run in read_runs(sources)
    )


def read_runs(sources: Iterable[Source], metric: str | None = None) -> list[Run]:
    """Each finished run once. Of two copies, the later source's is kept."""
    runs = {run.record.run_id: run for source in sources for run in _read(Path(source), metric)}
    return list(runs.values())


def results_in(path: Path) -> list[Run]:
    """The runs in a results file, or in those that lie directly in a folder."""
    sheets = list(_sheets_in(path)) if path.is_dir() else [_read_file(path)]
    if not (path.is_dir() or all(map(results_file.is_results_file, sheets))):
        raise UserError(f"{path}: is not a results file; make one with `bench table --export`")
    return [
        run
        for sheet in sheets
        if results_file.is_results_file(sheet)
        for run in results_file.read_runs(sheet)
    ]


def run_folders(root: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(root):
        if RECORD_FILE in files:
            children.clear()
            yield Path(folder)
        children.sort()


def _read(path: Path, metric: str | None) -> list[Run]:
    if not path.is_dir():
        sheet = _read_file(path)
        if _is_table(sheet):
            raise UserError(f"{path}: is a finished table; give the runs that it was made from")
        return _runs_of(sheet, metric)
    sheets = [sheet for sheet in _sheets_in(path) if not _is_table(sheet)]
    found = [Run(RunRecord.read(folder), folder) for folder in run_folders(path)]
    finished = [run for run in found if run.record.finished]
    if unfinished := len(found) - len(finished):
        log.warning("%s: unfinished runs left out: %d", path, unfinished)
    return [*(run for sheet in sheets for run in _runs_of(sheet, metric)), *finished]


def _read_file(path: Path) -> Sheet:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder; give a folder of runs or a CSV file")
    return read_sheet(path, ["task", "routine"])


def _sheets_in(folder: Path) -> Iterator[Sheet]:
    """Subfolders are left alone, so that each can hold the results for a table of its own."""
    if (folder / RECORD_FILE).exists():
        return
    for path in sorted(folder.glob("[!.]*.[cC][sS][vV]")):
        try:
            yield _read_file(path)
        except NoHeaderError:
            log.warning("%s: left out, as it has no task and routine columns", path)


def _is_table(sheet: Sheet) -> bool:
    return {"value", "low", "high", "n"} <= set(sheet.columns)


def _runs_of(sheet: Sheet, metric: str | None) -> list[Run]:
    if results_file.is_results_file(sheet):
        return results_file.read_runs(sheet)
    return plain_files.read_runs(sheet, metric)
