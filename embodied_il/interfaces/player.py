"""What the three interfaces share: the order of episodes, checks on actions, and rendering."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from ..config import make_task
from ..errors import UserError, unknown_name
from ..pictures.drawing import render
from ..task import NO_LABEL, Split, draw_episodes
from .spaces import sensor_space

METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}
_SPLITS = ("train", "val", "test")
_EPISODE_NUMBERS = 2**62


class Player:
    """A batch of a task, with its results as fresh arrays [env, agent, ...]."""

    def __init__(
        self,
        task: str,
        size: int,
        split: Split,
        expert: bool,
        render_mode: str | None,
        **options: Any,
    ) -> None:
        if split not in _SPLITS:
            raise unknown_name("split", split, _SPLITS)
        if render_mode not in (None, "rgb_array"):
            raise unknown_name("render_mode", str(render_mode), ["rgb_array"])
        if size < 1:
            raise UserError(f"num_envs is {size}; make it at least 1")
        made = make_task({"task": task, **options})
        self.spec = made.spec
        self.batch = made.open(split, size)
        self.batch.adaptive = False  # A seed gives the same episodes whatever came before.
        self.slots = np.arange(size)
        self.running = np.zeros(size, np.bool_)
        self.begun = False
        self._asks_expert = expert
        self._renders = render_mode is not None
        self._episode_count = made.episode_count(split) or _EPISODE_NUMBERS
        self._dtypes = {
            name: sensor_space(sensor).dtype for name, sensor in self.spec.observations.items()
        }
        self._next_episode = 0

    def reset(self, rng: np.random.Generator, seed: int | None) -> None:
        """Training episodes are drawn at random. Held-out ones come in order, from the seed on."""
        self._rng = rng
        if seed is not None:
            self._next_episode = int(seed) % self._episode_count
        self.start(self.slots)
        self.begun = True

    def start(self, slots: np.ndarray) -> None:
        if self.batch.split == "train":
            episodes = draw_episodes(self._rng, len(slots))
        else:
            episodes = (self._next_episode + np.arange(len(slots))) % self._episode_count
            self._next_episode += len(slots)
        self.batch.reset(slots, episodes)
        self.running[slots] = True

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """Step the running episodes. Returns rewards [env, agent], and the slots that ended."""
        slots = np.flatnonzero(self.running)
        ended = self.batch.step(slots, self._checked(actions, slots))
        rewards = np.where(self.running[:, None], self.batch.rewards, 0.0)
        self.running[ended] = False
        return rewards, ended

    def step_lone_episode(self, actions: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """For a batch of one: rewards [agent], and `scores` for the info if the episode ended."""
        if not self.running[0]:
            raise ResetNeeded("no episode is running; call reset()")
        rewards, ended = self.step(actions)
        if not len(ended) or self.batch.interrupted[0]:
            return rewards[0], {}
        scores = {name: values.item() for name, values in self.batch.scores(ended).items()}
        return rewards[0], {"scores": scores}

    def observation(self, index: Any) -> Any:
        """What the agents at `index` of [env, agent] see, as `observation_space` has it."""
        seen = self.batch.observations
        parts = {name: seen[name][index].astype(dtype) for name, dtype in self._dtypes.items()}
        return parts if len(parts) > 1 else parts.popitem()[1]

    def labels(self) -> np.ndarray:
        if not self._asks_expert:
            return np.full_like(self.batch.labels, NO_LABEL)
        return self.batch.expert(np.flatnonzero(self.running)).copy()

    def frame(self, slot: int) -> np.ndarray | None:
        if not self.begun:
            raise ResetNeeded("there is nothing to render yet; call reset()")
        return render(self.batch.picture(slot)) if self._renders else None

    def _checked(self, given: Any, slots: np.ndarray) -> np.ndarray:
        """Kernels trust their input. A finished episode's action is ignored, so it may be any."""
        actions, shape = np.asarray(given), self.batch.labels.shape
        if actions.dtype.kind not in "iu" or actions.size != self.batch.labels.size:
            raise UserError(
                f"step takes {self.batch.labels.size} whole-number action(s), "
                f"not {actions.dtype} of shape {actions.shape}"
            )
        actions = np.array(actions.reshape(shape), np.int64, order="C")
        used, count = actions[slots], len(self.spec.actions)
        if (strays := used[(used < 0) | (used >= count)]).size:
            raise UserError(f"there is no action {strays[0]}; use 0 to {count - 1}")
        return actions
