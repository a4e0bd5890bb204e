"""Compiles the few loops that array operations cannot express at a bearable cost."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Ints, Sparse

_Function = TypeVar("_Function", bound=Callable[..., object])
Rows: TypeAlias = tuple[Ints, Ints, Floats]  # a sparse matrix's starts, columns and values


def compiled(function: _Function) -> _Function:
    try:
        return cast(_Function, numba.njit(function, cache=True, fastmath=True, nogil=True))
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return cast(_Function, numba.njit(function, fastmath=True, nogil=True))


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], place, numba.intp)
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        address = builder.bitcast(builder.gep(numbers, [offset]), pointer)
        # For reading, into the nearest cache, as data.
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(array, place), generate


# `prefetch(array, place)` starts to load the number at a place of the flattened array, since these
# loops mostly wait for memory. It changes no result, and any place is harmless.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
CACHE_LINE = 16  # the numbers of 32 bits that are loaded together


def rows_of(matrix: Sparse) -> Rows:
    """Always of the same types, so that a loop is compiled once. Unsigned places are faster."""
    starts, columns = (np.asarray(array, np.int32) for array in (matrix.indptr, matrix.indices))
    return starts.view(np.uint32), columns.view(np.uint32), np.asarray(matrix.data, np.float32)


def matrix_of(rows: Rows, width: int) -> Sparse:
    starts, columns, values = rows
    parts = (values, columns.astype(np.int32), starts.astype(np.int32))
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))
