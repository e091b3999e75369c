"""Turns flat settings into a checked configuration."""

import inspect
import tomllib
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from . import registry
from .errors import UserError, unknown_name
from .options import INCIDENTAL, Options
from .settings import Evaluation, Execution, Model, Training

if TYPE_CHECKING:
    from .routine import Routine
    from .task import Task

Settings = Mapping[str, Any]
"""Values by flag name. A nested table under a task's or routine's name applies to that one only."""

COMMON_GROUPS = (Training, Model, Evaluation, Execution)
CHOICES = ("task", "backend", "routine", "plugin")
"""The settings that decide which other settings there are."""

Group = TypeVar("Group", bound=Options)


class _FileSettings(dict[str, Any]):
    """Settings that know their file, so that an error can name it."""

    def __init__(self, path: Path, values: Settings) -> None:
        super().__init__(
            (key, _FileSettings(path, value) if isinstance(value, dict) else value)
            for key, value in values.items()
        )
        self.path = path


class _SettingError(UserError):
    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Config:
    task: str
    backend: str
    routine: str
    plugins: tuple[Path, ...]
    task_options: Options
    routine_options: Options
    training: Training
    model: Model
    evaluation: Evaluation
    execution: Execution

    def make_task(self) -> "Task[Any]":
        return registry.task_type(self.task, self.backend)(self.task_options)

    def make_routine(self) -> "Routine":
        return declare_routine(self.routine, self.routine_options)

    def settings(self) -> dict[str, Any]:
        """Every value that shapes the result, as JSON, but for paths."""
        names = {"task": self.task, "backend": self.backend, "routine": self.routine}
        return names | plain_values(*self.shaping_groups)

    def paths(self) -> dict[str, Any]:
        """Where the input files are, and incidental options. A run's identity leaves these out."""
        return (
            incidental_values(self.task_options)
            | path_values(*self.shaping_groups)
            | {"plugin": [str(path) for path in self.plugins]}
        )

    @property
    def shaping_groups(self) -> tuple[Options, ...]:
        return self.task_options, self.routine_options, self.training, self.model, self.evaluation


def configure(*layers: Settings) -> Config:
    """Check settings, fill in the defaults and load the plug-ins. Later layers win."""
    chosen = choose(*layers)
    task_name, backend, routine = _required(chosen, "task"), chosen["backend"], chosen["routine"]
    groups = option_groups(task_name, backend, _required(chosen, "routine"))
    given = select(layers, task_name, routine)
    try:
        _refuse_unknown(given, groups, f"{task_name} with {routine}")
        task = registry.task_type(task_name, backend)(validate(groups[0], given))
        values = select([task.defaults()], task_name, routine) | given
        config = Config(
            task_name, backend, routine, chosen["plugin"], task.options,
            validate(groups[1], values), validate(Training, values), validate(Model, values),
            validate(Evaluation, values), validate(Execution, values),
        )  # fmt: skip
    except _SettingError as error:
        sources = [layer for layer in layers if error.name in select([layer], task_name, routine)]
        raise located(error, sources[-1] if sources else {}) from error
    if config.model.encoder not in registry.encoders.names():
        raise unknown_name("encoder", config.model.encoder, registry.encoders.names())
    return config


def make_task(*layers: Settings) -> "Task[Any]":
    """A task alone, from `task`, `backend`, `plugin` and the task's own options."""
    chosen = choose(*layers)
    name = _required(chosen, "task")
    task_type = registry.task_type(name, chosen["backend"])
    given = select(layers, name, None)
    _refuse_unknown(given, [task_type.options_type], name)
    return task_type(validate(task_type.options_type, given))


def choose(*layers: Settings) -> dict[str, Any]:
    """The task, backend, routine and plug-ins that the layers name. It loads the plug-ins."""
    chosen: dict[str, Any] = {"task": None, "backend": registry.BUILTIN, "routine": None}
    plugins: list[Path] = []
    for layer in layers:
        files = layer.get("plugin", [])
        plugins += [_absolute(str(file)) for file in (files if _is_list(files) else [files])]
        for key in chosen.keys() & layer.keys():
            if not isinstance(layer[key], str):
                raise UserError(f"{key} must be one name, not {layer[key]!r}")
            chosen[key] = layer[key]
    for plugin in plugins:
        registry.load_plugin(plugin)
    return chosen | {"plugin": tuple(dict.fromkeys(plugins))}


def option_groups(task: str, backend: str, routine: str) -> list[type[Options]]:
    """Every group of settings that a run accepts: the task's, the routine's, then the common."""
    own = [registry.task_type(task, backend).options_type, routine_options_type(routine)]
    groups = [*own, *COMMON_GROUPS]
    names = [*CHOICES, *(name for group in groups for name in group.model_fields)]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise UserError(f"{task} with {routine} has two options named {repeated[0]!r}; rename one")
    return groups


def routine_options_type(routine: str) -> type[Options]:
    """A routine's options are named by the annotation of its function's one parameter."""
    declare = registry.routines[routine]
    parameters = list(inspect.signature(declare).parameters)
    if not parameters:
        return Options
    annotation = typing.get_type_hints(declare).get(parameters[0])
    if len(parameters) > 1 or not (inspect.isclass(annotation) and issubclass(annotation, Options)):
        raise UserError(
            f"routine {routine!r} must take nothing, or one parameter annotated as Options"
        )
    return annotation


def declare_routine(routine: str, options: Options) -> "Routine":
    declare = registry.routines[routine]
    return declare(options) if inspect.signature(declare).parameters else declare()


def select(layers: Iterable[Settings], task: str, routine: str | None) -> dict[str, Any]:
    """Flatten layers for one task and routine. Within a layer, the deeper table wins."""
    values: dict[str, Any] = {}
    for layer in layers:
        tables = {key: value for key, value in layer.items() if isinstance(value, Mapping)}
        known = [*registry.tasks.names(), *registry.routines.names()]
        if strangers := sorted(tables.keys() - known):
            raise located(unknown_name("task or routine table", strangers[0], known), layer)
        _refuse_nested_choices(tables, layer)
        values |= {key.replace("-", "_"): layer[key] for key in layer if key not in tables}
        values |= select([tables[key] for key in (routine, task) if key in tables], task, routine)
    return {key: value for key, value in values.items() if key not in CHOICES}


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return _FileSettings(path, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"{path}: cannot be read as UTF-8 TOML: {error}") from error


def plain_values(*groups: Options) -> dict[str, Any]:
    """The settings that are neither paths nor incidental, as JSON values."""
    return {
        name: value
        for group in groups
        for name, value in group.model_dump(mode="json").items()
        if _shapes_result(group, name)
    }


def incidental_values(options: Options) -> dict[str, Any]:
    """The rest of the settings: paths, and those marked incidental."""
    values = options.model_dump(mode="json", exclude_none=True)
    return {name: values[name] for name in values if not _shapes_result(options, name)}


def path_values(*groups: Options) -> dict[str, str]:
    return {
        name: str(value) for group in groups for name, value in group if isinstance(value, Path)
    }


def task_inputs(name: str, backend: str, task: "Task[Any]") -> dict[str, str]:
    """With the task's options, this says which episodes there are and under which rules."""
    return {
        "task_version": str(task.version),
        "episodes": task.fingerprint(),
        **registry.tasks.plugin_digest(name),
        **registry.backends.plugin_digest(f"{name}.{backend}"),
    }


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _shapes_result(group: Options, name: str) -> bool:
    field = type(group).model_fields[name]
    holds_path = Path in (field.annotation, *typing.get_args(field.annotation))
    return not holds_path and INCIDENTAL not in field.metadata


def from_same_file(layer: Settings, values: Settings) -> dict[str, Any]:
    """`values`, which were made of `layer`, so that an error in them names its file."""
    return _FileSettings(layer.path, values) if isinstance(layer, _FileSettings) else dict(values)


def located(error: UserError, layer: Settings) -> UserError:
    return UserError(f"{layer.path}: {error}" if isinstance(layer, _FileSettings) else str(error))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def _required(chosen: Settings, key: str) -> str:
    if chosen[key] is None:
        raise UserError(f"no {key} was given; add {flag(key)} with a name from `bench list`")
    return chosen[key]


def _refuse_nested_choices(tables: Mapping[str, Settings], layer: Settings) -> None:
    """In TOML, a line added at the end of a file falls into its last table."""
    for name, table in tables.items():
        if misplaced := [key for key in CHOICES if key in table]:
            message = f"{misplaced[0]} is set inside the table {name!r}; move it above all tables"
            raise located(UserError(message), layer)
        _refuse_nested_choices({k: v for k, v in table.items() if isinstance(v, Mapping)}, layer)


def _refuse_unknown(given: Settings, groups: Iterable[type[Options]], owner: str) -> None:
    known = [name for group in groups for name in group.model_fields]
    if strangers := sorted(given.keys() - known):
        error = unknown_name("setting", strangers[0], known)
        raise _SettingError(f"{owner}: {error}", strangers[0])


def validate(group: type[Group], values: Settings) -> Group:
    try:
        options = group(**{name: values[name] for name in group.model_fields if name in values})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else ""
        where = f"{flag(name)} {values.get(name, 'is missing')}: " if name else ""
        raise _SettingError(where + first["msg"].removeprefix("Value error, "), name) from error
    paths = {name: _absolute(value) for name, value in path_values(options).items()}
    return options.model_copy(update=paths)
