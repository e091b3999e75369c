"""Evaluation on request: of a trained run, or of the expert and other untrained policies."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import registry
from ..config import Settings, make_task, task_inputs
from ..evaluation import Examination, Outcomes
from ..files import write_text
from ..playing import Player, reference_player, require_episodes
from ..scores import Scores
from ..settings import Evaluation
from ..task import Split, Task
from .identity import (
    choose_for_run,
    reference_record,
    run_folder,
    trained_weights,
    transfer_record,
)
from .progress import Progress
from .record import RECORD_FILE, RunRecord
from .software import software

DEFAULT_EPISODES = Evaluation().test_episodes

Watch = Callable[[Progress], None]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    examination: Examination
    outcomes: Outcomes
    scores: Scores

    def as_csv(self) -> str:
        return self.examination.as_csv(self.outcomes)


def task_settings_of(folder: Path, overrides: Settings) -> dict[str, Any]:
    """Settings for `make_task` that give a run's own task, changed by `overrides`."""
    record, names = RunRecord.read(folder), choose_for_run(folder, overrides)
    fields = registry.task_type(**names).options_type.model_fields
    own = {key: value for key, value in (record.settings | record.paths).items() if key in fields}
    if "scenes" in overrides:
        own.pop("dataset", None)
    return {**names, **own, **overrides}


def assess_run(
    folder: Path, overrides: Settings, split: Split = "test", episodes: int | None = None,
    checkpoint: str = "100%", device: str = "auto", watch: Watch | None = None,
) -> Assessment:  # fmt: skip
    trained_weights(folder, checkpoint)
    task = make_task(task_settings_of(folder, overrides))
    record = RunRecord.read(folder)
    if not overrides.keys() - {"plugin"}:
        _note_changed_inputs(record, task)
    elif "scenes" in overrides and "dataset" not in overrides and split == "test":
        _note_own_scenes(record, task)
    usual = record.settings["val_episodes" if split == "val" else "test_episodes"]
    examination = _examination(task, overrides, split, episodes, usual or DEFAULT_EPISODES)
    return _assess_weights(examination, folder, checkpoint, device, watch)


def assess_reference(
    settings: Settings, policy: str, split: Split = "test", episodes: int | None = None,
    watch: Watch | None = None,
) -> Assessment:  # fmt: skip
    task = make_task(settings)
    player = reference_player(task, policy)
    return _assess(_examination(task, settings, split, episodes, DEFAULT_EPISODES), player, watch)


def record_reference(
    settings: Settings, policy: str, out: Path, episodes: int = DEFAULT_EPISODES
) -> RunRecord:
    """Score an untrained policy on the test episodes that runs get, as a row for tables."""
    record = reference_record(settings, policy, episodes)

    def assess() -> Assessment:
        task = make_task(settings)
        return _assess(Examination(task, "test", episodes), reference_player(task, policy))

    return _stored(record, out, assess)


def record_transfer(
    folder: Path, overrides: Settings, out: Path, episodes: int, device: str
) -> RunRecord:
    """Like `record_reference`, for a run's last weights on the test episodes of other data."""
    trained_weights(folder, "100%")
    settings = task_settings_of(folder, overrides)

    def assess() -> Assessment:
        examination = Examination(make_task(settings), "test", episodes)
        return _assess_weights(examination, folder, "100%", device)

    return _stored(transfer_record(RunRecord.read(folder), settings, episodes), out, assess)


def _stored(record: RunRecord, out: Path, assess: Callable[[], Assessment]) -> RunRecord:
    folder = run_folder(out, record)
    if (folder / RECORD_FILE).exists():
        return RunRecord.read(folder)
    assessment = assess()
    record.software, record.finished = software(), True
    record.scores["100%"] = {"test": assessment.scores}
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "episodes-100.csv", assessment.as_csv())
    record.write(folder)
    return record


def split_to_play(split: Split, named: Settings) -> Split:
    """Nothing is held out of what the user has just named, if it is one split's episodes."""
    dataset = Path(str(named.get("dataset", ""))).expanduser()
    if dataset.is_file() or dataset.name == split:
        return "given"
    return "given" if split == "test" and named.keys() & {"dataset", "scenes"} else split


def _note_changed_inputs(record: RunRecord, task: Task[Any]) -> None:
    now = task_inputs(record.settings["task"], record.settings["backend"], task)
    if changed := [name for name in now if now[name] != record.inputs.get(name)]:
        _log.warning(
            "the task has changed since this run (%s), so these may not be its episodes",
            ", ".join(changed),
        )


def _note_own_scenes(record: RunRecord, task: Task[Any]) -> None:
    """Generated episodes have no hashes by which a leak would be counted."""
    if task.fingerprint() == record.inputs["episodes"]:
        _log.warning("the run trained on these scenes; without --scenes it plays its test split")


def _examination(
    task: Task[Any], named: Settings, split: Split, episodes: int | None, usual: int
) -> Examination:
    """Files that the user named are played whole; otherwise the usual number of episodes is."""
    split = split_to_play(split, named)
    whole = "dataset" in named and require_episodes(task, split) is not None
    return Examination(task, split, episodes or (None if whole else usual))


def _assess_weights(
    examination: Examination, folder: Path, checkpoint: str, device: str, watch: Watch | None = None
) -> Assessment:
    # Imported here so that the reference policies need no torch.
    from ..models.player import ActorPlayer
    from .runner import torch_threads
    from .weights import load_policy, trained_on

    spec = examination.task.spec
    player = ActorPlayer(load_policy(folder, checkpoint, device, spec))
    with torch_threads(None, spec):
        return _assess(examination, player, watch, trained_on(folder))


def _assess(
    examination: Examination, player: Player, watch: Watch | None = None,
    training_hashes: np.ndarray | None = None,
) -> Assessment:  # fmt: skip
    def report(finished: int) -> None:
        if watch:
            watch(Progress("playing episodes", finished, len(examination.queue)))

    report(0)
    with examination.open() as batch:
        outcomes = examination.play(batch, player, on_progress=report)
    return Assessment(examination, outcomes, examination.summarise(outcomes, training_hashes))
