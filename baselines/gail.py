"""GAIL (Ho and Ermon, 2016): PPO on how much a step looks like the expert's.

The reward is the discriminator's raw logit. It takes either sign, so it does not pay for staying
alive as −log(1 − D) does. While the discriminator wins it is mostly negative, which favours short
episodes.
"""

from dataclasses import replace
from functools import partial

import torch
from pydantic import Field
from torch import Tensor, nn

from embodied_il.experience import Rollout, Sequences
from embodied_il.models.dense import Dense
from embodied_il.models.policy import make_encoder
from embodied_il.models.recurrence import Recurrence
from embodied_il.routine import Context, DemoOptions, Hooks, Routine, Stage

from .losses import PPO
from .routines import DEMONSTRATIONS

_HEAD_WIDTH = 128


class GailOptions(DemoOptions):
    discriminator_width: int = Field(128, ge=1, le=8192)
    """Size of the discriminator's GRU."""
    discriminator_epochs: int = Field(1, ge=1)
    """The discriminator's passes over each rollout."""
    warm_up_rollouts: int = Field(10, ge=0)
    """Rollouts at the start that train the discriminator alone, up to a tenth of the run."""
    warm_up_epochs: int = Field(5, ge=1)
    """The discriminator's passes over each of those."""
    gradient_penalty: float = Field(10.0, ge=0)
    """Weight of the penalty on the discriminator's slope."""


def gail(options: GailOptions) -> Routine:
    return Routine([Stage([PPO])], DEMONSTRATIONS, partial(Adversary, options=options))


class Discriminator(nn.Module):
    def __init__(self, context: Context, width: int) -> None:
        super().__init__()
        self.core = Recurrence("gru", width)
        self.encoder = make_encoder(context.spec, context.config.model, self.core.input_size)
        self.actions = nn.Embedding(len(context.spec.actions), self.core.input_size)
        self.head = nn.Sequential(
            Dense(width, _HEAD_WIDTH), nn.Tanh(), Dense(_HEAD_WIDTH, _HEAD_WIDTH), nn.Tanh(),
            Dense(_HEAD_WIDTH, 1),
        )  # fmt: skip

    def features(self, steps: Sequences) -> tuple[Tensor, Tensor]:
        """[time · row, width] for the head, and the state that follows."""
        seen = {name: values.flatten(0, 1) for name, values in steps.observations.items()}
        inputs = self.encoder(seen).unflatten(0, steps.starts.shape) + self.actions(steps.actions)
        outputs, state = self.core(inputs, steps.state, steps.starts)
        return outputs.flatten(0, 1), state.detach()

    def loss(self, expert: Tensor, student: Tensor, penalty: float) -> Tensor:
        """Cross-entropy with the expert as 1, and a penalty on the head's slope between the two."""
        softplus = nn.functional.softplus
        error = softplus(-self.head(expert)).mean() + softplus(self.head(student)).mean()
        pairs = min(len(expert), len(student))
        blend = torch.rand(pairs, 1, device=expert.device)
        between = torch.lerp(expert[:pairs], student[:pairs], blend).detach().requires_grad_()
        (slope,) = torch.autograd.grad(self.head(between).sum(), between, create_graph=True)
        return error + penalty * (slope.norm(dim=1) - 1).square().mean()


class ReturnScaler(nn.Module):
    """Divides rewards by the running deviation of their discounted sums."""

    running: Tensor
    moments: Tensor

    def __init__(self, rows: int, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.register_buffer("running", torch.zeros(rows, dtype=torch.float64))
        self.register_buffer("moments", torch.zeros(3, dtype=torch.float64))

    def forward(self, rewards: Tensor, ends: Tensor) -> Tensor:
        returns = []
        for reward, ended in zip(rewards, ends, strict=True):
            returns.append(self.gamma * self.running + reward)
            self.running = returns[-1] * ~ended
        self.moments += torch.stack([(torch.cat(returns) ** power).sum() for power in range(3)])
        _, mean, mean_square = self.moments / self.moments[0]
        return rewards / ((mean_square - mean**2).clamp(min=0) + 1e-8).sqrt().float()


class Adversary(Hooks):
    state: Tensor
    rollouts: Tensor

    def __init__(self, context: Context, options: GailOptions) -> None:
        super().__init__(context)
        self.options, training = options, context.config.training
        a_tenth = training.budget_steps // (10 * training.envs * training.rollout)
        self.warm_up = min(options.warm_up_rollouts, a_tenth)
        self.discriminator = Discriminator(context, options.discriminator_width)
        self.optimiser = context.optimiser(self.discriminator)
        self.demos = context.demonstrations(options.discriminator_width)
        self.scaler = ReturnScaler(context.rows, training.gamma)
        self.register_buffer("state", torch.zeros(context.rows, options.discriminator_width))
        self.register_buffer("rollouts", torch.tensor(0))

    def rewards(self, played: Sequences, rewards: Tensor, ends: Tensor) -> Tensor:
        played = replace(played, state=self.state)
        self.rollouts += 1
        warming_up = self.rollouts <= self.warm_up
        for _ in range(
            self.options.warm_up_epochs if warming_up else self.options.discriminator_epochs
        ):
            rows = torch.from_numpy(self.context.rng.permutation(self.context.rows))
            for part in rows.to(self.state.device).split(len(self.demos.state)):
                self._discriminate(played.take(part))
        with torch.no_grad():
            features, self.state = self.discriminator.features(played)
            return self.scaler(self.discriminator.head(features).view_as(rewards), ends)

    def training_data(self, rollout: Rollout) -> Sequences | None:
        return rollout if self.rollouts > self.warm_up else None

    def _discriminate(self, played: Sequences) -> None:
        expert, self.demos.state = self.discriminator.features(self.demos.read(len(played.starts)))
        student, _ = self.discriminator.features(played)
        self.optimiser.minimise(
            self.discriminator.loss(expert, student, self.options.gradient_penalty)
        )
