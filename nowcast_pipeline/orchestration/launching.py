"""Running a job in this process, and serving the UI, on a home's history."""

import os
import signal
import sqlite3
import uuid
import warnings
from contextlib import suppress

import dagster as dg
import psutil
import sqlalchemy
import yaml

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.errors import NowcastError, StoreError
from nowcast_pipeline.orchestration.building import MAIN_JOB, build_definitions
from nowcast_pipeline.orchestration.instance import CODE_LOCATION, dagster_home, open_instance
from nowcast_pipeline.orchestration.liveness import alive, close_dead_runs
from nowcast_pipeline.orchestration.records import Recorder
from nowcast_pipeline.orchestration.run import REFRESH_JOB, RESOURCE, Command, StudyRun, cell_specs
from nowcast_pipeline.orchestration.storage import prune_runs
from nowcast_pipeline.pipeline.request import forgetting_on_failure
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home

RUNS_KEPT_BY_PRUNE = 10
SECONDS_TO_END = 5


def launch(command: Command, *, refresh: bool = False) -> StudyRun:
    """Run the main job over the study's span, or a refresh. A failure is raised as the user should read it."""
    home, run_id = command.request.study.home, str(uuid.uuid4())
    job = build_definitions(home, command).resolve_job_def(REFRESH_JOB if refresh else MAIN_JOB)
    config = {
        "resources": {RESOURCE: {"config": {"settings": command.request.span}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    try:
        with open_instance(home) as instance, alive(home, run_id):
            try:
                with forgetting_on_failure(home):
                    result = job.execute_in_process(config, instance, run_id=run_id, raise_on_error=False)
                    if not (result.success and command.run):
                        errors = command.run.errors if command.run else []
                        raise errors[0] if errors else _dagsters_own_failure(result)
                    return command.run
            except NowcastError:
                if command.run:  # the home may have gone back to its earlier settings
                    with suppress(NowcastError):
                        Recorder(instance, Study(home)).catch_up(cell_specs(command.run.assets))
                raise
    except (sqlalchemy.exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise StoreError(f"Cannot write Dagster's history in {home.dagster}: {cause}") from None


def _dagsters_own_failure(result: dg.ExecuteInProcessResult) -> BaseException:
    for event in result.all_events:
        if error := getattr(event.event_specific_data, "error", None):
            while error.cause:
                error = error.cause
            if error.cls_name in ("KeyboardInterrupt", "DagsterExecutionInterruptedError"):
                return KeyboardInterrupt()
            return StoreError(
                f"Dagster's run {result.run_id[:8]} failed: {error.message.strip().splitlines()[0]}"
            )
    return StoreError(f"Dagster's run {result.run_id[:8]} was cancelled")


def prune_history(home: Home) -> int:
    """Delete all but the newest runs, and say how many went."""
    with open_instance(home) as instance:
        return prune_runs(instance, RUNS_KEPT_BY_PRUNE)


def serve(home: Home, port: int) -> None:
    """`dagster dev` in this process, until Ctrl-C or SIGTERM stops it and all that it started."""
    from dagster._cli.dev import dev_command

    with open_instance(home) as instance:
        close_dead_runs(home, instance)
    folder = dagster_home(home)
    location = {"module_name": "nowcast_pipeline.definitions", "location_name": CODE_LOCATION}
    write_text(folder / "workspace.yaml", yaml.safe_dump({"load_from": [{"python_module": location}]}))
    os.environ.update(DAGSTER_HOME=str(folder), NOWCAST_HOME=str(home.path))
    os.chdir(folder)
    started: list[psutil.Process] = []

    def stop(*_: object) -> None:
        started.extend(psutil.Process().children(recursive=True))
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)  # Dagster gives SIGTERM and Windows' Ctrl-Break the same handler
    warnings.simplefilter("ignore")
    quiet = ["--log-level", "warning", "--code-server-log-level", "warning"]
    try:
        dev_command.main(["--host", "127.0.0.1", "--port", str(port), *quiet], standalone_mode=False)
    finally:  # Dagster would leave its code server, and any run under way, behind
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in started:
                with suppress(psutil.Error):
                    end(process)
            _, started[:] = psutil.wait_procs(started, SECONDS_TO_END)
