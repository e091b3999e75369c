"""Progress and notices, on standard error: a live bar on a terminal, plain lines in a log."""

import datetime
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..runs.progress import Progress
from ..scores import Scores, describe_counts

_SECONDS_BETWEEN_LINES = 10
_QUIET_SECONDS = 3


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live bar swaps the stream.
        print(record.getMessage(), file=sys.stderr, flush=True)


_NOTICES = _Notices()


def show_notices() -> None:
    for package in ("embodied_il", "embodied_il_tasks"):
        logging.getLogger(package).addHandler(_NOTICES)
        logging.getLogger(package).setLevel(logging.INFO)


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    with _live_bar() if sys.stderr.isatty() else _plain_lines() as watch:
        yield watch


def describe_scores(scores: Scores) -> str:
    parts = ["  ".join(f"{name} {value:.3f}" for name, value in scores.metrics.items())]
    parts.append(f"{scores.episodes:,} episode{'s' * (scores.episodes != 1)}")
    if scores.skipped:
        parts.append(f"skipped: {describe_counts(scores.skipped)}")
    if scores.seen_in_training is not None:
        parts.append(f"{scores.seen_in_training:,} of them are also training episodes")
    return "; ".join(parts)


def _details(progress: Progress) -> str:
    parts = [f"{progress.steps:,}/{progress.total_steps:,}"]
    if progress.steps_per_second:
        left = round((progress.total_steps - progress.steps) / progress.steps_per_second)
        parts += [
            f"{progress.steps_per_second:,.0f} steps/s",
            f"{datetime.timedelta(0, left)} left",
        ]
    return "  ".join([*parts, progress.score]).strip()


@contextmanager
def _live_bar() -> Iterator[Callable[[Progress], None]]:
    from rich import console
    from rich import progress as bars

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(20),
        bars.TextColumn("{task.fields[details]}", markup=False),
    )
    stderr = console.Console(stderr=True)
    with bars.Progress(*columns, console=stderr, transient=True, refresh_per_second=4) as bar:
        line = bar.add_task("", details="")
        yield lambda now: bar.update(
            line, description=now.activity, completed=now.steps, total=now.total_steps,
            details=_details(now),
        )  # fmt: skip


@contextmanager
def _plain_lines() -> Iterator[Callable[[Progress], None]]:
    """A thread prints, so that a long silent step shows too, and a quick refusal is one line."""
    latest: list[Progress] = []
    done = threading.Event()

    def keep_printing() -> None:
        pause = _QUIET_SECONDS
        while not done.wait(pause):
            pause = _SECONDS_BETWEEN_LINES
            for now in latest:
                print(f"{now.activity}: {_details(now)}", file=sys.stderr, flush=True)

    def watch(now: Progress) -> None:
        latest[:] = [now]

    printer = threading.Thread(target=keep_printing, daemon=True)
    printer.start()
    try:
        yield watch
    finally:
        done.set()
        printer.join()
