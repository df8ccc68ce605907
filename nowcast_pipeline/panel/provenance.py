"""What a result rests on: true vintages or the release calendar, fresh data or stale."""

from dataclasses import dataclass
from datetime import date, timedelta

from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.panel.snapshot import Snapshot

# Holidays move a release, and a source can post it some days after the press has it.
GRACE = timedelta(days=14)
# A series that is overdue by this long is taken to be discontinued.
DEAD = timedelta(days=183)
STALE_SHARE = 0.2


def late_series(snapshot: Snapshot) -> dict[str, tuple[int, date]]:
    """The one rule for lateness: each series whose next period is overdue, with its closing month and due day."""
    releases = snapshot.next_releases()
    # A level is not missed while its growth rate is up to date.
    covered = {
        spec.name
        for spec in snapshot.specs
        if spec.level_of in releases and releases[spec.level_of][1] + GRACE >= snapshot.as_of
    }
    return {
        name: due for name, due in releases.items() if due[1] + GRACE < snapshot.as_of and name not in covered
    }


@dataclass(frozen=True)
class Provenance:
    simulated: bool
    real_time_from: date | None
    downloads: tuple[date, ...]
    hindsight: tuple[tuple[date, date], ...] = ()

    def basis(self, as_of: date) -> str:
        if self.simulated:
            return "simulated"
        has_vintages = self.real_time_from and as_of >= self.real_time_from
        uses_hindsight = any(first <= as_of < seen for first, seen in self.hindsight)
        return "real-time" if has_vintages and not uses_hindsight else "pseudo-real-time"

    def downloads_stopped(self, as_of: date) -> date | None:
        """The day of the last download, if there has been none since the cut-off before."""
        last = max((day for day in self.downloads if day <= as_of), default=None)
        return last if last and last <= Cell(as_of).previous.as_of else None

    def is_stale(self, snapshot: Snapshot) -> bool:
        """Downloads had stopped, or over a fifth of the indicators are late."""
        indicators = {name for name in snapshot.next_releases() if snapshot.spec(name).role == "indicator"}
        late = indicators & late_series(snapshot).keys()
        return bool(self.downloads_stopped(snapshot.as_of)) or len(late) > STALE_SHARE * len(indicators)
