"""Generalised advantage estimation."""

import numpy as np
from torch import Tensor

from ..kernels import kernel


@kernel
def estimate_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    end_values: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """Advantages [time, row]. `values` has one more step, for what follows the rollout.

    Where an episode `ends`, `end_values` is the worth of its last observation: 0 if it terminated.
    """
    steps, rows = rewards.shape
    advantages = np.zeros((steps + 1, rows), np.float32)
    for step in range(steps - 1, -1, -1):
        for row in range(rows):
            if ends[step, row]:
                future = end_values[step, row]
            else:
                future = values[step + 1, row] + gae_lambda * advantages[step + 1, row]
            advantages[step, row] = rewards[step, row] + gamma * future - values[step, row]
    return advantages[:steps]


def normalised(advantages: Tensor, sample: Tensor) -> Tensor:
    """Shifted and scaled by what gives `sample` a mean of 0 and a deviation of 1."""
    return (advantages - sample.mean()) / (sample.std(correction=0) + 1e-5)
