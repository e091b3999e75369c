"""Path-weighted scores, for every backend. Lengths are metres."""

from embodied_il.kernels import kernel


@kernel
def spl(success: float, shortest: float, travelled: float) -> float:
    """Success weighted by path length. Where the shortest path is 0, any travel scores 0."""
    return success if travelled <= shortest else success * shortest / travelled


@kernel
def progress(remaining: float, initial: float) -> float:
    """The share of the initial distance that was covered. SoftSPL has it in the place of success.

    `remaining` is infinite where no path is known, which counts as no progress.
    """
    if remaining == 0:
        return 1.0
    return 1.0 - remaining / initial if remaining < initial else 0.0
