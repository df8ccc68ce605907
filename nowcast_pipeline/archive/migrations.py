"""Converting a home of store format 1 or 2. A conversion that was cut short is simply done again.

Those formats stored the batches alone. Each now passes the tests that it passed then, in the order in which they came,
so that the record says what the home said. The old files stay where they are, and nothing reads them again.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nowcast_pipeline.archive.atomic import replacing, write_text
from nowcast_pipeline.archive.batches import SIZE, Batch, Kind, Moment, sent_by_series
from nowcast_pipeline.archive.corrections import acceptance, late_rulings, rewriting
from nowcast_pipeline.archive.dating import Circumstances, first_failed
from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.archive.intake import rows_for
from nowcast_pipeline.archive.outturns import outturns_entry
from nowcast_pipeline.archive.publications import (
    FACTS_KEY,
    PUBLISHED,
    Publications,
    publication_files,
)
from nowcast_pipeline.archive.record import (
    HELD,
    REPLACED,
    Entry,
    Record,
    Rows,
    altered,
    changes,
    current,
    differ,
    held,
    joined,
    last_of_each_period,
    make_rows,
)
from nowcast_pipeline.config.catalogue import Catalogue, SeriesSpec, load_catalogue
from nowcast_pipeline.config.settings import read_yaml, resolve
from nowcast_pipeline.dates.periods import parse_period
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.errors import NowcastError, StoreError
from nowcast_pipeline.sources.reading import FILE, TYPED
from nowcast_pipeline.sources.registry import MAIN_SOURCE

HEX = "[0-9a-f]"


@dataclass(frozen=True)
class _OldBatch:
    facts: dict[str, Any]
    rows: pd.DataFrame

    @property
    def arrived(self) -> datetime:
        return datetime.fromisoformat(self.facts["arrived"])

    @property
    def is_format_1(self) -> bool:
        return self.facts.get("format", 1) == 1


def convert(home: Path, found: str, outer: Path, published_schema: pa.Schema) -> None:
    """`found` is the home's format. A named experiment's batches were dated by the publications of its `outer` home."""
    file = home / "home.yaml"
    try:
        settings = resolve(read_yaml(file) if file.exists() else {}, str(file))
        catalogue = settings.load_catalogue()
    except NowcastError as error:
        raise StoreError(
            f"{home} cannot be upgraded until its settings in {file.name} work: {error}"
        ) from None
    zone, archive = ZoneInfo(settings.timezone), Archive(home / "archive")
    old = [
        _OldBatch(facts, table.to_pandas(date_as_object=False))
        for facts, table in map(_read, sorted(archive.folder.glob("[0-9]*-*.parquet")))
    ]
    if missing := [number for number, batch in enumerate(old, 1) if batch.facts["number"] != number]:
        raise StoreError(f"{archive.folder} lacks batch {missing[0]:08d} or has one twice: restore it")

    _keep_results_of_format_1(home, found)
    _name_the_source_of_attempts(archive.folder / "downloads.jsonl")
    attempts = archive.attempts()
    asked = {name for attempt in attempts for name in attempt.failures}
    _complete_publications(home, old, asked, published_schema)
    failed = first_failed((attempt.arrived.astimezone(zone).date(), attempt) for attempt in attempts)
    circumstances = Circumstances(
        _with_unlisted(catalogue, old), settings.target, Publications(outer), failed
    )

    record, entries = Record(), []
    unused = _unused_in_format_1(old, settings.source or MAIN_SOURCE.name)
    for batch in old:
        entries.append(
            _entry(
                record,
                batch,
                unused,
                Moment(batch.arrived, batch.arrived.astimezone(zone).date()),
                circumstances,
            )
        )
        record = record.plus(entries[-1])
    if entries:
        as_shown = _as_shown(
            home, record, catalogue, has_published=bool(publication_files(outer / PUBLISHED))
        )
        entries[-1] = entries[-1]._replace(rows=joined(entries[-1].rows, as_shown))
    for moment, table in _outturns(home, zone):
        entries.append(outturns_entry(record, table, f"imported on {moment.day}", moment))
        record = record.plus(entries[-1])
    (archive.folder / "bundle.cache").unlink(missing_ok=True)
    for outdated in ("cache/verdicts.json", "checked.json"):
        (home / outdated).unlink(missing_ok=True)
    if entries:
        archive.write(entries)


def _entry(
    record: Record, old: _OldBatch, unused: set[tuple[int, str]], moment: Moment, circumstances: Circumstances
) -> Entry:
    facts, layout = old.facts, old.facts["layout"]
    series = [name for name in facts["digests"] if (facts["number"], name) not in unused]
    if layout in ("set aside", "restore", "backdate"):
        late = {number for name in series for number in late_rulings(record, name)}
        numbers = late if layout == "backdate" else facts["refers_to"]
        return rewriting(record, layout, numbers, series, moment, circumstances, facts["origin"])
    sent = sent_by_series(old.rows, facts["origin"])
    if layout == "accept":
        return acceptance(record, sent, moment, circumstances)
    kind: Kind = "download" if layout == "changes" else "typed" if facts["source"] == TYPED else "file"
    batch = Batch(
        "log" if old.rows["valid_from"].notna().any() else kind,
        facts["source"],
        facts["origin"],
        facts["arrived"],
        str(moment.day),
        {name: facts["digests"][name] for name in series},
        facts["units"],
        tests=[SIZE],
        path=facts.get("path", ""),
        edit=facts.get("edit", False),
        whole=layout in ("plain", "log"),
        rewrites_past=layout in ("plain", "log") or old.is_format_1,
    )
    batches = record.numbered([batch])
    entry = Entry(batches, {name: altered(rows, batch=batches[0].number) for name, rows in sent.items()}, {})
    return entry._replace(rows=rows_for(record.plus(entry), batches, circumstances))


def _as_shown(home: Path, record: Record, catalogue: Catalogue, *, has_published: bool) -> Rows:
    """Format 2 judged and dated a few cases otherwise, and what its views show stands, unless they are out of date.

    In a home that has not published, true vintages that it had overwritten come back.
    """
    try:
        observations, holds = (
            _read(home / view / "all.parquet")[1].to_pandas(date_as_object=False)
            for view in ("observations", "held")
        )
    except StoreError:
        return {}
    added, by_series = {}, dict(list(observations.groupby("series")))
    for name in catalogue.keys() & record.rows.keys() & by_series.keys():
        spec, rows, last = catalogue[name], record.standing(name), record.in_force(name)[-1]
        shown = _rows_of_view(record, spec, by_series[name], holds[holds["series"] == name])
        newest = last_of_each_period(rows[(rows["ruling"] == last.number) & ~np.isnan(rows["value"])])
        is_outdated = _listed(newest, "period", "value") - _listed(shown, "period", "value")
        if (is_outdated and last.kind != "log") or any(
            (number, name) in record.set_aside for number in shown["batch"]
        ):
            continue
        differing = _listed(current(shown), "period", "value") ^ _listed(current(rows), "period", "value")
        differing |= _listed(held(shown), "period", "value") ^ _listed(held(rows), "period", "value")
        vintages = _listed(rows[record.are_vintages(rows) & ~np.isnan(rows["value"])], "period", "value")
        if differing or has_published or vintages <= _listed(shown, "period", "value"):
            columns = ("period", "value", "known_from")
            differing |= _listed(changes(shown, spec), *columns) ^ _listed(changes(rows, spec), *columns)
        periods = [period for period, *_ in differing]
        shown, rows = (part[np.isin(part["period"].astype(str), periods)] for part in (shown, rows))
        marks = altered(last_of_each_period(rows), status=REPLACED)
        added[name] = altered(np.concatenate([marks, shown]), ruling=last.number)
    return added


def _rows_of_view(
    record: Record, spec: SeriesSpec, observations: pd.DataFrame, holds: pd.DataFrame
) -> np.ndarray:
    """The views name neither the batch of a value in use nor the facts of a hold, so those are looked up."""
    sent = record.sent[spec.name][::-1]
    first_sent = {
        (row["period"], row["value"]): row["batch"]
        for row in sent
        if (row["batch"], spec.name) not in record.set_aside
    }
    days = observations["known_from"].to_numpy("M8[D]")
    rows = make_rows(
        len(days),
        period=observations["date"].to_numpy(),
        value=observations["value"],
        known_from=days,
        seen=days,
    )
    rows["batch"] = [
        first_sent.get((row["period"], row["value"]), record.in_force(spec.name)[-1].number) for row in rows
    ]
    is_history = (days == release_dates(spec, rows["period"])) & record.of_kind(rows, "file", "download")
    rows["seen"][is_history] = [record.batch(number).day for number in rows["batch"][is_history]]

    kept_out = make_rows(
        len(holds),
        period=holds["date"].to_numpy(),
        value=holds["value"],
        batch=holds["batch"],
        status=HELD,
        reason="doubtful",
        facts="{}",
    )
    kept_out["known_from"] = kept_out["seen"] = [record.batch(number).day for number in kept_out["batch"]]
    needs_no_facts = (
        holds["kind"].isin(["other_base", "base_break", "future", "withdrawn", "different"]).to_numpy()
    )
    kept_out["reason"][needs_no_facts] = holds["kind"][needs_no_facts]
    kept_out["facts"][holds["kind"].isin(["other_base", "unit"])] = json.dumps({"replaces": 1})
    for again in held(record.standing(spec.name)):
        kept_out[(kept_out["period"] == again["period"]) & ~differ(kept_out["value"], again["value"])] = again
    return np.concatenate([rows, kept_out])


def _listed(rows: np.ndarray, *columns: str) -> set[tuple[str, ...]]:
    return set(zip(*(rows[name].astype(str).tolist() for name in columns), strict=True))


def _unused_in_format_1(old: list[_OldBatch], preferred: str) -> set[tuple[int, str]]:
    """There a series came from one source alone: that of the settings if it had the series, and else a download."""
    parts = [(batch.facts, name) for batch in old if batch.is_format_1 for name in batch.facts["digests"]]
    chosen: dict[str, str] = {}
    for facts, name in sorted(
        parts, key=lambda part: (part[0]["source"] != preferred, part[0]["source"] == FILE)
    ):
        chosen.setdefault(name, facts["source"])
    return {(facts["number"], name) for facts, name in parts if facts["source"] != chosen[name]}


def _with_unlisted(catalogue: Catalogue, old: list[_OldBatch]) -> Catalogue:
    """A series that was taken out of the catalogue keeps its values, for the day that it is put back."""
    rows = (
        pd.concat([batch.rows[["series", "date"]] for batch in old])
        if old
        else pd.DataFrame(columns=["series"])
    )
    built_in, unlisted = load_catalogue(), {}
    for name, periods in rows[~rows["series"].isin(list(catalogue))].groupby("series"):
        frequency = "Q" if (periods["date"].dt.month % 3 == 1).all() else "M"
        columns = {
            "name": name,
            "frequency": frequency,
            "transform": "diff",
            "release_days": 0,
            "role": "accounts",
        }
        unlisted[str(name)] = built_in.get(str(name)) or SeriesSpec.model_validate(columns)
    return catalogue | unlisted


def _outturns(home: Path, zone: ZoneInfo) -> Iterator[tuple[Moment, pd.DataFrame]]:
    for path in sorted(home.glob("outturns/[0-9]*.parquet")):
        table = _read(path)[1].to_pandas(date_as_object=False)
        imported = table["imported_at"].iloc[0].to_pydatetime().replace(tzinfo=UTC)
        months = [parse_period(period) - 2 * ("Q" in period) for period in table["target"]]
        starts = pd.to_datetime([date(month // 12, month % 12 + 1, 1) for month in months])
        yield Moment(imported, imported.astimezone(zone).date()), table.assign(date=starts)


def _complete_publications(home: Path, old: list[_OldBatch], asked: set[str], schema: pa.Schema) -> None:
    """Format 1 had fewer columns, and noted neither the batches nor the series that a publication saw."""
    for path in publication_files(home / PUBLISHED):
        facts, rows = _read(path)
        if not facts:
            moment = rows["published_at"][0].as_py().replace(tzinfo=UTC)
            # It asked downloads and remembered files for every series of the catalogue.
            series = asked.union(
                *(
                    batch.facts["digests"]
                    for batch in old
                    if batch.is_format_1 or not (batch.facts["layout"] == "changes" or batch.facts["edit"])
                )
            )
            facts = {"batches": sum(batch.arrived <= moment for batch in old), "series": sorted(series)}
            rows = pa.concat_tables([schema.empty_table(), rows], promote_options="default")
            with replacing(path) as scratch:
                pq.write_table(rows.replace_schema_metadata({FACTS_KEY: json.dumps(facts)}), scratch)


def _name_the_source_of_attempts(log: Path) -> None:
    """Format 1 had only one."""
    if log.exists():
        try:
            attempts = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
        except ValueError as error:
            raise StoreError(f"Cannot read {log}: {error}") from None
        defaults = {"source": MAIN_SOURCE.name, "cut_short": False}
        if any(defaults.keys() - attempt.keys() for attempt in attempts):
            write_text(log, "".join(f"{json.dumps(defaults | attempt)}\n" for attempt in attempts))


def _keep_results_of_format_1(home: Path, found: str) -> None:
    """They stay on disk, and the views leave them. Its fits go unopened: they are pickles, which can run code."""
    pointer = home / "experiments" / "CURRENT"
    for folder in filter(Path.is_dir, (home / "experiments").glob(HEX * 12)):
        if found == "1" or (folder / "EARLIER").exists():
            write_text(
                folder / "KEEP",
                "Results of version 0.1.0. Delete this file to let `nowcast prune` remove them.\n",
            )
            if pointer.is_file() and pointer.read_bytes().strip() == folder.name.encode():
                pointer.unlink()
    for fit in (home / "cache").glob(f"*/{HEX * 24}.pickle"):
        fit.unlink(missing_ok=True)
    for trial in home.glob(f"tuning/trials/{HEX * 24}"):
        shutil.rmtree(trial, ignore_errors=True)


def _read(path: Path) -> tuple[dict[str, Any], pa.Table]:
    try:
        table = pq.read_table(path, page_checksum_verification=True, partitioning=None)
        return json.loads((table.schema.metadata or {}).get(FACTS_KEY, "{}")), table.replace_schema_metadata()
    except (OSError, ValueError) as error:
        raise StoreError(
            f"Cannot read {path}, so the home cannot be upgraded. Restore it ({error})"
        ) from None
