"""Escort: ADVISOR's loss, with three ways to learn where ADVISOR's student would be stuck.

The expert escorts some environments into states that the student cannot reach yet. Actions that the
expert never takes are left to reward, since they may be how a student finds out what the expert
knows. And a small reward for agreeing with the expert pays for such actions when they help.
"""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from embodied_il.experience import Minibatch, Rollout, Sequences
from embodied_il.models.policy import Actor
from embodied_il.options import Options
from embodied_il.routine import Context, Hooks, Loss, Routine, Stage
from embodied_il.task import NO_LABEL
from embodied_il.training.advantages import normalised

from .losses import advisor_weights, auxiliary_terms, ppo_terms


class EscortOptions(Options):
    power: float = Field(8.0, ge=0)
    """As ADVISOR's α, but the same on every task."""
    escorted: float = Field(0.5, ge=0, lt=1)
    """The share of the environments that the expert escorts at first. It falls to half of that."""
    escort_forcing: float = Field(0.5, ge=0, le=1)
    """The chance of forcing at each step of an escorted environment."""
    spare_unused: bool = True
    """Imitation leaves alone the actions that the expert never takes."""
    agreement_reward: float = Field(0.03, ge=0)
    """Paid for the expert's action, and charged for any other that the expert ever takes.
    It falls linearly to 0."""
    averaging: float = Field(0.1, ge=0, le=1)
    """The result is the mean of the weights over about this last share of the steps so far."""


def escort(options: EscortOptions) -> Routine:
    loss = Loss(partial(escort_terms, options=options))
    return Routine(
        [Stage([loss])],
        "Escort",
        partial(Escort, options=options),
        partial(advisor_weights, alpha=options.power, bound=0.0),
    )


def in_repertoire(labels: Tensor, actions: int) -> Tensor:
    """For each action, whether it is among the labels. With no label at all, every action is."""
    used = torch.bincount(labels[labels != NO_LABEL], minlength=actions) > 0
    return used | ~used.any()


def escort_terms(batch: Minibatch, options: EscortOptions) -> dict[str, Tensor]:
    weights, surprise = advisor_weights(batch, options.power, 0.0), batch.cross_entropy
    used = in_repertoire(batch.data.labels, batch.log_probs.shape[-1])
    if options.spare_unused and not used.all():
        # The surprise at the label, given that the action is one of the expert's.
        surprise = surprise + batch.log_probs[..., used].logsumexp(-1)
    imitation = {"imitation": (weights * surprise).mean()}
    return auxiliary_terms(batch) | imitation | ppo_terms(batch, 1 - weights)


class Escort(Hooks):
    averaged: Tensor

    def __init__(self, context: Context, options: EscortOptions) -> None:
        super().__init__(context)
        self.options = options
        self.average = copy.deepcopy(context.policy).requires_grad_(False)
        self.register_buffer("averaged", torch.tensor(0))

    def escorted(self) -> np.ndarray:
        """For each environment, whether it is escorted during this rollout."""
        envs = self.context.rows // self.context.spec.agents
        share = self.options.escorted * (1 - self.context.progress() / 2)
        return np.arange(envs) < int(share * envs)

    def forcing(self, chance: float, episode_steps: np.ndarray) -> np.ndarray:
        return self.options.escort_forcing * self.escorted()

    def rewards(self, played: Sequences, rewards: Tensor, ends: Tensor) -> Tensor:
        used = in_repertoire(played.labels, len(self.context.spec.actions))
        judged = used[played.actions] & (played.labels != NO_LABEL)
        agreement = torch.where(played.actions == played.labels, 1.0, -1.0)
        size = self.options.agreement_reward * (1 - self.context.progress())
        return rewards + size * judged * agreement

    def training_data(self, rollout: Rollout) -> Rollout:
        """Returns under escort are not the student's own, so only imitation learns there."""
        self._update_average()
        rows = self.escorted().repeat(self.context.spec.agents)
        alone = torch.from_numpy(~rows).to(rollout.values.device)
        return replace(
            rollout,
            on_policy=rollout.on_policy & alone,
            returns=torch.where(alone, rollout.returns, rollout.values),
            advantages=normalised(rollout.advantages, rollout.advantages[:, alone]),
        )

    def end_stage(self, index: int) -> None:
        self._update_average()

    def result(self) -> Actor:
        return self.average

    @torch.no_grad()
    def _update_average(self) -> None:
        share = 1 / (1 + self.options.averaging * int(self.averaged))
        learner = self.context.policy
        for mean, latest in zip(self.average.parameters(), learner.parameters(), strict=True):
            mean.lerp_(latest, share)
        self.averaged += 1
