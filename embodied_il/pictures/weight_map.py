"""A map of w over a scene: where the student can imitate the expert, and where it cannot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter

from ..playing import Player, play
from ..task import Batch, Split, Task
from .drawing import PlanDrawing
from .sheet import PLAN_SIDE, Sheet, weight_colours
from .traces import Weigher

_EPISODES_SEARCHED, _SEARCHED_AT_ONCE = 50_000, 500
_PLANS_MERGED = 9
_LEAST_BLUR, _MOST_BLUR = 0.008, 0.025
"""As shares of the plan's longer side."""
_REACH = 1.5
"""How many blurs from a visited place the colour goes."""


@dataclass(frozen=True)
class Survey:
    plan: np.ndarray
    places: np.ndarray
    """[sample, 2]: column and row in `plan`."""
    weights: np.ndarray
    stride: float
    """The usual length of a move, in pixels of `plan`."""


def episodes_like(task: Task[Any], split: Split, episode: int, count: int) -> np.ndarray:
    """`count` episodes in the scene of `episode`. Where a task has no scenes, that one again."""
    scene = task.episode_details(split, np.array([episode])).get("scene")
    found = [episode]
    end = min(task.episode_count(split) or _EPISODES_SEARCHED, _EPISODES_SEARCHED)
    for first in range(0, end, _SEARCHED_AT_ONCE):
        if scene is None or len(found) >= count:
            break
        numbers = np.arange(first, min(first + _SEARCHED_AT_ONCE, end))
        alike = np.asarray(task.episode_details(split, numbers)["scene"]) == scene[0]
        found += numbers[alike & (numbers != episode)].tolist()
    return np.resize(found, count)


def survey(
    task: Task[Any], split: Split, episodes: np.ndarray, player: Player, weigher: Weigher
) -> Survey:
    plans: list[np.ndarray] = []
    places, weights, moves = [], [], [np.zeros(1)]
    size = min(len(episodes), task.evaluation_slots)
    previous = np.zeros((size, task.spec.agents, 2))

    def watched(batch: Batch, slots: np.ndarray) -> np.ndarray:
        plans.extend(batch.picture(slot).plan for slot in slots[: _PLANS_MERGED * (not plans)])
        here = np.array([batch.poses(slot)[:, :2] for slot in slots])
        moves.append(
            np.linalg.norm(here - previous[slots], axis=-1)[batch.steps[slots] > 0].ravel()
        )
        previous[slots] = here
        actions = player(batch, slots)
        places.append(here.reshape(-1, 2))
        weights.append(weigher(batch, slots, actions).ravel())
        return actions

    with task.open(split, size) as batch:
        for _ in play(batch, episodes, watched):
            pass
    lengths = np.concatenate(moves)
    return Survey(
        # The median keeps the scene and drops each episode's own goal.
        plan=np.median(plans, axis=0).astype(np.uint8),
        places=np.concatenate(places),
        weights=np.concatenate(weights),
        stride=float(np.median(lengths[lengths > 0])) if lengths.any() else 0.0,
    )


def smooth(found: Survey) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of the plan: the mean w near it, and from 0 to 1 whether agents came near."""
    height, width, _ = found.plan.shape
    side = max(height, width)
    blur = np.clip(0.5 * found.stride, _LEAST_BLUR * side, _MOST_BLUR * side)
    columns, rows = found.places.T
    bins = [np.arange(height + 1), np.arange(width + 1)]
    visits, totals = (
        np.histogram2d(rows, columns, bins, weights=values)[0] for values in (None, found.weights)
    )
    means = gaussian_filter(totals, blur) / np.maximum(gaussian_filter(visits, blur), 1e-12)
    return means, np.clip((_REACH * blur - distance_transform_edt(visits == 0)) / 2, 0, 1)


def draw_weight_map(title: str, subtitle: str, found: Survey) -> Image.Image:
    weights, presence = smooth(found)
    # Walls are dark, so they stay on top of the colour.
    lightness = found.plan.max(axis=-1) / 255
    opacity = (0.9 * presence * np.clip(4 * lightness - 2.6, 0, 1))[..., None]
    tinted = found.plan * (1 - opacity) + weight_colours(weights) * opacity
    sheet = Sheet(title, subtitle, PlanDrawing(tinted.astype(np.uint8), PLAN_SIDE).finish())
    sheet.next_footer_block()
    sheet.add_weight_scale("Mean w where the agent went")
    sheet.next_footer_block()
    sheet.add_text(f"Over all {len(found.weights):,} steps: {found.weights.mean():.2f}")
    return sheet.finish()
