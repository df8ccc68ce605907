"""The demo's forecasts, bands, components and news, as commit 96f718b gave them.

After a change that is meant to move them, `python -m nowcast_pipeline_tests.test_golden` writes them anew.
"""

import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

from nowcast_pipeline import open_home
from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.pipeline.configuration import remember
from nowcast_pipeline.pipeline.ingest import ingest
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.small_study import backfill

GOLDEN = Path(__file__).parent / "golden"
TODAY = date(2027, 1, 4)
# The default models, on a record short enough for a test.
SETTINGS = {"source": "demo", "first_cell": "2026-04", "start": "2026-11", "workers": 1}
QUERIES = {
    "forecasts": "SELECT as_of, model, target, forecast FROM forecasts WHERE as_of >= '2026-11-01'",
    "bands": "SELECT as_of, target, lower_68, upper_68, lower_90, upper_90 FROM bands WHERE as_of >= '2026-11-01'",
    "components": "SELECT * EXCLUDE (month, vintage, scheme, basis) FROM components WHERE as_of = '2026-12-31'",
    "news": """
        SELECT as_of, model, target, kind, series, sum(impact) AS impact FROM news
        WHERE model = 'hybrid' AND as_of >= '2026-12-01' AND target <= '2027Q1' GROUP BY ALL
    """,
}
# The networks compute in single precision, which rounds differently from one processor to another.
TOLERANCE = 1e-4


def demo_tables(folder):
    with patch.object(Settings, "today", return_value=TODAY):
        remember(Home(folder), SETTINGS)
        backfill(ingest(Study(Home(folder)), lambda message: None))
        desk = open_home(folder)
        tables = {name: desk.sql(f"{query} ORDER BY ALL") for name, query in QUERIES.items()}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6f")
    return folder


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    return demo_tables(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("table", QUERIES)
def test_the_demo_gives_the_numbers_that_were_pinned(computed, table):
    pinned = pd.read_csv(GOLDEN / f"{table}.csv")
    assert len(pinned) > 10
    pd.testing.assert_frame_equal(pd.read_csv(computed / f"{table}.csv"), pinned, rtol=0, atol=TOLERANCE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for written in demo_tables(Path(scratch)).glob("*.csv"):
            (GOLDEN / written.name).write_bytes(written.read_bytes())
