"""Cooperative navigation: agents that each see part of the world spread out over landmarks."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

from embodied_il.spec import Spec, Vector
from embodied_il.task import Batch, Picture, Split, Task, TaskOptions

from . import coopnav_kernels as kernels
from .tuned import tuned_settings

MPE2_ACTIONS = np.array([0, 2, 1, 4, 3])
"""mpe2's number for each of our actions."""

PAPER_EPISODES = 1000
_PAPER_SEED = 10

_PIXELS = 480
_PLAN_REACH = 1.5
_FLOOR, _UNSEEN = (246, 244, 239), (28, 30, 36)
_LANDMARK, _AGENT = (60, 170, 105), (120, 132, 150)
_LANDMARK_RADIUS = 0.06


class CoopNavOptions(TaskOptions):
    agents: int = Field(3, ge=1, le=64)
    """How many agents there are, and how many landmarks."""
    view_radius: float = Field(1.6, gt=0)
    """An agent sees what is nearer than this. Everything starts in a square of side 2."""
    integration: Literal["paper", "mpe2"] = "paper"
    """The paper updates velocity and then position; mpe2 moves first, with the old velocity."""


class CoopNav(Task[CoopNavOptions]):
    """Agents with a limited view spread out to cover as many landmarks, without colliding."""

    options_type = CoopNavOptions
    evaluation_slots = 1024

    @property
    def spec(self) -> Spec:
        agents = self.options.agents
        return Spec(
            observations={"view": Vector((4 * agents + 2,))},
            actions=("none", "+x", "-x", "+y", "-y"),
            max_steps=kernels.STEPS,
            timeout_is_terminal=True,
            agents=agents,
            privileged=kernels.CRITIC_FEATURES_PER_AGENT * agents + 1,
            # With three agents, training sees (score + 15) / 50.
            reward_shift=agents**2 * (1 + 2 * agents / 9),
            reward_scale=27 / 50 / agents**3,
        )

    def open(self, split: Split, size: int) -> Batch:
        return CoopNavBatch(self, split, size)

    def defaults(self) -> Mapping[str, Any]:
        return {
            "steps": 1_500_000,
            "envs": 64,
            "rollout": kernels.STEPS,
            "epochs": 1,
            "minibatches": 4,
            "lr": 7e-3,
            "gamma": 0.9,
            "gae_lambda": 0.4,
            "entropy_weight": 0.0,
            "encoder": "products",
            "core": "gru",
            "width": 64,
            "critic": "central",
            "alpha": 2.0,
            **tuned_settings("coopnav"),
        }


def paper_starts(agents: int) -> np.ndarray:
    """The authors' evaluation episodes: [(agents, landmarks), episode, agent, 2].

    The test split begins with them, so that sampling does not set our scores apart from theirs.
    """
    draws = np.random.RandomState(_PAPER_SEED).uniform(-1, 1, (PAPER_EPISODES, 2, agents, 2))
    return draws.swapaxes(0, 1)


class CoopNavBatch(Batch):
    def __init__(self, task: Task[Any], split: Split, size: int) -> None:
        super().__init__(task, split, size)
        self.options: CoopNavOptions = task.options
        points = (size, self.spec.agents, 2)
        self.positions = self.remember(np.zeros(points))
        self.velocities = self.remember(np.zeros(points))
        self.landmarks = self.remember(np.zeros(points))
        self._world = (self.positions, self.velocities, self.landmarks)
        self.targets = self.remember(np.zeros((size, self.spec.agents), np.int64))
        self._team = tuple(range(self.spec.agents))
        self._position_first = self.options.integration == "mpe2"
        self._paper_starts = paper_starts(self.spec.agents) if split in ("test", "given") else None

    def start(self, slots: np.ndarray) -> None:
        kernels.scatter(slots, self.keys, *self._world)
        if self._paper_starts is not None:
            listed = slots[self.episodes[slots] < PAPER_EPISODES]
            starts = self._paper_starts[:, self.episodes[listed]]
            self.positions[listed], self.landmarks[listed] = starts
        self.observe(slots)

    def advance(self, slots: np.ndarray, actions: np.ndarray) -> None:
        kernels.move(slots, actions, self._position_first, *self._world, self.rewards)
        self.observe(slots, stepping=True)

    def observe(self, slots: np.ndarray, stepping: bool = False) -> None:
        """Derive all else from the world's arrays. `stepping` is true within `advance`."""
        kernels.observe(
            slots, self.steps, stepping, self.options.view_radius, self._team, *self._world,
            self.targets, self.observations["view"], self.privileged,
        )  # fmt: skip

    def advise(self, slots: np.ndarray) -> None:
        kernels.advise(slots, self._position_first, *self._world, self.targets, self.labels)

    def picture(self, slot: int) -> Picture:
        agents, sight = self.spec.agents, self.options.view_radius
        plan = _draw(_PLAN_REACH, _FLOOR, [(self.landmarks[slot], _LANDMARK_RADIUS, _LANDMARK)])

        offsets = self.observations["view"][slot, 0, 4:].reshape(-1, 2)
        landmarks, others = (part[part.any(axis=1)] for part in np.split(offsets, [agents]))
        centre = np.zeros((1, 2))
        discs = [
            (centre, sight, _FLOOR),
            (np.vstack([centre, others]), kernels.AGENT_RADIUS, _AGENT),
            (landmarks, _LANDMARK_RADIUS, _LANDMARK),
        ]
        view = _draw(min(sight, 2 * _PLAN_REACH), _UNSEEN, discs)
        radius = kernels.AGENT_RADIUS / _PLAN_REACH * _PIXELS / 2
        return Picture(plan, self.poses(slot), view, radius)

    def poses(self, slot: int) -> np.ndarray:
        headings = np.full(self.spec.agents, np.nan)
        return np.column_stack([_pixels(self.positions[slot], _PLAN_REACH), headings])


Colour = tuple[int, int, int]


def _pixels(points: np.ndarray, reach: float) -> np.ndarray:
    """Columns and rows in a picture of the square within `reach` of the origin."""
    return (points * [1, -1] / reach + 1) * _PIXELS / 2


def _draw(
    reach: float, ground: Colour, discs: list[tuple[np.ndarray, float, Colour]]
) -> np.ndarray:
    """Groups of discs (centres, radius, colour), drawn at twice the size for smooth edges."""
    image = Image.new("RGB", (2 * _PIXELS, 2 * _PIXELS), ground)
    pen = ImageDraw.Draw(image)
    for centres, radius, colour in discs:
        for centre in 2 * _pixels(centres, reach):
            half = radius / reach * _PIXELS
            pen.ellipse([*(centre - half), *(centre + half)], fill=colour)
    return np.asarray(image.reduce(2))
