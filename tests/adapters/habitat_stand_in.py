"""A plug-in that lets the real habitat-lab run without habitat-sim, on our mesh engine.

The environment variable HABITAT_STAND_IN names a fault: black, hole, lost or hasty.
"""

import functools
import importlib.util
import math
import os
import sys
import types
from importlib.machinery import ModuleSpec
from pathlib import Path

import numpy as np
import quaternion

from embodied_il_tasks.indoor.frames import from_habitat, habitat_heading
from embodied_il_tasks.indoor.navigator import Navigator
from embodied_il_tasks.indoor.navmesh import read_navmesh


def module(name, **members):
    if name not in sys.modules:
        sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None))
        vars(sys.modules[name]).update(members)
    return sys.modules[name]


module("habitat.sims.habitat_simulator.object_state_machine", ObjectStateMachine=object)
module("habitat.tasks.rearrange", __path__=[], _try_register_rearrange_task=lambda: None)
module("habitat.tasks.rearrange.rearrange_sim", add_perf_timing_func=lambda: lambda f: f)
module("habitat.core.batch_rendering.env_batch_renderer", EnvBatchRenderer=object)

import habitat  # noqa: E402
from habitat.config.default import get_agent_config  # noqa: E402
from habitat.core.simulator import AgentState, SensorSuite  # noqa: E402

# habitat-lab has chosen its imports by now. Only its follower is left, which needs one exception.
errors = module("habitat_sim.errors", GreedyFollowerError=type("FollowerError", (Exception,), {}))
module("habitat_sim", errors=errors)

STOP, FORWARD, LEFT, RIGHT = range(4)


def told(word):
    return os.environ.get("HABITAT_STAND_IN") == word


@functools.cache
def navigator(scene):
    return Navigator(read_navmesh(Path(scene).with_suffix(".navmesh")))


@habitat.registry.register_simulator(name="Sim-v0")
class MeshSimulator(habitat.Simulator):
    sensor_suite = SensorSuite([])
    action_space = None

    def __init__(self, config):
        self.habitat_config = config
        self.cameras = {
            key.removesuffix("_sensor"): (camera.height, camera.width)
            for key, camera in get_agent_config(config).sim_sensors.items()
        }
        self.turn, self.stride = math.radians(config.turn_angle), config.forward_step_size

    def seed(self, seed):
        pass

    def step_physics(self, seconds):
        pass

    def reconfigure(self, config, episode=None):
        self.habitat_config, self.mesh = config, navigator(config.scene)

    def reset(self):
        agent = get_agent_config(self.habitat_config)
        self.place = self.snap(list(agent.start_position))
        self.heading = float(habitat_heading(list(agent.start_rotation)))
        return self.frames(self.heading)

    def step(self, action):
        if action == FORWARD:
            self.place = self.moved(self.heading)
        self.heading += self.turn * ((action == LEFT) - (action == RIGHT))
        return self.frames(self.heading)

    def get_agent_state(self, agent_id=0):
        position = np.array([self.place.x, self.place.z, -self.place.y])
        rotation = quaternion.from_rotation_vector([0, self.heading - math.pi / 2, 0])
        return AgentState(position, rotation)

    def get_observations_at(self, position, rotation):
        return self.frames(habitat_heading(rotation))

    def geodesic_distance(self, start, ends, episode=None):
        goal = self.snap(ends[0])
        return self.mesh.distance(self.place, goal) if goal else math.inf

    def make_greedy_follower(self, agent_id, goal_radius, **keys):
        return types.SimpleNamespace(next_action_along=self.follow)

    def follow(self, position):
        if told("lost"):
            raise errors.GreedyFollowerError
        if told("hasty"):
            return STOP
        goal = self.snap(position)
        turns = min(
            sorted(range(-18, 18), key=abs),
            key=lambda n: self.mesh.distance(self.moved(self.heading + n * self.turn), goal),
        )
        return FORWARD if turns == 0 else LEFT if turns > 0 else RIGHT

    def snap(self, position):
        return self.mesh.snap(from_habitat(position))

    def moved(self, heading):
        dx, dy = self.stride * math.cos(heading), self.stride * math.sin(heading)
        return self.mesh.move(self.place, dx, dy)

    def frames(self, heading):
        lit = not (told("black") or (told("hole") and math.sin(heading) > 0))
        pixels = {"rgb": np.uint8([200, 100, 50]), "depth": np.float32([0.2])}
        return {
            name: np.tile(pixels[name] * lit, (*size, 1)) for name, size in self.cameras.items()
        }
