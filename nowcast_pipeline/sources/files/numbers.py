"""Numbers with a decimal point or a decimal comma, and how a table shows which it uses."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = r"(?i)^([-–—－…x:]|\*+|\.{1,3}|#?n/?a|n\.a\.|nan|nat|null|none|<na>)?$"
_ASCII = str.maketrans("０１２３４５６７８９．，－＋−–’", "0123456789.,-+--'")


class Numbers(NamedTuple):
    """Each text's value with a decimal point and with a decimal comma, NaN where it has none."""

    with_point: np.ndarray
    with_comma: np.ndarray
    is_number: np.ndarray
    is_missing: np.ndarray


def parse_numbers(texts: list[str]) -> Numbers:
    strings = pa.array([text if text.isascii() else text.translate(_ASCII) for text in texts], pa.string())
    strings = pc.replace_substring_regex(strings, r" ?\(?[pPeErR]\)$", "")  # provisional, estimated, revised
    point, comma = _floats(strings, decimal=".", group=","), _floats(strings, decimal=",", group=".")
    is_missing = np.array(pc.match_substring_regex(strings, MISSING))
    return Numbers(point, comma, ~(np.isnan(point) & np.isnan(comma)), is_missing)


def read_values(
    numbers: Numbers, codes: np.ndarray, owner: np.ndarray, delimiter: str, korean: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values under the decimal mark that most of them prove, and what is wrong with each."""
    point, comma = numbers.with_point[codes], numbers.with_comma[codes]
    only_point, only_comma = np.isnan(comma).sum(), np.isnan(point).sum()
    values = comma if only_comma > only_point else point
    has_comma, has_point = np.abs(point) > np.abs(comma), np.abs(point) < np.abs(comma)
    ambiguous = np.full(len(codes), np.array_equal(np.isnan(point), np.isnan(comma)))
    # Korea writes a decimal point. Semicolons suggest a spreadsheet that was set to another country.
    if korean:
        ambiguous &= (has_comma | has_point) & (delimiter == ";")
    else:
        ambiguous &= has_comma | (has_point & (delimiter not in (",", "")))
        # Among numbers like 88.29, the comma of 88,892 may well be a decimal mark.
        grouped = np.abs(values) > np.minimum(np.abs(point), np.abs(comma))
        largest_other = np.full(owner.max(initial=0) + 1, np.nan)
        np.fmax.at(largest_other, owner[~grouped], np.abs(values[~grouped]))
        ambiguous |= grouped & (np.abs(values) > 100 * largest_other[owner])
    faults = np.full(len(codes), "", object)
    faults[ambiguous] = "could have thousands or decimals: write it as 1234 or 1.2340"
    faults[np.isinf(values)] = "is not a finite number"
    faults[np.isnan(values)] = "has another decimal mark than the rest of the file"
    faults[~numbers.is_number[codes]] = "is not a number"
    return values, faults


def _floats(strings: pa.Array, decimal: str, group: str) -> np.ndarray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)"
    number = rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    strings = pc.if_else(pc.match_substring_regex(strings, number), strings, None)
    for mark, plain in ((group, ""), (" ", ""), ("'", ""), (decimal, ".")):
        strings = pc.replace_substring(strings, mark, plain)
    return np.array(strings.cast(pa.float64()))
