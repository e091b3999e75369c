"""What an evaluation found, as run records keep it."""

from collections.abc import Mapping

from pydantic import BaseModel


class Scores(BaseModel):
    episodes: int
    metrics: dict[str, float]
    """Means over the episodes."""
    skipped: dict[str, int] = {}
    """Episodes that could not be played, by reason."""
    seen_in_training: int | None = None
    """For episodes from files, how many have the scene, start and goal of a training episode."""


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
