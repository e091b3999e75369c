"""Turns finished runs into a table of estimates."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from ..config import validate
from ..errors import UserError, unknown_name
from ..options import Options
from ..registry import BUILTIN
from ..scores import describe_counts
from ..suite import Published, paper_suite
from . import estimates
from .estimates import Estimate
from .finished import Run
from .grouping import Column, Groups, Row, group_runs, scores_of
from .plain_files import read_published
from .sources import Source, read_runs

if TYPE_CHECKING:
    import pandas as pd

TIDY_COLUMNS = (
    "task", "routine", "budget", "checkpoint", "metric", "value", "low", "high", "n", "best",
    "row", "family", "variant", "backend", "steps", "split",
)  # fmt: skip
SPLIT_NAMES = {"test": "test", "val": "validation"}


class TableOptions(Options):
    tasks: tuple[str, ...] = ()
    """Only these tasks."""
    routines: tuple[str, ...] = ()
    """Only these routines."""
    budget: Literal["10%", "100%"] | None = None
    """Only runs of this size."""
    metric: str | None = None
    """What to show in place of each task's headline metric."""
    split: Literal["test", "val"] | None = None
    """Whose scores to show: by default test, or val if no run was tested."""
    rows: Literal["routine", "family", "paper"] = "routine"
    """Every routine, each family's best on validation, or the rows of the paper's table."""
    best_of: int | None = Field(None, ge=1)
    """Take a routine's runs as trials, and show the expected best of this many."""
    paper: bool = False
    """Add the paper's numbers."""
    published: Path | None = None
    """Add the numbers in a CSV with a routine column and a column for each task."""


@dataclass(frozen=True)
class Cell:
    routine: str
    estimate: Estimate


@dataclass
class Line:
    title: str
    family: str
    kind: Literal["trained", "reference", "published"]
    routine: str
    """Empty for a family, whose routine may differ from cell to cell."""
    cells: dict[Column, Cell]
    best_in: set[Column] = field(default_factory=set)


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: list[Line]
    notes: list[str]
    split: str
    best_of: int | None

    def tidy(self) -> list[dict[str, Any]]:
        """A record for every cell. A missing one has no value, and n is 0."""
        records = []
        for column in self.columns:
            shared = asdict(column) | {"split": self.split}
            for line in self.lines:
                cell = line.cells.get(column, Cell(line.routine, Estimate(None)))
                names = {"routine": cell.routine, "row": line.title, "family": line.family}
                best = {"best": column in line.best_in}
                records.append(shared | names | best | vars(cell.estimate))
        return records


def results_table(*sources: Source, **options: Any) -> "pd.DataFrame":
    """`bench table --format csv` as a DataFrame. The options are that command's."""
    import pandas as pd

    if strangers := sorted(options.keys() - TableOptions.model_fields.keys()):
        raise unknown_name("option", strangers[0], TableOptions.model_fields)
    checked = validate(TableOptions, options)
    table = make_table(chosen_runs(sources, checked), checked)
    frame = pd.DataFrame(table.tidy(), columns=list(TIDY_COLUMNS))
    return frame.astype({"value": float, "low": float, "high": float})


def chosen_runs(sources: Sequence[Source], options: TableOptions) -> list[Run]:
    runs = read_runs(sources, options.metric)
    if not runs:
        names = ", ".join(map(str, sources))
        raise UserError(f"{names}: holds no finished runs; make some with `bench sweep`")
    for kind, wanted in (("task", options.tasks), ("routine", options.routines)):
        known = {getattr(run, kind) for run in runs}
        if strangers := sorted(set(wanted) - known):
            raise unknown_name(kind, strangers[0], known)
    return [
        run
        for run in runs
        if run.task in (options.tasks or [run.task])
        and (run.is_reference or run.routine in (options.routines or [run.routine]))
        and (run.is_reference or options.budget in (None, run.record.settings["budget"]))
    ]


def shown_split(runs: Sequence[Run], options: TableOptions) -> str:
    trained = [run for run in runs if not run.is_reference] or runs
    return options.split or ("test" if any(run.has_scores("test") for run in trained) else "val")


def shown_groups(runs: Sequence[Run], options: TableOptions) -> Groups:
    split = shown_split(runs, options)
    groups = group_runs(runs, split, options.metric, as_trials=options.best_of is not None)
    if not groups.cells:
        wanted = f"{SPLIT_NAMES[split]} {options.metric or 'scores'}"
        raise UserError(
            f"none of the chosen runs has {wanted}; change --metric, --split or --budget"
        )
    return groups


def make_table(runs: Sequence[Run], options: TableOptions) -> Table:
    split, groups = shown_split(runs, options), shown_groups(runs, options)
    columns = list(groups.cells)
    lines = _routine_lines(groups, split, options.best_of)
    references = [line for row, line in lines.items() if row.is_reference]
    trained = {row: line for row, line in lines.items() if not row.is_reference}
    titles = paper_suite().paper_rows if options.rows == "paper" else {}
    picks: list[str] = []
    if options.rows == "family":
        shown, picks = _family_lines(groups, trained, options.best_of)
    else:
        shown = [line for row, line in trained.items() if not titles or row.routine in titles]
        for line in shown:
            line.title = line.title.replace(line.routine, titles.get(line.routine, line.routine), 1)
    if titles and not shown:
        raise UserError(f"--rows paper needs runs of {', '.join(titles)}; use --rows routine")
    if options.best_of is None:
        _mark_best(shown, groups)
    else:
        _require_enough_trials(shown, options.best_of)
    notes = [_method_note(split, options.best_of), *_backend_note(columns), *picks]
    notes += _episode_notes(groups, split)
    published = []
    if options.paper:
        published += _published_lines(paper_suite().published, "paper", columns, dict(titles))
        notes.append(paper_suite().published_note)
    if options.published:
        published += _published_lines(read_published(options.published), "published", columns, {})
        notes.append(f"(published): from {options.published.name}.")
    return Table(columns, [*shown, *references, *published], notes, split, options.best_of)


def _estimate(scores: list[float], best_of: int | None) -> Estimate:
    if best_of is None:
        return estimates.mean_with_interval(scores)
    return estimates.best_of(scores, [best_of])[0]


def _routine_lines(groups: Groups, split: str, best_of: int | None) -> dict[Row, Line]:
    lines = {
        row: Line(
            row.title, row.family, "reference" if row.is_reference else "trained", row.routine, {}
        )
        for row in groups.rows
    }
    for column, cells in groups.cells.items():
        for row, runs in cells.items():
            estimate = _estimate(
                scores_of(runs, column, split), None if row.is_reference else best_of
            )
            lines[row].cells[column] = Cell(row.routine, estimate)
    return lines


def _family_lines(
    groups: Groups, trained: dict[Row, Line], best_of: int | None
) -> tuple[list[Line], list[str]]:
    """Each cell is that of the member with the best validation score. Also says which it was."""
    if not all(row.family for row in trained):
        raise UserError("some of these runs have no family; use --rows routine")
    lines = {row.family: Line(row.family, row.family, "trained", "", {}) for row in trained}
    picks: dict[str, list[str]] = {family: [] for family in lines}
    for column, cells in groups.cells.items():
        members: dict[str, list[Row]] = {}
        for row in cells:
            if row in trained and trained[row].cells[column].estimate.value is not None:
                members.setdefault(row.family, []).append(row)
        for family, rows in members.items():
            pick = rows[0]
            if len(rows) > 1:
                rows.sort(key=lambda row: row.title)
                scores = [_on_validation(cells[row], column, best_of) for row in rows]
                pick = rows[scores.index(max(scores))]
            lines[family].cells[column] = trained[pick].cells[column]
            picks[family].append(f"{pick.title} on {column.title} {column.moment}")
    sizes = [row.family for row in trained]
    notes = [
        f"{family}, best on validation: {'; '.join(chosen)}."
        for family, chosen in picks.items()
        if sizes.count(family) > 1
    ]
    return list(lines.values()), notes


def _on_validation(runs: list[Run], column: Column, best_of: int | None) -> float:
    scores = scores_of(runs, column, "val")
    if len(scores) < len(runs):
        raise UserError(
            f"a family's best is picked on validation scores, which {runs[0].routine} lacks;"
            " use --rows routine"
        )
    return _estimate(scores, best_of).value or 0.0


def _mark_best(lines: list[Line], groups: Groups) -> None:
    for column, cells in groups.cells.items():
        # For other metrics, such as length, there is no telling whether more is better.
        if column.metric in ("reward", "success", next(iter(cells.values()))[0].record.headline):
            rivals = [line for line in lines if column in line.cells]
            for index in estimates.leaders([line.cells[column].estimate for line in rivals]):
                rivals[index].best_in.add(column)


def _require_enough_trials(lines: list[Line], best_of: int) -> None:
    most = max((cell.estimate.n for line in lines for cell in line.cells.values()), default=0)
    if most < best_of:
        raise UserError(
            f"--best-of {best_of}: no routine has more than {most} trials; ask for fewer"
        )


def _published_lines(
    numbers: Iterable[Published], label: str, columns: list[Column], titles: dict[str, str]
) -> list[Line]:
    lines: dict[str, Line] = {}
    for number in numbers:
        name = f"{number.routine} ({label})"
        title = f"{titles.get(number.routine, number.routine)} ({label})"
        line = lines.setdefault(name, Line(title, "", "published", name, {}))
        for column in columns:
            place = (column.task, column.budget, column.checkpoint, column.metric)
            if place == (number.task, "100%", number.checkpoint, number.metric or column.metric):
                line.cells[column] = Cell(name, Estimate(number.value))
    if not (filled := [line for line in lines.values() if line.cells]):
        raise UserError(f"--{label}: it has no number for this table's columns; leave it out")
    return filled


def _method_note(split: str, best_of: int | None) -> str:
    episodes = f"on {SPLIT_NAMES[split]} episodes"
    if best_of is None:
        return f"Mean {episodes} ± 95% interval (seeds)."
    return f"Expected best of {best_of} trials {episodes} [bootstrap quartiles] (trials)."


def _episode_notes(groups: Groups, split: str) -> list[str]:
    """What a reader must know of a column's episodes: uneven counts, leaks, those left out."""
    notes = []
    for column, cells in groups.cells.items():
        records = (run.record for runs in cells.values() for run in runs)
        found = [record.scores.get("100%", {}).get(split) for record in records]
        scored = [scores for scores in found if scores]
        if len(sizes := sorted({scores.episodes for scores in scored})) > 1:
            notes.append(
                f"{column.title}: runs played from {sizes[0]:,} to {sizes[-1]:,} episodes."
            )
        if leaks := [(s.seen_in_training, s.episodes) for s in scored if s.seen_in_training]:
            seen, played = max(leaks)
            notes.append(
                f"{column.title}: {seen:,} of {played:,} episodes are also training episodes."
            )
        if skipped := [scores.skipped for scores in scored if scores.skipped]:
            most = max(skipped, key=lambda counts: sum(counts.values()))
            notes.append(f"{column.title}: episodes left out: {describe_counts(most)}.")
    return list(dict.fromkeys(notes))


def _backend_note(columns: list[Column]) -> list[str]:
    backends = {column.backend for column in columns}
    if backends == {BUILTIN}:
        return ["Scores are from the built-in simulators."]
    return []
