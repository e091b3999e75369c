"""Plays a list of episodes to their ends, for evaluation, recording and pictures."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .acting import sample_actions
from .errors import RunError, UserError, unknown_name
from .scores import describe_counts
from .task import NO_LABEL, Batch, Split, Task

Player = Callable[[Batch, np.ndarray], np.ndarray]
"""From a batch and its running slots to actions [env, agent]."""

_MOST_REPLAYS = 3


def play(batch: Batch, episodes: Iterable[int], player: Player) -> Iterator[np.ndarray]:
    """Play each episode once. Yields the slots that have just finished, before they are reused.

    An episode that a failing simulator interrupts is played again from its start.
    """
    queue = iter(episodes)
    replays: Counter[int] = Counter()
    running = np.zeros(batch.size, np.bool_)
    free = np.arange(batch.size)
    again: list[int] = []
    while True:
        if len(free):
            fresh = itertools.islice(queue, len(free) - len(again))
            numbers = np.array([*again, *fresh], np.int64)
            running[free] = np.arange(len(free)) < len(numbers)
            if len(numbers):
                batch.reset(free[: len(numbers)], numbers)
            slots = np.flatnonzero(running)
        if not len(slots):
            return
        free = batch.step(slots, player(batch, slots))
        if len(free):
            failed = batch.interrupted[free]
            again = [n for n in batch.episodes[free[failed]].tolist() if n not in batch.unplayable]
            replays.update(again)
            if stuck := [number for number in again if replays[number] > _MOST_REPLAYS]:
                raise RunError(
                    f"the simulator failed in episode {stuck[0]} every time it was played"
                )
            yield free[~failed]


def random_player(batch: Batch, slots: np.ndarray) -> np.ndarray:
    count = len(batch.spec.actions)
    actions = np.zeros_like(batch.labels)
    logits = np.zeros((len(slots) * batch.spec.agents, count), np.float32)
    sample_actions(logits, slots, batch.keys, batch.steps, count, actions)
    return actions


def expert_player(batch: Batch, slots: np.ndarray) -> np.ndarray:
    """Where the expert has no label, the action is random."""
    labels = batch.expert(slots)
    if labels[slots].min() != NO_LABEL:
        return labels.copy()
    return np.where(labels == NO_LABEL, random_player(batch, slots), labels)


def reference_player(task: Task[Any], name: str) -> Player:
    """An untrained policy by name."""
    general = {"expert": expert_player, "random": random_player}
    if name in general:
        return general[name]
    if name not in task.scripted_policies:
        raise unknown_name("policy for this task", name, [*general, *task.scripted_policies])
    script = task.scripted_policies[name]
    return lambda batch, slots: np.ascontiguousarray(script(batch.observations), np.int64)


def require_episodes(task: Task[Any], split: Split) -> int | None:
    """The split's size, which must not be 0."""
    count = task.episode_count(split)
    if count == 0:
        skipped = describe_counts(task.skipped_episodes(split)) or "none"
        raise UserError(f"the {split} split has no valid episode (skipped: {skipped}); give more")
    return count
