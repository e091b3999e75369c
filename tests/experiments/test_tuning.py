import json
import math
import tomllib

import pytest
from experiments.sweeping import PLUGIN, SMALL
from reports.made_up import bench, refusal

from embodied_il import Range, configure, load_results
from embodied_il.experiments.grid import read_axes
from embodied_il.experiments.tuned_file import save_tuned
from embodied_il.experiments.tuning import Tuning, searches, tune
from embodied_il.runs.record import RunRecord
from embodied_il.scores import Scores


def searched(out, routines, score=lambda settings: 0.0, layer=None, ranges=None, **options):
    """Searches whose runs are scored by a formula. With None, a run fails."""

    def run(jobs):
        for job in jobs:
            if (value := score(job.settings)) is not None:
                job.folder.mkdir(parents=True, exist_ok=True)
                record = RunRecord(
                    run_id=job.run_id, settings=job.settings, inputs={}, family="", finished=True,
                    headline="reward",
                    scores={"100%": {"val": Scores(episodes=1, metrics={"reward": value})}},
                )  # fmt: skip
                (job.folder / "run.json").write_text(record.model_dump_json())

    names = {"task": "poisoned-doors", "routines": routines, "seed": 0, "out": out}
    found = searches(read_axes([names | (layer or {})]), ranges or {}, Tuning(**options))
    tune(found, Tuning(**options), run)
    return found


def tried(search, name):
    return [trial.values[name] for trial in search.trials]


def test_tuning_stays_off_the_test_split_resumes_and_writes_settings_for_runs(tmp_path, capsys):
    command = ["tune", *SMALL, "--routines", "ppo", "advisor", "--jobs", 1, "--out", tmp_path]
    first = json.loads(bench(capsys, *command, "--trials", 6, "--json"))
    trials = load_results(tmp_path)
    assert trials.routine.value_counts().to_dict() == {"ppo": 6, "advisor": 6}
    assert not any(column.startswith("test/") for column in trials)
    for best in first["best"]:
        own = trials[trials.routine == best["routine"]]
        assert best["score"] == own["val/reward@100%"].max()
    assert json.loads(bench(capsys, *command, "--trials", 6, "--json")) == first
    assert load_results(tmp_path).equals(trials)

    tuned = tomllib.loads((tmp_path / "tuned.toml").read_text())
    config = configure(tuned, {"task": "poisoned-doors", "routine": "advisor"})
    assert first["best"][1]["settings"] == {
        "lr": config.training.lr,
        "alpha": config.routine_options.alpha,
    }
    sweep = ["sweep", *SMALL, "--routines", "ppo", "--config", tmp_path / "tuned.toml"]
    assert "3 to run" in bench(capsys, *sweep, "--dry-run", "--out", tmp_path)


def test_tpe_closes_in_on_the_best_value_and_passes_over_failures(tmp_path):
    def score(settings):
        return None if settings["lr"] > 5e-3 else -abs(math.log(settings["lr"] / 1e-3))

    (search,) = searched(tmp_path, ["ppo"], score, trials=25)
    assert search.best()[0]["lr"] == pytest.approx(1e-3, rel=0.15)
    # A factor of 2 either way is 40% of the range.
    assert sum(5e-4 < lr < 2e-3 for lr in tried(search, "lr")[10:]) >= 10


def test_more_trials_extend_a_search(tmp_path):
    short, long = (searched(tmp_path, ["advisor"], lambda s: s["lr"], trials=n)[0] for n in (6, 9))
    assert tried(long, "lr")[:6] == tried(short, "lr")


def test_the_first_trials_cover_the_range_alike_for_every_routine(tmp_path):
    ppo, staged = searched(tmp_path, ["ppo", "bc-then-ppo"], trials=5)
    assert tried(ppo, "lr") == tried(staged, "lr")
    assert sorted(int((split - 0.1) / 0.16) for split in tried(staged, "split")) == [0, 1, 2, 3, 4]


def test_the_papers_search_shares_its_draws_over_the_papers_ranges(tmp_path):
    ppo, staged = searched(tmp_path, ["ppo", "dagger-then-advisor"], search="paper", trials=50)
    rates = sorted(tried(ppo, "lr"))
    assert tried(ppo, "lr") == tried(staged, "lr")
    assert 1e-4 <= rates[0] < 3e-4 and 2e-3 < rates[25] < 3e-2 and 0.15 < rates[-1] <= 0.5
    assert set(tried(staged, "alpha")) == {4, 8, 16, 32}


def test_a_plugins_options_are_tuned_by_their_declared_ranges(tmp_path):
    (search,) = searched(tmp_path, ["knobs"], layer={"plugin": PLUGIN}, trials=7)
    assert set(tried(search, "flavour")) == {"sweet", "sour"}
    assert all(isinstance(knob, int) and 1 <= knob <= 100 for knob in tried(search, "knob"))


def test_one_value_fixes_an_option_and_several_or_a_range_free_one(tmp_path):
    layer, ranges = {"lr": 0.01, "width": [16, 32]}, {"clip": Range(0.3, 0.4)}
    (search,) = searched(tmp_path, ["ppo"], layer=layer, ranges=ranges, trials=4)
    runs = [trial.jobs[0].settings for trial in search.trials]
    assert {(run["lr"], run["width"]) for run in runs} == {(0.01, 16), (0.01, 32)}
    assert all(0.3 <= run["clip"] <= 0.4 for run in runs)


def test_a_trial_has_a_fifth_of_the_steps_and_is_a_mean_over_seeds(tmp_path):
    (search,) = searched(tmp_path, ["ppo"], lambda s: s["seed"], {"seed": [0, 1]}, trials=1)
    full = configure({"task": "poisoned-doors", "routine": "ppo"}).training.steps
    assert [job.steps for job in search.trials[0].jobs] == [full / 5] * 2
    assert search.best()[1] == 0.5


def test_saving_keeps_the_settings_of_other_routines(tmp_path):
    save_tuned(
        file := tmp_path / "tuned.toml", {("maze", "ppo"): {"lr": 1}, ("maze", "bc"): {"lr": 2}}
    )
    save_tuned(file, {("maze", 'a."b"'): {"lr": 3}, ("maze", "bc"): {"lr": 4}})
    assert tomllib.loads(file.read_text()) == {
        "maze": {"ppo": {"lr": 1}, "bc": {"lr": 4}, 'a."b"': {"lr": 3}}
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--trials", "0"], "--trials 0"),
        (["--range", "lr=1:0"], "low < high"),
        (["--range", "gamma=0.5:2"], "--gamma 2"),
        (["--range", "rate=1:2"], "unknown setting 'rate'"),
        (["--wrong-labels", "0", "0.5"], "cannot be tuned"),
        (["--lr", "0.1"], "every setting is fixed"),
        (["--threads", "many"], "--threads many"),
        (["--save", "mine.toml"], "was not written by"),
    ],
)
def test_a_mistake_is_named_before_any_trial(tmp_path, capsys, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text("# Mine\nlr = 1\n")
    assert cause in refusal(capsys, "tune", *SMALL, "--routines", "ppo", *flags)
    assert not (tmp_path / "runs").exists()
