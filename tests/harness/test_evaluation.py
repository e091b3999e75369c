import numpy as np
import pytest
import torch
from harness.support import DOORS

from embodied_il import load_policy, make_task, results_table, run
from embodied_il.acting import sample_actions
from embodied_il.errors import RunError
from embodied_il.evaluation import Examination
from embodied_il.models.player import ActorPlayer
from embodied_il.models.policy import Policy
from embodied_il.playing import expert_player, random_player
from embodied_il.runs.assessment import assess_run
from embodied_il.settings import Model


def outcomes(task, player, slots, episodes=40):
    task.evaluation_slots = slots
    examination = Examination(task, "test", episodes)
    with examination.open() as batch:
        return examination.play(batch, player)


@pytest.mark.parametrize("name", ["poisoned-doors", "coopnav"])
def test_each_episode_is_played_once_with_the_same_result_for_any_batch_size(name):
    task = make_task({"task": name})
    torch.manual_seed(0)
    policy = Policy(task.spec, Model())
    alone, some, all_at_once = (outcomes(task, ActorPlayer(policy), size) for size in (1, 7, 64))
    assert alone.episodes.tolist() == list(range(40))
    assert len(set(alone.metrics["reward"])) > 1
    for other in (some, all_at_once):
        np.testing.assert_equal(other.metrics, alone.metrics)


@pytest.mark.parametrize("routine", ["advisor", "smile", "forward-training", "dagger-aggregate"])
@pytest.mark.parametrize("checkpoint", ["10%", "100%"])
def test_a_saved_policy_scores_what_its_run_recorded(tmp_path, routine, checkpoint):
    result = run(DOORS | {"routine": routine, "out": tmp_path, "test_episodes": 50})
    again = assess_run(result.folder, {}, checkpoint=checkpoint, device="cpu")
    assert again.scores == result.record.scores[checkpoint]["test"]


def test_a_loaded_policy_acts_on_arrays(tmp_path):
    policy = load_policy(run(DOORS | {"out": tmp_path}).folder)
    seen = {"phase": np.zeros((3, 1), np.uint8)}
    first, state = policy.act(seen)
    later, _ = policy.act(seen, state, starts=[True, False, False])
    assert first.sum(1) == pytest.approx(1)
    assert (later == first).all(1).tolist() == [True, False, False]


def test_actions_are_drawn_at_their_chances():
    count = 20_000
    logits = np.tile(np.log(np.float32([0.1, 0.6, 0.3, 9])), (count, 1))
    actions, numbers = np.zeros((count, 1), np.int64), np.arange(count)
    sample_actions(logits, numbers, numbers % 100, numbers // 100, 3, actions)
    assert np.bincount(actions[:, 0]) / count == pytest.approx([0.1, 0.6, 0.3], abs=0.012)


def failing(times):
    """A player under whom the simulator fails in episode 3."""
    left = [times]

    def player(batch, slots):
        advance = type(batch).advance

        def advance_and_fail(slots, actions):
            advance(batch, slots, actions)
            for slot in slots[batch.episodes[slots] == 3][: left[0]]:
                batch.interrupted[slot] = True
                left[0] -= 1

        batch.advance = advance_and_fail
        return random_player(batch, slots)

    return player


def test_an_interrupted_episode_is_replayed_but_not_for_ever():
    task = make_task({"task": "poisoned-doors"})
    np.testing.assert_equal(*(outcomes(task, failing(times), 4).metrics for times in (0, 2)))
    with pytest.raises(RunError, match="episode 3"):
        outcomes(task, failing(100), 4)


def test_an_imperfect_expert_is_wrong_and_silent_at_the_given_rates():
    slots, labels = np.arange(5000), []
    for flaws in ({}, {"wrong_labels": 0.2, "missing_labels": 0.3}):
        with make_task({"task": "coopnav", **flaws}).open("train", len(slots)) as batch:
            batch.reset(slots, slots)
            assert expert_player(batch, slots).min() >= 0
            labels.append(batch.labels)
    true, flawed = labels
    assert (flawed == -1).mean() == pytest.approx(0.3, abs=0.015)
    assert (flawed != true)[flawed != -1].mean() == pytest.approx(0.2, abs=0.015)


def test_eval_says_when_the_task_is_no_longer_the_runs(bench, tmp_path, monkeypatch):
    folder = run(DOORS | {"out": tmp_path}).folder
    assert "changed" not in bench("eval", folder)[2]
    monkeypatch.setattr(type(make_task({"task": DOORS["task"]})), "version", 99)
    assert "changed since this run (task_version)" in bench("eval", folder)[2]


@pytest.mark.parametrize("name", ["val/val.json.gz", "val"])
def test_a_named_split_is_played_whole_and_its_row_names_it(bench, data, tmp_path, name):
    expert = "eval", "--task", "pointnav", "--policy", "expert", "--json"
    named = "--dataset", data / "habitat/pointnav" / name
    assert bench(*expert, *named, "--split", "val")[1]["episodes"] == 100
    bench(*expert, *named, "--out", tmp_path)
    assert f"pointnav ({named[1].name})" in bench("table", tmp_path)[1]


def test_a_scenes_name_stays_text_in_the_episodes_file(monkeypatch):
    task = make_task({"task": "poisoned-doors"})
    monkeypatch.setattr(task, "episode_details", lambda *_: {"scene": np.array(["=1+1"])})
    examination = Examination(task, "test", 1)
    text = examination.as_csv(outcomes(task, expert_player, 1, episodes=1))
    assert text.splitlines() == ["episode,scene,success,reward,length", "0,'=1+1,1.0,2.0,1"]


def test_a_leak_is_found_through_the_run_that_gave_the_first_weights(tmp_path, monkeypatch):
    def hashes_are(train, others):
        monkeypatch.setattr(
            type(make_task({"task": DOORS["task"]})),
            "episode_hashes",
            lambda _, split: np.array(train if split == "train" else others),
        )

    hashes_are([1, 2], [7, 8, 9, 10])
    first = run(DOORS | {"out": tmp_path})
    hashes_are([3, 4], [1, 2, 3, 9])
    second = run(DOORS | {"out": tmp_path, "init_from": first.folder})
    assert second.record.scores["100%"]["test"].seen_in_training == 3
    assert assess_run(second.folder, {}).scores.seen_in_training == 3


def test_eval_says_when_the_named_scenes_are_those_of_training(bench, data, tmp_path):
    own, other = sorted((data / "habitat/scene_datasets/habitat-test-scenes").glob("*.navmesh"))
    folder = run(DOORS | {"task": "pointnav", "scenes": own, "out": tmp_path}).folder
    notices = [bench("eval", folder, "--scenes", scenes)[2] for scenes in (own, other)]
    assert ["trained on these scenes" in notice for notice in notices] == [True, False]


def test_a_run_scored_on_other_episodes_is_a_row_beside_those_trained_there(bench, tmp_path):
    small = DOORS | {"task": "lighthouse", "out": tmp_path / "runs"}
    trained = [run(small | {"seed": seed}).folder for seed in (0, 1)]
    run(small | {"view_radius": 5, "out": tmp_path / "there"})
    there = "--view-radius", 5, "--episodes", DOORS["test_episodes"], "--json"
    scores = [bench("eval", folder, *there)[1]["metrics"]["reward"] for folder in trained]
    for folder in [*trained, *trained]:
        bench("eval", folder, *there, "--out", tmp_path / "there")
    cells = results_table(tmp_path / "there").query("checkpoint == '100%'")
    assert sorted(cells.n) == [1, 2]
    (moved,) = cells[cells.row.str.contains("trained_on")].itertuples()
    assert moved.value == pytest.approx(np.mean(scores))


def test_a_runs_own_test_score_is_not_stored_twice(bench, tmp_path):
    folder = run(DOORS | {"out": tmp_path}).folder
    status, _, message = bench("eval", folder, "--out", tmp_path)
    assert (status, "name other episodes" in message) == (2, True)
