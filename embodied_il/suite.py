"""A named comparison: which tasks and routines it covers, and what was published for them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from . import registry
from .ranges import OneOf, Range


@dataclass(frozen=True)
class Published:
    """One number from a publication, for a run of the full budget."""

    routine: str
    task: str
    value: float
    checkpoint: str = "100%"
    metric: str | None = None
    """None stands for whichever metric the table shows."""


@dataclass(frozen=True)
class Suite:
    tasks: tuple[str, ...]
    routines: tuple[str, ...]
    """What a sweep runs by default, in the order of a table's rows."""
    paper_rows: Mapping[str, str]
    """The paper's name for each routine of its headline table."""
    published: tuple[Published, ...]
    published_note: str
    """The source of the published numbers, and how far they can be compared."""
    search: Mapping[str, Range | OneOf]
    """The ranges of the paper's random search."""


@functools.cache
def paper_suite() -> Suite:
    return registry.suites["paper"]
