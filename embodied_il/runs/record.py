"""`run.json`: what a run is and what it scored. Tables and reports read runs through this."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from ..errors import UserError
from ..files import write_text
from ..scores import Scores

FORMAT = 1
RECORD_FILE = "run.json"
CURVES_FILE = "curves.csv"
"""Columns: `steps`, `expert_labels`, `seconds`, `stage`, then `train/*`, `loss/*`, `val/*` and
diagnostics. A cell is empty where nothing was measured."""

TRAINING_HASHES_FILE = "training-episodes.npy"

REFERENCE_FAMILY = "Reference"
"""The family of records of the expert and other untrained policies."""


class RunRecord(BaseModel):
    format: int = FORMAT
    run_id: str
    """A hash of `settings` and `inputs`."""
    settings: dict[str, Any]
    """Every value that shapes the result, with `task`, `backend`, `routine`, `seed`, `budget`."""
    task_options: list[str] = []
    """Which of the settings are the task's own."""
    inputs: dict[str, str]
    """`task_version`, and hashes of the episodes and of any other files that the run read."""
    paths: dict[str, Any] = {}
    family: str
    headline: str
    software: dict[str, str] = {}
    """Versions, code revision, device and threads."""
    finished: bool = False
    steps: int = 0
    expert_labels: int = 0
    training_seconds: float = 0.0
    skipped_in_training: dict[str, int] = {}
    """Training episodes that could not be played or were cut by a failure, by reason."""
    scores: dict[str, dict[str, Scores]] = {}
    """By checkpoint (`10%`, `100%`), then by split (`val`, and `test` unless it is turned off)."""

    @property
    def world_names(self) -> set[str]:
        """The settings and inputs that fix the episodes and their rules."""
        inputs = ("task_version", "episodes", "task_plugin", "backend_plugin")
        return {"task", "backend", *inputs, *self.task_options}

    @property
    def steps_per_second(self) -> float:
        """Of training alone."""
        return self.steps / self.training_seconds if self.training_seconds else 0.0

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RECORD_FILE
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] > FORMAT:
                raise UserError(
                    f"{folder}: run format {fields['format']} is newer than this version's"
                    f" {FORMAT}; upgrade embodied-il"
                )
            return cls.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UserError(
                f"{folder}: not a run's folder; give one with a {RECORD_FILE}"
            ) from error
        except (ValueError, KeyError, TypeError, ValidationError) as error:
            raise UserError(f"{path}: damaged, or not a run record; move it away") from error

    def write(self, folder: Path) -> None:
        write_text(folder / RECORD_FILE, self.model_dump_json(indent=2) + "\n")
