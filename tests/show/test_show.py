import math

import numpy as np
import pytest
import torch
from gridworlds.playing import make_task, started
from PIL import Image

import embodied_il
from embodied_il.cli.main import main
from embodied_il.models.player import ActorPlayer
from embodied_il.models.policy import Heads
from embodied_il.pictures.drawing import INK, PlanDrawing
from embodied_il.pictures.episode_pictures import EXPERT_PATH, draw_episode
from embodied_il.pictures.run_player import WeighingPlayer, imitation_weights_of
from embodied_il.pictures.sheet import weight_colours
from embodied_il.pictures.traces import MOST_FRAMES, Trace, trace_episode
from embodied_il.pictures.weight_map import Survey, episodes_like, smooth, survey
from embodied_il.playing import expert_player, random_player
from embodied_il.task import Picture

BLANK = np.full((100, 200, 3), 250, np.uint8)


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    def train(task, routine, **settings):
        out = tmp_path_factory.getbasetemp() / "show-runs"
        tiny = {"steps": 200, "envs": 4, "rollout": 5, "val_episodes": 1, "test_episodes": 3}
        names = {"task": task, "routine": routine, "out": out, "val_points": 0, "minibatches": 1}
        return embodied_il.run(names | tiny | settings).folder

    return train


def show(capsys, *arguments):
    assert main(["show", *map(str, arguments)]) == 0
    return [Image.open(path) for path in capsys.readouterr().out.splitlines()]


def pixels_of(image, colour):
    return (np.asarray(image.convert("RGB")) == colour).all(axis=-1)


@pytest.mark.parametrize("task", ["coopnav", "poisoned-doors"])
def test_an_advisor_run_gets_a_picture_an_animation_and_a_map(task, train, capsys):
    folder = train(task, "advisor")
    still, animation, weight_map = show(capsys, folder, "--episode", 2, "--map-episodes", 8)
    assert [still.format, animation.format, weight_map.format] == ["PNG", "GIF", "PNG"]
    assert still.filename == str(folder / "pictures" / f"{task}-advisor-test-2.png")
    assert pixels_of(still, EXPERT_PATH).sum() > 1000
    evaluated = np.genfromtxt(folder / "episodes-100.csv", delimiter=",", names=True)
    assert animation.n_frames == evaluated["length"][2] + 1


def test_a_run_without_w_gets_no_map_and_checkpoints_get_their_own_files(train, capsys, tmp_path):
    folder = train("poisoned-doors", "ppo")
    for checkpoint in ("10%", "100%"):
        assert len(show(capsys, folder, "--checkpoint", checkpoint, "--out", tmp_path)) == 2
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("task", ["pointnav", "objectnav"])
def test_the_expert_can_be_shown_without_a_run(task, capsys, tmp_path):
    _, animation = show(capsys, "--task", task, "--policy", "expert", "--out", tmp_path)
    assert animation.n_frames > 5


def test_the_episode_shown_is_the_one_that_was_evaluated_and_w_has_the_runs_alpha(train):
    folder, task = train("coopnav", "advisor", alpha=3), make_task("coopnav")
    policy = embodied_il.load_policy(folder)
    player = WeighingPlayer(policy, imitation_weights_of(folder))
    trace = trace_episode(task, "test", 0, player, player.weigh)
    evaluated = np.genfromtxt(folder / "episodes-100.csv", delimiter=",", names=True)
    assert trace.scores["reward"] == pytest.approx(evaluated["reward"][0])

    batch, slots = started(task, 1)
    plain = ActorPlayer(policy)
    for weights in trace.weights:
        actions = plain(batch, slots)
        chances = torch.softmax(Heads.of(plain.outputs).auxiliary_logits, -1).numpy()
        expected = chances[np.arange(3), batch.expert(slots)[0]] ** 3
        np.testing.assert_allclose(weights, expected, rtol=1e-4)
        batch.step(slots, actions)


def test_each_step_of_the_path_has_the_colour_of_its_own_w():
    poses = np.array([[[x, 50, np.nan]] for x in (20, 100, 180)])
    pictures = {step: Picture(BLANK, pose) for step, pose in enumerate(poses)}
    trace = Trace(poses, np.array([[0.0], [1.0]]), pictures, {"reward": 0.0})
    image = draw_episode("title", trace, trace).crop((0, 0, 660, 380))
    low, high = (np.nonzero(pixels_of(image, weight_colours(w)))[1] for w in (0.0, 1.0))
    assert min(len(low), len(high)) > 500
    assert low.max() <= high.min() + 1


@pytest.mark.parametrize(("heading", "way"), [(0, (0, 1)), (math.pi / 2, (-1, 0))])
def test_the_arrowhead_points_along_the_heading(heading, way):
    drawing = PlanDrawing(BLANK, 200)
    drawing.agents(Picture(BLANK, np.array([[100, 50, heading]]), radius=40))
    inked = pixels_of(drawing.finish(), INK)
    (row, column), (down, right) = (50, 100), way
    assert inked[row + 24 * down, column + 24 * right]
    assert not inked[row - 24 * down, column - 24 * right]


@pytest.mark.parametrize("task", ["pointnav", "coopnav", "lighthouse", "wall-crossing"])
def test_quick_poses_are_those_of_the_picture(task):
    batch, slots = started(make_task(task), 2)
    for _ in range(3):
        batch.step(slots, expert_player(batch, slots))
        np.testing.assert_allclose(batch.poses(1), batch.picture(1).poses)


def test_a_crossing_is_drawn_with_the_agent_heading_where_it_then_moves():
    trace = trace_episode(make_task("lava-once-switch"), "test", 0, expert_player)
    moves, headings = np.diff(trace.poses[:, 0, :2], axis=0), trace.poses[:-1, 0, 2]
    ahead = np.column_stack([np.cos(headings), -np.sin(headings)])
    moved = moves.any(axis=1)
    np.testing.assert_allclose(np.sign(moves[moved]), ahead[moved], atol=1e-9)
    floor = trace.pictures[0].plan[tuple(trace.poses[:-1, 0, 1::-1].astype(int).T)]
    assert len(np.unique(floor, axis=0)) == 1


def test_a_long_episode_keeps_every_pose_but_few_frames():
    trace = trace_episode(make_task("wall-faulty-switch"), "test", 0, lambda b, _: b.labels * 0)
    assert len(trace.poses) == 901
    assert MOST_FRAMES / 2 <= len(trace.pictures) <= MOST_FRAMES
    assert (min(trace.pictures), max(trace.pictures)) == (0, 900)


def test_the_map_has_the_mean_w_where_agents_went_and_nothing_elsewhere():
    places = np.array([[30.5, 20.5]] * 4 + [[150.5, 80.5]])
    means, presence = smooth(Survey(BLANK, places, np.array([0, 0, 0, 1, 0.9]), stride=8))
    assert (means[20, 30], means[80, 150]) == pytest.approx((0.25, 0.9))
    assert (presence[20, 30], presence[80, 150], presence[50, 100]) == (1, 1, 0)


def test_a_map_takes_different_episodes_of_one_scene_or_else_repeats_the_episode():
    task = make_task("pointnav")
    episodes = episodes_like(task, "test", 7, 20)
    assert len(set(episodes)) == 20
    assert len(set(task.episode_details("test", np.append(episodes, 7))["scene"])) == 1
    assert episodes_like(make_task("lava-corrupt"), "test", 7, 3).tolist() == [7, 7, 7]


def test_a_survey_pairs_each_place_with_its_own_w():
    def column_of_each_agent(batch, slots, _):
        return np.array([batch.poses(slot)[:, 0] for slot in slots])

    task = make_task("coopnav")
    task.evaluation_slots = 2
    found = survey(task, "test", np.arange(3), random_player, column_of_each_agent)
    assert len(found.weights) == 3 * 25 * 3
    assert np.array_equal(found.places[:, 0], found.weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a run's folder or --policy"),
        (["no-such-run"], "no-such-run: not a run's folder"),
        (["--task", "coopnav", "--policy", "expret"], "did you mean 'expert'"),
        (["--task", "coopnav", "--policy", "expert", "--episode", "-1"], "no test episode -1"),
        (["--task", "coopnav", "--policy", "expert", "--map-episodes", "99999"], "at most 20,000"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, message, capsys, tmp_path):
    assert main(["show", *arguments, "--out", str(tmp_path / "pictures")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())
