"""What a typed or accepted value changes, in words."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from nowcast_pipeline.archive.gate.moves import is_growth_rate
from nowcast_pipeline.archive.record import closing_months, span_of
from nowcast_pipeline.config.catalogue import SeriesSpec
from nowcast_pipeline.dates.periods import period_label
from nowcast_pipeline.errors import NowcastError
from nowcast_pipeline.evaluation.findings import Finding
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.corrections import Acceptance, values_in_use
from nowcast_pipeline.pipeline.findings import messages, with_effects
from nowcast_pipeline.pipeline.outlook import newest_day, outlook, why_no_outlook
from nowcast_pipeline.pipeline.study import Study

SHOWN_PERIODS = 2
LISTED_VALUES = 6


class Preview:
    """Compares the study that it is made from with a later one. It starts no backtest."""

    def __init__(self, study: Study) -> None:
        study.history  # noqa: B018  (read now, before the archive changes)
        self._study, self._today = study, study.settings.today()

    @cached_property
    def _before(self) -> Outlook | None:
        try:
            has_record = len(self._study.missing("hybrid", self._study.span)) < len(self._study.span)
            return (
                outlook(self._study, self._today)
                if has_record and newest_day(self._study) == self._today
                else None
            )
        except NowcastError:
            return None

    def finding(self, study: Study, finding: Finding, proposed: Acceptance) -> str:
        [message] = messages(
            study,
            [with_effects(study, [finding], self._before, proposed.values)[0] if self._before else finding],
        )
        return f"{message.title}: {message.text}"

    def entry(self, study: Study, spec: SeriesSpec, month: int) -> Iterator[str]:
        length = spec.months_per_period

        def change(first: float, second: float) -> str:
            return f"{second / first - 1:+.1%}" if spec.moves_in_per_cent else f"{second - first:+,.4g}"

        old, new = values_in_use(self._study, spec), values_in_use(study, spec)
        value, earlier = new[month], [own for own in new if own < month]
        words = f"{spec.title()} ({spec.name}), {period_label(month, length)}: {value:,.10g}"
        if earlier:
            last = max(earlier)
            period, before = period_label(last, length), f"{new[last]:,.10g}"
            words += (
                f", after {before} in {period}"
                if is_growth_rate(spec)
                else f", {change(new[last], value)} on {period} ({before})"
            )
        yield f"{words}." + (f" It replaces {old[month]:,.10g}." if old.get(month, value) != value else "")
        if spec.name == study.settings.target and self._before and month in self._before.origin.targets:
            forecast = self._before.hybrid[self._before.origin.targets == month][0]
            yield f"The nowcast for it was {forecast:.2f}."
        if month + length in new and old.get(month, value) != value and not is_growth_rate(spec):
            following, label = new[month + length], period_label(month + length, length)
            yield f"{label} stays at {following:,.10g}, now {change(value, following)} on it."
        if spec.level_of in study.catalogue and month not in values_in_use(
            study, study.catalogue[spec.level_of]
        ):
            yield f"The models read {spec.level_of}, which lacks this period: enter that too."
        if earlier and max(earlier) < month - length:
            yield f"{period_label(month - length, length)} has no value yet. Is the period right?"

    def effect(self, study: Study) -> str:
        if self._before is None:
            return "Its effect on the nowcast shows in the next refresh."
        if why_no_outlook(study, self._today):
            return "No nowcast of today can be made on these data."
        before, after = self._before.hybrid_by_period, outlook(study, self._today).hybrid_by_period
        moves = [
            f"{period} from {before[period]:.2f} to {after[period]:.2f} "
            f"({round(after[period] - before[period], 2) + 0.0:+.2f})"
            for period in sorted(after.keys() & before.keys())[:SHOWN_PERIODS]
        ]
        simulated = " (simulated data)" if study.history.simulated else ""
        return f"The {study.settings.target} nowcast{simulated} moves: {'; '.join(moves)}."


def consequences(proposed: Acceptance) -> Iterator[str]:
    """What accepting would do beyond what was asked for."""
    spec = proposed.spec
    if proposed.unnamed:
        rows = np.concatenate(list(proposed.values.values()))
        yield f"These {len(rows)} values of {spec.name} ({span_of(rows, spec)}) are held as a whole: all get in."
    if len(proposed.leaving):
        yield (
            f"They are on another base, so accepting drops the other {len(proposed.leaving)} values of {spec.name} "
            f"({span_of(proposed.leaving, spec)})."
        )


def accepted_text(study: Study, proposed: Acceptance) -> str:
    spec, lines = proposed.spec, []
    for name, rows in proposed.values.items():
        values = [
            f"{period_label(month, spec.months_per_period)} {'withdrawn' if np.isnan(value) else f'{value:,.10g}'}"
            for month, value in zip(closing_months(rows, spec).tolist(), rows["value"], strict=True)
        ]
        listed = (
            ", ".join(values)
            if len(values) <= LISTED_VALUES
            else f"{len(values)} values, {values[0]} to {values[-1]}"
        )
        left = len(study.history.held_rows.get(name, ()))
        lines.append(
            f"Accepted for {spec.title()} ({name}): {listed}." + (f" Still held: {left}." if left else "")
        )
    return "\n".join(lines)


def differences(before: Study, after: Study) -> Iterator[str]:
    """What a decision did to the values in use."""
    lines = []
    for name, spec in before.catalogue.items():
        old, new = values_in_use(before, spec), values_in_use(after, spec)
        held_before, held_after = (len(study.history.held_rows.get(name, ())) for study in (before, after))
        counts = {
            "gone": len(old.keys() - new.keys()),
            "added": len(new.keys() - old.keys()),
            "changed": sum(new.get(month, value) != value for month, value in old.items()),
            "held": held_after * (held_after != held_before),
        }
        if any(counts.values()):
            lines.append(f"{name}: {', '.join(f'{count} {what}' for what, count in counts.items() if count)}")
    if lines:
        more = f"; and {len(lines) - LISTED_VALUES} more series" if lines[LISTED_VALUES:] else ""
        yield f"Values of {'; '.join(lines[:LISTED_VALUES])}{more}."
