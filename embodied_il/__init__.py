"""A benchmark harness for imitation and reinforcement learning in embodied navigation.

The names below are imported on first use, so that commands which need no torch start quickly.
"""

import importlib
from typing import Any

_MODULES = {
    ".config": ["configure", "make_task"],
    ".experience": ["Minibatch", "Rollout", "Sequences"],
    ".models.encoder": ["Encoder"],
    ".models.policy": ["Actor"],
    ".options": ["Options"],
    ".ranges": ["OneOf", "Range"],
    ".reports.sources": ["load_results"],
    ".reports.tables": ["results_table"],
    ".routine": ["Context", "DemoOptions", "Hooks", "Loss", "Routine", "Stage"],
    ".runs.runner": ["run"],
    ".runs.weights": ["load_policy"],
    ".spec": ["Image", "Spec", "Symbols", "Vector"],
    ".task": ["NO_LABEL", "Batch", "Task", "TaskOptions"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
