"""PoisonedDoors: the expert knows which door is safe, and the student can only learn a code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from embodied_il.kernels import kernel
from embodied_il.spec import Spec, Symbols
from embodied_il.streams import integer
from embodied_il.task import Batch, Picture, Split, Task, TaskOptions

from . import tiles
from .protocol import ONE_SETTING_FOR_ALL, REFERENCE_PROTOCOL

CODE = (2, 0, 1, 1, 2, 0, 0, 1, 1, 1)
LOCK, FIRST_DOOR, DOORS = 3, 4, 3
CHOOSING, AT_LOCK, IN_CODE, FINISHED = range(4)
NO_DOOR = -1

# Columns of a batch's state. Doors are numbered by the action that opens them.
GOOD_DOOR, CHOSEN_DOOR, DIGITS_ENTERED = range(3)


class PoisonedDoors(Task[TaskOptions]):
    """Three doors of which the expert knows the safe one, and a fourth with a fixed code."""

    @property
    def spec(self) -> Spec:
        return Spec(
            observations={"phase": Symbols((1,), (4,))},
            actions=("digit-0", "digit-1", "digit-2", "lock", "door-1", "door-2", "door-3"),
            max_steps=100,
            timeout_is_terminal=True,
            privileged=DOORS + 2,
            metrics=("success",),
        )

    def open(self, split: Split, size: int) -> Batch:
        return PoisonedDoorsBatch(self, split, size)

    def defaults(self) -> Mapping[str, Any]:
        tuned = {"steps": 300_000, "embedding": 128, "lr": 1.5e-3, "alpha": 8.0, "split": 0.4}
        return REFERENCE_PROTOCOL | tuned | ONE_SETTING_FOR_ALL


class PoisonedDoorsBatch(Batch):
    def __init__(self, task: PoisonedDoors, split: Split, size: int) -> None:
        super().__init__(task, split, size)
        self.state = self.remember(np.zeros((size, 3), np.int64))
        self._phases = self.observations["phase"].reshape(size)

    def start(self, slots: np.ndarray) -> None:
        _start(slots, self.keys, self.state, self._phases, self.privileged)

    def advance(self, slots: np.ndarray, actions: np.ndarray) -> None:
        _advance(
            slots, actions, self.state, self._phases, self.privileged,
            self.rewards, self.terminated, self.metrics,
        )  # fmt: skip

    def advise(self, slots: np.ndarray) -> None:
        _advise(slots, self.state, self._phases, self.labels)

    def picture(self, slot: int) -> Picture:
        """A hall with four doors. Behind the first, a corridor has a tile for each digit."""
        good, chosen, entered = self.state[slot]
        floor, wall, goal, decoy = range(4)
        hall, threshold = 1, 5
        cells = np.full((9, threshold + len(CODE) + 2), wall)
        cells[1:-1, 1:threshold] = floor
        cells[1, threshold:-1] = floor
        cells[1, -2] = goal
        cells[3::2, threshold] = decoy
        cells[_row_of(good), threshold] = goal
        row, column = (4, hall) if chosen == NO_DOOR else (_row_of(chosen), threshold + entered)
        plan = tiles.paint(cells, [tiles.FLOOR, tiles.WALL, tiles.GOAL, tiles.DECOY])
        return Picture(plan, tiles.pose_on(max(cells.shape), row, column))


def _row_of(door: int) -> int:
    return 1 + 2 * (door - LOCK)


@kernel
def _start(
    slots: np.ndarray,
    keys: np.ndarray,
    state: np.ndarray,
    phases: np.ndarray,
    privileged: np.ndarray,
) -> None:
    for slot in slots:
        good = integer(keys[slot], 0, DOORS)
        state[slot, GOOD_DOOR] = FIRST_DOOR + good
        state[slot, CHOSEN_DOOR] = NO_DOOR
        state[slot, DIGITS_ENTERED] = 0
        phases[slot] = CHOOSING
        for feature in range(privileged.shape[2]):
            privileged[slot, 0, feature] = feature == good


@kernel
def _advance(
    slots: np.ndarray,
    actions: np.ndarray,
    state: np.ndarray,
    phases: np.ndarray,
    privileged: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    metrics: np.ndarray,
) -> None:
    for slot in slots:
        action = actions[slot, 0]
        if phases[slot] == CHOOSING:
            state[slot, CHOSEN_DOOR] = action if action >= LOCK else NO_DOOR
            phase, reward = _choose(action, state[slot, GOOD_DOOR])
        else:
            phase, reward, entered = _enter_digit(action, state[slot, DIGITS_ENTERED])
            state[slot, DIGITS_ENTERED] = entered
        phases[slot] = phase
        privileged[slot, 0, DOORS] = state[slot, CHOSEN_DOOR] == LOCK
        privileged[slot, 0, DOORS + 1] = state[slot, DIGITS_ENTERED] / len(CODE)
        rewards[slot, 0] = reward
        terminated[slot] = phase == FINISHED
        metrics[slot, 0] = reward > 0


@kernel
def _choose(action: int, good_door: int) -> tuple[int, float]:
    """The next phase and the reward."""
    if action < LOCK:
        return CHOOSING, 0.0
    if action == LOCK:
        return AT_LOCK, 0.0
    return FINISHED, 2.0 if action == good_door else -2.0


@kernel
def _enter_digit(action: int, entered: int) -> tuple[int, float, int]:
    """The next phase, the reward, and how many digits are then entered."""
    if action != CODE[entered]:
        return FINISHED, 0.0, entered
    if entered + 1 == len(CODE):
        return FINISHED, 1.0, entered + 1
    return IN_CODE, 0.0, entered + 1


@kernel
def _advise(slots: np.ndarray, state: np.ndarray, phases: np.ndarray, labels: np.ndarray) -> None:
    for slot in slots:
        if phases[slot] == CHOOSING:
            labels[slot, 0] = state[slot, GOOD_DOOR]
        elif phases[slot] != FINISHED:
            labels[slot, 0] = CODE[state[slot, DIGITS_ENTERED]]
