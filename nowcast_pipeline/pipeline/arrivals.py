"""Putting readings into a study's archive, and saying what the gate made of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations

import numpy as np

from nowcast_pipeline.archive.batches import Arrival
from nowcast_pipeline.archive.intake import entry_for
from nowcast_pipeline.archive.record import HELD, IN_USE, Entry, Record, current, last_of_each_period, span_of
from nowcast_pipeline.archive.statements import in_order
from nowcast_pipeline.errors import InputError, Say, StoreError, one_line
from nowcast_pipeline.evaluation.data_checks import held_findings
from nowcast_pipeline.evaluation.findings import MOST_NAMES
from nowcast_pipeline.pipeline.findings import clock_findings, messages, require_right_clock
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.tables import make_rows, write_parquet
from nowcast_pipeline.store.views import update_database


def receive(study: Study, arrivals: Sequence[Arrival], say: Say = lambda _: None) -> Entry:
    """Judge and store what came together, all or nothing."""
    notes: list[str] = []
    if arrivals[0].batch.kind != "download":
        require_right_clock(study)

    def judged(record: Record) -> Entry:
        for arrival in arrivals:
            study.archive.require_kind(arrival.batch.source)
        entry = entry_for(record, arrivals, study.circumstances())
        after = record.plus(entry)
        notes.extend(
            [*_disagreements(after, entry), *_unused_vintages(entry), *_losses(study, record, after, entry)]
        )
        return entry

    entry = study.archive.add(judged)
    for note in notes:
        say(note)
    return entry


def _disagreements(record: Record, entry: Entry) -> Iterator[str]:
    """Says which of two files counts where they differ. If they cover the same periods, nobody can tell."""
    files = [batch for batch in entry.batches if batch.kind == "file"]
    for one, other in combinations(files, 2):
        differing: dict[tuple[str, str], list[str]] = {}
        for name in sorted(one.digests.keys() & other.digests.keys()):
            loser, winner = in_order(record, [one, other], name)
            old, new = record.sent_by(loser, name), record.sent_by(winner, name)
            shared, in_old, in_new = np.intersect1d(old["period"], new["period"], return_indices=True)
            if len(periods := shared[old["value"][in_old] != new["value"][in_new]]):
                if len(old) == len(new) and old["period"][-1] == new["period"][-1]:
                    first, second = sorted([one.origin, other.origin])
                    raise InputError(
                        f"{first} and {second} differ in {name} for {periods[0]}, and neither is the newer. "
                        "Import the one that is right, or one after the other"
                    )
                differing.setdefault((loser.origin, winner.origin), []).append(name)
        for (lost, won), names in differing.items():
            yield f"{lost} and {won} differ in {_listed(names)}: there {won} counts. Import {lost} alone to prefer it."


def _unused_vintages(entry: Entry) -> Iterator[str]:
    for batch in (batch for batch in entry.batches if batch.kind == "log"):
        if unused := [name for name in batch.digests if name not in entry.rows]:
            yield (
                f"{batch.origin} changes nothing in {_listed(unused)}: its vintages are of days that are fixed. "
                "To make it their whole history, import it with --replace, together with any other parts of the log."
            )
        for name in sorted(batch.digests.keys() & entry.rows.keys()):
            rows = entry.rows[name][entry.rows[name]["batch"] == batch.number]
            last = last_of_each_period(rows)
            let_in = set(rows[rows["status"] == IN_USE][["period", "value"]].tolist())
            skipped = rows[
                (rows["status"] == HELD) & np.isin(rows["period"], last["period"][last["status"] == IN_USE])
            ]
            if skipped_days := [
                row["seen"] for row in skipped if row[["period", "value"]].item() not in let_in
            ]:
                yield (
                    f"{batch.origin}: {len(skipped_days)} value(s) of {name} from the vintage of {min(skipped_days)} "
                    f"on were held ({skipped['reason'][0]}). Later vintages replace them."
                )


def _losses(study: Study, record: Record, after: Record, entry: Entry) -> Iterator[str]:
    """The periods that a new base, a log's withdrawals or `--replace` take out of the history."""
    losses = []
    for name in entry.rows.keys() & record.rows.keys():
        before = current(record.standing(name))
        if len(gone := before[~np.isin(before["period"], current(after.standing(name))["period"])]):
            losses.append(f"{len(gone)} of {name} ({span_of(gone, study.catalogue[name])})")
    if losses:
        more = f", and some of {len(losses) - MOST_NAMES} more series" if losses[MOST_NAMES:] else ""
        yield (
            f"Values that are no longer in the history: {', '.join(sorted(losses)[:MOST_NAMES])}{more}. "
            f"`nowcast set-aside {' '.join(str(batch.number) for batch in entry.batches)}` brings them back."
        )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= MOST_NAMES else f"{len(names)} series"


@contextmanager
def once_stored(say: Say) -> Iterator[None]:
    """For what follows a change to the archive. The change stands, so a full disk must not report it as failed."""
    try:
        yield
    except (StoreError, OSError) as error:
        say(f"It is stored, but the tables were not updated, which the next command does: {one_line(error)}")


def reopened(study: Study, say: Say) -> Study:
    """The study on the archive as it now stands, with the views of the archive up to date."""
    study = Study(study.home, study.choices)
    study.history  # noqa: B018  (an archive that cannot be read is an error)
    with once_stored(say), study.home.writing():
        store_history(study)
        update_database(study.home)
    return study


def announce(study: Study, batches_before: int, say: Say) -> Study:
    """Reopen the study, and say what became of the batches that are new."""
    study = reopened(study, say)
    held = [found for found in held_findings(study.history) if found.facts["batch"] > batches_before]
    # Nothing goes on without the target, and `require_target_not_held` says so.
    held = [found for found in held if not (found.series == study.settings.target and target_is_held(study))]
    for message in messages(study, [*held, *clock_findings(study)]):
        say(f"{message.title}: {message.text}")
    if rebased := [
        name for name, series in study.history.series.items() if series.was_rebased_after(batches_before)
    ]:
        say(f"On a new base, so taken whole with nothing kept of the old one: {', '.join(rebased)}.")
    return study


def target_is_held(study: Study) -> bool:
    """All of it."""
    target = study.history.series.get(study.settings.target)
    return bool(target and len(target.held) and not len(target.current))


def store_history(study: Study) -> None:
    found, held = list(held_findings(study.history)), study.history.held
    reasons = {
        (finding.series, finding.facts["reason"], finding.facts["batch"]): message.seen
        for finding, message in zip(found, messages(study, found), strict=True)
    }
    held["reason"] = [reasons[key] for key in zip(held["series"], held["kind"], held["batch"], strict=True)]
    tables = {"observations": study.history.observations, "held": held, "outturns": study.history.outturns}
    for table, rows in tables.items():
        write_parquet(study.home.table_folder(table, None) / "all.parquet", make_rows(table, rows))
