"""Every finding of a study, in the order in which they are shown."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np

from nowcast_pipeline.archive.corrections import acceptance
from nowcast_pipeline.archive.gate.values import outside_transform
from nowcast_pipeline.archive.publications import retractions, standing_publications
from nowcast_pipeline.archive.record import Rows
from nowcast_pipeline.dates.periods import last_day, parse_month
from nowcast_pipeline.errors import InputError, ModelError
from nowcast_pipeline.evaluation import data_checks
from nowcast_pipeline.evaluation.findings import CHECKS, Finding, Message, Names, Phrase, render
from nowcast_pipeline.evaluation.model_checks import compared, outlook_findings, with_effect
from nowcast_pipeline.forecast.accounts import Accounts
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.outlook import outlook as outlook_on
from nowcast_pipeline.pipeline.study import Study

# Each measurement applies every model once more.
MOST_MEASURED = 12
# Trying out an acceptance may fit every model again, for each of the cells that it changes.
MOST_TRIED, MOST_CELLS_REDONE = 4, 12
NO_REASON = "no reason given"


def findings(study: Study, outlook: Outlook) -> list[Finding]:
    """Of the data as they stood on the outlook's day, of its models and of its record, with effects measured."""
    day = outlook.origin.as_of
    until = date.max if day >= study.cells[-1].as_of else day
    found = _in_order([*_of_arrivals(study, until), *_of_day(study, day), *outlook_findings(outlook)])
    return with_effects(study, found, outlook)


def with_effects(
    study: Study, found: Sequence[Finding], outlook: Outlook, only: Rows | None = None
) -> list[Finding]:
    """The effect of held values is that of accepting all of their series, or `only` those. It is tried out."""
    measured = [finding for finding in found if finding.alternative][:MOST_MEASURED]
    held = dict.fromkeys(
        finding.series for finding in found if finding.alternative and finding.check == "held"
    )
    tried = sorted(held, key=lambda name: name != study.settings.target)[:MOST_TRIED]
    accepted = {
        name: _once_accepted(study, name, (only or study.history.held_rows)[name], outlook) for name in tried
    }

    def measure(finding: Finding) -> Finding:
        if finding.check == "held" and finding.alternative and (other := accepted.get(finding.series)):
            return compared(finding, outlook, other)
        is_untried = finding.check == "held" and finding.series not in accepted
        return with_effect(finding, outlook) if finding in measured and not is_untried else finding

    return list(map(measure, found))


def _once_accepted(study: Study, series: str, rows: np.ndarray, outlook: Outlook) -> Outlook | None:
    """None if accepting would change nothing on the outlook's day, as on any day that is past and published."""
    record, day, scheme = study.history.record, outlook.origin.as_of, outlook.origin.fit.scheme
    values = {series: rows[~outside_transform(study.catalogue[series], rows["value"])]}
    other = study.with_record(record.plus(acceptance(record, values, study.now(), study.circumstances())))
    try:
        with np.errstate(all="ignore"):  # a held value can be of any size
            if other.estimator.timeline.data_key(day) == study.estimator.timeline.data_key(day):
                return None
            outdated = [
                cell
                for cell in study.cells
                if cell.as_of <= day and other.key(str(cell.as_of)) != study.key(str(cell.as_of))
            ]
            # Values from years ago would need the whole backtest again, so there the models keep their weights.
            if len(outdated) > MOST_CELLS_REDONE:
                accepted = replace(outlook, origin=other.estimator.origin(scheme, day))
            else:
                accepted = outlook_on(other, day, scheme)
            accepted.combinations  # noqa: B018  (the models may refuse the values)
    except (InputError, ModelError):
        return None
    return accepted


def target_findings(study: Study, outlook: Outlook) -> Iterator[Finding]:
    origin = outlook.origin
    return data_checks.held_target_findings(
        study.history, study.settings.target, origin.targets, origin.as_of
    )


def require_right_clock(study: Study) -> None:
    if ahead := messages(study, clock_findings(study)):
        raise InputError(" ".join(f"{message.seen} {message.advice}" for message in ahead))


def clock_findings(study: Study) -> Iterator[Finding]:
    """What is dated after today. One of two clocks was wrong, and only a person can tell which."""
    today = study.settings.today()
    if ahead := {number: day for number, day in study.history.record.reach.items() if day > str(today)}:
        latest = max(ahead, key=ahead.__getitem__)
        facts = {
            "batch": latest,
            "batches": " ".join(map(str, ahead)),
            "day": date.fromisoformat(ahead[latest]),
            "today": today,
        }
        yield Finding("dated_ahead", "batch_ahead", facts=facts)
    if (last := next(standing_publications(study.home.path), None)) and last.as_of > today:
        yield Finding("dated_ahead", "publication_ahead", facts={"day": last.as_of, "today": today})


def data_findings(study: Study) -> list[Finding]:
    """Those that need no model: as of today, or of the study's last day if that is earlier."""
    found = list(_of_arrivals(study, date.max))
    with suppress(InputError):  # data that carry no cell have no last day
        day, end = study.settings.today(), study.settings.end
        day = study.cells[-1].as_of if study.grid.why_too_old(day) else day
        found += _of_day(study, min(day, last_day(parse_month(end))) if end else day)
    return _in_order(finding for finding in found if CHECKS[finding.check].stage == "data")


def messages(study: Study, found: Iterable[Finding], language: str | None = None) -> list[Message]:
    return [render(finding, study.catalogue, language or study.settings.language) for finding in found]


def _of_arrivals(study: Study, until: date) -> Iterator[Finding]:
    yield from data_checks.held_findings(study.history, until)
    yield from clock_findings(study)
    yield from data_checks.download_findings(study.history, study.catalogue, until)
    yield from data_checks.absence_findings(study.history, study.catalogue)


def _of_day(study: Study, day: date) -> Iterator[Finding]:
    today, snapshot = study.settings.today(), study.estimator.timeline.snapshot(day)
    freshness = list(data_checks.freshness_findings(study.history, snapshot, study.provenance))
    if day == study.cells[-1].as_of and study.grid.why_too_old(today):
        freshness = [finding for finding in freshness if finding.check != "fresh_data"]
        freshness.append(Finding("fresh_data", "too_old", facts={"day": study.grid.data_date}))
    yield from freshness
    yield from data_checks.change_findings(study.history, day)
    if odd := Accounts(snapshot, study.settings.target).in_other_units:
        yield Finding("series_used", "other_unit", "" if odd[1:] else odd[0], facts={"names": Names(odd)})
    for publication, reason in retractions(study.home.path, day):
        why = Phrase("no_reason") if reason == NO_REASON else reason.rstrip(".")
        yield Finding("not_retracted", "retracted", facts={"day": publication.as_of, "reason": why})


def _in_order(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda finding: list(CHECKS).index(finding.check))
