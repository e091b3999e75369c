"""A trained run as a player that can also say how far it trusts the expert."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .. import registry
from ..config import declare_routine, routine_options_type, validate
from ..experience import Minibatch, Sequences
from ..models.player import ActorPlayer, as_rows, observation_rows
from ..models.policy import Heads, Policy
from ..runs.identity import load_if_needed
from ..runs.record import RunRecord
from ..settings import Training
from ..task import Batch

ImitationWeights = Callable[[Minibatch], Tensor]


def imitation_weights_of(folder: Path) -> ImitationWeights | None:
    """How a run's routine, with the run's own options, works out w."""
    record = RunRecord.read(folder)
    name, saved = record.settings["routine"], record.settings | record.paths
    load_if_needed(record, registry.routines, name)
    return declare_routine(name, validate(routine_options_type(name), saved)).imitation_weights


class WeighingPlayer:
    """Plays one batch. It acts as in evaluation, or with `rng` differently each time."""

    def __init__(
        self, policy: Policy, weights: ImitationWeights, rng: np.random.Generator | None = None
    ) -> None:
        self._policy, self._weights, self._rng = policy, weights, rng
        self._player = ActorPlayer(policy)

    def __call__(self, batch: Batch, slots: np.ndarray) -> np.ndarray:
        actions = self._player(batch, slots)
        if self._rng:
            logits = Heads.of(self._player.outputs).logits.numpy()
            draws = (logits + self._rng.gumbel(size=logits.shape)).argmax(axis=1)
            actions[slots] = draws.reshape(len(slots), -1)
        return actions

    @torch.no_grad()
    def weigh(self, batch: Batch, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """w [slot, agent] of the step that was just chosen."""
        policy, outputs = self._policy, self._player.outputs
        seen = policy.perceive(observation_rows(batch.observations, slots, policy.device))
        starts = np.repeat(batch.steps[:, None] == 0, batch.spec.agents, axis=1)
        columns = (starts, actions, batch.expert(slots))
        step = Sequences(
            {name: values[None] for name, values in seen.items()},
            policy.blank_state(len(outputs)),
            *(as_rows(column[slots], policy.device)[None] for column in columns),
        )
        minibatch = Minibatch(step, policy, outputs[None], Training.model_construct(), clip=0.0)
        return self._weights(minibatch).numpy().reshape(len(slots), -1)
