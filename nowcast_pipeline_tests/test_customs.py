"""The customs client, over real HTTP to a loopback server."""

import logging
import re
from datetime import UTC, date, datetime
from urllib.parse import parse_qs, quote, urlsplit

import pandas as pd
import pytest

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.errors import SourceError
from nowcast_pipeline.pipeline.fetching import fetch
from nowcast_pipeline_tests.arrivals import Bare
from nowcast_pipeline_tests.ecos_server import EcosServer, Raw
from nowcast_pipeline_tests.small_study import small_panel

KEY = "q7Zx+Tt9/Lm4VVp2a0Kd=="
SUMS = {"EXP_DAYS_1_10": 10, "EXP_DAYS_1_20": 20, "EXP_FULL_MONTH": None}
CATALOGUE = {name: spec for name, spec in load_catalogue().items() if name in ("CPI", *SUMS)}
TODAY = date(2018, 2, 14)
REFUSAL = (
    "<OpenAPI_ServiceResponse><cmmMsgHeader><errMsg>SERVICE ERROR</errMsg><returnAuthMsg>{}</returnAuthMsg>"
    "<returnReasonCode>{}</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>"
)


def reply(code, message="", items=""):
    header = f"<header><resultCode>{code}</resultCode><resultMsg>{message}</resultMsg></header>"
    return f'<?xml version="1.0" encoding="UTF-8"?><response>{header}<body><items>{items}</items></body></response>'


def sums(today=TODAY):
    table = small_panel(today, list(SUMS)).query("date >= '2016'")
    return table.assign(value=table["value"].round())


class CustomsServer(EcosServer):
    """`edit` changes each reply's text, and `fail("*", reply)` replaces it."""

    edit = str

    def serve(self, table):
        self.table = table

    def answer(self, path):
        self.calls.append(path)
        url = urlsplit(path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path != "/api/prlstMmUtPrviExpAcrs/getPrlstMmUtPrviExpAcrs":
            return Raw(404)
        if query["serviceKey"] != KEY:
            return Raw(403, REFUSAL.format("SERVICE_KEY_IS_NOT_REGISTERED_ERROR", 30))
        if (fault := self.faults.get("*")) and fault[1] != 0:
            fault[1] = fault[1] and fault[1] - 1
            return fault[0]
        items = [
            f"<item><itemUsdAmt00>  {value:,.0f}</itemUsdAmt00><itemUsdAmt01>7</itemUsdAmt01>"
            f"<priodDt>01~{SUMS[name] or day.days_in_month}</priodDt><priodMon>{day:%Y%m}</priodMon></item>"
            for name, day, value in self.table.itertuples(index=False)
            if query["strtYymm"] <= f"{day:%Y%m}" <= query["endYymm"]
        ]
        return Raw(200, self.edit(reply("00", "정상서비스.", "".join(items))))


class Services:
    def __init__(self, folder):
        self.folder, self.archive, self.said = folder, Bare(folder, CATALOGUE), []
        self.now = datetime(2018, 2, 14, 9, tzinfo=UTC).timestamp()
        self.ecos, self.customs = EcosServer(small_panel(TODAY, ["CPI"])), CustomsServer(sums())

    def sleep(self, seconds):
        self.now += seconds

    def fetch(self):
        options = {"say": self.said.append, "clock": lambda: self.now, "sleep": self.sleep}
        return fetch(self.archive.study(), **options)

    def stored(self):
        rows = self.archive.history.observations
        return rows[rows["series"].isin(SUMS)]


@pytest.fixture
def services(tmp_path, monkeypatch):
    services = Services(tmp_path)
    customs = {"CUSTOMS_BASE_URL": services.customs.url, "CUSTOMS_API_KEY": KEY}
    for name, value in (services.ecos.environment() | customs).items():
        monkeypatch.setenv(name, value)
    with services.ecos, services.customs:
        yield services


def points(table):
    return {(row.series, row.date): row.value for row in table.itertuples()}


@pytest.mark.parametrize("pasted", [KEY, quote(KEY, safe=""), f" {KEY}\n"])
def test_either_form_of_the_key_gets_the_three_sums_a_year_at_a_time(services, monkeypatch, pasted):
    monkeypatch.setenv("CUSTOMS_API_KEY", pasted)
    outcome = services.fetch()
    assert (outcome.fetched, outcome.failures) == (list(CATALOGUE), {})
    assert points(services.stored()) == points(sums())
    assert set(services.stored()["source"]) == {"Korea Customs Service"}
    assert len(services.customs.calls) == 3
    assert not services.fetch().changed


def test_without_a_key_nothing_is_asked_or_said(services, monkeypatch):
    monkeypatch.delenv("CUSTOMS_API_KEY")
    outcome = services.fetch()
    assert (outcome.fetched, outcome.failures, services.customs.calls) == (["CPI"], {}, [])
    assert len(services.said) == 1


def test_a_release_and_a_revision_in_place_are_dated_by_their_download(services):
    services.fetch()
    later = sums(date(2018, 2, 22))
    later.loc[(later["series"] == "EXP_FULL_MONTH") & (later["date"] == "2017-12-01"), "value"] += 1000
    services.customs.serve(later)
    services.sleep(8 * 86400)
    services.fetch()
    new = services.stored().query("known_from >= '2018-02-22'")
    assert set(points(new)) == {
        ("EXP_DAYS_1_20", pd.Timestamp("2018-02")),
        ("EXP_FULL_MONTH", pd.Timestamp("2017-12")),
    }


@pytest.mark.parametrize(
    ("fault", "calls", "cause"),
    [
        (
            Raw(403, REFUSAL.format("SERVICE_KEY_IS_NOT_REGISTERED_ERROR", 30)),
            1,
            "NOT_REGISTERED.*CUSTOMS_API_KEY",
        ),
        (Raw(200, REFUSAL.format("DEADLINE_HAS_EXPIRED_ERROR", 31)), 1, "does not accept the key"),
        (Raw(401, "Unauthorized"), 1, "does not accept the key"),
        (Raw(200, REFUSAL.format("LIMITED", 22)), 1, "daily quota"),
        (Raw(200, reply("10", quote(KEY, safe=""))), 1, "code 10"),
        (Raw(200, reply("99", f"{KEY} {KEY.replace('+', ' ')} {quote(quote(KEY, safe=''))}")), 4, "code 99"),
        (Raw(500, "{path}"), 4, "HTTP 500"),
        (Raw(200, "<html>점검 중</html>"), 4, "not the service's XML"),
        (Raw(200, reply("00")[:-20]), 4, "not the service's XML"),
        (Raw(None), 4, "connection broke"),
        (Raw(302, location="{path}"), 1, "redirect"),
    ],
)
def test_a_fault_costs_only_the_customs_series_and_shows_no_key(services, caplog, fault, calls, cause):
    caplog.set_level(logging.DEBUG)
    services.customs.fail("*", fault)
    outcome = services.fetch()
    assert (outcome.fetched, list(outcome.failures)) == (["CPI"], list(SUMS))
    assert re.search(cause, outcome.failures["EXP_DAYS_1_20"])
    assert len(services.customs.calls) == calls
    assert services.stored().empty
    files = [path.read_bytes().decode("latin-1") for path in services.folder.rglob("*") if path.is_file()]
    assert fault.status is None or "serviceKey=***&" in caplog.text
    assert not re.search("q7Zx|Lm4VV", "".join([repr(outcome), *services.said, caplog.text, *files]))


def test_a_passing_fault_is_outlasted(services):
    services.customs.fail("*", Raw(503), times=3)
    assert services.fetch().failures == {}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<priodMon>201702", "<priodMon>201701", "01~28' of 2017-01|2017-01 is repeated"),
        ("<priodMon>201702", "<priodMon>201902", "'201902' is not a month of 2017"),
        ("01~20", "11~20", "the days '11~20'"),
        ("<itemUsdAmt00> ", "<itemUsdAmt00>$", "is not a number"),
        ("itemUsdAmt00", "amount", "lacks itemUsdAmt00"),
        ("</items>", "</items><totalCount>99</totalCount>", "counts 99 items but holds 36"),
        ("<item>.*201712</priodMon></item>", "", "the reply for 2017 holds no value"),
    ],
)
def test_a_reply_that_is_not_as_agreed_is_refused_and_the_old_data_stay(services, old, new, cause):
    services.fetch()
    services.customs.edit = lambda text: re.sub(old, new, text)
    assert re.search(cause, services.fetch().failures["EXP_DAYS_1_10"])
    assert points(services.stored()) == points(sums())


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("CUSTOMS_API_KEY", f'"{KEY}"', "CUSTOMS_API_KEY is not a key"),
        ("CUSTOMS_BASE_URL", "ftp://127.0.0.1:1", "CUSTOMS_BASE_URL must be an https"),
    ],
)
def test_a_bad_variable_is_named_and_stops_nothing_else(services, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    outcome = services.fetch()
    assert (outcome.fetched, services.customs.calls) == (["CPI"], [])
    assert cause in outcome.failures["EXP_FULL_MONTH"] and KEY not in repr(outcome)


def test_customs_figures_arrive_while_ecos_is_down(services):
    services.ecos.fail("*", "INFO-100")
    with pytest.raises(SourceError, match="INFO-100"):
        services.fetch()
    assert points(services.stored()) == points(sums())
