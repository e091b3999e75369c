"""RoboTHOR's ObjectNav rules over one AI2-THOR, in a worker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import PIL.Image

from embodied_il.simulators.simulator import Moment, Simulator, UnplayableError
from embodied_il.spec import Spec

from ..indoor.classes import TARGETS
from ..indoor.object_goals import ACTIONS, STEP_REWARD, SUCCESS_REWARD
from ..indoor.rays import MAX_DEPTH
from ..indoor.scores import progress, spl
from . import thor_engine
from .listed import BLACK_FRAMES, depth_bytes
from .thor_engine import EngineOptions
from .thor_house import House
from .thor_planner import TURN, Guide


@dataclass(frozen=True)
class Episode:
    """In THOR's own frame and units."""

    scene: str
    target: str
    position: Mapping[str, float]
    yaw: float
    horizon: float
    shortest: float
    """NaN if the file has no path length."""


class ThorSimulator(Simulator):
    def __init__(self, options: EngineOptions, spec: Spec, scenes: Sequence[str], slot: int):
        self._sensors = spec.observations
        depth = "depth" in self._sensors
        self._house = House(thor_engine.start_controller(options, slot, renderDepthImage=depth))
        for scene in scenes:
            thor_engine.require_scene(self._house.controller, scene)

    def reset(self, episode: Episode, seed: int) -> Moment:
        house = self._house
        house.enter(episode.scene)
        if not house.has(episode.target):
            raise UnplayableError("target not in the scene")
        views = house.views(episode.target)
        house.act("SetRandomSeed", seed=seed, renderImage=False, raise_for_failure=True)
        sight = house.teleport(episode.position, episode.yaw, episode.horizon)
        if sight is None:
            raise UnplayableError("teleport failed")

        self._target, self._sight = episode.target, sight
        self._field, self._guide = house.floor.field(list(views)), Guide(house.floor, views)
        self._guide.notice(sight.pose, None, True, self._sees_target)
        self._first_distance = self._distance = self._measure()
        self._shortest = self._distance if math.isnan(episode.shortest) else episode.shortest
        if math.isinf(self._shortest):
            raise UnplayableError("target unreachable")
        self._travelled = 0.0
        return Moment(self._observe(last_action=-1), metrics=self._scores(success=0.0))

    def step(self, actions: Sequence[int]) -> Moment:
        action = ACTIONS[actions[0]]
        gain = 0.0 if action == "End" else self._act(action)
        success = float(action == "End" and self._sees_target)
        reward = STEP_REWARD + gain + SUCCESS_REWARD * success
        return Moment(
            self._observe(actions[0]), reward, action == "End", False, self._scores(success)
        )

    def expert(self) -> list[int | None]:
        action = self._guide.action(self._sight.pose, self._sees_target)
        return [None if action is None else ACTIONS.index(action)]

    def close(self) -> None:
        self._house.controller.stop()

    @property
    def _sees_target(self) -> bool:
        """The one rule for success, and for the expert's End."""
        return self._target in self._sight.visible_types

    def _act(self, action: str) -> float:
        """Gives the geodesic progress, clipped to the distance moved."""
        before, self._sight = self._sight, self._house.act(action)
        self._guide.notice(self._sight.pose, action, self._sight.succeeded, self._sees_target)
        moved = math.dist(before.pose.point, self._sight.pose.point)
        # Only a move counts as travel: a rounding error would spoil a path of length 0.
        moved *= action == "MoveAhead" and self._sight.succeeded
        self._travelled += moved
        earlier, self._distance = self._distance, self._measure()
        gain = earlier - self._distance
        return min(max(gain, -moved), moved) if math.isfinite(gain) else 0.0

    def _measure(self) -> float:
        """Metres to the nearest cell from which the target is visible; infinite with no path."""
        floor, point = self._house.floor, self._sight.pose.point
        if self._sees_target or self._field[floor.nearest(point)] == 0:
            return 0.0
        return float(floor.distances(self._field, point[None])[0])

    def _scores(self, success: float) -> dict[str, float]:
        # A file's lengths are measured on Unity's mesh, so the share covered uses ours alone.
        covered = progress(self._distance, self._first_distance)
        if math.isinf(self._first_distance):
            covered = success
        return {
            "spl": spl(success, self._shortest, self._travelled),
            "soft_spl": spl(covered, self._shortest, self._travelled),
            "success": success,
        }

    def _observe(self, last_action: int) -> dict[str, Any]:
        seen: dict[str, Any] = {
            "target": TARGETS.index(self._target),
            "pitch": self._sight.pose.horizon / TURN,
            "last_action": last_action + 1,
        }
        event = self._sight.event
        if "rgb" in self._sensors:
            seen["rgb"] = self._resized(event.frame, "rgb")
        if "depth" in self._sensors:
            seen["depth"] = depth_bytes(self._resized(event.depth_frame, "depth") / MAX_DEPTH)
        return seen

    def _resized(self, frame: np.ndarray | None, sensor: str) -> np.ndarray:
        if frame is None or not frame.any():
            raise RuntimeError(BLACK_FRAMES)
        picture = PIL.Image.fromarray(np.ascontiguousarray(frame))
        height, width, _ = self._sensors[sensor].shape
        return np.asarray(picture.resize((width, height), PIL.Image.Resampling.BILINEAR))
