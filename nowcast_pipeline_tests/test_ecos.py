"""The ECOS client, over real HTTP to a loopback server."""

import json
import logging
import os
import shutil
import ssl
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import httpx
import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.errors import SettingsError, SourceError, StoreError
from nowcast_pipeline.pipeline.fetching import check_codes, fetch
from nowcast_pipeline.sources import connection
from nowcast_pipeline.sources.ecos import Ecos
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.sources.state import exclusive_state
from nowcast_pipeline_tests.arrivals import Bare, data_findings_on
from nowcast_pipeline_tests.ecos_server import KEY, EcosServer, Raw
from nowcast_pipeline_tests.shared_data import shared

KOREA = load_catalogue()
FEW = {name: KOREA[name] for name in ("GDP", "CPI", "PPI", "IPI")}
DAY = 86400


def panel(catalogue=FEW, start="2018-01", end="2020-12"):
    random = np.random.default_rng(0)
    tables = []
    for name, spec in catalogue.items():
        dates = pd.date_range(start, end, freq="QS" if spec.frequency == "Q" else "MS")
        values = random.normal(1 if name == "GDP" else 100, 1, len(dates)).round(2)
        tables.append(pd.DataFrame({"series": name, "date": dates, "value": values}))
    return pd.concat(tables, ignore_index=True)


def points(table):
    return {(row.series, row.date): row.value for row in table.itertuples()}


class Study:
    """An archive, a server, and a clock that only sleeping moves."""

    def __init__(self, folder):
        self.folder, self.archive, self.said = folder, Bare(folder), []
        self.now = datetime(2021, 1, 31, 9, tzinfo=UTC).timestamp()
        self.server = EcosServer(panel(), clock=lambda: self.now)
        self.options = {"say": self.said.append, "clock": lambda: self.now, "sleep": self.sleep}

    def sleep(self, seconds):
        self.now += seconds

    def fetch(self, catalogue=FEW):
        return fetch(self.archive.study(catalogue), **self.options)

    def history(self):
        return self.archive.history

    def stored(self):
        return points(self.history().observations.drop_duplicates(["series", "date"], keep="last").dropna())

    def flagged(self, by="check"):
        findings = data_findings_on(self.history(), KOREA, datetime.fromtimestamp(self.now, UTC).date())
        return {(getattr(finding, by), finding.series) for finding in findings}

    def calls(self, series):
        return [call for call in self.server.calls if call.series == series]


@pytest.fixture
def study(tmp_path, monkeypatch):
    study = Study(tmp_path)
    monkeypatch.setenv("ECOS_BASE_URL", study.server.url)
    monkeypatch.setenv("ECOS_API_KEY", KEY)
    monkeypatch.delenv("ECOS_CALL_INTERVAL", raising=False)
    with study.server:
        yield study


@pytest.fixture
def sample(study, monkeypatch):
    monkeypatch.delenv("ECOS_API_KEY")
    return study


def access():
    return connection.Access.from_environment(
        Ecos(), default_url="", secret=KEY, call_seconds=1, without_it=""
    )


def each_row(**fields):
    return lambda rows: [row | fields for row in rows]


def test_all_series_arrive_from_2000_in_one_call_each_a_second_apart(study):
    coded = {name: spec for name, spec in KOREA.items() if spec.ecos_table}
    table = panel(coded, "1999-01", "2001-12")
    # Random levels do not fit GDP or add up.
    catalogue = KOREA | {"GDP_LEVEL": KOREA["GDP_LEVEL"].model_copy(update={"level_of": ""})}
    study.server.serve(table)
    outcome = study.fetch(catalogue)
    assert (outcome.changed, outcome.fetched, outcome.failures) == (True, list(coded), {})
    assert study.stored() == points(table[table["date"] >= "2000"])
    assert study.calls("PPI")[0].path.endswith("/json/kr/1/1000/404Y014/M/200001/202212/*AA")
    assert not study.fetch(catalogue).changed
    assert np.diff([call.at for call in study.server.calls]).tolist() == [1] * (2 * len(coded) - 1)


def test_an_optional_series_that_ecos_lacks_fails_only_once_it_has_been_there(study):
    catalogue = FEW | {"KOSPI": KOREA["KOSPI"]}
    assert study.fetch(catalogue).failures == {}
    study.server.serve(panel(catalogue))
    assert study.fetch(catalogue).fetched == list(catalogue)
    study.server.serve(panel())
    assert list(study.fetch(catalogue).failures) == ["KOSPI"]


def test_a_release_is_dated_by_its_download(study):
    study.fetch()
    study.sleep(10 * DAY)
    table = panel()
    table.loc[len(table)] = ["CPI", pd.Timestamp("2021-01"), 101.5]
    study.server.serve(table)
    assert study.fetch().changed
    newest = study.history().observations.iloc[-1]
    assert newest.tolist() == ["CPI", pd.Timestamp("2021-01"), 101.5, pd.Timestamp("2021-02-10"), "ECOS"]
    assert study.history().downloads == (date(2021, 1, 31), date(2021, 2, 10))


@pytest.mark.parametrize(
    ("name", "file"), [("CPI", "901Y009_cpi"), ("LEADINDEX", "901Y067_leading"), ("EXP", "901Y118_exports")]
)
def test_recorded_replies_are_read(study, name, file):
    body = shared(f"ecos/responses/search_{file}.json").read_text(encoding="utf-8")
    study.now = datetime(2026, 11, 1, tzinfo=UTC).timestamp()
    study.server.fail(name, Raw(200, body))
    assert study.fetch({name: KOREA[name]}).failures == {}
    rows = json.loads(body)["StatisticSearch"]["row"]
    assert study.stored() == {(name, pd.Timestamp(f"{r['TIME']}01")): float(r["DATA_VALUE"]) for r in rows}


def test_the_sample_key_is_announced_first_and_pages_by_ten(sample):
    sample.server.on_call = lambda call: sample.said.append("call")
    sample.fetch()
    assert all(words in sample.said[0] for words in ("sample key", "2 min", "https://ecos.bok.or.kr/api/"))
    assert [call.first for call in sample.calls("CPI")] == [1, 11, 21, 31, 1]
    assert sample.stored() == points(panel())


def test_short_pages_any_order_padded_units_and_missing_values(study):
    gaps = {"201801": "", "201802": "-", "201803": None}
    study.server.page_cap = 7
    study.server.units = {"PPI": " 2020 = 100 ", "IPI": ""}
    study.server.edits["CPI"] = lambda rows: [
        row | {"DATA_VALUE": gaps.get(row["TIME"], row["DATA_VALUE"])} for row in reversed(rows)
    ]
    assert study.fetch().failures == {}
    assert study.stored() == points(panel().query("series != 'CPI' or date > '2018-03-01'"))


@pytest.mark.parametrize(
    ("fault", "calls", "cause"),
    [
        *((f"ERROR-{number}", 1, f"ERROR-{number}") for number in (100, 101, 200, 300, 301, 400, 601)),
        ("INFO-200", 2, "INFO-200"),
        ("ERROR-500", 4, "ERROR-500"),
        ("ERROR-600", 4, "ERROR-600"),
        ("ERROR-999", 1, "unknown result code ERROR-999"),
        (Raw(503, "busy"), 4, "HTTP 503"),
        (Raw(404), 1, "HTTP 404"),
        (Raw(None), 4, "connection broke"),
        (Raw(200, "<html>점검 중</html>"), 4, "not JSON"),
        (Raw(200, "[]"), 1, "another shape"),
        (Raw(200, '{"StatisticSearch": {"list_total_count": 1, "row": [{}]}}'), 1, "another shape"),
        (Raw(200, '{"StatisticSearch": {"list_total_count": 0, "row": []}}'), 1, "counts 0 rows"),
    ],
)
def test_a_failure_is_retried_only_where_allowed_and_never_stored(study, fault, calls, cause):
    study.server.fail("CPI", fault)
    outcome = study.fetch()
    assert (outcome.fetched, list(outcome.failures)) == (["GDP", "PPI", "IPI"], ["CPI"])
    assert cause in outcome.failures["CPI"]
    assert np.diff([call.at for call in study.calls("CPI")]).tolist() == [2, 4, 8][: calls - 1]
    assert study.stored() == points(panel().query("series != 'CPI'"))


@pytest.mark.parametrize(("fault", "times"), [("INFO-200", 1), ("ERROR-600", 3), (Raw(429), 1)])
def test_a_passing_fault_is_outlasted(study, fault, times):
    study.server.fail("CPI", fault, times)
    assert study.fetch().failures == {}
    assert study.stored() == points(panel())


def test_a_silent_server_is_given_up_on(study, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", httpx.Timeout(5, read=0.02))
    study.server.delay = 0.5
    assert study.fetch({"CPI": KOREA["CPI"]}).failures == {"CPI": "no reply in time"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (each_row(STAT_CODE="401Y016"), "401Y016/*AA/W, not 401Y015/*AA/W"),
        (each_row(ITEM_CODE1="1"), "401Y015/1/W, not"),
        (each_row(ITEM_CODE2="D"), "401Y015/*AA/D, not"),
        (each_row(UNIT_NAME="%"), "unit '%'"),
        (each_row(UNIT_NAME="2015=100"), "unit '2015=100'"),
        (lambda rows: rows[:5] + each_row(UNIT_NAME="2025=100")(rows[5:]), "for some periods"),
        (lambda rows: [*rows, rows[0]], "201801 is repeated"),
        (each_row(TIME="2020Q1"), "does not fit the cycle M"),
        (each_row(TIME="999901"), "outside the years"),
        (each_row(DATA_VALUE="NaN"), "'NaN' for 201801 is not a number"),
        (each_row(DATA_VALUE="-"), "every value"),
    ],
)
def test_a_reply_that_differs_from_the_catalogue_is_refused_and_the_old_data_stay(study, edit, cause):
    study.fetch()
    study.server.edits["IPI"] = edit
    outcome = study.fetch()
    assert cause in outcome.failures["IPI"]
    assert not outcome.changed
    assert ("failed_download", "IPI") in study.flagged()
    assert (("download_unit", "IPI") in study.flagged("kind")) == ("unit" in outcome.failures["IPI"])


@pytest.mark.parametrize(("total", "cause"), [(1, "counts 1 rows but holds 2"), (3, "2 of the 3 rows")])
def test_a_wrong_count_is_refused(study, total, cause):
    study.server.serve(panel(end="2018-02"))
    rows = study.server._rows(KOREA["CPI"], "201801", "201802")
    body = json.dumps({"StatisticSearch": {"list_total_count": total, "row": rows}})
    study.server.fail("CPI", Raw(200, body), times=1)
    assert cause in study.fetch().failures["CPI"]


def test_a_later_base_is_taken_whole_and_flagged(study):
    study.fetch()
    study.sleep(DAY)
    table = panel().query("series != 'CPI' or date >= '2019'")
    table.loc[table["series"] == "CPI", "value"] /= 1.17
    study.server.serve(table)
    study.server.units["CPI"] = "2025=100"
    assert study.fetch().failures == {}
    assert study.stored() == points(table)
    assert study.history().rebasings == ((date(2021, 2, 1), "CPI"),)
    assert study.flagged() == {("rebasing", "CPI")}


def test_a_later_base_in_the_first_download_is_flagged(study):
    study.server.units["CPI"] = "2025=100"
    study.fetch()
    assert study.flagged() == {("rebasing", "CPI")}


def test_a_retired_table_that_stops_in_2004_raises_an_alert(study):
    study.server.serve(
        pd.concat([panel().query("series != 'PPI'"), panel({"PPI": KOREA["PPI"]}, "2000", "2004")])
    )
    study.fetch()
    assert study.flagged() == {("late_or_dead", "PPI"), ("fresh_data", "")}  # a quarter of these series


def test_an_invalid_key_stops_at_once(study, monkeypatch):
    monkeypatch.setenv("ECOS_API_KEY", "WRONGKEY123")
    with pytest.raises(SourceError, match=r"INFO-100.*ECOS_API_KEY"):
        study.fetch()
    assert (len(study.server.calls), study.history().downloads) == (1, ())


def test_an_outage_stops_the_download_early(study):
    study.server.fail("*", "ERROR-500")
    with pytest.raises(SourceError, match=r"out of order.*ERROR-500"):
        study.fetch(KOREA)
    assert len(study.server.calls) < len(KOREA)


def block_during_ppi(study):
    study.server.block_after = 10
    with pytest.raises(SourceError, match=r"ERROR-602.*2 of 4 series were stored"):
        study.fetch()
    study.server.block_after = None
    study.server.calls.clear()


def test_a_block_is_respected_and_the_download_resumes(sample):
    block_during_ppi(sample)
    assert sample.stored() == points(panel().query("series in ('GDP', 'CPI')"))
    sample.sleep(29 * 60)
    with pytest.raises(SourceError, match="again in 1 min"):
        sample.fetch()
    with pytest.raises(SourceError, match="blocked"):
        check_codes(FEW, sample.folder / "ecos", **sample.options)
    assert sample.server.calls == []
    sample.sleep(60)
    assert sample.fetch().failures == {}
    assert [call.series for call in sample.server.calls] == ["PPI"] * 5 + ["IPI"] * 5 + ["GDP", "CPI"]
    assert sample.stored() == points(panel())
    assert not sample.fetch().changed
    assert len(sample.calls("CPI")) == 1 + 5


def test_pages_from_before_a_block_are_not_joined_to_revised_ones(sample):
    block_during_ppi(sample)
    revised = panel().assign(value=lambda table: table["value"] + (table["date"].dt.month % 3 != 2))
    sample.server.serve(revised)
    sample.sleep(1800)
    sample.fetch()
    assert sample.stored() == points(revised)


def test_cached_pages_expire(sample):
    block_during_ppi(sample)
    sample.sleep(DAY)
    sample.fetch()
    assert len(sample.calls("CPI")) == 5


@pytest.mark.parametrize("end", ["2020-12", "2021-01"])
def test_a_revision_between_pages_restarts_the_series(sample, end):
    revised = panel(end=end).assign(value=lambda table: table["value"] + 1)
    sample.server.on_call = lambda call: call.first == 21 and sample.server.serve(revised)
    sample.fetch({"CPI": KOREA["CPI"]})
    assert sample.stored() == points(revised.query("series == 'CPI'"))


def test_a_killed_download_resumes_in_another_process(sample):
    script = (
        "import sys, pathlib; from nowcast_pipeline.pipeline import fetching as f;"
        "from nowcast_pipeline.store.home import Home; study = f.Study(Home(pathlib.Path(sys.argv[1])), {});"
        "study.catalogue = {name: study.catalogue[name] for name in sys.argv[2:]};"
        "f.fetch(study, say=print)"
    )
    command = [sys.executable, "-c", script, sample.folder, *FEW]
    sample.server.on_call = lambda call: call.series == "IPI" and process.kill()
    process = subprocess.Popen(
        command, env=os.environ | {"ECOS_CALL_INTERVAL": "0"}, stdout=subprocess.DEVNULL
    )
    assert process.wait(60) != 0
    sample.server.on_call, sample.now = None, datetime.now(UTC).timestamp()
    sample.server.calls.clear()
    sample.fetch()
    assert sample.stored() == points(panel())
    assert len(sample.server.calls) == 5 + 3


def test_two_downloads_at_once_share_one_pace(study):
    waiting = threading.Event()
    study.options["say"] = lambda words: words.startswith("Waiting") and waiting.set()
    study.server.on_call = lambda call: waiting.wait(10)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda _: study.fetch().changed, range(2)))
    assert waiting.is_set()
    assert sorted(outcomes) == [False, True]
    assert np.diff([call.at for call in study.server.calls]).tolist() == [1] * 7


def test_no_network_stops_without_waiting_and_names_the_other_routes(study):
    study.server.__exit__()
    started = study.now
    with pytest.raises(SourceError, match=r"Cannot reach ECOS.*--demo.*--data"):
        study.fetch()
    assert study.now == started


@pytest.mark.parametrize(
    "fault",
    [
        "ERROR-999",
        "ERROR-602",
        "INFO-100",
        Raw(None),
        Raw(500, "{path}"),
        Raw(302, location="{path}"),
        Raw(302, location="http://127.0.0.1:x{path}"),
        Raw(200, '{"StatisticSearch": "{path}"}'),
    ],
)
def test_the_key_is_nowhere(study, caplog, fault):
    caplog.set_level(logging.DEBUG)
    study.server.page_cap = 20
    study.server.edits = {"GDP": each_row(UNIT_NAME=KEY), "CPI": each_row(ITEM_NAME1=KEY)}
    study.server.fail("PPI", fault)
    try:
        texts = [repr(study.fetch())]
    except SourceError as error:
        texts, link = [], error
        while link:
            texts += [repr(link), *traceback.format_exception(link)]
            link = link.__cause__ or link.__context__
    assert "StatisticSearch/***/json" in caplog.text
    assert KEY not in "".join([*texts, *study.said, caplog.text, repr(access())])
    for path in study.folder.rglob("*"):
        assert KEY.encode() not in path.name.encode() + (path.read_bytes() if path.is_file() else b"")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is absent")
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -days 2"
    command = ["openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*command, "-keyout", path.with_suffix(".key"), "-out", path], check=True, capture_output=True
    )
    return path


def test_tls_is_verified_and_never_left_for_plain_http(study, monkeypatch, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    monkeypatch.setenv("no_proxy", "*")
    with EcosServer(panel(), tls=context) as secure:
        monkeypatch.setenv("ECOS_BASE_URL", secure.url)
        with pytest.raises(SourceError, match=r"No secure connection.*CERTIFICATE_VERIFY_FAILED"):
            study.fetch()
        assert secure.calls == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        secure.fail("PPI", Raw(301, location=study.server.url.removesuffix("/api") + "{path}"))
        with pytest.raises(SourceError, match=r"redirect.*2 of 4 series were stored"):
            study.fetch()
    assert study.server.calls == []


def test_only_a_loopback_address_may_be_plain_or_called_faster(monkeypatch):
    monkeypatch.setenv("ECOS_CALL_INTERVAL", "0.01")
    for url, seconds in (("http://127.0.0.1:1", 0.01), ("https://127.0.0.1.example.invalid", 1)):
        monkeypatch.setenv("ECOS_BASE_URL", url)
        assert access().call_seconds == seconds
    for url in ("http://example.invalid/api", "example.invalid", "https://:x"):
        monkeypatch.setenv("ECOS_BASE_URL", url)
        with pytest.raises(SettingsError, match="ECOS_BASE_URL must be an https"):
            access()


def test_a_malformed_key_is_refused_without_being_shown(study, monkeypatch):
    monkeypatch.setenv("ECOS_API_KEY", f"'{KEY}/'")
    with pytest.raises(SourceError, match="ECOS_API_KEY is not a key") as caught:
        study.fetch()
    assert KEY not in str(caught.value)


def test_a_simulated_archive_is_refused_before_any_call(study):
    study.archive.add(Reading("demo", "demo", panel()), datetime.now(UTC))
    with pytest.raises(StoreError, match="simulated"):
        study.fetch()
    assert study.server.calls == []


def test_the_check_reports_name_unit_span_and_problem(sample):
    sample.server.serve(panel(start="1990-01"))
    sample.server.units = {"PPI": "%", "IPI": "2025=100"}
    catalogue = FEW | {"EXP": KOREA["EXP"]}
    report = check_codes(catalogue, sample.folder / "ecos", **sample.options).set_index("series")
    columns = ["code", "name", "unit", "first", "last", "problem"]
    assert report.loc["CPI", columns].tolist() == [
        *("901Y009/0", "표 901Y009 / 소비자물가", "2020=100", "199001", "202012", "")
    ]
    assert report.loc["GDP", "last"] == "2020Q4"
    assert report.index[report["problem"] != ""].tolist() == ["PPI", "EXP"]
    assert report.loc["PPI", "unit"] == "%"
    assert "2025=100" in report.loc["IPI", "note"]
    assert len(sample.server.calls) == 10


def test_the_download_state_follows_the_umask(tmp_path):
    previous = os.umask(0o007)
    try:
        with exclusive_state(tmp_path, "ecos", print):
            pass
    finally:
        os.umask(previous)
    assert (tmp_path / "ecos.sqlite").stat().st_mode & 0o777 == 0o660
