"""The TOML file of tuned settings: a `[task.routine]` table for each search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..config import read_settings
from ..errors import UserError
from ..files import lock_for, write_text

HEADER = "# Settings chosen on validation episodes by `bench tune`, format 1."


def read_tuned(path: Path) -> dict[str, Any]:
    """Refuses a file of the user's own, whose comments a rewrite would lose."""
    if not path.exists():
        return {}
    tables = read_settings(path)
    if not path.read_text(encoding="utf-8-sig").startswith(HEADER):
        raise UserError(f"{path}: was not written by this `bench tune`; --save to another file")
    return tables


def save_tuned(path: Path, best: Mapping[tuple[str, str], Mapping[str, Any]]) -> None:
    """The file's tables for other tasks and routines are kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with lock_for(path):
        tables = read_tuned(path)
        for (task, routine), values in best.items():
            tables.setdefault(task, {})[routine] = dict(values)
        write_text(path, f"{HEADER}\n\n{tomli_w.dumps(tables)}")
