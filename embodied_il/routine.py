"""The routine contract. A routine is data: stages, each with a source of experience and losses."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from .config import Config
from .demos.streams import DemoStreams
from .errors import UserError
from .experience import Minibatch, Rollout, Sequences
from .models.policy import Actor, Policy
from .options import Count, Options
from .spec import Spec
from .training.optimiser import Optimiser


@dataclass(frozen=True)
class Loss:
    terms: Callable[[Minibatch], Mapping[str, Tensor]]
    """Named scalars. Their sum is minimised, and each has a curve."""
    weight: float = 1.0
    needs_labels: bool = True
    """If no loss of a stage needs labels and nothing is forced, the expert is never asked."""


@dataclass(frozen=True)
class Stage:
    losses: Sequence[Loss] = ()
    """Losses on rollouts. With none, the stage does not touch the environment."""
    share: float = 1.0
    """Its part of the budget."""
    forcing: tuple[float, float] = (0.0, 0.0)
    """The chance that the expert's action is executed, at the stage's start and at its end."""
    demo_losses: Sequence[Loss] = ()
    """Losses on demonstrations. A stage with both kinds gives each half of the epochs."""

    @property
    def asks_expert(self) -> bool:
        return any(self.forcing) or any(loss.needs_labels for loss in self.losses)


class DemoOptions(Options):
    """Options of a routine that uses demonstrations."""

    demos: Path | None = None
    """A folder from `bench demos`. By default the expert is recorded, and the set is cached."""
    demo_steps: Count | None = Field(None, ge=1)
    """Expert steps to record. By default as many as the budget, up to 4 GB."""


@dataclass(frozen=True)
class Context:
    """What the training loop lends to hooks."""

    config: Config
    spec: Spec
    policy: Policy
    rows: int
    """Rows of a rollout."""
    rng: np.random.Generator
    optimiser: Callable[[nn.Module], Optimiser]
    """Makes an optimiser that follows the run's schedule and is saved with it."""
    demonstrations: Callable[[int], DemoStreams]
    """Opens streams that carry a recurrent state of the given size, and are saved with the run."""
    validate: Callable[[Actor], float]
    """The headline metric on the validation episodes."""
    progress: Callable[[], float]
    """The share of the budget that was spent before the current rollout."""


class Hooks(nn.Module):
    """For what stages cannot say. Submodules, buffers and extra state are saved with the run."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context

    def behaviour(self) -> Actor | None:
        """A policy to act in the learner's place during the next rollout."""
        return None

    def forcing(self, chance: float, episode_steps: np.ndarray) -> float | np.ndarray:
        """The chance of forcing at this step, for all environments or for each."""
        return chance

    def rewards(self, played: Sequences, rewards: Tensor, ends: Tensor) -> Tensor:
        """The rewards to learn from. `ends` marks the last step of each episode."""
        return rewards

    def training_data(self, rollout: Rollout) -> Sequences | None:
        """What the stage's losses are applied to, or None to skip this update."""
        return rollout

    def end_stage(self, index: int) -> None:
        """Called once for each stage, in order, even if it was too short to have a step."""

    def result(self) -> Actor:
        """What is evaluated and saved: a `Policy` or a `Mixture`."""
        return self.context.policy


@dataclass(frozen=True)
class Routine:
    stages: Sequence[Stage]
    family: str = "Other"
    """Tables can group routines by this."""
    hooks: Callable[[Context], Hooks] = Hooks
    imitation_weights: Callable[[Minibatch], Tensor] | None = None
    """How far it follows the expert at each step, from 0 to 1. `bench show` draws this as w."""

    def __post_init__(self) -> None:
        shares = [stage.share for stage in self.stages]
        if not math.isclose(sum(shares), 1.0) or min(shares) < 0:
            raise UserError(f"a routine's stages must have shares that sum to 1, not {shares}")
        if not all(stage.losses or stage.demo_losses for stage in self.stages):
            raise UserError("each stage of a routine needs a loss")
