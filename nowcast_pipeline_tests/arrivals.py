"""Homes that data arrive in, on days of the test's choosing."""

from contextlib import contextmanager
from datetime import date, datetime, time
from functools import cache, partial
from zoneinfo import ZoneInfo

from nowcast_pipeline.archive.batches import arrival_of
from nowcast_pipeline.archive.dating import Attempt
from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.config.catalogue import KOREA_CATALOGUE, load_catalogue
from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.evaluation import data_checks
from nowcast_pipeline.panel.provenance import Provenance
from nowcast_pipeline.panel.snapshot import Timeline
from nowcast_pipeline.pipeline import fetching
from nowcast_pipeline.pipeline.arrivals import receive
from nowcast_pipeline.pipeline.configuration import remember
from nowcast_pipeline.pipeline.ingest import ingest
from nowcast_pipeline.pipeline.publish import publish
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.ecos_server import EcosServer
from nowcast_pipeline_tests.small_study import SERIES, SMALL, due_dates, small_panel

FEBRUARY, MARCH = date(2011, 2, 15), date(2011, 3, 8)
QUICK = {"models": ["ar1", "bridge_production"], "first_cell": "2011-01", "start": "2011-01"}


@cache
def _dated_panel():
    panel = small_panel(date(2012, 6, 30))
    return panel, due_dates(panel, load_catalogue())


def known_on(day):
    """The small panel as it stood on a day, without simulating it anew."""
    panel, due = _dated_panel()
    return panel[due <= str(day)].reset_index(drop=True)


def evening(day):
    return datetime.combine(day, time(18), ZoneInfo("Asia/Seoul"))


class Bare:
    """A home with nothing but its archive, which readings are put straight into."""

    def __init__(self, folder, catalogue=None, **settings):
        self.home, self._catalogue, self._settings = Home(folder), catalogue or load_catalogue(), settings
        self.archive = Archive(self.home.archive)

    def study(self, catalogue=None):
        study = Study(self.home, self._settings)
        study.catalogue = catalogue or self._catalogue
        return study

    def add(self, readings, arrived, **options):
        """One reading, or several that come together. Whether anything was stored."""
        study, readings = self.study(), readings if isinstance(readings, list) else [readings]
        return bool(
            receive(study, [arrival_of(one, study.moment_of(arrived), **options) for one in readings]).batches
        )

    def log_download(self, arrived, failures):
        self.archive.log_download(Attempt(arrived, "ecos", failures, cut_short=False))

    @property
    def history(self):
        return self.study().history


class Live:
    """A home that is fed by a stand-in for ECOS, or with `source="file"` by what the test imports."""

    def __init__(self, folder, server, monkeypatch, **settings):
        header, *rows = KOREA_CATALOGUE.read_text(encoding="utf-8").splitlines()
        catalogue = folder / "catalogue.csv"
        catalogue.write_text("\n".join([header, *(r for r in rows if r.split(",")[0] in SERIES)]), "utf-8")
        self.folder, self.home, self.server, self.said, self.day = (
            folder,
            Home(folder / "home"),
            server,
            [],
            FEBRUARY,
        )
        remember(
            self.home, SMALL | {"catalogue": str(catalogue), "first_cell": "2010-10", "end": None} | settings
        )
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(Settings, "today", lambda _: self.day)
        monkeypatch.setattr(
            fetching, "fetch", partial(fetching.fetch, clock=lambda: evening(self.day).timestamp())
        )

    def refresh(self, day, panel=None):
        """The ingest of a refresh."""
        self.day = day
        self.server.serve(known_on(day) if panel is None else panel)
        return ingest(Study(self.home), self.said.append)

    def publish(self, day, panel=None):
        """The hybrid's forecasts by period."""
        table = publish(self.refresh(day, panel)).outlook.table
        return table[table["model"] == "hybrid"].set_index("target")["forecast"]

    def command(self, *arguments, status=0):
        ended = nowcast(*arguments, "--home", self.home.path)
        assert ended.status == status, ended.err
        return ended.out + ended.err

    def write(self, table, name="sent.csv"):
        table.to_csv(self.folder / name, index=False)
        return self.folder / name

    def known(self):
        """The accepted values, by series and first day."""
        rows = Study(self.home).history.observations.drop_duplicates(["series", "date"], keep="last")
        return rows.dropna().set_index(["series", "date"])["value"].sort_index()


@contextmanager
def live_home(folder, monkeypatch, **settings):
    with EcosServer(known_on(FEBRUARY)) as server:
        yield Live(folder, server, monkeypatch, **settings)


def values(panel):
    return panel.set_index(["series", "date"])["value"].sort_index().to_dict()


def scaled(panel, series, factor, first, last="2999"):
    """The panel with one series multiplied over some periods."""
    chosen = (panel["series"] == series) & panel["date"].between(first, last)
    return panel.assign(value=panel["value"].mask(chosen, panel["value"] * factor))


def data_findings_on(history, catalogue, day):
    snapshot = Timeline(history.observations, catalogue).snapshot(day)
    return [
        *data_checks.held_findings(history),
        *data_checks.download_findings(history, catalogue),
        *data_checks.freshness_findings(history, snapshot, Provenance(False, None, ())),
        *data_checks.change_findings(history, day),
    ]
