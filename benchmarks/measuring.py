"""What the benchmarks share: timing a call or a command, and printing Markdown tables."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

EXAMPLES = Path(__file__).parents[1] / "examples"
NOWCAST = [sys.executable, "-m", "nowcast_pipeline"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def seconds(function: Callable[..., object], *arguments: Any, repeats: int = 1, **options: Any) -> float:
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def run(*command: object, **options: Any) -> None:
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if ended.returncode:
        sys.exit(f"{command} failed:\n{ended.stdout}{ended.stderr}")


def cost(*command: object) -> Cost:
    """Wall time, and the peak resident memory of the command and its workers together."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(True)]))
            time.sleep(0.25)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Cost(time.perf_counter() - started, peak / 1e9)


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
