"""Writes format_2.zip: a home of simulated data with every kind of batch, and what its views showed, in expected/.

Run it from a checkout of commit 96f718b: PYTHONPATH=. python write_format_2.py OUT.zip
"""

import shutil
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from nowcast_pipeline_tests.arrivals import FEBRUARY, QUICK, known_on, live_home, scaled

VIEWS = {
    "observations": "series, date, known_from, value",
    "held": "series, date, value, kind, source, batch",
    "outturns": "imported_at, series, target, release_date, name, value",
    "published": "published_at, as_of, model, target, forecast",
    "retractions": "*",
}
SERIES = "series in ('GDP', 'PROD', 'PRODSER', 'CPI') and date >= '2006'"


def released(day):
    return known_on(day).query(SERIES)


def live_through(live):
    late = "series != 'PRODSER'"
    log = released(FEBRUARY).query("series == 'CPI'")
    vintages = [log[:-2].assign(release_date="2010-12-05"), log[-3:].assign(release_date="2011-02-03")]
    live.command("import", live.write(pd.concat(vintages).drop_duplicates("date", keep="last"), "log.csv"))
    live.publish(FEBRUARY, released(FEBRUARY).query(f"{late} and series != 'CPI'"))
    march = scaled(released(date(2011, 3, 8)), "PROD", 1.002, "2010-11")
    live.publish(date(2011, 3, 8), march)
    live.command("backdate", "PRODSER")
    live.command("enter", "CPI", "2010-06", "900", status=1)
    live.command("enter", "PROD", "2011-02", "90", "--yes")
    live.publish(date(2011, 3, 9), march)
    live.command("retract", "a slip")
    live.command("set-aside", "6")
    live.command("import", live.write(scaled(march, "GDP", 1.1, "2010-10").query("series == 'GDP'")[-1:]))
    live.publish(date(2011, 4, 5), scaled(released(date(2011, 4, 5)), "PROD", 0.85, "2011-02"))
    growth = march.query("series == 'GDP'")["value"].round(1).tolist()
    outturns = (
        f"period,release_date,first_release,consensus\n2010Q3,2010-10-27,{growth[-2]},0.8\n2011Q1,,,0.9\n"
    )
    (live.folder / "outturns.csv").write_text(outturns)
    live.command("import", "--outturns", live.folder / "outturns.csv")


if __name__ == "__main__":
    folder = Path("/tmp/format-2")
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch, live_home(folder, patch, source="ecos", **QUICK) as live:
        live_through(live)
        (expected := live.home.path / "expected").mkdir()
        for view, columns in VIEWS.items():
            rows = live.command("sql", f"SELECT {columns} FROM {view} ORDER BY ALL")
            (expected / f"{view}.csv").write_text(rows)
    shutil.copy(folder / "catalogue.csv", live.home.path)
    for derived in ("cache", "ecos", "observations", "held", "experiments", "nowcast.duckdb", "views.sql"):
        path = live.home.path / derived
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", live.home.path)
    shutil.rmtree(folder)
