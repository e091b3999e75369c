"""Records the expert, and keeps the sets that runs share."""

import itertools
import logging
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..config import Config, plain_values, task_inputs
from ..errors import UserError
from ..files import cache_folder, digest
from ..playing import expert_player, play, require_episodes
from ..task import Batch, Task, draw_episodes
from .files import FORMAT, Demonstrations, ending_type, step_type, write_demonstrations

_DEFAULT_DISK_BYTES = 4 * 10**9
_BUFFER_BYTES = 256 * 2**20

_log = logging.getLogger(__name__)


def demonstrations_for(
    config: Config, task: Task[Any], folder: Path | None, steps: int | None
) -> Demonstrations:
    """The user's set if there is one, or else the cached recording of the expert."""
    if folder:
        demos = Demonstrations(folder)
        demos.require_fit(task.spec)
        return demos
    affordable = _DEFAULT_DISK_BYTES // step_type(task.spec).itemsize
    steps = steps or min(config.training.budget_steps, affordable)
    source = describe_source(config.task, config.backend, task)
    folder = cache_folder("demos") / digest(FORMAT, source, steps)
    with FileLock(folder.with_suffix(".lock")):
        try:
            return Demonstrations(folder)
        except UserError:
            # Absent, damaged, or left half made by a kill.
            for stale in [folder, *folder.parent.glob(f".{folder.name}.*.partial")]:
                shutil.rmtree(stale, ignore_errors=True)
        _log.info("recording %s expert steps, which later runs will share", f"{steps:,}")
        return record(task, source, steps, folder)


def describe_source(name: str, backend: str, task: Task[Any]) -> dict[str, Any]:
    options = plain_values(task.options)
    return {
        "task": name,
        "backend": backend,
        "options": options,
        **task_inputs(name, backend, task),
    }


def record(
    task: Task[Any], source: Mapping[str, Any], steps: int, folder: Path, seed: int = 0
) -> Demonstrations:
    """Record training episodes until there are `steps` steps. Every started episode is finished."""
    require_episodes(task, "train")
    spec = task.spec
    fitting = _BUFFER_BYTES // (step_type(spec).itemsize * spec.max_steps)
    # The episodes that are under way at the end add at most a quarter.
    slots = max(1, min(task.evaluation_slots, fitting, steps // (4 * spec.max_steps)))
    with task.open("train", slots) as batch:
        batch.adaptive = False
        return write_demonstrations(folder, spec, source, _Recorder(batch).episodes(steps, seed))


class _Recorder:
    """Plays the expert, and keeps each slot's steps until its episode is whole."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.buffer = np.zeros((batch.size, batch.spec.max_steps), step_type(batch.spec))
        self.buffer["start"][:, 0] = True
        self.played = 0

    def episodes(self, steps: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        batch, rng = self.batch, np.random.default_rng(seed)
        numbers = (number for _ in itertools.count() for number in draw_episodes(rng, 256).tolist())
        for ended in play(batch, itertools.takewhile(lambda _: self.played < steps, numbers), self):
            self._note_rewards(ended)
            lengths = batch.steps[ended]
            endings = np.zeros(len(ended), ending_type(batch.spec))
            endings["length"], endings["terminated"] = lengths, batch.terminated[ended]
            for name, values in batch.observations.items():
                endings["seen"][name] = values[ended]
            offsets = np.repeat(lengths.cumsum() - lengths, lengths)
            whole = self.buffer.view(f"V{self.buffer.itemsize}")
            rows = whole[np.repeat(ended, lengths), np.arange(len(offsets)) - offsets]
            yield rows.view(self.buffer.dtype), endings

    def __call__(self, batch: Batch, slots: np.ndarray) -> np.ndarray:
        self._note_rewards(slots[batch.steps[slots] > 0])
        actions = expert_player(batch, slots)
        now = slots, batch.steps[slots]
        for name, values in batch.observations.items():
            self.buffer["seen"][name][now] = values[slots]
        self.buffer["action"][now] = actions[slots]
        self.buffer["label"][now] = batch.labels[slots]
        self.played += len(slots)
        return actions

    def _note_rewards(self, slots: np.ndarray) -> None:
        self.buffer["reward"][slots, self.batch.steps[slots] - 1] = self.batch.rewards[slots]
