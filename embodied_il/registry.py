"""Finds tasks, routines and encoders by name, in entry points and in plug-in files."""

import functools
import sys
import traceback
from collections.abc import Callable
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .errors import UserError, unknown_name
from .files import digest

Item = TypeVar("Item")

plugin_sources: dict[Path, bytes] = {}
"""The text of each plug-in as it was loaded, for hashes and for worker processes."""
_loading: list[Path] = []


@functools.cache
def _entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value]


class Registry:
    """Names for one kind of thing. An entry point is imported only when it is asked for."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._registered: dict[str, Any] = {}
        self.plugin_files: dict[str, Path] = {}

    @functools.cached_property
    def _installed(self) -> EntryPoints:
        return _entry_points().select(group=f"embodied_il.{self.kind}s")

    def names(self) -> list[str]:
        return sorted({*self._installed.names, *self._registered})

    def __getitem__(self, name: str) -> Any:
        if name in self._registered:
            return self._registered[name]
        if name in self._installed.names:
            return self._installed[name].load()
        raise unknown_name(self.kind, name, self.names())

    def plugin_digest(self, name: str) -> dict[str, str]:
        """Only plug-ins that a run uses count, so that loading one does not redo other runs."""
        path = self.plugin_files.get(name)
        return {f"{self.kind}_plugin": digest(plugin_sources[path].hex())} if path else {}

    def register(self, name: str) -> Callable[[Item], Item]:
        """A decorator that adds its target under `name`."""

        def add(item: Item) -> Item:
            if name in self._installed.names:
                raise UserError(f"there is a {self.kind} named {name!r} already; choose another")
            if _loading and (rival := self.plugin_files.get(name, _loading[-1])) != _loading[-1]:
                raise UserError(f"{rival} has a {self.kind} named {name!r} too; rename one")
            self._registered[name] = item
            if _loading:
                self.plugin_files[name] = _loading[-1]
            return item

        return add


tasks = Registry("task")
backends = Registry("backend")
routines = Registry("routine")
encoders = Registry("encoder")
suites = Registry("suite")
commands = Registry("command")

BUILTIN = "builtin"


def backends_of(task: str) -> list[str]:
    pairs = (name.rpartition(".") for name in backends.names())
    return [BUILTIN, *(backend for owner, _, backend in pairs if owner == task)]


def task_type(task: str, backend: str) -> Any:
    """The `Task` subclass for a task on a backend."""
    if backend == BUILTIN or task not in tasks.names():
        return tasks[task]
    if backend not in backends_of(task):
        raise unknown_name(f"{task} backend", backend, backends_of(task))
    return backends[f"{task}.{backend}"]


def load_plugin(path: Path, source: bytes | None = None) -> None:
    """Run a plug-in file, once for each content, so that its decorators register what it adds."""
    if source is None:
        if not path.is_file() or path.suffix != ".py":
            raise UserError(f"{path}: no such plug-in; give the path of a .py file")
        source = path.read_bytes()
    path = path.resolve()
    if plugin_sources.get(path) == source:
        return
    name = f"embodied_il_plugin_{digest(str(path), source.hex())}"
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(path)
    _loading.append(path)
    try:
        # Compiled from source: a .pyc would hide an edit made within the same second.
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    finally:
        _loading.pop()
    plugin_sources[path] = source
