"""Decides which runs may be pooled, and names the columns and rows that result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..csv_text import parse_number
from ..registry import BUILTIN
from ..suite import paper_suite
from .finished import Run

MOMENTS = {"@10%": ("100%", "10%"), "@100%": ("100%", "100%"), "10% budget": ("10%", "100%")}
"""The budget and checkpoint of each of a task's columns."""

Traits = frozenset[tuple[str, str]]
"""Names with their values, as text."""


@dataclass(frozen=True)
class Column:
    task: str
    variant: str
    """What sets it apart from the task's other columns: backend, data, options or steps."""
    backend: str | None
    steps: int | None
    metric: str
    budget: str
    checkpoint: str

    @property
    def title(self) -> str:
        return _titled(self.task, self.variant)

    @property
    def moment(self) -> str:
        return next(name for name, at in MOMENTS.items() if at == (self.budget, self.checkpoint))


@dataclass(frozen=True)
class Row:
    routine: str
    variant: str
    """The settings that set it apart from the routine's other rows."""
    family: str
    is_reference: bool

    @property
    def title(self) -> str:
        return _titled(self.routine, self.variant)


@dataclass(frozen=True)
class Groups:
    rows: list[Row]
    cells: dict[Column, dict[Row, list[Run]]]
    """Runs that differ in seed alone, or in anything about training if they are trials."""


def group_runs(runs: Sequence[Run], split: str, metric: str | None, as_trials: bool) -> Groups:
    """Runs without a score for `split` and `metric` are left out."""
    by_world: dict[Traits, list[Run]] = defaultdict(list)
    for run in runs:
        if run.has_scores(split):
            by_world[_world(run)].append(run)
    contests = {
        world | steps: entrants
        for world, members in by_world.items()
        for steps, entrants in _by_steps(members).items()
    }
    variants = _task_variants(contests)
    columns: dict[Column, list[Run]] = {}
    for traits in sorted(contests, key=lambda traits: _column_order(contests[traits][0], traits)):
        columns |= _columns(contests[traits], variants[traits], split, metric)
    rows = _rows(columns.values(), as_trials)
    cells: dict[Column, dict[Row, list[Run]]] = {column: {} for column in columns}
    for column, entrants in columns.items():
        for run in entrants:
            cells[column].setdefault(rows[run], []).append(run)
    return Groups(_in_order(set(rows.values())), cells)


def scores_of(runs: Iterable[Run], column: Column, split: str) -> list[float]:
    """An untrained policy scores the same at every checkpoint."""
    scores = (
        run.score("100%" if run.is_reference else column.checkpoint, split, column.metric)
        for run in runs
    )
    return [score for score in scores if score is not None]


def _world(run: Run) -> Traits:
    """What fixes the episodes and their rules."""
    return _traits(run, of_world=True)


def _method(run: Run) -> Traits:
    """What fixes the training, but for its length and its seed."""
    return _traits(run, of_world=False)


def _traits(run: Run, of_world: bool) -> Traits:
    record = run.record
    world = record.world_names
    hashes = {name: value[:8] for name, value in record.inputs.items()}
    return frozenset(
        (name, _text(value))
        for values in (record.settings, hashes)
        for name, value in values.items()
        if (name in world) == of_world and name not in ("routine", "seed", "steps", "budget")
    )


def _by_steps(runs: list[Run]) -> dict[Traits, list[Run]]:
    """Untrained policies join the runs of every length."""
    references = [run for run in runs if run.is_reference]
    lengths: dict[Traits, list[Run]] = defaultdict(list)
    for run in runs:
        if not run.is_reference:
            steps = run.record.settings.get("steps")
            lengths[frozenset([("steps", _text(steps))] if steps else [])].append(run)
    return {steps: [*own, *references] for steps, own in lengths.items()} or {frozenset(): runs}


def _task_variants(contests: Mapping[Traits, list[Run]]) -> dict[Traits, str]:
    by_task: dict[str, list[Traits]] = defaultdict(list)
    for traits, runs in contests.items():
        by_task[runs[0].task].append(traits)
    varying = {task: _varying(rivals) for task, rivals in by_task.items()}
    variants = {}
    for traits, (run, *_) in contests.items():
        always = {"backend"} if run.record.settings.get("backend") != BUILTIN else set()
        described = _describe(traits, varying[run.task] | always)
        variants[traits] = ", ".join(filter(None, [*run.data_names.values(), described]))
    return variants


def _columns(
    runs: list[Run], variant: str, split: str, metric: str | None
) -> dict[Column, list[Run]]:
    first = runs[0]
    backend, steps = (first.record.settings.get(name) for name in ("backend", "steps"))
    metric = metric or first.record.headline
    columns = {}
    for budget, checkpoint in [MOMENTS["@100%"]] if first.is_reference else MOMENTS.values():
        column = Column(first.task, variant, backend, steps, metric, budget, checkpoint)
        entrants = [
            run
            for run in runs
            if run.record.settings.get("budget", budget) == budget
            and scores_of([run], column, split)
        ]
        if any(run.is_reference == first.is_reference for run in entrants):
            columns[column] = entrants
    return columns


def _rows(columns: Iterable[list[Run]], as_trials: bool) -> dict[Run, Row]:
    """A row's name has only settings that vary within a column, so tuned runs share a row."""
    methods: dict[Run, Traits] = {}
    varying: dict[str, set[str]] = defaultdict(set)
    families: dict[str, str] = {}
    for entrants in columns:
        rivals: dict[str, set[Traits]] = defaultdict(set)
        for run in entrants:
            if run not in methods:
                methods[run] = frozenset() if as_trials and not run.is_reference else _method(run)
            rivals[run.routine].add(methods[run])
            families[run.routine] = families.get(run.routine) or run.record.family
        for routine, found in rivals.items():
            varying[routine] |= _varying(found)
    return {
        run: Row(
            run.routine,
            _describe(method, varying[run.routine]),
            families[run.routine],
            run.is_reference,
        )
        for run, method in methods.items()
    }


def _varying(rivals: Iterable[Traits]) -> set[str]:
    first, *others = rivals
    return {name for other in others for name, _ in first ^ other}


def _describe(traits: Traits, names: set[str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(traits) if name in names and value)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def _titled(name: str, variant: str) -> str:
    return f"{name} ({variant})" if variant else name


def _column_order(run: Run, traits: Traits) -> tuple[Any, ...]:
    pairs = ", ".join(f"{name}={value}" for name, value in sorted(traits))
    return _place(run.task, paper_suite().tasks), run.task, _natural(pairs)


def _in_order(rows: set[Row]) -> list[Row]:
    """The suite's order. Other routines follow their family, and references come last."""
    routines = paper_suite().routines
    family_places: dict[str, int] = {}
    for row in rows:
        place = _place(row.routine, routines)
        if row.family and place < len(routines):
            family_places[row.family] = max(place, family_places.get(row.family, 0))

    def order(row: Row) -> tuple[Any, ...]:
        own = _place(row.routine, routines)
        place = min(own, family_places.get(row.family, own))
        return row.is_reference, place, own, row.family, row.routine, _natural(row.variant)

    return sorted(rows, key=order)


def _place(name: str, names: Sequence[str]) -> int:
    return names.index(name) if name in names else len(names)


def _natural(variant: str) -> list[tuple[str, float, str]]:
    """A sort key that puts alpha=8 before alpha=16."""
    parts = [part.partition("=") for part in variant.split(", ")]
    return [(name, parse_number(value) or 0.0, value) for name, _, value in parts]
