"""Sums of table rows chosen by symbols: a linear layer on one-hot inputs, without the zeros."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..kernels import kernel, kernel_with
from ..spec import Symbols
from .dense import array
from .halves import apply_in_halves, in_halves


def first_rows(sensor: Symbols) -> Tensor:
    """Where each place's rows begin in a table with one row for each place and symbol.

    The last entry is the number of rows.
    """
    counts = np.broadcast_to(sensor.counts, sensor.shape).ravel()
    return torch.from_numpy(np.concatenate([[0], counts.cumsum()]))


def lookup_sum(symbols: Tensor, table: Tensor, firsts: Tensor) -> Tensor:
    """Sum over the places of `symbols` [sample, place], giving [sample, width].

    A place's first row always counts. Row `s` after it is what symbol `s` adds to that, so symbol
    0, which fills most of a view, costs nothing.
    """
    if not table.is_cpu:
        return lookup_sum_in_torch(symbols, table, firsts)
    if torch.is_grad_enabled():
        return _FusedLookup.apply(symbols, table, firsts)
    return _fused_forward(symbols, table, firsts)


def lookup_sum_in_torch(symbols: Tensor, table: Tensor, firsts: Tensor) -> Tensor:
    added = nn.functional.embedding_bag(
        symbols + firsts[:-1], table, mode="sum", per_sample_weights=(symbols != 0).float()
    )
    return added + table[firsts[:-1]].sum(0)


def _fused_forward(symbols: Tensor, table: Tensor, firsts: Tensor) -> Tensor:
    sums = torch.empty(symbols.shape[0], table.shape[1])
    apply_in_halves(_sum_rows, array(symbols), (array(table), firsts.numpy()), sums.numpy())
    return sums


class _FusedLookup(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, symbols: Tensor, table: Tensor, firsts: Tensor) -> Tensor:
        context.save_for_backward(symbols, firsts)
        context.table_shape = table.shape
        return _fused_forward(symbols, table, firsts)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        symbols, firsts = context.saved_tensors
        table = torch.zeros(context.table_shape)
        source, spread, rows, target = map(array, (symbols, gradient, firsts, table))

        def spread_places(first: int, last: int) -> None:
            places = np.ascontiguousarray(source[:, first:last])
            _spread_rows(places, spread, rows[first : last + 1], target)

        in_halves(spread_places, source.shape[1], source.size * target.shape[1])
        return None, table, None


@kernel_with(forceinline=True)
def _add_row(target: np.ndarray, row: int, source: np.ndarray, source_row: int) -> None:
    for unit in range(target.shape[1]):
        target[row, unit] += source[source_row, unit]


@kernel_with(forceinline=True)
def _add_rows(target: np.ndarray, row: int, source: np.ndarray, chosen: np.ndarray) -> None:
    """Add the chosen rows four at a time, which saves most loads and stores of the target."""
    fours = len(chosen) - len(chosen) % 4
    for at in range(0, fours, 4):
        first, second, third, fourth = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
        for unit in range(target.shape[1]):
            pair = source[first, unit] + source[second, unit]
            target[row, unit] += pair + (source[third, unit] + source[fourth, unit])
    for at in range(fours, len(chosen)):
        _add_row(target, row, source, chosen[at])


@kernel_with(forceinline=True)
def _rows_in_use(symbols: np.ndarray, firsts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows of one sample's non-zero symbols, listed without a branch to mispredict."""
    count = np.uint64(0)
    for place in range(len(symbols)):
        rows[count] = firsts[place] + symbols[place]
        count += np.uint64(symbols[place] != 0)
    return rows[:count]


@kernel
def _within_counts(symbols: np.ndarray, firsts: np.ndarray) -> bool:
    counts = (firsts[1:] - firsts[:-1]).astype(np.uint32)
    strays = 0
    for sample in range(len(symbols)):
        for place in range(len(counts)):
            strays += np.uint32(symbols[sample, place]) >= counts[place]
    return strays == 0


@kernel
def _sum_rows(symbols: np.ndarray, table: np.ndarray, firsts: np.ndarray, sums: np.ndarray) -> None:
    if symbols.shape[1] != len(firsts) - 1 or not _within_counts(symbols, firsts):
        raise ValueError("an observation holds a symbol outside the counts of its sensor")
    base = np.zeros((1, table.shape[1]), np.float32)
    _add_rows(base, 0, table, firsts[:-1])
    rows = np.empty(len(firsts), np.uint32)
    for sample in range(len(symbols)):
        for unit in range(sums.shape[1]):
            sums[sample, unit] = base[0, unit]
        _add_rows(sums, sample, table, _rows_in_use(symbols[sample], firsts, rows))


@kernel
def _spread_rows(
    symbols: np.ndarray, gradient: np.ndarray, firsts: np.ndarray, table: np.ndarray
) -> None:
    base = np.zeros((1, table.shape[1]), np.float32)
    rows = np.empty(len(firsts), np.uint32)
    for sample in range(len(symbols)):
        _add_row(base, 0, gradient, sample)
        for row in _rows_in_use(symbols[sample], firsts, rows):
            _add_row(table, row, gradient, sample)
    for first in firsts[:-1]:
        _add_row(table, first, base, 0)
