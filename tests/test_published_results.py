"""What results/ and the README publish is what the code gives."""

import importlib
import re
import tomllib
from pathlib import Path

import pytest

from embodied_il import configure, load_results
from embodied_il.reports.sources import read_runs
from embodied_il.runs.identity import new_record

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("render_results")


def test_the_published_tables_are_those_of_the_results_files(script):
    pages = [page.read_text("utf-8") for page in script.PAGES]
    assert set(re.findall("<!-- table: (.*) -->", "".join(pages))) == {*script.TABLES, "spread"}
    assert list(map(script.rendered, script.PAGES)) == pages


def test_the_published_figures_are_those_that_the_script_draws(script, tmp_path):
    """Their bytes depend on matplotlib's version, so this compares the names and the legends."""

    def legends(folder):
        texts = {path.name: path.read_text("utf-8") for path in folder.iterdir()}
        return {name: set(re.findall(">([a-z-]+)</text>", text)) for name, text in texts.items()}

    script.result_figures.save(tmp_path)
    assert legends(tmp_path) == legends(RESULTS / "figures")
    assert all("advisor" in names for names in legends(tmp_path).values())


@pytest.mark.parametrize(
    ("folder", "options"),
    [(".", ["budget"]), ("gridworlds", []), ("lighthouse", ["view_radius", "expert_radius"])],
)
def test_every_published_run_is_what_bench_run_does_by_default(folder, options):
    for run in read_runs([RESULTS / folder]):
        if not run.is_reference:
            names = ["task", "routine", "seed", *options]
            config = configure({name: run.record.settings[name] for name in names})
            assert new_record(config, config.make_task()).run_id == run.record.run_id


def test_every_routine_had_the_same_trials_and_its_defaults_are_the_best_one():
    tuned = tomllib.loads((ROOT / "tasks" / "tuned.toml").read_text("utf-8"))
    trials = load_results(RESULTS / "tuning")
    assert not trials.test_episodes.any()
    for task, runs in load_results(RESULTS).query("family != 'Reference'").groupby("task"):
        own = trials[trials.task == task]
        (count,), (steps,) = set(own.routine.value_counts()), set(own.full_steps)
        assert count >= 6
        assert steps <= 0.2 * runs.full_steps.min()
        for routine in set(runs.routine):
            scores = own[own.routine == routine][f"val/{own.headline.iloc[0]}@100%"]
            winners = own.loc[scores.index[scores == scores.max()], list(tuned[task][routine])]
            assert tuned[task][routine] in winners.to_dict("records")


def test_the_docs_link_to_files_that_exist():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("results/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
