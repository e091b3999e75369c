"""Train one routine on one task, and evaluate it at 10% and 100% of the steps."""

import argparse
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .. import registry
from ..config import CHOICES, COMMON_GROUPS, Config, choose, configure, option_groups
from ..errors import UserError
from ..runs.record import RunRecord
from ..scores import describe_counts
from ..training.launch import leads
from .arguments import Parser, given, print_json, settings_files, stdout_kept_for_results
from .display import describe_scores, progress_display


def main(arguments: list[str]) -> None:
    with stdout_kept_for_results(arguments):
        config, as_json = _parse(arguments)
        from ..runs.runner import run

        with progress_display() as watch, _stop_requests() as should_stop:
            result = run(config, watch, should_stop)
    if leads() and as_json:
        print_json(_summary(result.folder, result.record))
    elif leads():
        print(_describe(result.folder, result.record, result.trained))


def _parse(arguments: list[str]) -> tuple[Config, bool]:
    parser = Parser(
        prog="bench run", description=__doc__, add_help=False,
        usage="%(prog)s --task T --routine R [options]",
        epilog="Defaults are in brackets; tasks have their own. Repeat a command to resume.",
    )  # fmt: skip
    parser.add_task_flags()
    parser.add_argument("--routine", default=argparse.SUPPRESS, help="A name from `bench list`.")
    parser.add_argument(
        "--config", action="append", type=Path, metavar="FILE.toml",
        help="Settings by flag name. It may be repeated; later files win, and flags over all.",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    first_pass = parser.parse_known_args(arguments)[0]
    files = settings_files(first_pass.config)
    chosen = choose(*files, given(first_pass, CHOICES))
    if chosen["task"] and chosen["routine"]:
        groups = option_groups(chosen["task"], chosen["backend"], chosen["routine"])
    elif chosen["task"]:
        groups = [
            registry.task_type(chosen["task"], chosen["backend"]).options_type,
            *COMMON_GROUPS,
        ]
    else:
        groups = list(COMMON_GROUPS)
    names = [*CHOICES, *parser.add_options(groups)]
    if {"-h", "--help"} & set(arguments):
        # Help is also for those who cannot give all of a run yet.
        with suppress(UserError):
            config = configure(*files, given(parser.parse_known_args(arguments)[0], names))
            parser.show_in_help(config.shaping_groups)
            parser.epilog = "This run's values are in brackets. Repeat a command to resume."
    parser.add_help_flag()
    parsed = parser.parse_args(arguments)
    return configure(*files, given(parsed, names)), parsed.json


@contextmanager
def _stop_requests() -> Iterator[Callable[[], bool]]:
    """In training, Ctrl-C or SIGTERM asks for a checkpoint first. A second does not wait."""
    asked = training = False

    def on_signal(*_: object) -> None:
        nonlocal asked
        if asked or not training:
            raise KeyboardInterrupt
        asked = True

    def should_stop() -> bool:
        nonlocal training
        training = True
        return asked

    before = {
        number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield should_stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _summary(folder: Path, record: RunRecord) -> dict[str, Any]:
    final = record.scores["100%"]
    split = "test" if "test" in final else "val"
    return {
        **{key: record.settings[key] for key in ("task", "backend", "routine", "seed", "budget")},
        "steps": record.steps,
        "steps_per_second": record.steps_per_second,
        "expert_labels": record.expert_labels,
        "run_dir": str(folder),
        "split": split,
        **final[split].model_dump(),
        "skipped_in_training": record.skipped_in_training,
        "checkpoints": record.model_dump()["scores"],
    }


def _describe(folder: Path, record: RunRecord, trained: bool) -> str:
    lines = [
        "{routine} on {task} ({backend}), seed {seed}: ".format(**record.settings)
        + ("finished" if trained else "already finished"),
        f"{record.steps:,} steps at {record.steps_per_second:,.0f} a second,"
        f" {record.expert_labels:,} expert labels",
    ]
    if record.skipped_in_training:
        lines.append(f"training episodes skipped: {describe_counts(record.skipped_in_training)}")
    for checkpoint, scores in record.scores.items():
        split = "test" if "test" in scores else "val"
        lines.append(f"{split} @{checkpoint:4}  {describe_scores(scores[split])}")
    return "\n".join([*lines, str(folder)])
