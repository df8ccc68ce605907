"""The one compiled loop of the E-step. Only fitting imports this module, and with it numba."""

import numba
import numpy as np


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def invert_within_band(root: np.ndarray) -> np.ndarray:
    """The entries of a banded matrix's inverse that lie in its band, by Takahashi's recursion.

    Row j of `root` is column j of the Cholesky factor from the diagonal down, and the result is alike.
    """
    size, width = root.shape
    # Whole rows of the symmetric inverse, centred on the diagonal, make each sum a contiguous one.
    rows = np.empty((size, 2 * width - 1))
    inverse = np.zeros((size, width))
    for column in range(size - 1, -1, -1):
        below = root[column, 1:]
        reach = min(width, size - column) - 1
        while reach > 0 and below[reach - 1] == 0.0:
            reach -= 1
        scale = 1.0 / root[column, 0]
        diagonal = scale
        for offset in range(1, min(width, size - column)):
            row = rows[column + offset, width - offset :]
            total = 0.0
            for inner in range(reach):
                total += row[inner] * below[inner]
            entry = -scale * total
            inverse[column, offset] = entry
            rows[column, width - 1 + offset] = entry
            rows[column + offset, width - 1 - offset] = entry
            diagonal -= entry * root[column, offset]
        inverse[column, 0] = rows[column, width - 1] = diagonal * scale
    return inverse
