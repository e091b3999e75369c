"""A float32 matrix product that kernels can call.

The recurrence needs one inside its loop over time. BLAS repacks the weights on each call, which
costs more than a product of ten rows does; and torch's MKL leaves half of an AMD core idle. Each
result is summed in one fixed order, so a row's value does not depend on the rows beside it.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..kernels import kernel_with

_HAS_AVX512 = binding.get_host_cpu_features().get("avx512f")
# A tile of sums must fit the vector registers.
_TILE_ROWS = 5
_TILE_COLUMNS = 64 if _HAS_AVX512 else 16
# A strip of the right-hand matrix must fit the first-level cache.
_STRIP_DEPTH = 128 if _HAS_AVX512 else 64


@intrinsic
def _add_tile(
    _: Any, out: Any, left: Any, right: Any, row: Any, column: Any, first: Any, last: Any
) -> Any:
    """Add left[row:, first:last] @ right[first:last, column:] to one tile of `out`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, left, right = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], values, strict=False)
        )
        row, column, first, last = values[3:]
        vector = ir.VectorType(ir.FloatType(), _TILE_COLUMNS)
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), _TILE_COLUMNS), None)

        def address(array: Any, *index: Any) -> Any:
            shape, strides = (
                cgutils.unpack_tuple(builder, x) for x in (array.shape, array.strides)
            )
            return cgutils.get_item_pointer2(
                context, builder, array.data, shape, strides, "A", index
            )

        def vector_address(array: Any, row: Any) -> Any:
            return builder.bitcast(address(array, row, column), vector.as_pointer())

        # Past the last row, the tile computes the last row again.
        last_row = builder.sub(builder.extract_value(out.shape, 0), row.type(1))
        rows = [builder.add(row, row.type(offset)) for offset in range(_TILE_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", at, last_row), at, last_row) for at in rows]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(vector_address(out, at), align=4))
            for at in rows
        ]
        with cgutils.for_range(builder, last, start=first) as loop:
            weights = builder.load(vector_address(right, loop.index), align=4)
            for at, total in zip(rows, sums, strict=True):
                factor = builder.load(address(left, at, loop.index))
                factor = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
                factor = builder.shuffle_vector(factor, factor, lane_zero)
                product = builder.fmul(factor, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for at, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), vector_address(out, at), align=4)

    return types.void(out, left, right, *[types.intp] * 4), generate


@kernel_with(fastmath={"contract"})
def add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """out += left @ right. The rows of `out` and `right` must be contiguous; `left` is free."""
    rows, columns = out.shape
    depth = left.shape[1]
    tiled = columns - columns % _TILE_COLUMNS
    for first in range(0, depth, _STRIP_DEPTH):
        last = min(first + _STRIP_DEPTH, depth)
        for column in range(0, tiled, _TILE_COLUMNS):
            for row in range(0, rows, _TILE_ROWS):
                _add_tile(out, left, right, row, column, first, last)  # type: ignore[call-arg]
    for row in range(rows if tiled < columns else 0):
        for inner in range(depth):
            for column in range(tiled, columns):
                out[row, column] += left[row, inner] * right[inner, column]


def fits_tiles(columns: int) -> bool:
    """Whether `add_product` runs at full speed for a result of this width."""
    return columns % _TILE_COLUMNS == 0
