"""Expands a sweep's settings, in which any value may be a list, into those of single runs."""

import itertools
import math
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic.fields import FieldInfo

from .. import registry
from ..config import Settings, choose, from_same_file, located, option_groups, select
from ..errors import UserError, unknown_name
from ..options import Options
from ..suite import paper_suite

MOST_RUNS = 100_000
PLURALS = {"tasks": "task", "routines": "routine", "seeds": "seed", "budgets": "budget"}


@dataclass(frozen=True, eq=False)
class _Given:
    """A value at one place in the layers, so that one that no run takes can be reported."""

    value: Any
    layer: Settings


@dataclass(frozen=True)
class Axes:
    """All that a sweep asks of one routine on one task."""

    names: dict[str, Any]
    """`task`, `backend`, `routine` and `plugin`."""
    values: dict[str, list[Any]]
    fields: dict[str, FieldInfo]
    """Every option that such a run accepts."""
    task_options: list[str]

    def points(self) -> Iterator[dict[str, Any]]:
        for values in itertools.product(*self.values.values()):
            yield dict(zip(self.values, values, strict=True))


def read_axes(layers: Sequence[Settings]) -> list[Axes]:
    """Later layers win. An option applies to the runs that have it, and must apply to some."""
    marked = [_marked(_singular(layer)) for layer in layers]
    found, offered, taken = [], {}, set()
    for names, groups in _pairings(layers):
        fields = {name: field for group in groups for name, field in group.model_fields.items()}
        values = {}
        for name, given in select(marked, names["task"], names["routine"]).items():
            offered[given] = name
            if name in fields:
                values[name] = _alternatives(name, given.value, fields[name])
                taken.add(given)
        found.append(Axes(names, values, fields, list(groups[0].model_fields)))
    for given, name in offered.items():
        if given not in taken:
            known = {name for axes in found for name in axes.fields}
            raise located(_unused(name, known), given.layer)
    if (count := sum(math.prod(map(len, axes.values.values())) for axes in found)) > MOST_RUNS:
        raise UserError(f"this sweep has {count:,} runs; split it into parts of {MOST_RUNS:,}")
    return found


def own_groups(layers: Sequence[Settings]) -> list[type[Options]]:
    """The options of the tasks and routines that the layers choose."""
    return list(dict.fromkeys(group for _, groups in _pairings(layers) for group in groups[:2]))


def _pairings(layers: Sequence[Settings]) -> Iterator[tuple[dict[str, Any], list[type[Options]]]]:
    layers = [_singular(layer) for layer in layers]
    plugins = choose(*({"plugin": layer.get("plugin", [])} for layer in layers))["plugin"]
    suite = paper_suite()
    defaults = {"task": suite.tasks, "backend": [registry.BUILTIN], "routine": suite.routines}
    choices = [_names(layers, key, default) for key, default in defaults.items()]
    for task, backend, routine in itertools.product(*choices):
        names = {"task": task, "backend": backend, "routine": routine, "plugin": list(plugins)}
        yield names, option_groups(task, backend, routine)


def _takes_list(field: FieldInfo) -> bool:
    kinds = (field.annotation, *typing.get_args(field.annotation))
    return any(typing.get_origin(kind) in (list, tuple) for kind in kinds)


def _singular(layer: Settings) -> dict[str, Any]:
    for plural, name in PLURALS.items():
        if plural in layer and name in layer:
            raise located(UserError(f"both {plural} and {name} are given; keep one"), layer)
    values = {
        PLURALS.get(key, key): _singular(value) if isinstance(value, Mapping) else value
        for key, value in layer.items()
    }
    return from_same_file(layer, values)


def _marked(layer: Settings) -> dict[str, Any]:
    values = {
        key: _marked(value) if isinstance(value, Mapping) else _Given(value, layer)
        for key, value in layer.items()
    }
    return from_same_file(layer, values)


def _names(layers: Sequence[Settings], key: str, default: Sequence[str]) -> list[str]:
    names = _listed(key, next((layer[key] for layer in reversed(layers) if key in layer), default))
    if not all(isinstance(name, str) for name in names):
        raise UserError(f"{key}s must be a list of names, not {names!r}")
    return list(dict.fromkeys(names))


def _alternatives(name: str, value: Any, field: FieldInfo) -> list[Any]:
    """An option whose one value is a list is swept with a list of lists."""
    is_nested = isinstance(value, list) and value and isinstance(value[0], list)
    return [value] if _takes_list(field) and not is_nested else _listed(name, value)


def _listed(name: str, value: Any) -> list[Any]:
    if value == []:
        raise UserError(f"{name} is an empty list; give a value, or remove it")
    return list(value) if isinstance(value, list | tuple) else [value]


def _unused(name: str, known: set[str]) -> UserError:
    if name in known:
        return UserError(f"{name} is set for a task or routine that has no such option; remove it")
    return UserError(f"no run of this sweep takes it: {unknown_name('setting', name, known)}")
