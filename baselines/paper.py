"""The comparison in Weihs et al., "Bridging the Imitation Gap by Adaptive Insubordination"."""

from embodied_il.ranges import OneOf, Range
from embodied_il.suite import Published, Suite

_METRICS = {"pointnav": "spl", "objectnav": "spl", "coopnav": "reward"}

# For each task above, the score at 10% and at 100% of training.
_HEADLINE = {
    "ppo": ((0.309, 0.547), (0.067, 0.131), (-561.8, -456.0)),
    "bc": ((0.301, 0.687), (0.038, 0.090), (-460.3, -416.7)),
    "bc-plus-ppo": ((0.489, 0.715), (0.065, 0.113), (-475.5, -424.6)),
    "advisor": ((0.577, 0.771), (0.119, 0.141), (-419.9, -405.6)),
}

GRIDWORLDS = (
    "poisoned-doors",
    *(
        f"{obstacle}-{kind}"
        for obstacle in ("lava", "wall")
        for kind in ("crossing", "once-switch", "faulty-switch", "corrupt")
    ),
)

# For each of those, the expected best of 10 settings.
_GRIDWORLD_REWARDS = {
    "ppo": (0.00, 0.00, 0.00, 0.01, 0.00, 0.09, 0.05, 0.12, 0.07),
    "bc": (-0.60, 0.10, 0.00, 0.00, 0.02, 0.25, 0.01, 0.01, 0.05),
    "dagger": (-0.59, 0.14, 0.00, 0.00, 0.02, 0.31, 0.01, 0.01, 0.03),
    "bc-tf": (-0.62, 0.88, 0.00, 0.02, 0.02, 0.96, 0.11, 0.17, 0.03),
    "bc-plus-ppo": (-0.59, 0.12, 0.00, 0.00, 0.08, 0.27, 0.00, 0.01, 0.09),
    "bc-then-ppo": (-0.17, 0.15, 0.00, 0.02, 0.32, 0.43, 0.09, 0.14, 0.18),
    "dagger-then-ppo": (-0.45, 0.32, 0.00, 0.02, 0.61, 0.75, 0.10, 0.15, 0.15),
    "bc-tf-then-ppo": (-0.50, 0.94, 0.00, 0.04, 0.74, 0.97, 0.10, 0.17, 0.09),
    "bc-demo": (-0.62, 0.88, 0.00, 0.02, 0.02, 0.96, 0.11, 0.18, 0.07),
    "bc-demo-plus-ppo": (-0.64, 0.96, 0.00, 0.02, 0.20, 0.97, 0.11, 0.17, 0.03),
    "gail": (-0.09, 0.00, 0.00, 0.02, 0.00, 0.11, 0.07, 0.16, 0.06),
    "advisor": (1.00, 0.18, 0.80, 0.77, 0.80, 0.41, 0.45, 0.38, 0.31),
    "dagger-then-advisor": (-0.10, 0.47, 0.00, 0.01, 0.73, 0.79, 0.07, 0.13, 0.21),
    "bc-tf-then-advisor": (-0.13, 0.55, 0.00, 0.02, 0.83, 0.88, 0.09, 0.15, 0.15),
    "advisor-demo-plus-ppo": (0.00, 0.96, 0.00, 0.03, 0.94, 0.97, 0.06, 0.14, 0.11),
}

SUITE = Suite(
    tasks=tuple(_METRICS),
    routines=tuple(_GRIDWORLD_REWARDS),
    paper_rows={
        "ppo": "RL only",
        "bc": "IL only",
        "bc-plus-ppo": "IL + RL static",
        "advisor": "ADVISOR",
    },
    published=tuple(
        Published(routine, task, value, checkpoint, metric)
        for routine, row in _HEADLINE.items()
        for (task, metric), values in zip(_METRICS.items(), row, strict=True)
        for checkpoint, value in zip(("10%", "100%"), values, strict=True)
    )
    + tuple(
        Published(routine, task, value, metric="reward")
        for routine, row in _GRIDWORLD_REWARDS.items()
        for task, value in zip(GRIDWORLDS, row, strict=True)
    ),
    published_note=(
        "(paper): Weihs et al., NeurIPS 2021. Its PointNav and ObjectNav use camera images of"
        " other scenes, so compare their order, not their size. Its gridworld cells are the best"
        " of 10 settings."
    ),
    search={
        "lr": Range(1e-4, 0.5, log=True),
        "split": Range(0.1, 0.9),
        "alpha": OneOf(4, 8, 16, 32),
    },
)
