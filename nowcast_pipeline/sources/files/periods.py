"""The many spellings of a day, month, quarter and year."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time
from enum import IntEnum
from zoneinfo import ZoneInfo

import numpy as np


class Span(IntEnum):
    """How long a period its spelling names. YEAR stands for half-years too."""

    NONE = 0
    DAY = 1
    MONTH = 2
    QUARTER = 3
    YEAR = 4


Period = tuple[date | None, Span, str]  # its first day, its length, and what is wrong with its spelling
SEOUL = "Asia/Seoul"
_UNREADABLE = (None, Span.NONE, "is not a date or period (write 2020-03, 2020-03-31 or 2020Q1)")
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR = r"(?P<year>(?:19|20|21)\d\d)"
_NAME = rf"(?P<name>{'|'.join(_MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_GAP = r" ?[-./:_년]? ?"
_SEPARATOR = r" ?[-./년월 ] ?"
_SPELLINGS = (
    rf"{_YEAR}{_SEPARATOR}(?P<month>\d\d?){_SEPARATOR}(?P<day>\d\d?) ?[.일]?",
    rf"{_YEAR}(?P<month>\d\d)(?:(?P<day>\d\d)| ?월|\.0)?",
    rf"{_YEAR}(?:{_SEPARATOR}|{_GAP}m)(?P<month>\d\d?) ?[.월]?",
    rf"{_YEAR}{_GAP}q ?0?(?P<quarter>[1-4])",
    rf"{_YEAR}{_GAP}0?(?P<quarter>[1-4]) ?(?:q|분기)",
    rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
    rf"(?P<quarter>[1-4])q[-/ ]?{_YEAR}",
    rf"{_YEAR}(?: ?년|-a1)?",
    rf"{_YEAR}{_GAP}(?:[sh](?P<half>[12])|(?P<season>[상하])반기)",
    rf"(?P<month>\d\d?)[-./]{_YEAR}",
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"(?:(?P<day>\d\d?)[-. ]*)?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME} (?P<day>\d\d?),? {_YEAR}",
    rf"{_YEAR}[-/ ]?{_NAME}",
)
# 2020.1/4 is a quarter and 2020.1/2 a half-year, whereas 2020/1/4 is a day.
_FRACTION = rf"{_YEAR}(?:[.년] ?| |-)?(?:(?P<quarter>[1-4])/4|(?P<half>[12])/2) ?(?:분기|반기)?"
_MONTH = rf"\d\d? ?월?|(?:{'|'.join(_MONTH_NAMES)})[a-z]*\.?"
_MONTHS = rf"(?P<first>{_MONTH}) ?(?:[-~–〜]|to) ?(?P<last>{_MONTH})\.?"
# 2019/ 1- 3. is a quarter, whereas 2019-1-3 is a day.
_RANGES = (rf"{_YEAR}(?: ?[/.년] ?| |-(?=[a-z])){_MONTHS}", rf"(?=[a-z]|.*\d[ /]\d{{4}}){_MONTHS}[ /]{_YEAR}")
_PART_OF_YEAR = rf"{_MONTHS}|{_NAME}|\d\d? ?월|q[1-4]|[1-4] ?(?:q|분기|/4)"
_YEAR_LAST = re.compile(rf"(\d\d?)[-/](\d\d?)[-/]{_YEAR}")
_DECIMAL = re.compile(rf"{_YEAR}[.,:](\d\d?)")
_CLOCK = re.compile(r"[t ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m| kst)? ?(?P<zone>z|utc|[-+]\d\d:?\d\d)?$")
_MARKS = re.compile(r"^[mqyh]\d{4,6} (?=\d{4})| ?(?:\(?[per]\)|(?<=\d) ?p|\(?(?:잠정|속보)치?\)?|\*+)$")


def looks_like_period(text: str) -> bool:
    """Whether a cell names a period, if perhaps ambiguously."""
    return bool(re.search(r"\d{4}", text)) and parse_periods([text])[2][0] != _UNREADABLE[2]


def parse_periods(texts: Sequence[str], timezone: str = SEOUL) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first days, spans and faults of one date axis. A cell with two readings is settled by the others."""
    spelled = list(map(_plain, texts))
    bare = [_CLOCK.sub("", text) for text in spelled]
    slashed = [(int(match[1]), int(match[2])) for text in bare if (match := _YEAR_LAST.fullmatch(text))]
    day_first = any(first > 12 for first, _ in slashed)
    month_first = any(second > 12 for _, second in slashed)
    if not day_first and not month_first and len(set(slashed)) > 2:  # the place that is always 1 is the day
        day_first, month_first = (set(place) == {1} for place in zip(*slashed, strict=True))
    decimals = {(match[1], match[2]) for text in bare if (match := _DECIMAL.fullmatch(text))}
    endings = {ending for _, ending in decimals}

    def parse(text: str, stamp: str) -> Period:
        if match := _YEAR_LAST.fullmatch(text):
            if day_first == month_first and int(match[1]) != int(match[2]):
                return (None, Span.NONE, "could be day/month or month/day: write dates as YYYY-MM-DD")
            day, month = (match[1], match[2]) if day_first else (match[2], match[1])
            return _period({"year": match["year"], "month": month, "day": day})
        if match := _DECIMAL.fullmatch(text):
            return _decimal_month(match[1], match[2], decimals, endings)
        if match := re.fullmatch(_RANGES[0], text) or re.fullmatch(_RANGES[1], text):
            return _quarter_of_months(match["year"], match["first"], match["last"])
        for spelling in (_FRACTION, *_SPELLINGS):
            if match := re.fullmatch(spelling, text):
                return _checked_zone(_period(match.groupdict()), stamp, timezone)
        return _UNREADABLE

    periods = np.array(list(map(parse, bare, spelled)), object).reshape(-1, 3)
    return periods[:, 0].astype("M8[D]"), periods[:, 1].astype(np.int8), periods[:, 2]


def is_part_of_year(text: str) -> bool:
    """Whether a cell names a month or quarter without its year, as `Q2`, `Feb` and `4- 6.` do."""
    return bool(re.fullmatch(_PART_OF_YEAR, _plain(text)))


def carry_years(texts: list[str]) -> list[str]:
    """`2019 Q1, Q2` as `2019 Q1, 2019 Q2`. A period gets a year only if it directly follows the one before."""
    completed, year, previous = [], "", np.datetime64("NaT", "M")
    for text in texts:
        dated = re.fullmatch(rf"({_YEAR} ?[-/.:년]? ?)(.+)", _plain(text))
        if dated and is_part_of_year(dated[3]):
            year, previous = dated[1], parse_periods([text])[0][0].astype("M8[M]")
        elif is_part_of_year(text):
            (start,), (span,), _ = parse_periods([year + text])
            if start.astype("M8[M]") in (previous, previous + (3 if span == Span.QUARTER else 1)):
                text, previous = year + text, start.astype("M8[M]")
        completed.append(text)
    return completed


def known_by(starts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """A vintage named by a quarter is known from its middle, and one named by a month from its last day."""
    next_month = (starts.astype("M8[M]") + 1).astype("M8[D]")
    return np.select([spans == Span.MONTH, spans == Span.QUARTER], [next_month - 1, next_month + 14], starts)


def _plain(text: str) -> str:
    """In lower case, without marks such as `p)`, and with Korean for the Japanese year and month."""
    return _MARKS.sub("", unicodedata.normalize("NFKC", text).lower().replace("年", "년").replace("月", "월"))


def _quarter_of_months(year: str, first: str, last: str) -> Period:
    start, end = (
        int(month.strip(" 월")) if month[0].isdigit() else _MONTH_NAMES.index(month[:3]) + 1
        for month in (first, last)
    )
    if start not in (1, 4, 7, 10) or end != start + 2:
        return (None, Span.NONE, "is a range of months that is no calendar quarter")
    return date(int(year), start, 1), Span.QUARTER, ""


def _decimal_month(year: str, ending: str, decimals: set[tuple[str, str]], endings: set[str]) -> Period:
    """A spreadsheet turns 2022.10 into 2022.1, which other files write for January or a first quarter."""
    if len(ending) == 1 and endings.isdisjoint("56789"):
        padded = any(other.startswith("0") for other in endings) or (year, "11") in decimals
        if ending == "1" and padded and endings.isdisjoint("234") and (year, "10") not in decimals:
            ending = "10"
        elif endings.isdisjoint({"10", "11", "12"}) or endings.isdisjoint("234"):
            return (None, Span.NONE, "has several readings: write periods as 2022-01 or 2022Q1")
    return _period({"year": year, "month": ending})


def _period(fields: dict[str, str]) -> Period:
    if fields.get("quarter"):
        month, span = 3 * int(fields["quarter"]) - 2, Span.QUARTER
    elif fields.get("month") or fields.get("name"):
        month = int(fields.get("month") or _MONTH_NAMES.index(fields["name"]) + 1)
        span = Span.DAY if fields.get("day") else Span.MONTH
    else:
        month, span = 7 if fields.get("half") == "2" or fields.get("season") == "하" else 1, Span.YEAR
    try:
        return date(int(fields["year"]), month, int(fields.get("day") or 1)), span, ""
    except ValueError:
        return _UNREADABLE


def _checked_zone(period: Period, stamp: str, timezone: str) -> Period:
    """A time stamp counts as the day written. Unless it is midnight, that must be its day in `timezone` too."""
    clock = _CLOCK.search(stamp)
    if period[0] is None or clock is None or not clock["zone"]:
        return period
    hour = clock[0][1:].replace(" ", "").replace("utc", "z").upper()
    try:
        moment = datetime.fromisoformat(f"{period[0]}T{hour}")
    except ValueError:
        return _UNREADABLE
    if moment.time() == time() or moment.astimezone(ZoneInfo(timezone)).date() == period[0]:
        return period
    return (None, Span.NONE, f"is another day in {timezone}: omit the time, or change the setting `timezone`")
