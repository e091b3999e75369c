"""The figures of results/README.md."""

from pathlib import Path

from matplotlib import colormaps
from matplotlib.colors import to_hex
from result_tables import FEATURED, RESULTS, lighthouse_lengths

from embodied_il.files import write_text
from embodied_il.reports.charts import Chart, draw, learning_curves
from embodied_il.reports.estimates import Estimate
from embodied_il.reports.tables import TableOptions, chosen_runs

_PALETTE = map(to_hex, colormaps["tab10"](range(10)))
_COLOURS = dict(zip([*FEATURED, "dagger-then-ppo"], _PALETTE, strict=False))


def save(folder: Path) -> None:
    runs = chosen_runs([RESULTS], TableOptions(routines=FEATURED, budget="100%"))
    charts = {
        chart.title: chart for chart in learning_curves(runs, "test") if chart.axis == "steps"
    }
    folder.mkdir(exist_ok=True)
    for name, chart in (charts | {"lighthouse": _lighthouse()}).items():
        write_text(folder / f"{name}.svg", draw(chart, _COLOURS, legend=True))


def _lighthouse() -> Chart:
    series: dict[str, list[tuple[float, Estimate]]] = {}
    for (view_radius, expert_radius, routine), lengths in lighthouse_lengths():
        if view_radius == 1:
            quartiles = Estimate(*lengths.quantile([0.5, 0.25, 0.75]), len(lengths))
            series.setdefault(routine, []).append((expert_radius, quartiles))
    return Chart("lighthouse, view radius 1", "expert's radius", "median test length", series)
