"""The model and training schedule that the ADVISOR paper uses on its gridworlds."""

from typing import Any

REFERENCE_PROTOCOL: dict[str, Any] = {
    "envs": 20,
    "rollout": 100,
    "epochs": 4,
    "minibatches": 2,
    "max_grad_norm": 0.5,
    "gamma": 0.99,
    "gae_lambda": 1.0,
    "clip": 0.1,
    "anneal_clip": True,
    "value_weight": 0.5,
    "entropy_weight": 0.01,
    "encoder": "embedding",
    "embedding": 8,
    "core": "lstm",
    "width": 128,
    "critic": "shared",
    "val_episodes": 100,
    "discriminator_width": 256,
    "discriminator_epochs": 5,
    "warm_up_epochs": 100,
}

ONE_SETTING_FOR_ALL: dict[str, Any] = {"escort": {"lr": 2e-3}}
"""In place of a task's own rate, for a routine that is tuned for none of the paper's nine."""
