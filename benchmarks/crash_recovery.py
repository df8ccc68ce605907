"""Kill `nowcast fetch` and `nowcast run` at random moments, fill their disk, and check that nothing is lost.

    python -m benchmarks.crash_recovery --kills 20
    unshare --mount --map-root-user sh -c \\
        'mount -t tmpfs -o size=16m tmpfs /mnt && python -m benchmarks.crash_recovery --kills 0 --small-disk /mnt'

The data are simulated and come from the tests' stand-in for ECOS. A broken promise raises an AssertionError.
"""

import argparse
import hashlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from nowcast_pipeline.store.arrays import from_file

sys.path.insert(0, str(Path(__file__).parents[1]))

from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.orchestration.instance import open_instance
from nowcast_pipeline.pipeline.configuration import remember
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.command_line import TINY, assert_same_numbers, query, start_nowcast
from nowcast_pipeline_tests.ecos_server import EcosServer
from nowcast_pipeline_tests.small_study import SMALL, small_panel

KILLS_PER_HOME = ("fetch", "run", "run", "run", "run")
ROOM_KB = (40, 400, 1500, 3000)


def new_home(path: Path) -> Home:
    remember(Home(path), SMALL | TINY)
    return Home(path)


def cpu_timeline(process: subprocess.Popen) -> Iterator[float]:
    """The process's CPU seconds so far, until it ends. Unlike the clock, they ignore the machine's load."""
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            yield sum(watched.cpu_times()[:2])
            time.sleep(0.003)


def complete(command: str, home: Home) -> tuple[float, float]:
    """Run a command to its end. Return its CPU seconds at its first write, and in all."""
    with start_nowcast(command, "--home", home.path) as process:
        moments = [(seconds, (home.path / "ecos").exists()) for seconds in cpu_timeline(process)]
        assert process.wait() == 0, process.communicate()[0]
    return next(seconds for seconds, writing in moments if writing), moments[-1][0]


def check_whole(home: Home, earlier: dict[Path, str]) -> dict[Path, str]:
    """Every file reads, and the archive's batches and the fits are as they were. Return their hashes."""
    for file in home.path.rglob("*.parquet"):
        pq.read_table(file)
    for file in home.path.rglob("*.npz"):
        from_file(file)
    Archive(home.archive).record()
    query(home, "SELECT count(*) FROM forecasts")
    kept = [*home.archive.glob("*.parquet"), *home.cache.rglob("*.npz")]
    hashes = {file: hashlib.sha256(file.read_bytes()).hexdigest() for file in kept}
    assert hashes.items() >= earlier.items()
    return hashes


def check_recovery(home: Home, reference: Home, hashes: dict[Path, str]) -> None:
    complete("run", home)
    check_whole(home, hashes)
    assert_same_numbers(home, reference)
    with open_instance(home) as instance:
        statuses = [run.status.value for run in instance.get_runs()]
    assert set(statuses) <= {"SUCCESS", "FAILURE"}, statuses
    print(f"  the next run gave the same numbers; Dagster's runs: {', '.join(statuses)}", flush=True)


def kill_at_random(
    folder: Path, reference: Home, windows: dict[str, tuple[float, float]], kills: int
) -> None:
    draw, killed = random.Random(0), 0
    while killed < kills:
        home, hashes = new_home(folder / f"after-{killed}"), dict[Path, str]()
        for command in KILLS_PER_HOME[: kills - killed]:
            moment = draw.uniform(*windows[command])
            with start_nowcast(command, "--home", home.path) as process:
                if any(seconds >= moment for seconds in cpu_timeline(process)):
                    process.kill()
                    killed += 1
                    print(f"kill {killed}: {command} after {moment:.2f} CPU s", flush=True)
                else:
                    assert process.wait() == 0, process.communicate()[0]
            hashes = check_whole(home, hashes)
        check_recovery(home, reference, hashes)


def fill_the_disk(disk: Path, reference: Home) -> None:
    assert shutil.disk_usage(disk).total < 1e8, "give a small file system of its own: this fills it"
    for room in ROOM_KB:
        home, ballast = new_home(disk / "home"), disk / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * room))
        process = start_nowcast("run", "--home", home.path)
        output = process.communicate()[0]
        assert process.returncode == 1 and "Traceback" not in output, output
        print(f"{room} KB free: {output.splitlines()[-1]}", flush=True)
        ballast.unlink()
        check_recovery(home, reference, check_whole(home, {}))
        shutil.rmtree(home.path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--small-disk", type=Path, help="an empty file system of about 16 MB")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        EcosServer(small_panel(series=list(load_catalogue()))) as ecos,
    ):
        os.environ.update(ecos.environment() | {"NOWCAST_WEBHOOK_URL": ""})
        reference = new_home(Path(scratch, "reference"))
        windows = {
            "run": complete("run", reference),
            "fetch": complete("fetch", new_home(Path(scratch, "fetched"))),
        }
        kill_at_random(Path(scratch), reference, windows, options.kills)
        if options.small_disk:
            fill_the_disk(options.small_disk, reference)


if __name__ == "__main__":
    main()
