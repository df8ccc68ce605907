"""Writes format_1.zip: a home of simulated data, with two experiments and a publication.

Run it from a checkout of commit 1afa530: PYTHONPATH=. python write_format_1.py OUT.zip
"""

import shutil
import sys
from datetime import date
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import yaml

from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.small_study import SERIES, small_panel

SETTINGS = {"models": ["ar1", "dfm"], "first_cell": "2010-10", "start": "2011-03", "workers": 1}
TODAY = date(2011, 3, 15)

if __name__ == "__main__":
    folder = Path("/tmp/format-1")
    folder.mkdir()
    home, config, panel = folder / "home", folder / "settings.yaml", folder / "simulated.csv"
    small_panel(TODAY, SERIES[:4]).to_csv(panel, index=False)
    with patch.object(import_module("nowcast_pipeline.settings").Settings, "today", return_value=TODAY):
        for changes in ({"dfm": {"var_order": 2}}, {}):
            config.write_text(yaml.safe_dump(SETTINGS | changes))
            assert nowcast("run", "--data", panel, "--config", config, "--home", home).status == 0
        assert nowcast("refresh", "--home", home).status == 0
    for bulky in ("cache", "dagster", "reports"):
        shutil.rmtree(home / bulky)
    shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", home)
    shutil.rmtree(folder)
