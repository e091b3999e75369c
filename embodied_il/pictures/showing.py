"""What `bench show` does: plays an episode and writes its pictures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..config import Settings, choose, make_task
from ..errors import UserError
from ..files import replacing
from ..models.player import ActorPlayer
from ..models.policy import Policy
from ..playing import Player, expert_player, reference_player, require_episodes
from ..runs.assessment import split_to_play, task_settings_of
from ..runs.record import RunRecord
from ..runs.runner import torch_threads
from ..runs.weights import load_policy
from ..task import Split, Task
from .episode_pictures import draw_episode, save_animation
from .run_player import WeighingPlayer, imitation_weights_of
from .traces import Weigher, trace_episode
from .weight_map import draw_weight_map, episodes_like, survey


@dataclass(frozen=True)
class Request:
    folder: Path
    split: Split
    episode: int


class Showing:
    """The pictures of one policy in one episode."""

    def __init__(
        self, task_settings: Settings, policy: str, request: Request, named: Settings
    ) -> None:
        self.task: Task[Any] = make_task(task_settings)
        self.episode = request.episode
        self.split = split_to_play(request.split, named)
        count = require_episodes(self.task, self.split) or 2**62
        if not 0 <= self.episode < count:
            raise UserError(
                f"there is no {request.split} episode {self.episode}; choose 0 to {count - 1:,}"
            )
        task = choose(task_settings)["task"]
        self.title = f"{policy} on {task}"
        self._which = f"{request.split} episode {self.episode}"
        self._stem = re.sub(r"[^\w]+", "-", f"{task} {policy} {request.split} {self.episode}")
        self._folder = request.folder

    def episode_pictures(self, player: Player, weigher: Weigher | None = None) -> Iterator[Path]:
        trace = trace_episode(self.task, self.split, self.episode, player, weigher)
        expert = trace_episode(self.task, self.split, self.episode, expert_player)
        title = f"{self.title}, {self._which}"
        yield self._save(draw_episode(title, trace, expert), ".png")
        save_animation(path := self._folder / f"{self._stem}.gif", title, trace, expert)
        yield path

    def weight_map(self, player: WeighingPlayer, count: int) -> Path:
        episodes = episodes_like(self.task, self.split, self.episode, count)
        found = survey(self.task, self.split, episodes, player, player.weigh)
        subtitle = f"{count:,} plays in the scene of {self._which}"
        return self._save(
            draw_weight_map(f"{self.title}: where it imitates", subtitle, found), "-w.png"
        )

    def _save(self, image: Image.Image, ending: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(path := self._folder / (self._stem + ending)) as file:
            image.save(file, "PNG")
        return path


def show_reference(settings: Settings, policy: str, request: Request) -> Iterator[Path]:
    showing = Showing(settings, policy, request, settings)
    return showing.episode_pictures(reference_player(showing.task, policy))


def show_run(
    folder: Path, overrides: Settings, checkpoint: str, map_episodes: int, request: Request
) -> Iterator[Path]:
    """Yields each file once it is written."""
    name = RunRecord.read(folder).settings["routine"]
    name += "" if checkpoint == "100%" else f" at {checkpoint}"
    showing = Showing(task_settings_of(folder, overrides), name, request, overrides)
    actor = load_policy(folder, checkpoint, "cpu", showing.task.spec)
    weights = imitation_weights_of(folder)
    with torch_threads(None, showing.task.spec):
        if weights is None or not isinstance(actor, Policy):
            yield from showing.episode_pictures(ActorPlayer(actor))
            return
        player = WeighingPlayer(actor, weights)
        yield from showing.episode_pictures(player, player.weigh)
        explorer = WeighingPlayer(actor, weights, np.random.default_rng(0))
        yield showing.weight_map(explorer, map_episodes)
