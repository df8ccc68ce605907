"""The series of a study: one row each in a CSV file."""

import math
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from nowcast_pipeline.config.limits import MAX_SERIES
from nowcast_pipeline.config.tabular import clean, read_content, read_sheets
from nowcast_pipeline.dates.periods import last_day, period_label
from nowcast_pipeline.dates.releases import RealDates, ReleaseCalendar, parse_rule
from nowcast_pipeline.errors import InputError, SettingsError

KOREA_CATALOGUE = Path(__file__).parents[1] / "data" / "korea.csv"
REQUIRED_COLUMNS = ("name", "frequency", "transform")
RELEASE_COLUMNS = ("release_days", "release_rule")
NUMBER_COLUMNS = ("release_days", "flash_days", "customs_item", "sign")
MIN_LAG, MAX_LAG = -31, 366  # days from the end of a period to its release
WHOLE_MONTH = 31
SCALE_WORDS = ("thousand", "million", "billion", "trillion")
TRANSFORM_STEPS = ("level", "log", "diff", "dlog", "pct")


class SeriesSpec(BaseModel):
    """How one series is published, transformed and shown."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    name: str = Field(min_length=1)
    frequency: Literal["M", "Q"]
    transform: str
    release_days: int | None = Field(
        None, ge=MIN_LAG, le=MAX_LAG, description="Days after the period; wins over a rule"
    )
    release_rule: str = Field("", description="When it comes out, in working days: see dates/releases.py")
    role: Literal["indicator", "accounts", "flash"] = Field(
        "indicator", description="Models read only indicators"
    )
    optional: bool = Field(False, description="Nothing is said when it has no data")
    elasticity: float = Field(0.0, description="The prior elasticity of the target to this series")
    flash_of: str = Field("", description="The monthly indicator of which this is an early figure")
    flash_days: int = Field(
        WHOLE_MONTH, ge=5, le=WHOLE_MONTH, description="It sums days 1 to this of the month"
    )
    adjust: bool = Field(False, description="The source is not seasonally adjusted, so the pipeline does it")
    group: str = "other"
    label: str = ""
    label_ko: str = ""
    unit: str = ""
    typical_value: float | None = Field(
        None, gt=0, description="In `unit`, where sources scale it differently"
    )
    ecos_table: str = ""
    ecos_item1: str = ""
    ecos_item2: str = ""
    ecos_unit: str = ""
    ecos_evidence: Literal["", "recorded", "code", "unverified"] = ""
    side: Literal["", "expenditure", "production"] = Field("", description="It is a component on this side")
    sign: int = Field(1, description="-1 for a component that is subtracted, such as imports")
    subtotal: str = Field("", description="The subtotal that the component belongs to")
    nominal: str = Field("", description="The series that holds this one at current prices")
    formula: str = Field("", description="Serves where the series has no data of its own: A - B + C")
    indicators: str = Field(
        "", description="A component's indicators and their prior elasticities: A=0.7 B=0.1"
    )
    level_of: str = Field(
        "", description="The target of which this is the level, and so the components' total"
    )
    customs_item: int | None = Field(
        None, ge=0, le=99, description="In the customs service: 0 is all exports"
    )
    # These two come from the settings, and are no columns.
    country: str | None = "KR"
    announced: tuple[tuple[str, int, date], ...] = ()

    @field_validator("frequency", mode="before")
    @classmethod
    def _upper_case(cls, frequency: object) -> object:
        return frequency.strip().upper() if isinstance(frequency, str) else frequency

    @field_validator("role", "side", mode="before")
    @classmethod
    def _lower_case(cls, role: object) -> object:
        return role.strip().lower() if isinstance(role, str) else role

    @field_validator("release_rule")
    @classmethod
    def _readable_rule(cls, rule: str) -> str:
        try:
            return rule if rule and parse_rule(rule) else ""
        except InputError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.release_days is None and not self.release_rule:
            raise ValueError("release_days: give that or a release_rule")
        if self.role == "flash" and (not self.flash_of or self.frequency != "M"):
            raise ValueError("a flash series is monthly, and names its indicator in flash_of")
        if self.side and self.frequency != "Q":
            raise ValueError("side: a component is quarterly")
        if self.sign not in (1, -1):
            raise ValueError("sign: give 1 or -1")
        if not all(re.fullmatch(r"[^=]+=-?\d*\.?\d+", pair) for pair in self.indicators.split()):
            raise ValueError("indicators: write each with its elasticity, as in PROD=0.7 EXP=0.1")
        if self.formula and not re.fullmatch(r"\S+( [+-] \S+)*", self.formula):
            raise ValueError("formula: write it as A - B + C, with spaces around the signs")
        return self

    @model_validator(mode="before")
    @classmethod
    def _components_are_accounts(cls, row: dict[str, Any]) -> dict[str, Any]:
        """Each quarterly indicator slows the factor model, and a component comes out no sooner than the target."""
        return {"role": "accounts"} | row if row.get("side") or row.get("level_of") else row

    @property
    def indicator_elasticities(self) -> dict[str, float]:
        return {name: float(size) for name, size in re.findall(r"(\S+)=(\S+)", self.indicators)}

    @property
    def formula_terms(self) -> list[tuple[int, str]]:
        return [
            (-1 if sign == "-" else 1, name)
            for sign, name in re.findall(r"([+-]) (\S+)", f"+ {self.formula}")
        ]

    @field_validator("transform")
    @classmethod
    def _known_steps(cls, transform: str) -> str:
        steps = [step.strip().lower() for step in transform.split("|")]
        for step in steps:
            if step not in TRANSFORM_STEPS:
                raise ValueError(f"'{step}' is not one of {', '.join(TRANSFORM_STEPS)} (chain them with |)")
        return "|".join(steps)

    @property
    def months_per_period(self) -> int:
        return 3 if self.frequency == "Q" else 1

    @property
    def moves_in_per_cent(self) -> bool:
        """As an amount or an index does."""
        return self.transform.partition("|")[0] in ("log", "dlog", "pct")

    @property
    def calendar(self) -> ReleaseCalendar:
        if self.release_days is not None:
            return ReleaseCalendar(self.release_days)
        return ReleaseCalendar(None, self.release_rule, self.country, self.announced)

    def unit_at(self, level: float) -> str:
        """The unit of data of about that size: 'million US dollars' where they are a thousandth of the typical."""
        word, _, rest = self.unit.partition(" ")
        if not self.typical_value or word not in SCALE_WORDS or not level > 0:
            return self.unit
        scale = SCALE_WORDS.index(word) + round(math.log(self.typical_value / level, 1000))
        return f"{SCALE_WORDS[scale]} {rest}" if 0 <= scale < len(SCALE_WORDS) else rest

    def title(self, language: str = "en") -> str:
        """The name that readers see."""
        return (self.label_ko if language == "ko" else "") or self.label or self.name


Catalogue = dict[str, SeriesSpec]
COLUMNS = tuple(name for name in SeriesSpec.model_fields if name not in ("country", "announced"))


def load_catalogue(
    path: Path = KOREA_CATALOGUE,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    country: str | None = "KR",
    announced: RealDates | None = None,
) -> Catalogue:
    """Read a catalogue, with `overrides` (series -> column -> value) laid over its rows or added to them.

    Release rules count the working days of `country`, and `announced` adds to the real release dates.
    """
    overrides, announced = overrides or {}, announced or {}
    calendar = {"country": country, "announced": _announced_dates(announced)}
    catalogue = _listed_series(path, overrides, calendar)
    for name in [name for name in overrides if name not in catalogue]:
        if not set(REQUIRED_COLUMNS[1:]) <= overrides[name].keys():
            raise SettingsError(
                f"Setting 'series' names {name}, which {path.name} does not list. "
                "To add it, give its frequency, transform and release_days"
            )
        catalogue[name] = _spec({**overrides[name], "name": name, **calendar}, f"Setting 'series' ({name})")
    if len(catalogue) > MAX_SERIES:
        raise SettingsError(f"Setting 'series' makes more than {MAX_SERIES} series, which is the limit")
    _check_references(catalogue, announced, path.name)
    return catalogue


def _announced_dates(announced: RealDates) -> tuple[tuple[str, int, date], ...]:
    dates = tuple((name.lower(), *entry) for name, days in announced.items() for entry in days.items())
    for release, month, day in dates:
        if not MIN_LAG <= (day - last_day(month)).days <= MAX_LAG:
            raise SettingsError(
                f"Setting 'release_dates' ({release}): {day} is not near the end of {period_label(month)}"
            )
    return dates


def _listed_series(
    path: Path, overrides: Mapping[str, Mapping[str, Any]], calendar: Mapping[str, Any]
) -> Catalogue:
    catalogue: Catalogue = {}
    for line, row in enumerate(_read_rows(path), start=2):
        given = {column: text for column, text in row.items() if column in COLUMNS and text}
        if not given:
            continue
        name = given.get("name", "")
        changes = overrides.get(name, {})
        if changes.get("release_rule"):
            given.pop("release_days", None)
        spec = _spec({**given, **changes, **calendar}, f"{path.name}, line {line} ({name})")
        if spec.name in catalogue:
            raise SettingsError(f"{path.name}, line {line}: {spec.name} is listed twice")
        catalogue[spec.name] = spec
        if len(catalogue) > MAX_SERIES:
            raise SettingsError(f"{path.name} lists more than {MAX_SERIES} series, which is the limit")
    return catalogue


def _spec(row: dict[str, Any], place: str) -> SeriesSpec:
    try:
        return SeriesSpec.model_validate(row)
    except ValidationError as error:
        raise SettingsError(f"{place}: {first_problem(error)}") from None


def _check_references(catalogue: Catalogue, announced: RealDates, file: str) -> None:
    rules = {spec.release_rule for spec in catalogue.values()} - {""}
    named = {stage.release for rule in rules for stage in parse_rule(rule)}
    if unknown := [name for name in announced if name.lower() not in named]:
        raise SettingsError(
            f"Setting 'release_dates' names '{unknown[0]}', which no release_rule of {file} does"
        )
    for spec in catalogue.values():
        # A catalogue may be a copy with rows deleted, so a flash figure's indicator need not be listed.
        own = catalogue.get(spec.flash_of) if spec.role == "flash" else None
        if own and (own.role, own.frequency) != ("indicator", "M"):
            raise SettingsError(f"{file} ({spec.name}): flash_of: {own.name} is no monthly indicator")


def expected_but_absent(catalogue: Catalogue, present: Container[str]) -> list[str]:
    """The series whose lack of data is worth a word."""
    return [name for name, spec in catalogue.items() if name not in present and not spec.optional]


def first_problem(error: ValidationError) -> str:
    """A validation failure as one line that names the field."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    cause = cause.removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def _read_rows(path: Path) -> list[dict[str, str]]:
    """One entry for each row after the first. Titles and the header are empty, so that lines count true."""
    try:
        sheets = read_sheets(path.name, read_content(path))
        tables = [[[clean(cell) for cell in row] for row in sheet] for sheet in sheets]
    except InputError as error:
        raise SettingsError(f"Catalogue: {error}") from None

    def columns_of(row: list[str]) -> list[str]:
        return [cell.lower().replace(" ", "_") for cell in row]

    def lacking(row: list[str]) -> list[str]:
        columns = columns_of(row)
        release = [] if set(RELEASE_COLUMNS) & set(columns) else [" or ".join(RELEASE_COLUMNS)]
        return [column for column in REQUIRED_COLUMNS if column not in columns] + release

    headers = [(rows, top) for rows in tables for top in range(min(len(rows), 50))]
    rows, top = min(headers, key=lambda header: len(lacking(header[0][header[1]])), default=([[]], 0))
    if missing := lacking(rows[top]):
        raise SettingsError(f"{path.name} lacks the column {', '.join(missing)}")
    columns = columns_of(rows[top])
    if twice := [column for column in COLUMNS if columns.count(column) > 1]:
        raise SettingsError(f"{path.name} has the column {twice[0]} twice")
    if not any(map(any, rows[top + 1 :])):
        raise SettingsError(f"{path.name} lists no series")
    for line, row in enumerate(rows[top:], start=top + 1):
        if any(row[len(columns) :]):
            raise SettingsError(f"{path.name}, line {line}: more cells than columns. Quote text with commas")
    entries = [dict(zip(columns, row, strict=False)) for row in rows[top + 1 :]]
    for entry in entries:  # an elasticity has no thousands, and a typical value needs no decimals
        entry["elasticity"] = entry.get("elasticity", "").replace(",", ".")
        entry["typical_value"] = re.sub(r",(?=\d{3})", "", entry.get("typical_value", ""))
    for entry, column in product(entries, NUMBER_COLUMNS):
        with suppress(KeyError, ValueError):  # a spreadsheet may write 27 as 2.7E+01
            entry[column] = f"{float(entry[column]):g}"
    return [{}] * top + entries
