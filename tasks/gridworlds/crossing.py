"""The eight MiniGrid crossing tasks of the ADVISOR paper."""

from collections.abc import Mapping
from typing import Any, ClassVar

from embodied_il.spec import Spec, Symbols
from embodied_il.task import Batch, Split, Task, TaskOptions

from .crossing_batch import FAULTY_SWITCH, NO_SWITCH, ONCE_SWITCH, PRIVILEGED, CrossingBatch, Rules
from .layouts import LAVA, WALL
from .protocol import ONE_SETTING_FOR_ALL, REFERENCE_PROTOCOL
from .view import SIDE


class Crossing(Task[TaskOptions]):
    version = 2
    rules: ClassVar[Rules]
    tuned: ClassVar[Mapping[str, float]]
    """Settings from the region where the authors' random search did best."""

    @property
    def spec(self) -> Spec:
        toggle = () if self.rules.switch == NO_SWITCH else ("toggle",)
        return Spec(
            observations={"view": Symbols((SIDE, SIDE, 3), (11, 6, 3))},
            actions=("left", "right", "forward", *toggle),
            max_steps=4 * self.rules.size**2,
            timeout_is_terminal=True,
            privileged=PRIVILEGED,
            metrics=("success",),
        )

    def open(self, split: Split, size: int) -> Batch:
        return CrossingBatch(self, self.rules, split, size)

    def defaults(self) -> Mapping[str, Any]:
        return {**REFERENCE_PROTOCOL, "steps": 1_000_000, **self.tuned, **ONE_SETTING_FOR_ALL}


class LavaCrossing(Crossing):
    """Cross ten rivers of lava, seeing only a few cells ahead."""

    rules = Rules(LAVA, size=25, crossings=10, repeats=True)
    tuned: ClassVar = {"lr": 1.5e-3, "alpha": 16.0, "split": 0.4}


class WallCrossing(Crossing):
    """Find the gaps in ten walls, seeing only a few cells ahead."""

    rules = Rules(WALL, size=25, crossings=10)
    tuned: ClassVar = {"lr": 3.5e-3, "alpha": 16.0, "split": 0.6}


class LavaCorrupt(Crossing):
    """Cross lava with an expert that turns random near the goal."""

    rules = Rules(LAVA, size=15, crossings=7, corrupt_within=10, repeats=True)
    tuned: ClassVar = {"lr": 3.5e-3, "alpha": 16.0, "split": 0.3}


class WallCorrupt(Crossing):
    """Cross walls with an expert that turns random near the goal."""

    rules = Rules(WALL, size=25, crossings=10, corrupt_within=15)
    tuned: ClassVar = {"lr": 1.5e-3, "alpha": 16.0, "split": 0.4}


class LavaFaultySwitch(Crossing):
    """Cross lava in the dark. The switch, which the expert never needs, lights one step."""

    rules = Rules(LAVA, size=9, crossings=4, switch=FAULTY_SWITCH, repeats=True)
    tuned: ClassVar = {"lr": 3.5e-3, "alpha": 32.0, "split": 0.3}


class WallFaultySwitch(Crossing):
    """Cross walls in the dark. The switch, which the expert never needs, lights one step."""

    rules = Rules(WALL, size=15, crossings=7, switch=FAULTY_SWITCH)
    tuned: ClassVar = {"lr": 3.5e-3, "alpha": 32.0, "split": 0.3}


class LavaOnceSwitch(Crossing):
    """Cross lava in the dark. The switch, which the expert never needs, lights the episode."""

    rules = Rules(LAVA, size=15, crossings=7, switch=ONCE_SWITCH, repeats=True)
    tuned: ClassVar = {"lr": 1.5e-3, "alpha": 8.0, "split": 0.3}


class WallOnceSwitch(Crossing):
    """Cross walls in the dark. The switch, which the expert never needs, lights the episode."""

    rules = Rules(WALL, size=25, crossings=10, switch=ONCE_SWITCH, repeats=True)
    tuned: ClassVar = {"lr": 1.5e-3, "alpha": 8.0, "split": 0.3}
