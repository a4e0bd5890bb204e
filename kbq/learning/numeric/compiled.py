"""Compiles the few loops that array operations cannot express at a bearable cost."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

import numba
import numpy as np
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Ints, Sparse

_Function = TypeVar("_Function", bound=Callable[..., object])
Rows: TypeAlias = tuple[Ints, Ints, Floats]  # a sparse matrix's starts, columns and values


def compiled(function: _Function) -> _Function:
    try:
        return cast(_Function, numba.njit(function, cache=True, fastmath=True, nogil=True))
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        return cast(_Function, numba.njit(function, fastmath=True, nogil=True))


def rows_of(matrix: Sparse) -> Rows:
    """Always of the same types, so that a loop is compiled once. Unsigned places are faster."""
    starts, columns = (np.asarray(array, np.int32) for array in (matrix.indptr, matrix.indices))
    return starts.view(np.uint32), columns.view(np.uint32), np.asarray(matrix.data, np.float32)


def matrix_of(rows: Rows, width: int) -> Sparse:
    starts, columns, values = rows
    parts = (values, columns.astype(np.int32), starts.astype(np.int32))
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))
