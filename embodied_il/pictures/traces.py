"""Plays episodes and notes where the agents went, for pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError
from ..playing import Player, play
from ..task import Batch, Picture, Split, Task

Weigher = Callable[[Batch, np.ndarray, np.ndarray], np.ndarray]
"""From a batch, its running slots and the actions just chosen, to w [slot, agent]."""

MOST_FRAMES = 160


@dataclass(frozen=True)
class Trace:
    poses: np.ndarray
    """[step + 1, agent, 3], as in `Picture`."""
    weights: np.ndarray | None
    """w of each step, [step, agent]."""
    pictures: dict[int, Picture]
    """By step: the first, the last, and evenly spaced ones between."""
    scores: dict[str, float]


def trace_episode(
    task: Task[Any], split: Split, episode: int, player: Player, weigher: Weigher | None = None
) -> Trace:
    poses: dict[int, np.ndarray] = {}
    weights: dict[int, np.ndarray] = {}
    pictures: dict[int, Picture] = {}
    stride = 1

    def watched(batch: Batch, slots: np.ndarray) -> np.ndarray:
        nonlocal pictures, stride
        step = int(batch.steps[0])
        poses[step] = batch.poses(0)
        if step % stride == 0:
            pictures[step] = batch.picture(0)
        if len(pictures) >= MOST_FRAMES:
            stride *= 2
            pictures = {at: picture for at, picture in pictures.items() if at % stride == 0}
        actions = player(batch, slots)
        if weigher:
            weights[step] = weigher(batch, slots, actions)[0]
        return actions

    with task.open(split, 1) as batch:
        if not sum(map(len, play(batch, [episode], watched))):
            raise UserError(
                f"{split} episode {episode} cannot be played ({batch.unplayable[episode]});"
                " choose another --episode"
            )
        # A try that a failing simulator cut short may have left later steps behind.
        steps, last = range(batch.steps[0]), batch.picture(0)
        return Trace(
            poses=np.array([*map(poses.get, steps), last.poses]),
            weights=np.array([weights[step] for step in steps]) if weigher else None,
            pictures={at: pictures[at] for at in steps if at in pictures} | {len(steps): last},
            scores={name: float(values[0]) for name, values in batch.scores(np.arange(1)).items()},
        )
