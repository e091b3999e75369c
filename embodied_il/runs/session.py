"""One sitting of a run: training, with its evaluations, curves and checkpoints."""

import logging
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numba.core import event

from ..config import Config
from ..errors import RunError, RunStoppedError
from ..evaluation import Examination, Outcomes
from ..files import replacing, write_text
from ..models.player import ActorPlayer
from ..models.policy import Actor, Policy
from ..scores import Scores
from ..task import Batch, Task
from ..training.loop import Trainer
from ..training.ranks import Ranks
from . import curves
from .checkpoints import Checkpoints, SaveTimer
from .identity import weights_file
from .progress import Progress
from .record import TRAINING_HASHES_FILE, RunRecord
from .software import software
from .weights import start_from, trained_on, write_weights

_log = logging.getLogger(__name__)


class Session:
    """Every rank makes the same calls in the same order. Only the leading one touches files."""

    def __init__(
        self, config: Config, task: Task[Any], record: RunRecord, folder: Path, ranks: Ranks,
        watch: Callable[[Progress], None], resources: ExitStack,
    ) -> None:  # fmt: skip
        self.config, self.task, self.record, self.folder = config, task, record, folder
        self.ranks, self.watch, self.resources = ranks, watch, resources
        self.checkpoints = Checkpoints(folder)
        self.rows: list[curves.Row] = []
        self.score = ""
        self._board: curves.Board | None = None
        self._val_batch: Batch | None = None
        self._report("preparing; the first run also compiles kernels")

        episodes = config.evaluation
        self.val = Examination(task, "val", episodes.val_episodes)
        self.test = (
            Examination(task, "test", episodes.test_episodes) if episodes.test_episodes else None
        )
        self.training_hashes = task.episode_hashes("train")
        torch.manual_seed(config.training.seed)
        policy = Policy(task.spec, config.model)
        if config.training.init_from:
            start_from(config.training.init_from, policy, task.spec)
            earlier = trained_on(config.training.init_from)
            self.training_hashes = np.union1d(self.training_hashes, earlier)
        self.trainer = Trainer(config, task, policy, ranks, self._headline_on_validation)
        resources.enter_context(closing(self.trainer))

    def finish(self, should_stop: Callable[[], bool]) -> RunRecord:
        try:
            self._resume()
            self._train(should_stop)
            self.record.finished = True
            self._write_record()
        except OSError as error:
            raise RunError(
                f"{self.folder}: {error.strerror or error}; the same command resumes the run"
            ) from error
        if self.ranks.leads:
            shutil.rmtree(self.checkpoints.folder, ignore_errors=True)
        return self.record

    def _train(self, should_stop: Callable[[], bool]) -> None:
        trainer, schedule = self.trainer, self.trainer.schedule
        timer = SaveTimer(self.config.execution.checkpoint_seconds)
        while trainer.tick < schedule.ticks:
            before = trainer.tick
            self.record.training_seconds += _seconds_without_compiling(trainer.advance)
            self.record.steps = trainer.tick * self.config.training.envs
            reached = [name for name, tick in schedule.checkpoints.items() if tick == trainer.tick]
            self._measure(before, reached)
            self._report("training")
            if trainer.tick == schedule.ticks:
                return
            due, stop = np.any(self.ranks.gather((timer.due(), should_stop())), 0)
            if due or stop or reached:
                timer.time(self._save)
            if stop:
                raise RunStoppedError(
                    f"stopped at step {self.record.steps:,}; the same command resumes the run"
                )

    def _measure(self, tick_before: int, reached: list[str]) -> None:
        """Add a row to the curves if one is due, with any evaluations that are."""
        trainer, record = self.trainer, self.record
        ticks = tick_before, trainer.tick
        validate = reached or trainer.schedule.passes_mark(
            *ticks, self.config.evaluation.val_points
        )
        if not (validate or trainer.schedule.passes_mark(*ticks, curves.ROWS)):
            return
        record.expert_labels = trainer.count_labels()
        row = {
            "steps": record.steps,
            "expert_labels": record.expert_labels,
            "seconds": record.training_seconds,
            "stage": trainer.schedule.stage_at(trainer.tick - 1),
            **trainer.measures.take_means(),
        }
        if validate:
            self._report("validating")
            scores = self._validate(trainer.hooks.result())
            row |= {f"val/{name}": value for name, value in scores.metrics.items()}
            self.score = f"val {record.headline} {scores.metrics[record.headline]:.3f}"
            for checkpoint in reached:
                record.scores[checkpoint] = {"val": scores}
                self._keep_and_test(checkpoint)
        self.rows.append(row)
        if self._board:
            self._board.add(row)

    def _keep_and_test(self, checkpoint: str) -> None:
        actor = self.trainer.hooks.result()
        if self.ranks.leads:
            path = weights_file(self.folder, checkpoint)
            write_weights(path, actor, self.task.spec, self.config.model)
        if self.test is None:
            return
        self._report(f"testing at {checkpoint}")
        with self.test.open() as batch:
            outcomes = self._play(self.test, batch, actor)
        self.record.scores[checkpoint]["test"] = self.test.summarise(outcomes, self.training_hashes)
        if self.ranks.leads:
            path = self.folder / f"episodes-{checkpoint.removesuffix('%')}.csv"
            write_text(path, self.test.as_csv(outcomes))

    def _validate(self, actor: Actor) -> Scores:
        # Kept open, since a real simulator is slow to start.
        self._val_batch = self._val_batch or self.resources.enter_context(self.val.open())
        return self.val.summarise(
            self._play(self.val, self._val_batch, actor), self.training_hashes
        )

    def _headline_on_validation(self, actor: Actor) -> float:
        return self._validate(actor).metrics[self.record.headline]

    def _play(self, examination: Examination, batch: Batch, actor: Actor) -> Outcomes:
        with torch.random.fork_rng(devices=[]):
            part = self.ranks.index, self.ranks.count
            outcomes = examination.play(batch, ActorPlayer(actor), part)
        return Outcomes.join(self.ranks.gather(outcomes))

    def _resume(self) -> None:
        saved = self.ranks.gather(self.checkpoints.load() if self.ranks.leads else None)[0]
        if saved:
            self.trainer.restore(saved["ranks"][self.ranks.index])
            self.rows = saved["curves"]
            paths = {"paths": self.record.paths}
            self.record = RunRecord.model_validate(saved["record"] | paths)
            if self.ranks.leads:
                _log.info("resuming from step %s", f"{self.record.steps:,}")
        machine = {"device": str(self.ranks.device), "threads": str(torch.get_num_threads())}
        self.record.software = _combine(self.record.software, software() | machine)
        self._write_record()
        if self.ranks.leads and len(self.training_hashes):
            with replacing(self.folder / TRAINING_HASHES_FILE) as file:
                np.save(file, self.training_hashes)
        if self.ranks.leads and self.config.execution.tensorboard:
            board = curves.Board(self.folder, self.record.steps)
            self._board = self.resources.enter_context(closing(board))

    def _save(self) -> None:
        states = self.ranks.gather(self.trainer.save())
        if self.ranks.leads:
            contents = {"ranks": states, "curves": self.rows, "record": self.record.model_dump()}
            self.checkpoints.save(self.record.steps, contents)
        self._write_record()

    def _write_record(self) -> None:
        lost: Counter[str] = Counter()
        if collector := self.trainer.collector:
            lost.update(collector.batch.unplayable.values())
            lost["cut by a simulator failure"] = collector.interrupted_episodes
        skipped = Counter(self.task.skipped_episodes("train"))
        self.record.skipped_in_training = dict(sum(self.ranks.gather(lost), +skipped))
        if self.ranks.leads:
            curves.write_curves(self.folder, self.rows)
            self.record.write(self.folder)

    def _report(self, activity: str) -> None:
        steps, total = self.record.steps, self.config.training.budget_steps
        if self.ranks.leads:
            rate = self.record.steps_per_second
            self.watch(Progress(activity, min(steps, total), total, rate, self.score))


def _seconds_without_compiling(work: Callable[[], None]) -> float:
    compiling: list[float] = []
    began = time.perf_counter()
    with event.install_timer("numba:compile", compiling.append):
        work()
    return time.perf_counter() - began - sum(compiling)


def _combine(earlier: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """A run that was resumed with other software names each version."""
    return {
        key: ", ".join(dict.fromkeys([*earlier.get(key, value).split(", "), value]))
        for key, value in now.items()
    }
