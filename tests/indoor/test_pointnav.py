import numpy as np
import pytest
from indoor.support import (
    SLOT,
    act,
    begin,
    play_expert,
    point_episode,
    point_task,
    pointnav,
    room,
    two_storeys,
    wander,
    write_navmesh,
)  # fmt: skip
from scipy.spatial import Delaunay

from embodied_il_tasks.indoor.houses import HOUSES, generate_house
from embodied_il_tasks.indoor.navigator import Navigator
from embodied_il_tasks.indoor.point_goals import FORWARD, LEFT, RIGHT
from embodied_il_tasks.indoor.scores import progress, spl


def test_spl_and_soft_spl_have_their_hand_worked_values():
    assert spl(1.0, 4.0, 5.0) == 0.8
    assert spl(1.0, 4.0, 3.0) == 1
    assert spl(0.0, 4.0, 4.0) == 0
    assert spl(progress(1.0, 4.0), 4.0, 5.0) == pytest.approx(0.75 * 0.8)
    assert progress(6.0, 4.0) == 0


def test_a_place_with_no_known_path_is_no_progress():
    assert progress(np.inf, 4.0) == 0


def test_an_episode_of_no_length_scores_only_if_the_agent_stays():
    assert (spl(1.0, 0.0, 0.0), spl(1.0, 0.0, 0.25), spl(0.0, 0.0, 0.0)) == (1, 0, 0)
    assert (progress(0.0, 0.0), progress(0.25, 0.0)) == (1, 0)


def test_rewards_and_scores_follow_habitats_rules(tmp_path):
    batch = begin(point_task(tmp_path, [point_episode((1, 1, 0), (2.125, 1, 0), heading=180)]))
    assert act(batch, "forward") == pytest.approx(-0.26)
    assert act(batch, *["left"] * 18) == pytest.approx(-0.01)
    assert act(batch, *["forward"] * 5) == pytest.approx(0.24)
    assert act(batch, "stop") == pytest.approx(2.49)
    assert batch.terminated[0]
    scores = {name: values[0] for name, values in batch.scores(SLOT).items()}
    assert scores == pytest.approx(
        {"spl": 0.75, "soft_spl": 0.75 * 8 / 9, "success": 1, "reward": 3.25, "length": 25}
    )


@pytest.mark.parametrize(("distance", "success"), [(0.19, 1), (0.21, 0), (0, 1)])
def test_the_expert_stops_exactly_where_stopping_succeeds(tmp_path, distance, success):
    batch = begin(point_task(tmp_path, [point_episode((1, 1, 0), (1 + distance, 1, 0))]))
    assert (batch.expert(SLOT)[0, 0] == 0) == success
    act(batch, "stop")
    assert batch.scores(SLOT)["spl"] == success


def test_a_goal_straight_overhead_is_not_reached(tmp_path):
    batch = begin(point_task(tmp_path, [point_episode((4, 1, 0), (4, 1, 3))], two_storeys()))
    assert batch.observations["goal"][0, 0, 0] == 0
    act(batch, "stop")
    assert batch.scores(SLOT)["success"] == 0


def test_spl_takes_the_length_that_the_file_stores(tmp_path):
    episode = point_episode((1, 1, 0), (2, 1, 0), length=0.5)
    assert play_expert(begin(point_task(tmp_path, [episode])))[0]["spl"] == pytest.approx(0.5)


def test_standing_still_is_no_progress_even_if_the_stored_length_is_too_long(tmp_path):
    batch = begin(point_task(tmp_path, [point_episode((1, 1, 0), (2, 1, 0), length=2.5)]))
    act(batch, "left")
    assert batch.scores(SLOT)["soft_spl"] == 0
    act(batch, "right", "forward")
    assert batch.scores(SLOT)["soft_spl"] == pytest.approx(0.25)


def test_a_goal_to_the_left_has_a_positive_bearing(tmp_path):
    batch = begin(point_task(tmp_path, [point_episode((1, 1, 0), (1, 3, 0))]))
    assert batch.observations["goal"][0, 0, :3] == pytest.approx([2 / 5, 0, 1], abs=1e-6)
    assert batch.expert(SLOT)[0, 0] == LEFT
    act(batch, "left", "left", "left")
    assert batch.observations["goal"][0, 0, 1] == pytest.approx(0.5)
    assert batch.observations["last_action"][0, 0, 0] == LEFT + 1


def test_the_time_limit_truncates(tmp_path):
    batch = begin(point_task(tmp_path, [point_episode((1, 1, 0), (3, 1, 0))]))
    act(batch, *["left"] * 499)
    assert not batch.truncated[0]
    act(batch, "left")
    assert (batch.truncated[0], batch.terminated[0]) == (True, False)


def test_the_splits_have_enough_houses_and_share_none():
    assert [
        len(HOUSES[name]) >= least for name, least in zip(HOUSES, (400, 50, 100), strict=True)
    ] == [True] * 3
    assert len({seed for seeds in HOUSES.values() for seed in seeds}) == sum(
        map(len, HOUSES.values())
    )
    task, numbers = pointnav(), np.arange(300)
    val, test = (set(task.episode_details(split, numbers)["scene"]) for split in ("val", "test"))
    assert (len(val), len(test), val & test) == (100, 200, set())


@pytest.mark.parametrize("radius", [0.1, 0.175])
def test_no_floor_of_a_house_is_cut_off(radius):
    for seed in range(100):
        assert not Navigator(generate_house(seed, radius)).layout.polygons["island"].any()


def test_generated_episodes_are_no_easier_than_gibsons():
    details = pointnav().episode_details("test", np.arange(1000))
    assert 1 <= details["geodesic"].min() < details["geodesic"].max() <= 30
    assert np.median(details["geodesic"]) >= 5.1
    assert np.median(details["geodesic"] / details["straight"]) >= 1.2


def test_the_expert_solves_generated_houses_without_dithering():
    scores, actions = play_expert(begin(pointnav(), "test", 1000))
    assert scores["success"].mean() >= 0.995
    assert scores["spl"].mean() >= 0.95
    pairs = set(zip(actions[:-1].ravel(), actions[1:].ravel(), strict=True))
    assert (FORWARD, LEFT) in pairs
    assert not pairs & {(LEFT, RIGHT), (RIGHT, LEFT)}


def test_the_expert_finishes_from_wherever_a_student_strays():
    batch = begin(pointnav(), "val", 500)
    for _ in wander(batch, 120):
        pass
    assert play_expert(batch)[0]["success"].all()


def test_the_expert_takes_the_stairs(tmp_path):
    rng = np.random.default_rng(0)
    ends = rng.uniform([0, 0, 0, 0, 0], [6, 2, 6, 2, 360], (200, 5)).tolist()
    episodes = [
        point_episode((x, y, index % 2 * 3), (u, v, 3 - index % 2 * 3), heading)
        for index, (x, y, u, v, heading) in enumerate(ends)
    ]
    scores, _ = play_expert(begin(point_task(tmp_path, episodes, two_storeys()), count=200))
    assert scores["success"].all()
    assert scores["spl"].mean() >= 0.95


@pytest.mark.parametrize("seed", range(3))
def test_the_expert_solves_ragged_and_bumpy_meshes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    points = np.column_stack([rng.uniform(0, 12, (400, 2)), rng.uniform(0, 0.1, 400)])
    points[:, 2] += 0.4 * np.sin(points[:, 0])
    triangles = [one for one in Delaunay(points[:, :2]).simplices if rng.random() > 0.15]
    path = write_navmesh(tmp_path / "a.navmesh", [list(map(tuple, points[t])) for t in triangles])
    scores, _ = play_expert(begin(pointnav(scenes=path), count=400))
    assert scores["success"].mean() >= 0.995
    assert scores["spl"].mean() >= 0.95


def test_the_real_episodes_are_solved_and_no_longer_than_habitats(data):
    task = pointnav(dataset=data / "habitat/pointnav/train/train.json.gz")
    assert (task.episode_count("given"), task.skipped_episodes("given")) == (10_000, {})
    batch = begin(task, count=10_000)
    assert (batch.agents["distance"] - batch.agents["shortest"]).max() < 0.01
    scores, _ = play_expert(batch)
    assert scores["success"].mean() >= 0.995
    assert scores["spl"].mean() >= 0.95


def test_the_goal_follower_crosses_an_open_room_but_not_a_house(bench, tmp_path):
    follow = ("eval", "--task", "pointnav", "--policy", "goal-follower", "--episodes", 50, "--json")
    open_room = write_navmesh(tmp_path / "room.navmesh", room(6, 4))
    assert bench(*follow, "--scenes", open_room)[1]["metrics"]["spl"] > 0.99
    assert bench(*follow)[1]["metrics"]["spl"] < 0.3
