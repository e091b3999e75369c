import json

import pytest
from experiments.sweeping import SMALL
from reports.made_up import bench, refusal

from embodied_il import configure, registry
from embodied_il.experiments.grid import read_axes
from embodied_il.experiments.plan import estimate_seconds, make_plan, sweep_jobs
from embodied_il.runs.identity import new_record
from embodied_il.suite import paper_suite

DOORS = {"tasks": ["poisoned-doors"], "seeds": [0]}


def planned(*layers, references=False):
    return sweep_jobs(read_axes(layers), references)


def test_the_default_sweep_is_three_tasks_and_fifteen_routines(tmp_path, capsys):
    counts = json.loads(bench(capsys, "sweep", "--dry-run", "--json", "--out", tmp_path / "runs"))
    assert (counts["runs"], counts["to_run"], counts["references"]) == (135, 135, 6)
    assert not (tmp_path / "runs").exists()


def test_the_suite_names_installed_routines_and_their_families():
    suite = paper_suite()
    assert len(set(suite.routines) & set(registry.routines.names())) == 15
    for routine, family in suite.paper_rows.items():
        assert (
            configure({"task": "poisoned-doors", "routine": routine}).make_routine().family
            == family
        )


def test_an_option_is_swept_only_where_it_exists():
    jobs = planned(DOORS | {"routines": ["ppo", "advisor"], "alpha": [4, 8]})
    assert [(j.settings["routine"], j.settings.get("alpha")) for j in jobs] == [
        ("ppo", None), ("advisor", 4), ("advisor", 8),
    ]  # fmt: skip


def test_a_value_spelt_in_two_ways_is_one_run():
    assert len(planned(DOORS | {"routines": ["ppo", "ppo"], "steps": ["20k", 20000]})) == 1


def test_a_sweeps_run_is_the_run_that_bench_run_makes():
    (job,) = planned(DOORS | {"routine": "advisor"})
    config = configure({"task": "poisoned-doors", "routine": "advisor"})
    assert job.run_id == new_record(config, config.make_task()).run_id


def test_references_are_made_once_for_each_variant_of_a_task():
    layer = DOORS | {"routines": ["ppo", "bc"], "lr": [0.1, 0.2], "wrong_labels": [0, 0.5]}
    references = [job for job in planned(layer, references=True) if not job.steps]
    assert sorted((j.settings["routine"], j.settings["wrong_labels"]) for j in references) == [
        ("expert", 0), ("expert", 0.5), ("random", 0), ("random", 0.5),
    ]  # fmt: skip
    assert all(job.steps for job in planned(layer | {"test_episodes": 0}, references=True))


@pytest.mark.parametrize("prefix, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_file_gives_axes_and_tables_and_flags_win(tmp_path, capsys, prefix, ending):
    lines = [
        'tasks = ["poisoned-doors"]', 'routines = ["ppo", "advisor"]', "seeds = [0, 1]",
        'budgets = ["10%", "100%"]', "[poisoned-doors.advisor]", "alpha = [4, 16]",
    ]  # fmt: skip
    (file := tmp_path / "sweep.toml").write_bytes((prefix + ending.join(lines)).encode())
    command = ["sweep", "--config", file, "--dry-run", "--out", tmp_path]
    assert "12 runs" in bench(capsys, *command)
    assert "4 runs" in bench(capsys, *command, "--seeds", 7, "--alpha", 2)


def test_an_option_in_the_table_of_a_routine_without_it_is_refused(tmp_path, capsys):
    (file := tmp_path / "sweep.toml").write_text("[ppo]\nalpha = 4\n")
    message = refusal(capsys, "sweep", *SMALL, "--routines", "ppo", "advisor", "--config", file)
    assert "alpha is set for a task or routine that has no such option" in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--routines", "advisr"], "did you mean 'advisor'"),
        (["--routines", "ppo", "--alpha", "4"], "--alpha"),
        (["--lr", "0.1", "-1"], "--lr -1"),
        (["--jobs", "0"], "--jobs 0"),
        (["--gpus", "1"], "needs --launcher slurm"),
        (["--detach"], "needs --launcher slurm"),
        (["--results", "nowhere.csv"], "no such file"),
        (["--out", __file__], "is a file"),
        (["--seeds", *range(100), "--width", *range(1, 101)], "150,000 runs"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, capsys, flags, cause):
    assert cause in refusal(capsys, "sweep", *SMALL, "--out", tmp_path / "runs", *flags)
    assert not (tmp_path / "runs").exists()


def test_the_estimate_uses_the_speed_of_the_routine_or_else_of_the_task():
    def earlier(routine, seconds):
        config = configure({"task": "poisoned-doors", "routine": routine})
        record = new_record(config, config.make_task())
        return record.model_copy(update={"steps": 1000, "training_seconds": seconds})

    plan = make_plan(planned(DOORS | {"routines": ["ppo", "bc"], "steps": 1000}), known=[])
    known = [earlier("ppo", 10), earlier("gail", 30)]
    assert estimate_seconds(plan, known, at_once=1) == (10 + 20, 0)
    assert estimate_seconds(plan, known, at_once=8) == (20, 0)
    assert estimate_seconds(plan, [], at_once=1) == (0.2, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alhpa = [4, 8]", "did you mean 'alpha'"),
        ("[advsor]\nalpha = 4", "did you mean 'advisor'"),
        ("[advisor]\nalpha = 4\nroutines = ['ppo']", "move it above all tables"),
    ],
)
def test_a_mistake_in_a_sweep_file_names_the_file(tmp_path, capsys, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    message = refusal(capsys, "sweep", "--tasks", "poisoned-doors", "--config", path, "--dry-run")
    assert f"{path}: " in message and cause in message
