"""Tasks from any Gymnasium environment, or PettingZoo parallel environment, and an expert."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import UserError
from ..spec import Spec
from ..task import Split
from .outside import LightOptions, OutsideTask
from .process import Worker, WorkerError
from .simulator import Moment, Simulator
from .spaces import discrete_actions, readings

Expert = Callable[[Any, Any], Any]

_DEFAULTS = {"envs": 32, "steps": 200_000}


def gymnasium_task(
    make_env: Callable[[], Any],
    expert: Expert,
    *,
    max_steps: int | None = None,
    metrics: Sequence[str] = (),
    headline: str = "reward",
    defaults: Mapping[str, Any] | None = None,
) -> type[OutsideTask[LightOptions]]:
    """A task class to register.

    `expert(env, observation)` gives an action, or None where it has none. `max_steps` is needed if
    the environment has no time limit. `metrics` are keys of `info` to report. `defaults` are
    settings by their flag names.
    """
    build = functools.partial(GymnasiumSimulator, make_env, expert, tuple(metrics))
    return _task_class(build, max_steps, _checked(headline, metrics), defaults or {})


def pettingzoo_task(
    make_env: Callable[[], Any],
    expert: Expert,
    *,
    max_steps: int,
    metrics: Sequence[str] = (),
    headline: str = "reward",
    defaults: Mapping[str, Any] | None = None,
) -> type[OutsideTask[LightOptions]]:
    """Like `gymnasium_task`. `expert(env, observations)` gives a dict of actions by agent.

    The agents share one policy. Rewards and metrics are reported as means over them.
    """
    build = functools.partial(PettingZooSimulator, make_env, expert, tuple(metrics))
    return _task_class(build, max_steps, _checked(headline, metrics), defaults or {})


class _Standard(Simulator):
    """What the two interfaces have in common."""

    def __init__(
        self, env: Any, observed: Any, acted: Any, expert: Expert, metrics: tuple[str, ...]
    ) -> None:
        self.env = env
        self._readings = readings(observed)
        self._actions = discrete_actions(acted)
        self._expert = expert
        self._metrics = metrics

    def describe(self, max_steps: int | None) -> Spec:
        if max_steps is None or max_steps < 1:
            raise UserError("the environment has no time limit; give the task a positive max_steps")
        sensors = {name: reading.sensor for name, reading in self._readings.items()}
        return Spec(sensors, tuple(map(str, self._actions)), max_steps, metrics=self._metrics)

    def close(self) -> None:
        self.env.close()

    def _label(self, action: Any) -> int | None:
        if action is None:
            return None
        if np.ndim(action) or action not in self._actions:
            first, last = self._actions[0], self._actions[-1]
            raise UserError(f"the expert gave {action!r}; it must give {first} to {last}, or None")
        return self._actions.index(action)

    def _scores(self, infos: Sequence[Mapping[str, Any]], ended: bool) -> dict[str, float]:
        scores = {}
        for name in self._metrics:
            if values := [float(info[name]) for info in infos if name in info]:
                scores[name] = sum(values) / len(values)
            elif ended:
                raise UserError(f"metric {name!r} is not in the last step's info; add it there")
        return scores


class GymnasiumSimulator(_Standard):
    def __init__(self, make_env: Callable[[], Any], expert: Expert, metrics: tuple[str, ...]):
        env = make_env()
        super().__init__(env, env.observation_space, env.action_space, expert, metrics)

    def describe(self, max_steps: int | None) -> Spec:
        return super().describe(max_steps or getattr(self.env.spec, "max_episode_steps", None))

    def reset(self, episode: None, seed: int) -> Moment:
        return Moment(self._observe(self.env.reset(seed=seed)[0]))

    def step(self, actions: Sequence[int]) -> Moment:
        observation, reward, terminated, truncated, info = self.env.step(self._actions[actions[0]])
        scores = self._scores([info], terminated or truncated)
        return Moment(self._observe(observation), reward, terminated, truncated, scores)

    def expert(self) -> list[int | None]:
        return [self._label(self._expert(self.env, self._observation))]

    def _observe(self, observation: Any) -> dict[str, np.ndarray]:
        self._observation = observation
        return {name: reading.read(observation) for name, reading in self._readings.items()}


class PettingZooSimulator(_Standard):
    """An agent that has left sees zeros, earns nothing and has no label until the episode ends."""

    def __init__(self, make_env: Callable[[], Any], expert: Expert, metrics: tuple[str, ...]):
        env = make_env()
        if hasattr(env, "agent_iter"):
            raise UserError("this PettingZoo environment takes turns; give its parallel_env")
        self._agents = list(env.possible_agents)
        first, *others = [(env.observation_space(a), env.action_space(a)) for a in self._agents]
        if any(other != first for other in others):
            raise UserError(
                "the agents share a policy, so their spaces must be equal; pad them with SuperSuit"
            )
        super().__init__(env, *first, expert, metrics)
        state_shape = getattr(getattr(env, "state_space", None), "shape", None)
        self._state_size = state_shape[0] if state_shape and len(state_shape) == 1 else 0

    def describe(self, max_steps: int | None) -> Spec:
        agents = len(self._agents)
        privileged = self._state_size + agents if self._state_size else 0
        return dataclasses.replace(
            super().describe(max_steps), agents=agents, privileged=privileged
        )

    def reset(self, episode: None, seed: int) -> Moment:
        return self._observe(self.env.reset(seed=seed)[0])

    def step(self, actions: Sequence[int]) -> Moment:
        chosen = dict(zip(self._agents, actions, strict=True))
        observations, rewards, _, truncations, infos = self.env.step(
            {agent: self._actions[chosen[agent]] for agent in self.env.agents}
        )
        moment, ended = self._observe(observations), not self.env.agents
        moment.rewards = [rewards.get(agent, 0.0) for agent in self._agents]
        moment.truncated = ended and any(truncations.values())
        moment.terminated = ended and not moment.truncated
        moment.metrics = self._scores(list(infos.values()), ended)
        return moment

    def expert(self) -> list[int | None]:
        advice = self._expert(self.env, self._observations)
        if not isinstance(advice, Mapping) or advice.keys() - self._agents:
            raise UserError(f"the expert gave {advice!r}; it must give a dict of actions by agent")
        present = self.env.agents
        return [self._label(advice.get(a)) if a in present else None for a in self._agents]

    def _observe(self, observations: Mapping[Any, Any]) -> Moment:
        self._observations = observations
        seen = {
            name: [
                reading.read(observations[agent])
                if agent in observations
                else np.zeros(reading.sensor.shape)
                for agent in self._agents
            ]
            for name, reading in self._readings.items()
        }
        if not self._state_size:
            return Moment(seen)
        agents = len(self._agents)
        states = np.broadcast_to(self.env.state(), (agents, self._state_size))
        return Moment(seen, privileged=np.hstack([states, np.eye(agents)]))


def _checked(headline: str, metrics: Sequence[str]) -> str:
    if isinstance(metrics, str) or {"reward", "length"} & set(metrics):
        raise UserError("`metrics` must be a list of info keys, other than reward and length")
    if headline not in (*metrics, "reward", "length"):
        raise UserError(f"the headline {headline!r} is not a metric; add it to `metrics`")
    return headline


def _task_class(
    build: Callable[[], _Standard], max_steps: int | None, headline: str, given: Mapping[str, Any]
) -> type[OutsideTask[LightOptions]]:
    @functools.cache
    def describe(seconds: float) -> Spec:
        # In a worker, since making an environment may hang, or start programs of its own.
        with Worker(build) as worker:
            worker.ask("describe", max_steps)
            try:
                return dataclasses.replace(worker.answer(seconds), headline=headline)
            except WorkerError as error:
                raise UserError(f"the environment could not be made: {error}") from error

    class StandardTask(OutsideTask[LightOptions]):
        options_type = LightOptions
        evaluation_slots = 32

        @property
        def spec(self) -> Spec:
            return describe(self.options.start_seconds)

        def builder(self, split: Split) -> Callable[[int], Simulator]:
            return lambda _slot: build()

        def defaults(self) -> Mapping[str, Any]:
            model = {
                "encoder": "conv" if self.spec.has_images else "mlp",
                "critic": "central" if self.spec.privileged else "shared",
            }
            return {**_DEFAULTS, **model, **given}

    return StandardTask
