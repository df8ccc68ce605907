"""From the web services to the archive."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from nowcast_pipeline.archive.batches import arrival_of
from nowcast_pipeline.archive.dating import Attempt
from nowcast_pipeline.config.catalogue import Catalogue, SeriesSpec
from nowcast_pipeline.errors import Say, SettingsError, SourceError
from nowcast_pipeline.pipeline.arrivals import receive
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.sources.registry import MAIN_SOURCE, SOURCES
from nowcast_pipeline.sources.service import Downloaded, NoRowsError, Session, Source, StopError
from nowcast_pipeline.sources.state import exclusive_state

NO_CODES = "No series of the catalogue has an ecos_table. Give their data with --data"


@dataclass
class FetchOutcome:
    changed: bool = False
    fetched: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


def fetch(
    study: Study,
    *,
    say: Say,
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], None] = time.sleep,
) -> FetchOutcome:
    """Download each series that a service has, and archive what changed.

    A series that fails keeps its last good data. An invalid key, a block, an outage or no network raises
    SourceError, after all that could be had is stored. A service with only optional series never raises:
    they count as failures.
    """
    wanted = {
        source: [spec for spec in study.catalogue.values() if source.serves(spec)] for source in SOURCES
    }
    if not any(wanted.values()):
        raise SettingsError(NO_CODES)
    outcome, stops = FetchOutcome(), []
    for source, specs in wanted.items():
        if specs:
            study.archive.require_kind(source.name)
            with _session(source, study.home.path / MAIN_SOURCE.name, say, clock, sleep) as session:
                stop = _fetch_from(source, specs, session, study, outcome)
            if stop and not all(spec.optional for spec in specs):
                stored = sum(spec.name in outcome.fetched for spec in specs)
                stops.append(
                    f"{stop}." + (f" {stored} of {len(specs)} series were stored." if stored else "")
                )
            elif stop:
                say(f"{stop}.")
    if stops:
        raise SourceError(" ".join(stops))
    return outcome


def check_codes(
    catalogue: Catalogue,
    state_folder: Path,
    *,
    say: Say,
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], None] = time.sleep,
) -> pd.DataFrame:
    """Try each ECOS code, storing nothing: `series, code, evidence, name, unit, first, last, problem, note`."""
    if not (specs := [spec for spec in catalogue.values() if MAIN_SOURCE.serves(spec)]):
        raise SettingsError(NO_CODES)
    with _session(MAIN_SOURCE, state_folder, say, clock, sleep) as session:
        return pd.DataFrame(MAIN_SOURCE.describe(specs, session))


@contextmanager
def _session(
    source: Source, folder: Path, say: Say, clock: Callable[[], float], sleep: Callable[[float], None]
) -> Iterator[Session]:
    with exclusive_state(folder, source.name, say) as state:
        yield Session(state, say, clock, sleep)


def _fetch_from(
    source: Source, specs: Sequence[SeriesSpec], session: Session, study: Study, outcome: FetchOutcome
) -> str:
    """Archive one service's series and add them to `outcome`. Returns why the download stopped, if it did."""
    complete: dict[str, Downloaded] = {}
    causes: dict[str, str] = {}
    batches = [batch for batch in study.archive.batches() if batch.source == source.name]
    archived = {name for batch in batches for name in batch.digests}
    excused, stop = set(), ""
    try:
        for count, (spec, result) in enumerate(source.download(specs, session), start=1):
            if isinstance(result, Downloaded):
                complete[spec.name] = result
                summary = "; ".join(
                    filter(None, (f"{len(result.values)} values to {max(result.values)[:7]}", result.note))
                )
            elif isinstance(result, NoRowsError) and spec.optional and spec.name not in archived:
                excused.add(spec.name)
                summary = "not offered, and optional"
            else:
                causes[spec.name], summary = str(result), f"failed: {result}"
            session.say(f"[{count}/{len(specs)}] {spec.name}: {summary}")
    except (SourceError, SettingsError) as error:
        # A malformed key or address is the user's to mend, but an optional service must not stop the nowcast.
        if not isinstance(error, StopError) and not all(spec.optional for spec in specs):
            raise
        stop = str(error)
    failures = {
        spec.name: causes.get(spec.name, stop) for spec in specs if spec.name not in complete.keys() | excused
    }
    arrived = datetime.fromtimestamp(session.clock(), UTC)
    if complete:
        arrival = arrival_of(_reading(source, complete), study.moment_of(arrived))
        outcome.changed |= bool(receive(study, [arrival], session.say).batches)
    study.archive.log_download(Attempt(arrived, source.name, failures, cut_short=bool(stop)))
    outcome.fetched += [spec.name for spec in specs if spec.name in complete]
    outcome.failures |= failures
    return stop


def _reading(source: Source, complete: dict[str, Downloaded]) -> Reading:
    rows = [(name, *point) for name, series in complete.items() for point in series.values.items()]
    table = pd.DataFrame(rows, columns=["series", "date", "value"]).astype({"date": "datetime64[s]"})
    return Reading(source.name, source.title, table, {name: series.unit for name, series in complete.items()})
