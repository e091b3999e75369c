"""Flags: made from the fields of `Options` classes, and left as text for pydantic to check."""

import argparse
import difflib
import json
import os
import sys
import typing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from .. import registry
from ..config import CHOICES, choose, flag, read_settings
from ..errors import UserError
from ..options import Count, Options
from ..runs.identity import choose_for_run
from ..runs.record import RECORD_FILE


class _Switch(argparse.Action):
    """The flag alone means true."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, True if values in (None, []) else values)


class Parser(argparse.ArgumentParser):
    """Reports a mistake as a one-line `UserError`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("allow_abbrev", False)
        super().__init__(*args, **kwargs)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, left_over = self.parse_known_args(args, namespace)
        if left_over and left_over[0].startswith("--"):
            name = left_over[0].partition("=")[0]
            # Without the dashes, which make any two flags look alike.
            known = [option.lstrip("-") for option in self._option_string_actions]
            if nearest := difflib.get_close_matches(name.lstrip("-"), known, n=1, cutoff=0.7):
                raise UserError(f"unknown option {name!r}; did you mean '--{nearest[0]}'?")
            self.error(f"unknown option {name!r} (tasks and routines each have their own)")
        if left_over:
            self.error(f"unexpected argument {left_over[0]!r}")
        return parsed

    def add_help_flag(self) -> None:
        """For a parser made with `add_help=False`, once it has all its flags."""
        self.add_argument("-h", "--help", action="help", help="Show this help.")

    def add_plugin_flag(self) -> None:
        self.add_argument(
            "--plugin", action="append", metavar="FILE.py", default=argparse.SUPPRESS,
            help="A file that adds tasks, routines or encoders. It may be repeated.",
        )  # fmt: skip

    def add_task_flags(self) -> None:
        """The flags that choose a task. Its own options are listed once it is chosen."""
        unset = argparse.SUPPRESS
        self.add_argument("--task", default=unset, help="With --help, this lists its options too.")
        self.add_argument("--backend", default=unset, help="builtin, or a real simulator.")
        self.add_plugin_flag()

    def add_options(self, groups: Iterable[type[Options]], many: bool = False) -> list[str]:
        """Add a flag for each field, and return the names. Flags not given stay unset.

        With `many`, each flag takes a list.
        """
        names = []
        for group in groups:
            section = self.add_argument_group(group.__name__)
            for name, field in group.model_fields.items():
                names.append(name)
                if flag(name) in self._option_string_actions:
                    continue
                switch: dict[str, Any] = {"nargs": "*" if many else "?", "action": _Switch}
                is_list = many or typing.get_origin(field.annotation) in (list, tuple)
                arity = {"nargs": "+"} if is_list else {}
                section.add_argument(
                    flag(name), default=argparse.SUPPRESS, metavar=_metavar(field),
                    help=_help(field, field.default),
                    **(switch if field.annotation is bool else arity),
                )  # fmt: skip
        return names

    def show_in_help(self, groups: Iterable[Options]) -> None:
        """Put these values in the brackets, in place of the fields' own defaults."""
        for group in groups:
            for name, field in type(group).model_fields.items():
                self._option_string_actions[flag(name)].help = _help(field, getattr(group, name))

    def parse_with_task(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """Parse for a command that works on a task alone. Also gives settings for `make_task`."""
        return self._parse_for(choose(vars(self.parse_known_args(arguments)[0])), arguments)

    def parse_with_run(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """Like `parse_with_task`, with an optional `run_dir` whose task the flags then change."""
        first_pass, unknown = self.parse_known_args(arguments)
        self.add_argument("run_dir", nargs="?", type=Path, help="A run's folder.")
        # The task's flags are unknown as yet, so a word after one is likely its value.
        words = [word for word in unknown[:1] if not word.startswith("-")]
        words += [word for word in unknown if os.path.exists(f"{word}/{RECORD_FILE}")]  # noqa: PTH110
        chosen = choose(vars(first_pass))
        if words:
            chosen = choose_for_run(Path(words[0]), given(first_pass, CHOICES))
        return self._parse_for(chosen, arguments)

    def _parse_for(
        self, chosen: dict[str, Any], arguments: list[str]
    ) -> tuple[argparse.Namespace, dict[str, Any]]:
        names = list(CHOICES)
        if chosen["task"]:
            task_type = registry.task_type(chosen["task"], chosen["backend"])
            names += self.add_options([task_type.options_type])
        self.add_help_flag()
        parsed = self.parse_args(arguments)
        return parsed, given(parsed, names)


def positive(text: str) -> int:
    """An argument type for counts."""
    try:
        return TypeAdapter(Annotated[Count, Field(ge=1, le=10**9)]).validate_python(text)
    except ValidationError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10⁹") from error


@contextmanager
def stdout_kept_for_results(arguments: list[str]) -> Iterator[None]:
    """With --json, send to standard error whatever plug-ins and simulators print."""
    if "--json" not in arguments:
        yield
        return
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(results, 1)
        os.close(results)


def parse_listing(command: str, description: str | None, arguments: list[str]) -> bool:
    """For a command that only describes what there is: loads plug-ins, and says if --json is on."""
    parser = Parser(prog=f"bench {command}", description=description)
    parser.add_plugin_flag()
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parsed = parser.parse_args(arguments)
    with stdout_kept_for_results(arguments):
        choose(vars(parsed))
    return parsed.json


def given(parsed: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(parsed, name) for name in names if hasattr(parsed, name)}


def settings_files(paths: list[Path] | None) -> list[dict[str, Any]]:
    files = {path: read_settings(path) for path in paths or []}
    if empty := [path for path, settings in files.items() if not settings]:
        raise UserError(f"{empty[0]}: holds no settings; fill it in, or leave out --config")
    return [files[path] for path in paths or []]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _metavar(field: FieldInfo) -> str:
    for kind in (field.annotation, *typing.get_args(field.annotation)):
        if typing.get_origin(kind) is Literal:
            return "|".join(map(str, typing.get_args(kind)))
    return "true|false" if field.annotation is bool else "VALUE"


def _help(field: FieldInfo, default: object) -> str:
    brackets = "" if default in (None, ()) or field.is_required() else f" [{default}]"
    return f"{field.description or ''}{brackets}".replace("%", "%%")
