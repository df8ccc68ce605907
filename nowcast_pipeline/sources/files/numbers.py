"""Numbers with a decimal point or a decimal comma, and how a table shows which it uses."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_MISSING = r"(?i)^([-–—－…*x]|\.{1,3}|#?n/?a|n\.a\.|nan|nat|null|none|<na>)?$"
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_ASCII = str.maketrans("０１２３４５６７８９．，－＋−–’", "0123456789.,-+--'")


@dataclass(frozen=True)
class Numbers:
    """Each text's value with a decimal point and with a decimal comma, NaN where it has none."""

    with_point: np.ndarray
    with_comma: np.ndarray
    is_number: np.ndarray
    is_missing: np.ndarray


def parse_numbers(texts: list[str]) -> Numbers:
    strings = pa.array([text if text.isascii() else text.translate(_ASCII) for text in texts], pa.string())
    with_point = _floats(strings, _PLAIN)
    plain = ~np.isnan(with_point)
    with_comma = np.where(_mask(pc.match_substring(strings, ".")), np.nan, with_point)
    # Only texts with separators or marks need the slower patterns.
    rest = np.flatnonzero(~plain | _mask(pc.match_substring_regex(strings, _EITHER)))
    others = pc.replace_substring_regex(strings.take(rest), r" ?\(?[pPeErR]\)$", "")
    with_point[rest] = _grouped(others, decimal=".", group=",")
    with_comma[rest] = _grouped(others, decimal=",", group=".")
    is_missing = np.zeros(len(texts), bool)
    is_missing[rest] = _mask(pc.match_substring_regex(others, _MISSING))
    return Numbers(with_point, with_comma, ~(np.isnan(with_point) & np.isnan(with_comma)), is_missing)


def read_values(
    numbers: Numbers, codes: np.ndarray, delimiter: str, korean: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The values of cells under the decimal mark that most of them prove, and which stay ambiguous."""
    point, comma = numbers.with_point[codes], numbers.with_comma[codes]
    only_point = np.count_nonzero(np.isnan(comma) & ~np.isnan(point))
    only_comma = np.count_nonzero(np.isnan(point) & ~np.isnan(comma))
    if only_point or only_comma:
        return (comma if only_comma > only_point else point), np.zeros(len(codes), bool)
    has_comma, has_point = np.abs(point) > np.abs(comma), np.abs(point) < np.abs(comma)
    # Korea writes a decimal point. Semicolons suggest a spreadsheet that was set to another country.
    if korean:
        return point, (has_comma | has_point) & (delimiter == ";")
    return point, has_comma | (has_point & (delimiter not in (",", "")))


def stray_thousands(numbers: Numbers, codes: np.ndarray, values: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Cells like 88,892 in a series of numbers like 88.29, whose separator may well be a decimal mark."""
    size = np.abs(values)
    grouped = size > np.minimum(np.abs(numbers.with_point[codes]), np.abs(numbers.with_comma[codes]))
    if not grouped.any():
        return grouped
    largest_other = np.full(owner.max() + 1, np.nan)
    np.fmax.at(largest_other, owner[~grouped], size[~grouped])
    return grouped & (size > 100 * largest_other[owner])


def _grouped(strings: pa.Array, decimal: str, group: str) -> np.ndarray:
    whole = rf"(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)"
    valid = pc.match_substring_regex(strings, rf"^[-+]?{whole}([{decimal}]\d*)?([eE][-+]?\d+)?$")
    bare = pc.replace_substring(pc.replace_substring_regex(strings, f"[{group} ']", ""), decimal, ".")
    return np.where(_mask(valid), _floats(bare, _PLAIN), np.nan)


def _floats(strings: pa.Array, pattern: str) -> np.ndarray:
    numeric = pc.if_else(pc.match_substring_regex(strings, pattern), strings, None)
    return numeric.cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
