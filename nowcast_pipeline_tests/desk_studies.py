"""The studies that the tests of the report, the exports and the commands share. Each is built once."""

import atexit
import re
import shutil
import tempfile
from datetime import date
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd

from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.small_study import SERIES, backfill, small_panel, small_study

LAST_DAY = date(2011, 3, 31)
OUTTURNS = """period,release_date,first_release,consensus,Our desk
2010Q2,2010-07-20,1.5,1.2,1.1
2010Q3,2010-10-27,0.7,0.8,0.9
2010Q4,2011-01-26,0.5,0.4,
2011Q1,2011-04-27,,1.37,
"""
AWKWARD = {
    "GDP": "$x$ <i>output</i> $\\oops$",
    "PROD": "<script>alert(1)</script>",
    "PRODSER": "=1+1",
    "RETAILSALES": "[red]:smile:[/blue]",
    "EXP": "$x$ {0}",
}


@cache
def _folder():
    folder = Path(tempfile.mkdtemp(prefix="nowcast-desk-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def plain_study():
    """Tests may write reports into it, and nothing else."""
    return backfill(small_study(_folder() / "plain"))


@cache
def awkward_study():
    """Series whose names look like markup, in one group, over a one-month span with no record before it."""
    folder = _folder() / "awkward"
    folder.mkdir()
    specs = [plain_study().catalogue[name] for name in SERIES[:5]]
    columns = {"name", "frequency", "transform", "unit", "adjust"}
    catalogue = pd.DataFrame([spec.model_dump(include=columns) for spec in specs])
    catalogue["release_days"] = [27, 30, 30, 30, 15]
    catalogue.replace({"name": AWKWARD}).to_csv(folder / "catalogue.csv", index=False)
    study = small_study(
        folder,
        small_panel(series=list(AWKWARD)).replace({"series": AWKWARD}),
        catalogue=str(folder / "catalogue.csv"),
        target=AWKWARD["GDP"],
        models=["ar1", "dfm"],
        hybrid={"benchmarks_only": []},
        first_cell="2011-03",
        start="2011-03",
        dfm={"max_iterations": 2, "blocks": [{"factors": 1}]},
    )
    return backfill(study)


def copy_of(study, folder, **changes):
    shutil.copytree(study.home.path, folder / "home")
    return Study(type(study.home)(folder / "home"), study.choices | changes)


def with_outturns(folder, text=OUTTURNS, study=None):
    study = study or copy_of(plain_study(), folder)
    (folder / "outturns.csv").write_text(text, encoding="utf-8")
    ended = nowcast("import", "--outturns", folder / "outturns.csv", "--home", study.home.path)
    assert ended.status == 0, ended.err
    return study


def english_words(text):
    """Whatever has Latin letters, but for abbreviations and the names of the program and the experiment."""
    return set(re.findall(r"[A-Za-z]*[a-z]{2,}", re.sub(r"nowcast-pipeline|\b[0-9a-f]{12}\b", "", text)))


class Page(HTMLParser):
    """A report's tags, and its text outside style sheets."""

    def __init__(self, path):
        super().__init__()
        self.tags, self._pieces = set(), []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)
