import pytest

from nowcast_pipeline_tests.arrivals import FEBRUARY, QUICK, known_on, live_home


@pytest.fixture
def live(tmp_path, monkeypatch):
    with live_home(tmp_path, monkeypatch, **QUICK) as home:
        yield home


@pytest.fixture
def filed(tmp_path, monkeypatch):
    with live_home(tmp_path, monkeypatch, **QUICK, source="file", data=[str(tmp_path / "panel.csv")]) as home:
        home.write(known_on(FEBRUARY), "panel.csv")
        yield home
