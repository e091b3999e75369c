"""Plays the training episodes and turns them into rollouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..acting import force_actions, sample_actions
from ..errors import UserError
from ..experience import Rollout, Sequences, pick
from ..models.dense import array
from ..models.player import as_rows, observation_rows
from ..models.policy import Act, Heads
from ..routine import Hooks
from ..task import NO_LABEL, Batch, draw_episodes
from .advantages import estimate_advantages, normalised


class _Tape:
    """The arrays of one rollout, [time, env, agent], while they are filled."""

    def __init__(self, length: int, batch: Batch) -> None:
        shape = (length, batch.size, batch.spec.agents)
        self.observations: dict[str, Tensor] = {}
        self.outputs: list[Tensor] = []
        self.episode_steps = np.zeros(shape, np.int64)
        self.starts = np.zeros(shape, np.bool_)
        self.privileged = np.zeros((*shape, batch.spec.privileged), np.float32)
        self.actions = np.zeros(shape, np.int64)
        self.labels = np.full(shape, NO_LABEL, np.int64)
        self.on_policy = np.ones(shape, np.bool_)
        self.rewards = np.zeros(shape, np.float32)
        self.ends = np.zeros(shape, np.bool_)
        self.end_values = np.zeros(shape, np.float32)


class Collector:
    def __init__(self, batch: Batch, hooks: Hooks) -> None:
        self.batch, self.hooks = batch, hooks
        self.policy, self.rng = hooks.context.policy, hooks.context.rng
        self.device = self.policy.device
        self.slots = np.arange(batch.size)
        self.state = self.policy.blank_state(hooks.context.rows)
        self.behaviour_state = torch.empty(0)
        self.started = False
        self.interrupted_episodes = 0
        self.finished: list[dict[str, np.ndarray]] = []
        """The scores of the episodes that ended in the latest rollout."""

    def collect(self, forcing: Sequence[float], ask_expert: bool) -> Rollout:
        """Play one step for each entry of `forcing`."""
        if not self.started:
            self._restart(self.slots)
            self.started = True
        self.finished = []
        tape, first_state = _Tape(len(forcing), self.batch), self.state
        with torch.no_grad():
            act, behave = self.policy.snapshot(), self._behaviour()
            for step, chance in enumerate(forcing):
                self._choose(tape, step, act, behave)
                if ask_expert:
                    self._consult(tape, step, chance)
                self._execute(tape, step, act)
            last_values = self._values_now(act, self.slots)
        return self._assemble(tape, first_state, last_values)

    def _behaviour(self) -> Act | None:
        actor = self.hooks.behaviour()
        if actor is None:
            return None
        if self.behaviour_state.shape != (len(self.state), actor.state_size):
            self.behaviour_state = actor.blank_state(len(self.state))
        return actor.snapshot()

    def _choose(self, tape: _Tape, step: int, act: Act, behave: Act | None) -> None:
        batch = self.batch
        seen = self.policy.perceive(observation_rows(batch.observations, np.s_[:], self.device))
        for name, values in seen.items():
            if step == 0:
                tape.observations[name] = values.new_empty(len(tape.actions), *values.shape)
            tape.observations[name][step] = values
        tape.privileged[step] = batch.privileged
        tape.episode_steps[step] = batch.steps[:, None]
        starts = as_rows(np.equal(tape.episode_steps[step], 0, out=tape.starts[step]), self.device)
        outputs, self.state = act(seen, self.state, starts)
        tape.outputs.append(outputs)
        if behave:
            outputs, self.behaviour_state = behave(seen, self.behaviour_state, starts)
            tape.on_policy[step] = False
        logits, count = outputs.numpy(force=True), len(batch.spec.actions)
        sample_actions(logits, self.slots, batch.keys, batch.steps, count, tape.actions[step])

    def _consult(self, tape: _Tape, step: int, chance: float) -> None:
        batch = self.batch
        tape.labels[step] = labels = batch.expert(self.slots)
        chances = self.hooks.forcing(chance, batch.steps)
        if isinstance(chances, np.ndarray) or chances:
            force_actions(
                np.full(batch.size, chances, np.float64), labels, batch.keys, batch.steps,
                tape.actions[step], tape.on_policy[step],
            )  # fmt: skip

    def _execute(self, tape: _Tape, step: int, act: Act) -> None:
        batch = self.batch
        ended = batch.step(self.slots, tape.actions[step])
        tape.rewards[step] = batch.rewards
        if not len(ended):
            return
        tape.ends[step, ended] = True
        if len(cut := ended[batch.truncated[ended]]):
            tape.end_values[step, cut] = self._values_now(act, cut).view(len(cut), -1).cpu()
        scored = ended[~batch.interrupted[ended]] if len(cut) else ended
        self.interrupted_episodes += len(ended) - len(scored)
        self.finished.append(batch.scores(scored))
        self._restart(ended)

    def _restart(self, slots: np.ndarray) -> None:
        self.batch.reset(slots, draw_episodes(self.rng, len(slots)))

    def _values_now(self, act: Act, slots: np.ndarray) -> Tensor:
        """The worth of the slots' current observations. The agents' memory does not move on."""
        batch, device = self.batch, self.device
        seen = self.policy.perceive(observation_rows(batch.observations, slots, device))
        state = self.state.unflatten(0, (batch.size, -1))[slots].flatten(0, 1)
        starts = np.repeat(batch.steps[slots, None] == 0, batch.spec.agents, 1)
        outputs, _ = act(seen, state, as_rows(starts, device))
        return self.policy.values(outputs, as_rows(batch.privileged[slots], device))

    def _assemble(self, tape: _Tape, first_state: Tensor, last_values: Tensor) -> Rollout:
        def rows(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).flatten(1, 2).to(self.device)

        spec, training = self.batch.spec, self.hooks.context.config.training
        played = Sequences(
            tape.observations, first_state, rows(tape.starts), rows(tape.actions), rows(tape.labels)
        )
        outputs, privileged, ends = (
            torch.stack(tape.outputs),
            rows(tape.privileged),
            rows(tape.ends),
        )
        with torch.no_grad():
            values = self.policy.values(outputs, privileged)
        scaled = (rows(tape.rewards) + spec.reward_shift) * spec.reward_scale
        rewards = self.hooks.rewards(played, scaled, ends)
        if rewards.shape != scaled.shape:
            raise UserError(f"a routine gave rewards {tuple(rewards.shape)}, not [time, row]")
        estimates = estimate_advantages(
            array(rewards), array(torch.cat([values, last_values[None]])), array(ends),
            tape.end_values.reshape(ends.shape), training.gamma, training.gae_lambda,
        )  # fmt: skip
        advantages = torch.from_numpy(estimates).to(self.device)
        return Rollout(
            **vars(played),
            episode_steps=rows(tape.episode_steps),
            privileged=privileged,
            on_policy=rows(tape.on_policy),
            log_probs=pick(Heads.of(outputs).logits.log_softmax(-1), played.actions),
            values=values,
            returns=advantages + values,
            advantages=normalised(advantages, advantages),
        )

    def save(self) -> dict[str, Any]:
        arrays = self.batch.save() if self.batch.restorable and self.started else []
        return {
            "batch": list(map(torch.from_numpy, arrays)),
            "state": self.state,
            "behaviour_state": self.behaviour_state,
            "interrupted_episodes": self.interrupted_episodes,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.started = bool(saved["batch"])
        if self.started:
            self.batch.restore(list(map(array, saved["batch"])))
        self.state = saved["state"].to(self.device)
        self.behaviour_state = saved["behaviour_state"].to(self.device)
        self.interrupted_episodes = saved["interrupted_episodes"]
