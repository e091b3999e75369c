"""Learning curves and best-of-k curves: first as numbers, then drawn."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from . import estimates
from .estimates import Estimate
from .finished import Run
from .formats import printable
from .grouping import Column, Row, group_runs, scores_of
from .tables import SPLIT_NAMES

MOST_ROWS = 30
"""A chart or matrix shows this many rows at most: those with the highest means."""

_X_LABELS = {"steps": "environment steps", "labels": "expert labels used", "trials": "trials, k"}
_STYLE = {
    "text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "embodied-il",
    "font.size": 9, "axes.spines.top": False, "axes.spines.right": False,
    "axes.grid": True, "grid.alpha": 0.25,
}  # fmt: skip

Series = Sequence[tuple[float, Estimate]]


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    """`steps`, `labels`, `trials`, or the label of any other x-axis."""
    y_label: str
    series: dict[str, Series]


def top_rows(cells: Mapping[Row, list[Run]], column: Column, split: str) -> list[Row]:
    means = {
        row: np.mean(scores_of(runs, column, split))
        for row, runs in cells.items()
        if not row.is_reference
    }
    return sorted(means, key=lambda row: (-means[row], row.title))[:MOST_ROWS]


def final_title(column: Column) -> str:
    return column.title if column.budget == "100%" else f"{column.title}, {column.moment}"


def learning_curves(runs: Sequence[Run], split: str) -> Iterator[Chart]:
    groups = group_runs(runs, split, None, as_trials=False)
    for column, cells in groups.cells.items():
        if column.checkpoint != "100%":
            continue
        curves = {row.title: _mean_curve(cells[row]) for row in top_rows(cells, column, split)}
        by_steps = {name: [(x, y) for x, _, y in curve] for name, curve in curves.items()}
        by_labels = {name: [(x, y) for _, x, y in curve if x] for name, curve in curves.items()}
        title, y_label = final_title(column), f"validation {column.metric}"
        for chart in (
            Chart(title, "steps", y_label, {name: s for name, s in by_steps.items() if s}),
            Chart(title, "labels", y_label, {name: s for name, s in by_labels.items() if s}),
        ):
            if chart.series:
                yield chart


def best_of_curves(runs: Sequence[Run], metric: str | None) -> Iterator[Chart]:
    """Tested runs give test scores, and the rest, such as tuning trials, validation scores."""
    for split, name in SPLIT_NAMES.items():
        own = [run for run in runs if run.has_scores("test") == (split == "test")]
        for column, cells in group_runs(own, split, metric, as_trials=True).cells.items():
            series = {
                row.title: _best_of_series(scores_of(cells[row], column, split))
                for row in top_rows(cells, column, split)
                if column.checkpoint == "100%" and len(cells[row]) > 1
            }
            if series:
                yield Chart(final_title(column), "trials", f"best {name} {column.metric}", series)


def draw(chart: Chart, colours: Mapping[str, str], legend: bool) -> str:
    """An SVG. Without a legend, the marks of the n-th name in `colours` have ids `series-n-…`."""
    numbers = {name: number for number, name in enumerate(colours)}
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7.2 if legend else 5.2, 3.4), layout="constrained")
        axes = figure.subplots()
        handles = []
        for name, series in chart.series.items():
            x, y, low, high = np.array([(x, e.value, e.low, e.high) for x, e in series], float).T
            colour, mark = colours[name], f"series-{numbers[name]}-"
            handles += axes.plot(x, y, ".-", color=colour, markersize=3, gid=f"{mark}line")
            band = axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            band.set_gid(f"{mark}band")
        # A band over two seeds can be many times as wide as the curves are high.
        means = [
            e.value for series in chart.series.values() for _, e in series if e.value is not None
        ]
        if margin := (max(means) - min(means)) * 0.15:
            axes.set_ylim(min(means) - margin, max(means) + margin)
        axes.set(xlabel=_X_LABELS.get(chart.axis, chart.axis), ylabel=printable(chart.y_label))
        axes.set_xlim(left=1 if chart.axis == "trials" else 0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if legend:
            axes.set_title(printable(chart.title))
            figure.legend(
                handles, list(map(printable, chart.series)), loc="outside right upper", fontsize=7
            )
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return svg.getvalue()


def _mean_curve(runs: list[Run]) -> list[tuple[int, float, Estimate]]:
    """Steps, mean labels and the estimate over seeds, at the steps that every seed has."""
    curves = [{steps: (labels, y) for steps, labels, y in run.curve()} for run in runs]
    points = []
    for steps in sorted(set.intersection(*map(set, curves))):
        labels, scores = zip(*(curve[steps] for curve in curves), strict=True)
        points.append((steps, float(np.mean(labels)), estimates.mean_with_interval(scores)))
    return points


def _best_of_series(scores: list[float]) -> Series:
    counts = np.unique(np.linspace(1, len(scores), 50).round().astype(int)).tolist()
    return list(zip(counts, estimates.best_of(scores, counts), strict=True))
