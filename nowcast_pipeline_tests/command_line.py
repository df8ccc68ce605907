"""Running `nowcast` as a user does, and reading what it left."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd

from nowcast_pipeline.cli import main
from nowcast_pipeline.store.views import connect

# Few models and cells, as each is a Dagster step or event.
TINY = {"models": ["ar1", "dfm"], "first_cell": "2009-07", "start": "2011-01", "end": "2011-03"}


class Ended(NamedTuple):
    status: int
    out: str
    err: str


def nowcast(*arguments):
    """In this process, which spares the imports."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with patch("sys.argv", ["nowcast", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    return Ended(status, out.getvalue(), err.getvalue())


def start_nowcast(*arguments, **options):
    command = [sys.executable, "-m", "nowcast_pipeline", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def query(home, sql):
    with connect(home) as connection:
        return connection.execute(sql).df()


def assert_same_numbers(home, reference):
    for table in ("forecasts", "weights", "bands", "news", "scores"):
        sql = f"FROM {table} ORDER BY ALL"
        pd.testing.assert_frame_equal(query(home, sql), query(reference, sql), rtol=0, atol=1e-12, obj=table)
