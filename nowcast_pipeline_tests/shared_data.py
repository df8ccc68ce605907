"""Real data that the project may not redistribute. Tests that need it skip where it is absent."""

from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent: it is not ours to redistribute")
    return path


def shared_table(relative):
    return pd.read_csv(shared(relative), parse_dates=["date"])
