"""Decides which catalogue series a label is, where that is certain."""

import csv
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from nowcast_pipeline.config.catalogue import KOREA_CATALOGUE, Catalogue
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.table import UNIT, Found, fold

RULES_FILE = KOREA_CATALOGUE.with_name("korea_labels.csv")
_WHOLE = "전국|계|합계|소계|전체|원자료|원데이터|데이터"
_CHANGE = re.compile("전년|전월|전기|전분기|증감|등락|증가율|변화율|상승률|변동률|기여도")
_KOSIS_FILE = re.compile(r"(.+?)_+\d{14}(?!\d).*")
_REPEAT = re.compile(r" #\d+$")
_UNITS = {
    "index": r"\d{4}(\.\d+)*=100(\.0)?|지수|p",
    "percent": "%",
    "amount": "[십백천만억조]*(명|원|불|달러)",
}


@dataclass(frozen=True)
class Rule:
    """Patterns for the whole of a table's name and of each item, without spaces and punctuation.

    Every item pattern must be met, and every part of a label must be accounted for. So a region, an
    industry or a growth rate that the rule does not name keeps the label from matching. A pattern that
    also matches nothing is optional: KOSIS may or may not show an item's parents.
    """

    series: str
    table: str
    items: str  # separated by spaces
    needs_table: str
    measure: str
    if_repeated: str  # `first` where the table uses the item's name again further down

    def accepts(self, table: str, parts: list[str]) -> bool:
        def occurs(pattern: str, names: list[str]) -> bool:
            return any(re.fullmatch(pattern, name) for name in names)

        if (table or self.needs_table == "yes") and not occurs(self.table, [table] if table else parts):
            return False
        items, known = self.items.split(), "|".join([*self.items.split(), self.table, _WHOLE])
        return all(occurs(item, [*parts, ""]) for item in items) and all(
            occurs(known, [part]) for part in parts
        )

    def fits(self, found: Found) -> bool:
        """KOSIS leaves out the name of a sole item, so a growth rate may show only in its unit or size."""
        unit = found.unit.replace(" ", "")
        values = found.cells["value"]
        if unit and not re.fullmatch(_UNITS[self.measure], unit):
            return False
        return self.measure == "percent" or not len(values) or (values.min() > 0 and values.max() > 20)


class Matcher:
    """Tries the user's own map, the catalogue's names, its ECOS codes and the Korean rules, in that order."""

    def __init__(self, stem: str, catalogue: Catalogue, labels: Mapping[str, str]) -> None:
        self.stem, self.catalogue = stem, catalogue
        self.labels = {fold(label): series for label, series in labels.items()} | dict(labels)
        self.names = {fold(name): name for name in catalogue} | {name: name for name in catalogue}
        codes = {
            name: (spec.ecos_table, spec.ecos_item1, spec.ecos_item2) for name, spec in catalogue.items()
        }
        self.codes = {tuple(filter(None, path)): name for name, path in codes.items() if path[0]}
        self.tables = {codes[0] for codes in self.codes}
        # A CSV file from KOSIS names its table only in the file's name, before a time stamp.
        stamped = _KOSIS_FILE.fullmatch(stem)
        self.file_table = stamped[1] if stamped and not stamped[1].isascii() else ""

    def match(self, found: Found) -> tuple[int, str] | None:
        """A rank and the series. Of several labels for one series, the lowest rank is taken."""
        name = found.label.removeprefix(f"{self.stem} / ") if found.items == ("value",) else found.label
        if chosen := _look_up(self.labels, found.label) or _look_up(self.labels, name):
            if series := _look_up(self.names, chosen):
                return 0, series
            raise InputError(f"'{found.label}' is mapped to {chosen}, which is not in the catalogue")
        if series := _look_up(self.names, _REPEAT.sub("", found.label)):
            return 1, series
        if found.codes in self.codes:
            return 2, self.codes[found.codes]
        # ECOS keeps discontinued tables under the names of their successors.
        if (found.codes and found.codes[0] not in self.tables) or _CHANGE.search(found.titles):
            return None
        table, parts = _bare(found.table or self.file_table), [_bare(item) for item in found.items]
        for rank, rule in enumerate(_rules(), start=3):
            if rule.series in self.catalogue and rule.accepts(table, parts) and rule.fits(found):
                is_later = rule.if_repeated == "first" and _REPEAT.search(found.label)
                return rank + len(_rules()) * bool(is_later), rule.series
        return None


def _look_up(names: Mapping[str, str], name: str) -> str | None:
    return names.get(name) or names.get(fold(name))


def _bare(name: str) -> str:
    """A name without its numbering, footnote marks, unit, base year, spaces and punctuation."""
    name = re.sub(r"^(\d+\.)+\d* ?(?=\D)", "", unicodedata.normalize("NFKC", name))
    if re.fullmatch(r"\([^()]+\)", name):
        return name  # a memorandum item, such as investment's (민간), is not the item of that name
    while name.count(")") > name.count("(") and (mark := re.search(r" ?주?\d\)$", name)):
        name = name[: mark.start()]
    return re.sub(r"(19|20)\d\d1000?$", "", re.sub(r"[^\w%]|[_ᆞ]", "", UNIT.sub("", name))).lower()


@cache
def _rules() -> list[Rule]:
    with RULES_FILE.open(encoding="utf-8", newline="") as file:
        return [Rule(**row) for row in csv.DictReader(file)]
