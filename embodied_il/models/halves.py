"""Gives half of a large kernel call to a second core.

Halves write to different places and keep the order of every sum, so results do not depend on it.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch

# Below this many multiply-adds, waking the other thread takes as long as it saves.
_WORTH_SHARING = 10_000_000

_helper: ContextVar[ThreadPoolExecutor | None] = ContextVar("helper", default=None)


@contextmanager
def second_core() -> Iterator[None]:
    # A new thread does not inherit the limit on torch's threads.
    with ThreadPoolExecutor(
        1, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)
    ) as helper:
        token = _helper.set(helper)
        try:
            yield
        finally:
            _helper.reset(token)


def in_halves(work: Callable[[int, int], None], count: int, operations: int) -> None:
    """Call `work(first, last)` over 0 to `count`: once, or on two threads if that pays."""
    helper = _helper.get()
    if helper is None or operations < _WORTH_SHARING:
        work(0, count)
        return
    other_half = helper.submit(work, count // 2, count)
    try:
        work(0, count // 2)
    finally:
        other_half.result()


def apply_in_halves(
    kernel: Callable[..., None], inputs: np.ndarray, layer: tuple[Any, ...], outputs: np.ndarray
) -> None:
    """Call `kernel(inputs, *layer, outputs)`, for a layer that treats each sample by itself."""
    in_halves(
        lambda first, last: kernel(inputs[first:last], *layer, outputs[first:last]),
        len(inputs), inputs.size * outputs.shape[1],
    )  # fmt: skip
