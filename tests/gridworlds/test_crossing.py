from collections import Counter

import networkx as nx
import numpy as np
import pytest
from gridworlds.playing import act, make_task, play, started
from minigrid.core.grid import Grid
from minigrid.core.world_object import Goal, Lava, Wall
from minigrid.envs import CrossingEnv
from scipy import stats

from embodied_il_tasks.gridworlds import layouts
from embodied_il_tasks.gridworlds.layouts import FORWARD, GOAL, LAVA, LEFT, RIGHT, TOGGLE, WALL

# Size, crossings and step limit, as in the paper.
CROSSINGS = {
    "lava-crossing": (25, 10, 2500),
    "wall-crossing": (25, 10, 2500),
    "lava-corrupt": (15, 7, 900),
    "wall-corrupt": (25, 10, 2500),
    "lava-faulty-switch": (9, 4, 324),
    "wall-faulty-switch": (15, 7, 900),
    "lava-once-switch": (15, 7, 900),
    "wall-once-switch": (25, 10, 2500),
}
ONE = np.arange(1)


def minigrid_on(grid):
    env = CrossingEnv(size=len(grid))
    env.reset(seed=0)
    env.grid = Grid(len(grid), len(grid))
    for number, thing in {WALL: Wall, LAVA: Lava, GOAL: Goal}.items():
        for x, y in np.argwhere(grid == number):
            env.grid.set(x, y, thing())
    return env


def minigrid_layouts(size, crossings, count):
    env = CrossingEnv(size=size, num_crossings=crossings)
    env.reset(seed=0)
    for _ in range(count):
        env._gen_grid(size, size)
        yield np.reshape([c.encode()[0] if c else 1 for c in env.grid.grid], (size, size)).T


def view_of(batch):
    return batch.observations["view"][0, 0]


@pytest.mark.parametrize("name", CROSSINGS)
def test_observations_rewards_and_endings_are_those_of_minigrid(name):
    batch, _ = started(make_task(name), 1)
    rng = np.random.default_rng(0)
    steps, endings = 0, Counter()
    while steps < 3000 or not endings[True]:
        batch.reset(ONE, ONE + endings.total())
        env = minigrid_on(batch.grids[0])
        lit, ended = "switch" not in name, False
        wandering = rng.choice([0.1, 0.5, 0.8])
        np.testing.assert_array_equal(view_of(batch), env.gen_obs()["image"] * lit)
        while not ended:
            action = batch.expert(ONE)[0, 0]
            if rng.random() < wandering:
                action = rng.integers(len(batch.spec.actions))
            ended = act(batch, action)
            toggled = action == TOGGLE
            seen, reward, *over, _ = env.step(env.actions.toggle if toggled else action)
            lit = toggled if "faulty" in name else lit or toggled
            assert np.array_equal(view_of(batch), seen["image"] * lit)
            assert abs(batch.rewards[0, 0] - reward) < 1e-12
            assert ended == batch.terminated[0] == any(over)
            steps += 1
        assert batch.scores(ONE)["success"] == (reward > 0)
        endings[reward > 0] += 1
    assert endings[False] or "wall" in name


@pytest.mark.parametrize("name", CROSSINGS)
def test_sizes_and_limits_are_those_of_the_paper(name):
    size, crossings, limit = CROSSINGS[name]
    batch, _ = started(make_task(name), 1)
    inside = batch.grids[0, 1:-1, 1:-1] == (LAVA if "lava" in name else WALL)
    rivers = (inside.sum(axis=0) == size - 3).sum() + (inside.sum(axis=1) == size - 3).sum()
    assert (len(batch.grids[0]), rivers) == (size, crossings)
    while not act(batch, LEFT):
        pass
    assert (batch.steps[0], batch.returns[0]) == (limit, 0)
    assert batch.terminated[0]


def test_small_layouts_are_each_as_likely_as_in_minigrid():
    grid = np.empty((7, 7), np.uint8)
    ours = Counter()
    for key in range(20_000):
        layouts.draw_layout(key, 3, LAVA, (0, layouts.SHARES), grid)
        ours[grid.tobytes()] += 1
    theirs = Counter(grid.astype(np.uint8).tobytes() for grid in minigrid_layouts(7, 3, 4000))
    assert set(ours) == set(theirs)
    table = [[ours[layout], theirs[layout]] for layout in ours]
    assert stats.chi2_contingency(table).pvalue > 0.01


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_split_has_lava_in_each_cell_as_often_as_minigrid(split):
    ours = started(make_task("lava-corrupt"), 4000, split)[0].grids == LAVA
    theirs = np.array(list(minigrid_layouts(15, 7, 1000))) == LAVA
    standard_error = 0.5 * np.sqrt(1 / len(ours) + 1 / len(theirs))
    assert np.abs(ours.mean(axis=0) - theirs.mean(axis=0)).max() < 4 * standard_error


def test_no_layout_is_in_two_splits_even_on_the_smallest_grid():
    task = make_task("lava-faulty-switch")
    found = [
        {grid.tobytes() for grid in started(task, 5000, split)[0].grids}
        for split in ("train", "val", "test")
    ]
    assert min(map(len, found)) > 40
    assert len(set.union(*found)) == sum(map(len, found))


def pose_graph(grid):
    """As in AllenAct, each pose in turn is joined to those before it. This order breaks ties."""
    graph = nx.DiGraph()
    for x, y in np.argwhere(np.isin(grid, [layouts.EMPTY, GOAL])).tolist():
        for heading, (dx, dy) in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
            pose = x, y, heading
            left, right = ((x, y, (heading + turn) % 4) for turn in (-1, 1))
            graph.add_node(pose)
            for start, action, end in [
                ((x - dx, y - dy, heading), FORWARD, pose),
                (pose, FORWARD, (x + dx, y + dy, heading)),
                (pose, LEFT, left), (left, RIGHT, pose),
                (pose, RIGHT, right), (right, LEFT, pose),
            ]:  # fmt: skip
                if start in graph and end in graph:
                    graph.add_edge(start, end, action=action)
            if grid[x, y] == GOAL:
                graph.add_edge(pose, "goal")
    return graph


def fewest_actions(grid):
    return nx.shortest_path_length(pose_graph(grid), (1, 1, 0), "goal") - 1


@pytest.mark.parametrize("name", ["lava-once-switch", "wall-faulty-switch"])
def test_the_expert_takes_as_few_actions_as_networkx_finds_so_it_never_toggles(name):
    task = make_task(name)
    scores = play(task, 10)
    assert scores["success"].all()
    assert list(scores["length"]) == [fewest_actions(grid) for grid in started(task, 10)[0].grids]


@pytest.mark.parametrize("name", ["lava-faulty-switch", "wall-faulty-switch", "wall-crossing"])
def test_of_equally_short_ways_the_expert_takes_the_one_that_networkx_finds(name):
    batch, _ = started(make_task(name), 4)
    for slot, grid in enumerate(batch.grids):
        graph = pose_graph(grid)
        for pose in nx.ancestors(graph, "goal") - set(graph.predecessors("goal")):
            batch.state[slot, :3] = pose
            step = graph.edges[nx.shortest_path(graph, pose, "goal")[:2]]
            assert batch.expert(ONE + slot)[slot, 0] == step["action"]


@pytest.mark.parametrize(("name", "within"), [("lava-corrupt", 10), ("wall-corrupt", 15)])
def test_labels_are_uniform_from_the_first_moment_near_the_goal_on(name, within):
    task = make_task(name)
    batch, _ = started(task, 1)
    for _ in range(fewest_actions(batch.grids[0]) - within + 1):
        act(batch, batch.expert(ONE)[0, 0])
    x, y, heading = batch.state[0, :3]
    assert batch.distances[0, x, y, heading] == within - 1
    labels = Counter()
    for _ in range(800):  # Spinning leads away from the goal, and the expert does not recover.
        labels[batch.expert(ONE)[0, 0]] += 1
        act(batch, LEFT)
    assert set(labels) == {LEFT, RIGHT, FORWARD}
    assert stats.chisquare(list(labels.values())).pvalue > 0.001


def fail_in_lava(batch, idle_steps):
    """Spin, then follow the expert until there is lava ahead."""
    for _ in range(idle_steps):
        act(batch, LEFT)
    ended = False
    while not ended:
        ended = act(batch, FORWARD if view_of(batch)[3, 5, 0] == LAVA else batch.expert(ONE)[0, 0])
    assert batch.returns[0] == 0


def keeps_its_layout(batch):
    before = batch.grids.copy()
    batch.reset(ONE, batch.episodes + 1)
    return np.array_equal(before, batch.grids)


def test_training_repeats_a_failed_layout_until_it_has_had_1000_steps():
    batch, _ = started(make_task("lava-crossing"), 1, "train")
    fail_in_lava(batch, idle_steps=600)
    assert keeps_its_layout(batch)
    fail_in_lava(batch, idle_steps=400)
    assert not keeps_its_layout(batch)


def test_a_solved_or_abandoned_layout_is_not_repeated():
    batch, _ = started(make_task("lava-crossing"), 1, "train")
    while not act(batch, batch.expert(ONE)[0, 0]):
        pass
    assert not keeps_its_layout(batch)
    act(batch, LEFT)
    assert not keeps_its_layout(batch)


@pytest.mark.parametrize("split", ["val", "test"])
def test_evaluation_never_repeats_a_layout(split):
    batch, _ = started(make_task("lava-crossing"), 1, split)
    fail_in_lava(batch, idle_steps=0)
    assert not keeps_its_layout(batch)
