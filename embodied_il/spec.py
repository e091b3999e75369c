"""What a task's agents see and do."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Vector:
    """Real numbers, scaled so that a network can take them as they are."""

    shape: tuple[int, ...]

    @property
    def dtype(self) -> type[np.generic]:
        return np.float32


@dataclass(frozen=True)
class Symbols:
    """Categories, from 0. `counts` has one entry, or one for each place on the last axis."""

    shape: tuple[int, ...]
    counts: tuple[int, ...]

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint8 if max(self.counts) <= 256 else np.int32


@dataclass(frozen=True)
class Image:
    """An 8-bit frame, [height, width, channel]."""

    shape: tuple[int, int, int]

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint8


Sensor = Vector | Symbols | Image


@dataclass(frozen=True)
class Spec:
    observations: Mapping[str, Sensor]
    """What one agent sees. The policy gets this and nothing else."""
    actions: tuple[str, ...]
    max_steps: int
    timeout_is_terminal: bool = False
    """Whether the task's rules end the world at `max_steps`. If not, values bootstrap there."""
    agents: int = 1
    privileged: int = 0
    """How many features a central critic gets for each agent."""
    metrics: tuple[str, ...] = ()
    """An episode's scores besides `reward` and `length`."""
    headline: str = "reward"
    """The metric that tables show and tuning maximises."""
    reward_shift: float = 0.0
    reward_scale: float = 1.0
    """Training sees (reward + reward_shift) · reward_scale. Scores are never scaled."""

    @property
    def has_images(self) -> bool:
        return any(isinstance(sensor, Image) for sensor in self.observations.values())

    def as_json(self) -> dict[str, Any]:
        sensors = {
            name: {"kind": type(sensor).__name__}
            | {key: [int(size) for size in sizes] for key, sizes in asdict(sensor).items()}
            for name, sensor in self.observations.items()
        }
        sizes = {key: int(getattr(self, key)) for key in ("max_steps", "agents", "privileged")}
        return {"observations": sensors, "actions": list(self.actions), **sizes}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """As much of a spec as weights and demonstrations depend on."""
        kinds = {kind.__name__: kind for kind in (Vector, Symbols, Image)}
        sensors = {
            name: kinds[sensor["kind"]](**{k: tuple(sensor[k]) for k in sensor if k != "kind"})
            for name, sensor in fields["observations"].items()
        }
        return cls(**{**fields, "observations": sensors, "actions": tuple(fields["actions"])})

    def mismatch(self, task: "Spec") -> str | None:
        """Why something made for this spec does not fit `task`, if it does not."""
        if tuple(self.actions) != tuple(task.actions):
            return f"its actions are {list(self.actions)}, and the task's {list(task.actions)}"
        for name in {**self.observations, **task.observations}:
            ours, theirs = (spec.observations.get(name, "absent") for spec in (self, task))
            if ours != theirs:
                return f"its observation {name!r} is {ours}, and the task's is {theirs}"
        return None
