"""Commands on the archive, beside the last version with store format 2 in the same run, in a new home and an old one.

python -m benchmarks.record FULL_PANEL REVISION_LOG
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import EXAMPLES, NOWCAST, print_head, print_row, run

FORMAT_2 = "96f718b"
DOWNLOADS = (1, 300)
# It runs in the old checkout: the panel's last releases, as one download each.
FILL = """
import sys, pandas as pd
from pathlib import Path
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.pipeline.ingest import reopened
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.store.archive import Archive
from nowcast_pipeline.store.home import Home

study, table = Study(Home(Path(sys.argv[2]))), pd.read_csv(sys.argv[1], parse_dates=["date"])
due = table.groupby("series")["date"].transform(lambda days: release_dates(study.catalogue[days.name], days))
for day in sorted(set(due))[-int(sys.argv[3]):]:
    Archive(study.home.archive).add(Reading("ecos", "ECOS", table[due <= day]), day.tz_localize("UTC"))
reopened(study)
"""


def seconds(checkout: Path, *arguments: object) -> str:
    started = time.perf_counter()
    run(*NOWCAST, *arguments, cwd=checkout)  # `python -m` takes the package from the working directory
    return f"{time.perf_counter() - started:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panel", type=Path)
    parser.add_argument("log", type=Path)
    arguments, here = parser.parse_args(), EXAMPLES.parent
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["git", "archive", "-o", folder / "old.zip", FORMAT_2], cwd=here, check=True)
        shutil.unpack_archive(folder / "old.zip", folder / "old")
        checkouts = {"old": folder / "old", "new": here}

        def compare(title: str, home: str, *command: object) -> None:
            times = (
                seconds(path, *command, "--home", folder / f"{home}-{name}")
                for name, path in checkouts.items()
            )
            print_row(title, *times)

        for name, path in checkouts.items():  # so that neither pays for compiling its bytecode
            seconds(path, "import", arguments.log.resolve(), "--home", folder / f"warm-{name}")
        print_head("Command", "Format 2, s", "Now, s")
        compare("`import` of the panel", "panel", "import", arguments.panel.resolve())
        compare("`import` of the revision log", "log", "import", arguments.log.resolve())
        for count in DOWNLOADS:
            old, new = folder / f"{count}-old", folder / f"{count}-new"
            run(sys.executable, "-c", FILL, arguments.panel.resolve(), old, count, cwd=checkouts["old"])
            shutil.copytree(old, new)
            print_row(f"Converting {count} download(s), once", "", seconds(here, "batches", "--home", new))
            compare(f"`enter` after {count}", str(count), "enter", "CPI", "2021-12", "104.1", "--yes")
            compare(f"`set-aside` of the first of {count}", str(count), "set-aside", "1", "--series", "PROD")


if __name__ == "__main__":
    main()
