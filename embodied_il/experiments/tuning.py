"""Searches each routine's settings on validation episodes, with the same trials for all.

The search keeps no state of its own. It is seeded and its runs are stored like any others, so a
restart asks for the same trials again and finds them finished.
"""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import optuna
from pydantic import Field

from ..config import configure, flag
from ..errors import UserError, unknown_name
from ..files import digest
from ..options import Options
from ..ranges import OneOf, Range
from ..suite import paper_suite
from .grid import Axes
from .jobs import Job
from .plan import JobMaker

FIRST_WAVE = 5
"""TPE starts with this many trials spread over the ranges, the same ones for every routine."""
LATER_WAVES = 2
"""Later trials are chosen this many at a time, so that no choice depends on the count of cores."""
DEFAULT_SHARE = 0.2

Space = dict[str, Range | OneOf]


class Tuning(Options):
    trials: int = Field(12, ge=1, le=1000)
    """Settings to try for each routine on each task."""
    search: Literal["tpe", "random", "paper"] = "tpe"
    """Optuna's TPE, random draws, or random draws over the paper's ranges."""
    trial_share: float | None = Field(None, gt=0, le=1)
    """A trial's share of the steps: by default 0.2, or 1 if --steps or --budget is given."""
    search_seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the choice of trials."""
    save: Path | None = None
    """The TOML file for the best settings: by default tuned.toml in --out."""


@dataclass(frozen=True)
class Trial:
    values: dict[str, Any]
    jobs: list[Job]
    """One for each seed."""

    def score(self) -> float | None:
        """The mean final validation score, or None if a run did not finish."""
        scores = []
        for job in self.jobs:
            if not ((record := job.record()) and record.finished):
                return None
            scores.append(record.scores["100%"]["val"].metrics[record.headline])
        return statistics.fmean(scores)


class Search:
    """The trials of one routine on one task."""

    def __init__(self, axes: Axes, ranges: Space, tuning: Tuning, maker: JobMaker) -> None:
        self.task, self.routine = axes.names["task"], axes.names["routine"]
        self.space = _space(axes, ranges)
        self.trials: list[Trial] = []
        self._tuning, self._maker = tuning, maker
        self._axes = _trial_axes(axes, self.space, tuning.trial_share)
        self._asked: list[tuple[optuna.Trial, Trial]] = []
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=1, seed=tuning.search_seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._check_ends()

    def ask(self, count: int) -> list[Job]:
        for _ in range(count):
            number = len(self.trials)
            if self._tuning.search != "tpe" or number < FIRST_WAVE:
                self._study.enqueue_trial({name: self._draw(name, number) for name in self.space})
            asked = self._study.ask()
            values = {name: self._suggest(asked, name) for name in self.space}
            self.trials.append(trial := Trial(values, self._jobs(values)))
            self._asked.append((asked, trial))
        return [job for _, trial in self._asked for job in trial.jobs]

    def tell(self) -> None:
        """A trial that failed, as by diverging, ranks below all others."""
        for asked, trial in self._asked:
            score = trial.score()
            self._study.tell(asked, -np.inf if score is None else score)
        self._asked.clear()

    def best(self) -> tuple[dict[str, Any], float] | None:
        """The best trial's values, as the run's options took them, and its score."""
        scored = [
            ({name: trial.jobs[0].settings[name] for name in trial.values}, score)
            for trial in self.trials
            if (score := trial.score()) is not None
        ]
        return max(scored, key=lambda pair: pair[1], default=None)

    def _jobs(self, values: dict[str, Any]) -> list[Job]:
        return [self._maker.training(self._axes, point | values) for point in self._axes.points()]

    def _check_ends(self) -> None:
        """A value that the option refuses is found before any training."""
        for name, span in self.space.items():
            for value in span.values if isinstance(span, OneOf) else (span.low, span.high):
                self._jobs({name: value})

    def _draw(self, name: str, number: int) -> float:
        """A function of the option's name and the trial's number, so that routines share it."""
        key = [self._tuning.search_seed, int(digest(name), 16)]
        quantile = np.random.default_rng([*key, number + 1]).random()
        if self._tuning.search == "tpe":
            strata = min(FIRST_WAVE, self._tuning.trials)
            quantile = (np.random.default_rng(key).permutation(strata)[number] + quantile) / strata
        span = self.space[name]
        return int(quantile * len(span.values)) if isinstance(span, OneOf) else span.at(quantile)

    def _suggest(self, asked: optuna.Trial, name: str) -> Any:
        span = self.space[name]
        if isinstance(span, OneOf):
            return span.values[asked.suggest_categorical(name, range(len(span.values)))]
        value = asked.suggest_float(name, span.low, span.high, log=span.log)
        if self._axes.fields[name].annotation is int:
            return round(value)
        return min(max(float(f"{value:.3g}"), span.low), span.high)


def searches(grid: Sequence[Axes], overrides: Space, tuning: Tuning) -> list[Search]:
    known = {name for axes in grid for name in axes.fields}
    if strangers := sorted(overrides.keys() - known):
        raise unknown_name("setting", strangers[0], known)
    if len({axes.names["backend"] for axes in grid}) > 1:
        raise UserError("tuning takes one --backend; give one")
    ranges = dict(paper_suite().search if tuning.search == "paper" else {}) | overrides
    maker = JobMaker()
    return [Search(axes, ranges, tuning, maker) for axes in grid]


def tune(all_searches: Sequence[Search], tuning: Tuning, run: Callable[[list[Job]], None]) -> None:
    for count in _waves(tuning):
        run([job for search in all_searches for job in search.ask(count)])
        for search in all_searches:
            search.tell()


def _waves(tuning: Tuning) -> Iterator[int]:
    first = min(FIRST_WAVE, tuning.trials) if tuning.search == "tpe" else tuning.trials
    yield first
    for done in range(first, tuning.trials, LATER_WAVES):
        yield min(LATER_WAVES, tuning.trials - done)


def _space(axes: Axes, ranges: Space) -> Space:
    """An option given one value is fixed, and one given several is searched over those."""
    space: Space = {}
    for name, field in axes.fields.items():
        given = axes.values.get(name, [])
        declared = [mark for mark in field.metadata if isinstance(mark, Range | OneOf)]
        if name != "seed" and len(given) > 1:
            space[name] = OneOf(*given)
        elif not given and (name in ranges or declared):
            space[name] = ranges.get(name) or declared[0]
    for name in space:
        if name in (*axes.task_options, "steps", "budget", "val_episodes"):
            raise UserError(
                f"{flag(name)} changes what is scored, so cannot be tuned; give one value"
            )
    if not space:
        raise UserError(f"{axes.names['routine']}: every setting is fixed; leave one free to tune")
    return space


def _trial_axes(axes: Axes, space: Space, share: float | None) -> Axes:
    """Trials are short, never touch the test split, and have a folder of their own."""
    fixed = {name: values for name, values in axes.values.items() if name not in space}
    config = configure(axes.names, {name: values[0] for name, values in fixed.items()})
    share = share or (1.0 if fixed.keys() & {"steps", "budget"} else DEFAULT_SHARE)
    fixed["steps"] = [max(round(config.training.steps * share), 1)]
    fixed["test_episodes"] = [0]
    fixed["out"] = [config.execution.out / "tuning"]
    return replace(axes, values=fixed)
