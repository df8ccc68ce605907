"""Checks on the models and the hybrid, of one outlook or of the stored rows of many cells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from nowcast_pipeline.evaluation.findings import Effect, Finding, Names, Periods, Phrase
from nowcast_pipeline.forecast.bands import PRIOR_QUARTERS
from nowcast_pipeline.forecast.origin import Origin
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.models.registry import FACTOR_MODEL
from nowcast_pipeline.panel import flash

FIT_CHECKS = {"not converged": "converged", "nearly constant": "not_constant", "left out": "not_left_out"}


def fit_findings(fits: pd.DataFrame) -> list[Finding]:
    """From rows of the table `fits`: one finding for each model and fault, however many cut-offs have it."""
    findings = []
    for (model, status), rows in fits[fits["status"].isin(list(FIT_CHECKS))].groupby(["model", "status"]):
        last = rows.sort_values("as_of").iloc[-1]
        needs = re.search(r"needs the indicator (.+)", last["detail"] or "")
        facts = {
            "when": _when(rows),
            "iterations": int(last["iterations"]) if pd.notna(last["iterations"]) else 0,
            "lacking": Phrase("needs", {"names": Names(tuple(needs[1].split(", ")))})
            if needs
            else Phrase("lacks", {"cause": last["detail"]}),
            "weight": Phrase("no_weight"),
        }
        findings.append(
            Finding(FIT_CHECKS[str(status)], str(status).replace(" ", "_"), model=str(model), facts=facts)
        )
    return findings


def stale_findings(forecasts: pd.DataFrame) -> list[Finding]:
    """From rows of the table `forecasts`."""
    stale = forecasts[forecasts["stale"]]
    return [Finding("fresh_data", "stale_cells", facts={"when": _when(stale)})] if len(stale) else []


def _when(rows: pd.DataFrame) -> Phrase:
    days = sorted(set(rows["as_of"].dt.date))
    return Phrase(
        "cut_offs" if days[1:] else "cut_off", {"count": len(days), "first": days[0], "last": days[-1]}
    )


def outlook_findings(outlook: Outlook) -> Iterator[Finding]:
    origin, fit = outlook.origin, outlook.origin.fit
    # The factor model fills the panel for the others, so it is checked even where `models` omits it.
    summaries = {name: fit.summary(name) for name in (FACTOR_MODEL, *fit.settings.models)}
    fits = pd.DataFrame(
        [(name, own.status, own.detail, own.iterations) for name, own in summaries.items()],
        columns=["model", "status", "detail", "iterations"],
    )
    weights = outlook.combinations[0].weights.terms()
    for finding in fit_findings(fits.assign(as_of=pd.Timestamp(origin.as_of))):
        weight = Phrase("weight", {"share": f"{weights.get(finding.model, 0):.0%}"})
        yield replace(finding, facts={**finding.facts, "weight": weight})
    left_out = fit.preparation.left_out | dict.fromkeys(flash.too_short(origin.snapshot), "too short")
    for kind in ("too short", "constant"):
        if names := tuple(name for name, cause in left_out.items() if kind in cause):
            yield Finding(
                "series_used",
                kind.replace(" ", "_"),
                "" if names[1:] else names[0],
                facts={"names": Names(names)},
            )
    yield from _short_record_findings(outlook)


def _short_record_findings(outlook: Outlook) -> Iterator[Finding]:
    """The periods whose weights are not learnt yet, or whose bands owe more to their prior than to past errors."""
    length, months = outlook.origin.months_per_period, defaultdict(list)
    for month, own in zip(outlook.origin.targets.tolist(), outlook.combinations, strict=True):
        if own.weights.method in ("equal", "prior") and own.weights.models[1:]:
            months["learnt_weights", f"{own.weights.method}_weights"].append(month)
        if own.scale_periods * length < PRIOR_QUARTERS * 3:
            months["has_bands", "prior_bands"].append(month)
    for (check, kind), found in months.items():
        yield Finding(check, kind, facts={"periods": Periods(found[0], found[-1], length)})


def with_effect(finding: Finding, outlook: Outlook) -> Finding:
    """The finding with the effect of its `alternative`, under the same fit."""
    origin, snapshot = outlook.origin, outlook.origin.snapshot
    months = np.array(list(finding.alternative), int)
    if not len(months) or finding.series not in snapshot.names or months.max() > origin.last_month:
        return finding
    if (
        snapshot.spec(finding.series).role == "indicator"
        and finding.series not in origin.fit.preparation.names
    ):
        return finding
    first = min(snapshot.first_month, int(months.min()))
    values = snapshot.window(first, max(snapshot.first_month + len(snapshot.values) - 1, int(months.max())))
    values[months - first, snapshot.names.index(finding.series)] = list(finding.alternative.values())
    other = replace(outlook, origin=Origin(origin.fit, replace(snapshot, first_month=first, values=values)))
    return compared(finding, outlook, other)


def compared(finding: Finding, outlook: Outlook, other: Outlook) -> Finding:
    """The finding with the two outlooks' forecasts of the first period that both have."""
    origin = outlook.origin
    shared, here, there = np.intersect1d(origin.targets, other.origin.targets, return_indices=True)
    if not len(shared):
        return finding
    period = Periods(int(shared[0]), int(shared[0]), origin.months_per_period)
    with np.errstate(all="ignore"):  # a held value can be of any size
        effect = Effect(period, outlook.combinations[here[0]].forecast, other.combinations[there[0]].forecast)
    return replace(finding, effect=effect) if np.isfinite(effect.otherwise) else finding
