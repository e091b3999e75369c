"""Three routines beside the `imitation` library, both on our PointNav and without a memory."""

from typing import Any

from ..figures import Figure, at_least, figure, ratio, table
from ..lab import Lab
from . import Findings

_GAIL = {"discriminator_epochs": 5, "warm_up_rollouts": 0}
# Our settings, the rollouts in each of the peer's rounds, and whether it takes ready batches.
_ROUTINES: dict[str, tuple[dict[str, int], int, bool]] = {
    "bc-demo": ({"steps": 1_000_000}, 4, True),
    "dagger-aggregate": ({"steps": 1_000_000}, 3, False),
    "gail": ({"steps": 80_000, **_GAIL}, 1, True),
}


def measure(lab: Lab) -> Findings:
    rows: list[list[Figure | str]] = []

    def add(routine: str, name: str, how: str, found: dict[str, Any]) -> Figure:
        rate = figure(found["rates"])
        score = figure(found["test"]) if "test" in found else "too brief"
        share = lab.share_of_limit(rate, found["flops"])
        rows.append([f"`{routine}`", name, how, rate, share, score])
        return rate

    for routine, (settings, rollouts, takes_batches) in _ROUTINES.items():
        steps = settings["steps"] // lab.size(1, 5)
        run = settings | {"task": "pointnav", "core": "none", "steps": steps, "out": lab.folder()}
        found = lab.probe("training.train", routine=routine, val_points=0, **run).value
        ours, peers = add(routine, "embodied-il", f"{steps:,} steps", found), []
        choices = [(1, False), *[(1, True)] * takes_batches, (lab.cores, takes_batches)]
        for threads, batched in lab.size(choices, choices[:-1]):
            found = lab.peer(
                "imitation", "imitating.train", routine=routine, rollouts=rollouts,
                rounds=lab.size(3, 1), threads=threads, batched=batched, out=lab.folder(),
            ).value  # fmt: skip
            how = f"threads {threads}, {'ready batches' if batched else 'its own loader'}"
            peers.append(add(routine, found["name"], how, found))
        fastest = max(peers, key=lambda rate: rate.median)
        yield at_least(f"`{routine}` against `imitation` at its best", ratio(ours, fastest), 10)
    yield table(["Routine", "Trainer", "Settings", "Steps/s", "Of the limit", "Test SPL"], rows)
