"""Scores a player on a fixed list of episodes, each played once."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .csv_text import sheet_text
from .errors import UserError
from .playing import Player, play, require_episodes
from .scores import Scores, describe_counts
from .task import Batch, Split, Task


@dataclass(frozen=True)
class Outcomes:
    """A row for each episode that was played, in the order of their numbers."""

    episodes: np.ndarray
    metrics: dict[str, np.ndarray]
    unplayable: dict[int, str]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        episodes = np.concatenate([part.episodes for part in parts])
        order = episodes.argsort()
        metrics = {
            name: np.concatenate([part.metrics[name] for part in parts])[order]
            for name in parts[0].metrics
        }
        unplayable = {number: why for part in parts for number, why in part.unplayable.items()}
        return cls(episodes[order], metrics, unplayable)


class Examination:
    """The first episodes of a split. With a `limit` of None, all of them."""

    def __init__(self, task: Task[Any], split: Split, limit: int | None) -> None:
        self.task, self.split = task, split
        count = min(size for size in (require_episodes(task, split), limit) if size is not None)
        self.details = dict(task.episode_details(split, np.arange(count)))
        # A real simulator takes seconds to change scenes.
        self.queue = np.argsort(self.details.get("scene", np.zeros(count)), kind="stable")

    def open(self) -> Batch:
        return self.task.open(self.split, min(len(self.queue), self.task.evaluation_slots))

    def play(
        self,
        batch: Batch,
        player: Player,
        part: tuple[int, int] = (0, 1),
        on_progress: Callable[[int], None] = lambda finished: None,
    ) -> Outcomes:
        """Play the episodes, or the i-th of n parts of them."""
        nothing = np.empty(0, np.int64)
        parts = [Outcomes(nothing, batch.scores(nothing), batch.unplayable)]
        finished = 0
        for slots in play(batch, np.array_split(self.queue, part[1])[part[0]], player):
            parts.append(Outcomes(batch.episodes[slots], batch.scores(slots), {}))
            on_progress(finished := finished + len(slots))
        return Outcomes.join(parts)

    def summarise(self, outcomes: Outcomes, training_hashes: np.ndarray | None) -> Scores:
        skipped = Counter(self.task.skipped_episodes(self.split))
        skipped.update(outcomes.unplayable.values())
        if not len(outcomes.episodes):
            raise UserError(f"no {self.split} episode could be played: {describe_counts(skipped)}")
        hashes = self.task.episode_hashes(self.split)
        seen = None
        if len(hashes) and training_hashes is not None and len(training_hashes):
            played = hashes[outcomes.episodes % len(hashes)]
            seen = int(np.isin(played, training_hashes).sum())
        return Scores(
            episodes=len(outcomes.episodes),
            metrics={name: float(values.mean()) for name, values in outcomes.metrics.items()},
            skipped=+skipped,
            seen_in_training=seen,
        )

    def as_csv(self, outcomes: Outcomes) -> str:
        details = {
            name: np.asarray(column)[outcomes.episodes] for name, column in self.details.items()
        }
        columns = {"episode": outcomes.episodes, **details, **outcomes.metrics}
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return sheet_text(list(columns), (dict(zip(columns, row, strict=True)) for row in rows))
