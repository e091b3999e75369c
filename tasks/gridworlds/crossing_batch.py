"""The rules and the expert of the crossing tasks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from embodied_il.kernels import kernel, kernel_with
from embodied_il.streams import derive, integer
from embodied_il.task import Batch, Picture, Split, Task

from . import tiles
from .layouts import (
    EMPTY,
    FORWARD,
    GOAL,
    LAVA,
    LEFT,
    RIGHT,
    SHARES_OF_SPLIT,
    STEP_X,
    STEP_Y,
    TOGGLE,
    WALL,
    draw_layout,
    measure_distances,
)
from .view import look

NO_SWITCH, ONCE_SWITCH, FAULTY_SWITCH = range(3)
REPEAT_STEPS = 1000
PRIVILEGED = 7

# Columns of a batch's state. CLOSEST is the least distance to the goal so far, in actions.
X, Y, HEADING, LIT, CLOSEST, STEPS_ON_LAYOUT, FAILED = range(7)
_LAYOUT_STREAM, _CORRUPTION_STREAM = range(2)

# By heading, how the authors' expert chooses among equally short ways. It turns before it can see
# why, so an expert that prefers to go forward is easier to imitate, and the scores are not theirs.
_PREFERENCES = (
    (RIGHT, LEFT, FORWARD),
    (LEFT, RIGHT, FORWARD),
    (FORWARD, LEFT, RIGHT),
    (FORWARD, LEFT, RIGHT),
)

_COLOUR_OF = {EMPTY: tiles.FLOOR, WALL: tiles.WALL, GOAL: tiles.GOAL, LAVA: tiles.LAVA}
_COLOURS = [_COLOUR_OF.get(thing, tiles.DARK) for thing in range(LAVA + 1)]


@dataclass(frozen=True)
class Rules:
    obstacle: int
    size: int
    crossings: int
    switch: int = NO_SWITCH
    corrupt_within: int = 0
    """Labels are random once the agent has been fewer than this many actions from the goal."""
    repeats: bool = False
    """Whether training tries a failed layout again, until it has had `REPEAT_STEPS`."""


class CrossingBatch(Batch):
    def __init__(self, task: Task[Any], rules: Rules, split: Split, size: int) -> None:
        super().__init__(task, split, size)
        self.rules = rules
        self.grids = self.remember(np.zeros((size, rules.size, rules.size), np.uint8))
        self.distances = self.remember(np.zeros((*self.grids.shape, 4), np.int16))
        self.state = self.remember(np.zeros((size, 7), np.int64))
        self._views = self.observations["view"][:, 0]

    def start(self, slots: np.ndarray) -> None:
        rules = self.rules
        _start(
            slots, self.keys, rules.crossings, rules.obstacle, SHARES_OF_SPLIT[self.split],
            REPEAT_STEPS * (rules.repeats and self.adaptive), rules.switch,
            self.grids, self.distances, self.state, self._views, self.privileged,
        )  # fmt: skip

    def advance(self, slots: np.ndarray, actions: np.ndarray) -> None:
        _advance(
            slots, actions, self.steps, self.spec.max_steps, self.rules.switch,
            self.grids, self.distances, self.state, self._views, self.privileged,
            self.rewards, self.terminated, self.metrics,
        )  # fmt: skip

    def advise(self, slots: np.ndarray) -> None:
        _advise(
            slots, self.keys, self.steps, self.rules.corrupt_within,
            self.grids, self.distances, self.state, self.labels,
        )  # fmt: skip

    def picture(self, slot: int) -> Picture:
        return Picture(
            plan=tiles.paint(self.grids[slot].T, _COLOURS),
            poses=self.poses(slot),
            view=tiles.paint(self._views[slot, :, :, 0].T, _COLOURS),
        )

    def poses(self, slot: int) -> np.ndarray:
        x, y, heading = self.state[slot, :LIT]
        return tiles.pose_on(self.rules.size, y, x, -heading * math.pi / 2)


@kernel
def _start(
    slots: np.ndarray,
    keys: np.ndarray,
    crossings: int,
    obstacle: int,
    shares: tuple[int, int],
    repeat_steps: int,
    switch: int,
    grids: np.ndarray,
    distances: np.ndarray,
    state: np.ndarray,
    views: np.ndarray,
    privileged: np.ndarray,
) -> None:
    for slot in slots:
        if not (state[slot, FAILED] and state[slot, STEPS_ON_LAYOUT] < repeat_steps):
            key = derive(keys[slot], _LAYOUT_STREAM)
            draw_layout(key, crossings, obstacle, shares, grids[slot])
            measure_distances(grids[slot], distances[slot])
            state[slot, STEPS_ON_LAYOUT] = 0
        state[slot, X] = state[slot, Y] = 1
        state[slot, HEADING] = 0
        state[slot, LIT] = switch == NO_SWITCH
        state[slot, CLOSEST] = distances[slot, 1, 1, 0]
        state[slot, FAILED] = False
        _observe(slot, 0.0, grids, distances, state, views, privileged)


@kernel
def _advance(
    slots: np.ndarray,
    actions: np.ndarray,
    steps: np.ndarray,
    max_steps: int,
    switch: int,
    grids: np.ndarray,
    distances: np.ndarray,
    state: np.ndarray,
    views: np.ndarray,
    privileged: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    metrics: np.ndarray,
) -> None:
    for slot in slots:
        action = actions[slot, 0]
        x, y, heading = _move(slot, action, grids, state)
        state[slot, X], state[slot, Y], state[slot, HEADING] = x, y, heading
        if action == TOGGLE or switch == FAULTY_SWITCH:
            state[slot, LIT] = action == TOGGLE
        state[slot, CLOSEST] = min(state[slot, CLOSEST], distances[slot, x, y, heading])
        state[slot, STEPS_ON_LAYOUT] += 1

        elapsed = (steps[slot] + 1) / max_steps
        arrived, burnt = grids[slot, x, y] == GOAL, grids[slot, x, y] == LAVA
        rewards[slot, 0] = 1 - 0.9 * elapsed if arrived else 0.0
        terminated[slot] = arrived or burnt
        metrics[slot, 0] = arrived
        state[slot, FAILED] = burnt or (elapsed >= 1 and not arrived)
        _observe(slot, elapsed, grids, distances, state, views, privileged)


@kernel_with(forceinline=True)
def _move(slot: int, action: int, grids: np.ndarray, state: np.ndarray) -> tuple[int, int, int]:
    x, y, heading = state[slot, X], state[slot, Y], state[slot, HEADING]
    if action == FORWARD and grids[slot, x + STEP_X[heading], y + STEP_Y[heading]] != WALL:
        return x + STEP_X[heading], y + STEP_Y[heading], heading
    return x, y, (heading + (action == RIGHT) - (action == LEFT)) & 3


@kernel_with(forceinline=True)
def _observe(
    slot: int,
    elapsed: float,
    grids: np.ndarray,
    distances: np.ndarray,
    state: np.ndarray,
    views: np.ndarray,
    privileged: np.ndarray,
) -> None:
    x, y, heading = state[slot, X], state[slot, Y], state[slot, HEADING]
    if state[slot, LIT]:
        look(grids, slot, x, y, heading, views)
    else:
        views[slot] = 0
    size = grids.shape[1]
    privileged[slot, 0, 0] = x / size
    privileged[slot, 0, 1] = y / size
    privileged[slot, 0, 2] = STEP_X[heading]
    privileged[slot, 0, 3] = STEP_Y[heading]
    privileged[slot, 0, 4] = min(distances[slot, x, y, heading] / (4 * size), 1.0)
    privileged[slot, 0, 5] = state[slot, LIT]
    privileged[slot, 0, 6] = elapsed


@kernel
def _advise(
    slots: np.ndarray,
    keys: np.ndarray,
    steps: np.ndarray,
    corrupt_within: int,
    grids: np.ndarray,
    distances: np.ndarray,
    state: np.ndarray,
    labels: np.ndarray,
) -> None:
    for slot in slots:
        x, y, heading = state[slot, X], state[slot, Y], state[slot, HEADING]
        if state[slot, CLOSEST] < corrupt_within:
            labels[slot, 0] = integer(derive(keys[slot], _CORRUPTION_STREAM), steps[slot], 3)
            continue
        for action in _PREFERENCES[heading]:
            next_x, next_y, next_heading = _move(slot, action, grids, state)
            if distances[slot, next_x, next_y, next_heading] == distances[slot, x, y, heading] - 1:
                labels[slot, 0] = action
                break
