"""The Markdown tables of README.md and results/README.md."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.typing import SeriesGroupBy
from scipy.stats import ttest_ind

from embodied_il import load_results
from embodied_il.reports.formats import FORMATS, MISSING
from embodied_il.reports.grouping import MOMENTS
from embodied_il.reports.sources import read_runs
from embodied_il.reports.tables import TableOptions, chosen_runs, make_table
from embodied_il_baselines.escort import EscortOptions
from embodied_il_baselines.paper import GRIDWORLDS, SUITE

RESULTS = Path(__file__).parents[1] / "results"
FEATURED = (*SUITE.paper_rows, "escort")

_PUBLISHED = {(cell.task, cell.routine, cell.checkpoint): cell.value for cell in SUITE.published}

# Medians of the authors' runs, by view radius and expert radius.
_LIGHTHOUSE_ROUTINES = ("bc", "ppo", "dagger-then-ppo", "advisor")
_LIGHTHOUSE_LENGTHS = {
    (1, 1): (73, 206, 73, 72),
    (1, 15): (420, 206, 86, 80),
    (5, 15): (258, 349, 80, 69),
}

_LIKE_RATES = 2.0
_TEST_NOISE = 0.02


def bench_table(folder: str, **options: Any) -> str:
    chosen = TableOptions(**options)
    return FORMATS["markdown"](make_table(chosen_runs([RESULTS / folder], chosen), chosen))


def claims() -> str:
    rows = []
    for task, moment, scores in _headline_columns():
        rivals = [name for name in SUITE.paper_rows if name != "advisor"]
        rival = max(rivals, key=lambda name: scores[name].mean())
        lead = ttest_ind(scores["advisor"], scores[rival], equal_var=False).confidence_interval()
        papers_lead = MISSING
        if moment != "10% budget":
            paper = {name: _PUBLISHED[task, name, moment[1:]] for name in SUITE.paper_rows}
            papers_lead = f"{_scale(task) * (paper.pop('advisor') - max(paper.values())):+.1f}"
        means = [scores[name].mean() for name in SUITE.routines if name in scores]
        place = 1 + sum(mean > scores["advisor"].mean() for mean in means)
        verdict = "yes" if lead.low > 0 else "no" if lead.high < 0 else "within the noise"
        middle, margin = (lead.high + lead.low) / 2, (lead.high - lead.low) / 2
        rows.append([
            f"{task} {moment}", f"`{rival}`", f"{middle:+.1f} ± {margin:.1f}", papers_lead, verdict,
            f"{place} of {len(means)}",
        ])  # fmt: skip
    header = ["Column", "Best other row", "ADVISOR's lead", "In the paper", "First?", "Place"]
    return _markdown(header, rows)


def escort_targets() -> str:
    rows = []
    for task, moment, scores in _headline_columns():
        rival = max(scores.keys() & SUITE.routines, key=lambda name: scores[name].mean())
        ours, theirs = scores["escort"].mean(), scores[rival].mean()
        rows.append([f"{task} {moment}", ours, f"`{rival}` ({len(scores[rival])})", theirs])
    runs = [run for run in read_runs([RESULTS]) if run.record.settings.get("budget") == "100%"]
    for task in SUITE.tasks:
        ours, theirs = (
            _scale(task)
            * statistics.mean(
                min(run.curve(), key=lambda point: abs(point[0] - share * run.record.steps))[2]
                for run in runs
                if (run.task, run.routine) == (task, routine)
            )
            for routine, share in (("escort", 0.5), ("advisor", 1.0))
        )
        rows.append([f"{task} half way, on validation", ours, "`advisor` at the end", theirs])
    return _markdown(
        ["Column", "`escort`", "To match (seeds)", "Its score", ""],
        (
            [name, f"{ours:.1f}", rival, f"{theirs:.1f}", "met" if ours >= theirs else "missed"]
            for name, ours, rival, theirs in rows
        ),
    )


def gridworlds() -> str:
    rewards = _gridworld_runs().groupby(["routine", "task"])["test/reward@100%"].mean()
    rows = []
    for routine in (*SUITE.routines, "escort"):
        ours = [rewards.get((routine, task)) for task in GRIDWORLDS]
        paper = [_PUBLISHED.get((task, routine, "100%")) for task in GRIDWORLDS]
        for row in (ours, paper):
            row.append(None if None in row else statistics.mean(row))
        cells = (_beside(*pair, digits=2) for pair in zip(ours, paper, strict=True))
        rows.append([f"`{routine}`", *cells])
    return _markdown(["Routine", *GRIDWORLDS, "Mean"], rows)


def outside_the_spread(authors_file: Path) -> str:
    authors = load_results(authors_file)
    rows, compared = [], 0
    for (task, routine), runs in _gridworld_runs().groupby(["task", "routine"]):
        rate, reward = runs.lr.iloc[0], runs["test/reward@100%"].mean()
        alike = authors.lr.between(rate / _LIKE_RATES, rate * _LIKE_RATES)
        theirs = authors[(authors.task == task) & (authors.routine == routine) & alike]
        compared += bool(len(theirs))
        low, high = theirs["test/reward@100%"].agg(["min", "max"])
        if reward < low - _TEST_NOISE or reward > high + _TEST_NOISE:
            spread = f"{low:z.2f} to {high:z.2f} ({len(theirs)})"
            rows.append([task, f"`{routine}`", f"{reward:z.2f}", spread])
    table = _markdown(["Task", "Routine", "Ours", "The authors' range (runs)"], rows)
    return f"{compared - len(rows)} of {compared} cells lie within it. The others:\n\n{table}"


def lighthouse_lengths() -> SeriesGroupBy:
    runs = load_results(RESULTS / "lighthouse").query("family != 'Reference'")
    return runs.groupby(["view_radius", "expert_radius", "routine"])["test/length@100%"]


def lighthouse() -> str:
    routines, rows = [*_LIGHTHOUSE_ROUTINES, "escort"], []
    for radii, medians in lighthouse_lengths().median().unstack().iterrows():
        paper = dict(zip(_LIGHTHOUSE_ROUTINES, _LIGHTHOUSE_LENGTHS.get(radii, ()), strict=False))
        rows.append([*radii, *(_beside(medians[name], paper.get(name), 0) for name in routines)])
    return _markdown(["View radius", "Expert's radius", *(f"`{name}`" for name in routines)], rows)


def ablation() -> str:
    """Each task's cell is of the seeds that its ablation has, so that rows are paired."""
    parts = load_results(RESULTS / "ablation")
    whole = load_results(RESULTS, RESULTS / "gridworlds").query("routine == 'escort'")
    keys = ["task", "budget", "seed"]
    runs = pd.concat([whole.merge(parts[keys].drop_duplicates()), parts], ignore_index=True)
    runs["variant"] = "the whole routine"
    for name, default in EscortOptions():
        changed = runs[name] != default
        runs.loc[changed, "variant"] = [
            f"`--{name.replace('_', '-')} {str(value).lower().removesuffix('.0')}`"
            for value in runs.loc[changed, name]
        ]
    tasks, rows = list(parts.task.unique()), []
    for variant, own in runs.groupby("variant", sort=False):
        cells = []
        for task in tasks:
            chosen = own[own.task == task]
            means = (
                chosen[f"test/{chosen.headline.iloc[0]}@{at}"].mean() for at in ("10%", "100%")
            )
            cells.append(" → ".join(f"{mean:.{0 if abs(mean) > 30 else 2}f}" for mean in means))
        rows.append([variant, *cells])
    seeds = parts.groupby("task").seed.nunique()
    return _markdown(["With", *(f"{task} ({seeds[task]})" for task in tasks)], rows)


def _headline_columns() -> Iterable[tuple[str, str, dict[str, pd.Series]]]:
    """The task, the moment, and each routine's test scores."""
    runs = load_results(RESULTS)
    for task in SUITE.tasks:
        for moment, (budget, checkpoint) in MOMENTS.items():
            own = runs[(runs.task == task) & (runs.budget == budget)]
            scores = _scale(task) * own[f"test/{own.headline.iloc[0]}@{checkpoint}"]
            yield task, moment, dict(iter(scores.groupby(own.routine)))


def _scale(task: str) -> int:
    return 1 if task == "coopnav" else 100


def _gridworld_runs() -> pd.DataFrame:
    return load_results(RESULTS / "gridworlds")


def _beside(ours: float | None, published: float | None, digits: int) -> str:
    own = MISSING if pd.isna(ours) else f"{ours:z.{digits}f}"
    return own if published is None else f"{own} ({published:z.{digits}f})"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)
