"""The report: one HTML page that needs no network and runs no script."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ..files import write_text
from ..suite import paper_suite
from . import charts
from .charts import Chart
from .estimates import chance_to_beat
from .finished import Run
from .formats import lay_out
from .grouping import scores_of
from .tables import TableOptions, make_table, shown_groups, shown_split

_FEW = 8
"""Up to this many rows, the page starts with all of them shown."""


@dataclass(frozen=True)
class Matrix:
    title: str
    names: list[str]
    chances: list[list[float]]


def write_report(
    runs: Sequence[Run], options: TableOptions, page: Path, figures: Path | None = None
) -> None:
    """With `figures`, each chart is also saved in that folder, with a legend."""
    split = shown_split(runs, options)
    tables = {"Scores": make_table(runs, options)}
    if options.rows == "routine" and _families_add_something(runs, split):
        by_family = options.model_copy(update={"rows": "family"})
        tables["Best of each family"] = make_table(runs, by_family)
    learning = list(charts.learning_curves(runs, split))
    searches = list(charts.best_of_curves(runs, options.metric))
    names = sorted({name for chart in [*learning, *searches] for name in chart.series})
    shown = _shown_at_first(names)
    colours = _colours([*shown, *(name for name in names if name not in shown)])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    html = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    ).render(
        run_count=len(runs),
        revisions=sorted({run.record.software.get("revision", "") for run in runs} - {""}),
        tables={heading: lay_out(table, "Bold") for heading, table in tables.items()},
        colours=colours,
        shown=shown,
        learning=learning,
        searches=searches,
        svg=lambda chart: _inline(charts.draw(chart, colours, legend=False)),
        matrices=_matrices(runs, options),
        most_rows=charts.MOST_ROWS,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_text(page, html)
    if figures:
        _save_figures([*learning, *searches], colours, figures)


def _families_add_something(runs: Sequence[Run], split: str) -> bool:
    trained = [run for run in runs if run.has_scores(split) and not run.is_reference]
    families = {run.record.family for run in trained}
    has_choice = len(families) < len({run.routine for run in trained})
    return has_choice and all(run.record.family and run.has_scores("val") for run in trained)


def _shown_at_first(names: list[str]) -> list[str]:
    """Among many, the paper's rows and whatever is not of the suite."""
    suite = paper_suite()
    chosen = [name for name in names if name in suite.paper_rows]
    chosen += [name for name in names if name not in suite.routines]
    return names if len(names) <= _FEW else (chosen or names)[:_FEW]


def _colours(names: list[str]) -> dict[str, str]:
    palette = [to_hex(colormaps["tab10"](index)) for index in range(10)]
    palette += [to_hex(colormaps["tab20b"](index)) for index in (0, 4, 8, 12, 16, 2, 6, 10, 14, 18)]
    return dict(zip(names, itertools.cycle(palette)))


def _inline(svg: str) -> str:
    return svg[svg.index("<svg") :]


def _matrices(runs: Sequence[Run], options: TableOptions) -> list[Matrix]:
    split, groups = shown_split(runs, options), shown_groups(runs, options)
    matrices = []
    for column, cells in groups.cells.items():
        rows = charts.top_rows(cells, column, split)
        samples = [scores_of(cells[row], column, split) for row in rows]
        if len(rows) > 1:
            names = [f"{row.title} ({len(cells[row])})" for row in rows]
            chances = [[chance_to_beat(own, rival) for rival in samples] for own in samples]
            matrices.append(Matrix(f"{column.title} {column.moment}", names, chances))
    return matrices


def _save_figures(drawn: list[Chart], colours: Mapping[str, str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for chart in drawn:
        stem = re.sub(r"\W+", "-", f"{chart.title[:100]} {chart.y_label} by {chart.axis}").strip(
            "-"
        )
        names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        taken.add(name := next(name for name in names if name not in taken))
        write_text(folder / f"{name}.svg", charts.draw(chart, colours, legend=True))
