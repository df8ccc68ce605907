"""The track record: past nowcasts against what was then published, and against other forecasters."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from nowcast_pipeline.archive.outturns import FIRST_RELEASE
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.dates.periods import month_of, parse_period
from nowcast_pipeline.forecast.bands import BAND_COLUMNS

CONSENSUS = "consensus"
NOWCAST_COLUMNS = ["as_of", "basis", "published", "forecast", *BAND_COLUMNS]
# An archive that first saw a figure this long after its release may have seen a revision.
LATE_DOWNLOAD = pd.Timedelta(days=14)


@dataclass(frozen=True)
class TrackRecord:
    """All three tables are indexed by the period, as 2020Q2.

    `releases`: release_date, first_release and latest of the published periods, and `closed`, the day from which
    a forecast no longer counts. `forecasters`: the consensus and the others. `nowcasts`: NOWCAST_COLUMNS.
    """

    releases: pd.DataFrame
    forecasters: pd.DataFrame
    nowcasts: pd.DataFrame

    def final(self) -> pd.DataFrame:
        """A row a period, with the last nowcast before its release. A backtest that stopped earlier has none."""
        nowcasts = self._in_time()
        last = nowcasts[~nowcasts.index.duplicated(keep="last")]
        last_cut_offs = pd.to_datetime([Cell(day.date()).previous.as_of for day in last["closed"]])
        last = last.loc[last["as_of"] >= last_cut_offs, NOWCAST_COLUMNS]
        rows = self.releases.join(last).join(self.forecasters[CONSENSUS])
        rows = rows[rows[["forecast", FIRST_RELEASE, CONSENSUS]].notna().any(axis=1)]
        return _with_errors(rows)

    def at_stage(self, target: str, day: date) -> pd.DataFrame:
        """For each published period, the last nowcast made no further into it than `day` is into `target`."""
        nowcasts = self._in_time()
        closing_months = nowcasts.index.map(parse_period).to_numpy(int)
        days = pd.DatetimeIndex(nowcasts["as_of"])
        # In days of a calendar whose months all have 31, so that every month's end is the same stage.
        stages = 31 * (12 * days.year + days.month - 1 - closing_months) + days.day.where(
            ~days.is_month_end, 31
        )
        stage = 31 * (month_of(day) - parse_period(target)) + (
            31 if pd.Timestamp(day).is_month_end else day.day
        )
        earlier = nowcasts[(stages <= stage) & (stages > stage - 31)]
        return _with_errors(earlier[~earlier.index.duplicated(keep="last")].sort_index())

    def _in_time(self) -> pd.DataFrame:
        """Oldest first. On one day, what was published stands, and so comes after the backtest's cell."""
        rows = self.nowcasts.join(self.releases, how="inner")
        return rows[rows["as_of"] < rows["closed"]].sort_values(["as_of", "published"], kind="stable")


def track_record(
    nowcasts: pd.DataFrame, archived: pd.DataFrame, outturns: pd.DataFrame, day: date | None = None
) -> TrackRecord:
    """The record as it stood on `day`, or with all that is known.

    `nowcasts`: target and NOWCAST_COLUMNS, oldest publication first. `archived`: target, latest, known_from, came_out,
    and first_release where the archive saw it. `outturns`: the imported table, oldest first, with the day of each
    import in `imported_on` and the calendar's day in `due`.
    """
    imported = _newest_imports(outturns, day)
    values = imported.pivot(index="target", columns="name", values="value")
    values = values.reindex(columns=list(dict.fromkeys([FIRST_RELEASE, CONSENSUS, *imported["name"]])))
    stated = imported.groupby("target")[["release_date", "due"]].last().assign(stated=values[FIRST_RELEASE])
    if day:
        is_out = stated["release_date"].fillna(stated["due"]) <= pd.Timestamp(day)
        stated = stated.assign(stated=stated["stated"].where(is_out))
    rows = archived.set_index("target").join(stated, how="left" if day else "outer").sort_index()
    rows = rows[rows["latest"].notna() | rows["stated"].notna()]
    rows["release_date"] = rows["release_date"].fillna(rows["came_out"]).fillna(rows["due"])
    late = (rows["known_from"] - rows["release_date"] > LATE_DOWNLOAD) & rows["stated"].notna()
    releases = pd.DataFrame(
        {
            "release_date": rows["release_date"],
            "closed": rows[["release_date", "known_from"]].min(axis=1),
            FIRST_RELEASE: rows[FIRST_RELEASE].mask(late).fillna(rows["stated"]),
            "latest": rows["latest"],
        }
    )
    return TrackRecord(releases, values.drop(columns=FIRST_RELEASE), nowcasts.set_index("target"))


def _newest_imports(outturns: pd.DataFrame, day: date | None) -> pd.DataFrame:
    """A poll has no date of its own, so it counts as known from the release or from its import, if earlier."""
    if day:
        outturns = outturns[
            (outturns["release_date"].fillna(outturns["due"]) <= pd.Timestamp(day))
            | (outturns["imported_on"] <= pd.Timestamp(day))
        ]
    return outturns.drop_duplicates(["target", "name"], keep="last")


def _with_errors(rows: pd.DataFrame) -> pd.DataFrame:
    """The `outcome` is the first release, or the latest value where that is not known."""
    outcome = rows[FIRST_RELEASE].fillna(rows["latest"])
    return rows.drop(columns="closed").assign(outcome=outcome, error=rows["forecast"] - outcome)
