"""What a check found, and the one place that puts it into words.

The terminal, the report, the alerts and Dagster's checks all show the `Message` that `render` makes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import yaml

from nowcast_pipeline.config.catalogue import Catalogue
from nowcast_pipeline.dates.periods import period_label

TEXTS = Path(__file__).parent / "texts"
MOST_NAMES = 6


class Check(NamedTuple):
    """`description` says what holds when it passes. `stage` is the step whose results it concerns."""

    description: str
    stage: Literal["data", "model", "hybrid"]


# In the order in which findings are shown.
CHECKS = {
    "held": Check("The gate holds no value.", "data"),
    "dated_ahead": Check("No batch or publication is dated after today.", "data"),
    "failed_download": Check("The last download got every series.", "data"),
    "not_retracted": Check("The last publication stands.", "hybrid"),
    "fresh_data": Check(
        "Downloads have not stopped, and at most a fifth of the indicators are late.", "hybrid"
    ),
    "late_or_dead": Check("Every series has the periods that the release calendar expects.", "data"),
    "rebasing": Check("No series has just moved to a new base.", "data"),
    "changed_unit": Check("No unit has just changed.", "data"),
    "large_revision": Check(
        "No value has just been withdrawn, or revised by far more than is usual.", "data"
    ),
    "outlier": Check("No newly published value moved by far more than is usual.", "data"),
    "late_entry": Check("No series has just entered too late for the backtest to have it.", "data"),
    "series_present": Check("Every series of the catalogue has data, unless it is optional.", "data"),
    "series_used": Check("Every series with data has enough of them for the models.", "hybrid"),
    "converged": Check("Estimation converged within the iterations allowed.", "model"),
    "not_constant": Check("The network's fit varies with its inputs.", "model"),
    "not_left_out": Check("The model has its inputs.", "model"),
    "learnt_weights": Check("The record is long enough to weigh the models.", "hybrid"),
    "has_bands": Check("The record is long enough to measure uncertainty.", "hybrid"),
}


class Periods(NamedTuple):
    """From one month or quarter to another, each given by any of its months."""

    first: int
    last: int
    months_per_period: int = 1


class Names(NamedTuple):
    """Series of the catalogue, which are shown by their titles."""

    names: tuple[str, ...]


class Phrase(NamedTuple):
    """A text under `phrases`, with facts of its own."""

    key: str
    facts: Mapping[str, Any] = {}


class Effect(NamedTuple):
    """The hybrid's forecast of a period as it stands, and as it would be with the finding's `alternative`."""

    period: Periods
    forecast: float
    otherwise: float


@dataclass(frozen=True)
class Finding:
    """`kind` names its texts, and `facts` are what was seen.

    `alternative` gives the series' values, by closing month, had the pipeline decided the other way.
    """

    check: str
    kind: str
    series: str = ""
    model: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    alternative: Mapping[int, float] = field(default_factory=dict, repr=False)
    effect: Effect | None = None


class Message(NamedTuple):
    """What was seen, what the pipeline did about it, how far that moves the nowcast, and what to do next."""

    title: str
    seen: str
    done: str
    effect: str
    advice: str

    @property
    def text(self) -> str:
        return " ".join(filter(None, self[1:]))


class Style(Protocol):
    """How a report writes dates and models."""

    def day(self, day: date) -> str: ...
    def period(self, label: str) -> str: ...
    def model(self, name: str) -> str: ...


@cache
def _texts(language: str) -> dict[str, Any]:
    return yaml.load((TEXTS / f"{language}.yaml").read_bytes(), yaml.CSafeLoader)


def render(finding: Finding, catalogue: Catalogue, language: str, style: Style | None = None) -> Message:
    """A kind's texts are laid over those of its check. Without a style, periods and models are as one types them."""
    texts = _texts(language)
    parts = texts["checks"][finding.check] | texts["kinds"][finding.kind]

    def series(name: str) -> str:
        title = catalogue[name].title(language) if name in catalogue else name
        return name if title == name else texts["series"].format(title=title, name=name)

    def period(month: int, length: int) -> str:
        if style:
            return style.period(period_label(month, length))
        form = texts["quarter" if length == 3 else "month"]
        return form.format(
            label=period_label(month, length),
            year=month // 12,
            month=month % 12 + 1,
            quarter=month % 12 // 3 + 1,
        )

    def words(fact: object) -> str:
        match fact:
            case Periods(first, last, length):
                ends = [period(first, length), period(last, length)]
                return ends[0] if ends[0] == ends[1] else texts["span"].format(*ends)
            case Names(names):
                listed = ", ".join(map(series, names[:MOST_NAMES]))
                return texts["more"].format(listed, len(names) - MOST_NAMES) if names[MOST_NAMES:] else listed
            case Phrase(key, facts):
                return filled(texts["phrases"][key], facts)
            case date():
                return style.day(fact) if style else texts["day"].format(fact)
            case float():
                return f"{fact:,.10g}"
        return str(fact)

    def filled(text: str, facts: Mapping[str, Any]) -> str:
        return text.format(**{name: words(fact) for name, fact in facts.items()})

    facts = {"name": finding.series, "series": finding.series and series(finding.series), **finding.facts}
    facts["model"] = texts["models"].get(finding.model) or texts["model"].format(
        style.model(finding.model) if style else finding.model
    )
    effect = parts["effect"]
    if finding.effect:
        target, forecast, otherwise = finding.effect
        facts |= {"target": target, "forecast": f"{forecast:,.2f}", "otherwise": f"{otherwise:,.2f}"}
        difference = round(otherwise - forecast, 2)
        effect = parts["measured"] if difference else texts["phrases"]["no_effect"]
        facts["difference"] = f"{difference:+,.2f}"
    return Message(
        *(
            filled(text, facts)
            for text in (parts["title"], parts["seen"], parts["done"], effect, parts["advice"])
        )
    )
