"""Labels that are written once for several rows or columns, as merged cells are saved."""

import numpy as np

from nowcast_pipeline.sources.files.header import Role


def fill_keys(cells: np.ndarray, keys: dict[int, Role], *, bare_rows: bool = False) -> None:
    """Writes out the labels that are given only where they change, and a unit that is given once a series."""
    names = [at for at, role in keys.items() if role is Role.SERIES or len(keys) == 1][:1]
    cells[:, names or list(keys)] = filled(cells[:, names or list(keys)], bare_rows=bare_rows or bool(names))
    for column in (at for at, role in keys.items() if names and role is Role.UNIT):
        stated = np.zeros(cells.max(initial=0) + 1, cells.dtype)
        np.maximum.at(stated, cells[:, names[0]], cells[:, column])
        cells[:, column] = np.where(cells[:, column], cells[:, column], stated[cells[:, names[0]]])


def filled(levels: np.ndarray, *, always: bool = False, bare_rows: bool = False) -> np.ndarray:
    """Blank outer labels continue from the row above, as far as the first label that the row has."""
    whole, inherits = levels.copy(), levels.any(axis=1) | bare_rows
    for level, codes in enumerate(levels.T):
        inherits &= codes == 0
        # In a column that repeats its entries, a blank is an omission and not a merged cell.
        if always or not ((codes[1:] == codes[:-1]) & (codes[1:] != 0)).any():
            whole[:, level] = codes[np.maximum.accumulate(np.where(inherits, 0, np.arange(len(codes))))]
    return whole
