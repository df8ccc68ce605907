"""A series as it stands in a file, before anything is known of the catalogue."""

import re
from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.headings import Role

OBSERVATION = np.dtype(
    [
        ("date", "M8[D]"),
        ("span", "i1"),
        ("value", "f8"),
        ("valid_from", "M8[D]"),
        ("valid_to", "M8[D]"),
        ("row", "i4"),
        ("column", "i4"),
    ]
)
_UNTRANSFORMED = ("원자료", "원데이터")


@dataclass(frozen=True)
class Heading:
    """All that a file says about one series."""

    table: str
    items: tuple[str, ...]
    unit: str
    codes: tuple[str, ...]  # the ECOS table and item codes of an API dump

    @property
    def label(self) -> str:
        return " / ".join(filter(None, (self.table, *self.items))) or " / ".join(self.codes)


@dataclass(frozen=True)
class Found:
    """`fault` describes the first unusable cell. It stops a reading only if the series is wanted."""

    label: str
    heading: Heading
    titles: str
    observations: np.ndarray
    fault: str
    grid: Grid

    def place(self, observation: np.void) -> str:
        return self.grid.place(observation["row"], observation["column"])


def make_heading(cells: list[tuple[Role, str]], table: str, unit: str) -> Heading:
    """`table` and `unit` are what the file says of all its series."""

    def texts(*roles: Role) -> list[str]:
        return [text for role, text in cells if role in roles and text not in ("", "-")]

    names = texts(Role.SERIES)[:1] or texts(Role.ITEM, Role.API_ITEM)
    changes = [text for text in texts(Role.TRANSFORM) if text not in _UNTRANSFORMED]
    units = [*texts(Role.UNIT), *(split_unit(name)[1] for name in names), unit]
    return Heading(
        table="" if texts(Role.SERIES) else next(iter(texts(Role.TABLE)), table),
        items=tuple(dict.fromkeys(names + changes)),
        unit=next(filter(None, units), "").replace("＝", "="),
        codes=() if changes else (*texts(Role.TABLE_CODE), *texts(Role.ITEM_CODE)),
    )


_UNIT = re.compile(
    r" ?[(\[] ?(\d{4}(?:\.\d+)? ?[=＝] ?100(?:\.0)?|%p?|p|[십백천만억조 ]*(?:명|원|불|달러)) ?[)\]]$"
)


def split_unit(name: str) -> tuple[str, str]:
    """`취업자 (천명)` as the name and its unit."""
    match = _UNIT.search(name)
    return (name[: match.start()], match[1]) if match else (name, "")
