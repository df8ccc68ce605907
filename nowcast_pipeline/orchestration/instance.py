"""Dagster's history lives in the home, whichever command opens it."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from dagster import DagsterInstance, DagsterRun, Field
from dagster._core.instance.ref import InstanceRef
from dagster._core.instance.runs.run_domain import RunDomain
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData
from filelock import FileLock

from nowcast_pipeline.archive.atomic import replacing
from nowcast_pipeline.config.settings import read_yaml
from nowcast_pipeline.errors import SettingsError
from nowcast_pipeline.orchestration.storage import KeptOpenEventLog
from nowcast_pipeline.store.home import Home

CODE_LOCATION = "nowcast_pipeline"
# With this tag Dagster marks no partition by itself: neither green when a step ends, nor red when a run fails.
OWN_EVENTS = {"dagster/defer_asset_events": "true"}
# The checkout's dagster.yaml says the same.
DEFAULTS: dict[str, Any] = {
    "instance_class": {"module": __name__, "class": "HomeInstance"},
    "storage": {"custom": {"module": __name__, "class": "HomeStorage", "config": {}}},
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
    "concurrency": {
        "runs": {
            "tag_concurrency_limits": [
                {"key": "dagster/backfill", "value": {"applyLimitPerUniqueValue": True}, "limit": 1}
            ]
        }
    },
    "run_monitoring": {"enabled": True},
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
}
# Dagster refuses a default of ours beside any of these settings of the user's.
RIVALS = {
    "storage": {"storage", "run_storage", "event_log_storage", "schedule_storage"},
    "concurrency": {"run_queue", "run_coordinator"},
}
# Otherwise each run that the daemon starts prints hundreds of lines. The UI still shows every event.
QUIET_SERVERS = {"python_logs": {"python_log_level": "INFO"}}


def dagster_home(home: Home) -> Path:
    """A folder for DAGSTER_HOME, whose dagster.yaml is the user's own laid over the defaults."""
    own = _own_settings(home)
    settings = {key: value for key, value in DEFAULTS.items() if not RIVALS.get(key, set()) & own.keys()}
    if "storage" in settings:
        settings["storage"] = {"custom": settings["storage"]["custom"] | {"config": {"home": str(home.path)}}}
    file = home.dagster / "generated" / "dagster.yaml"
    text = yaml.safe_dump(settings | QUIET_SERVERS | own)
    # The user's file may hold a database's password. Only a file's owner can change its mode, so it is replaced.
    mode = (home.dagster / "dagster.yaml").stat().st_mode | stat.S_IWUSR if own else None
    current = file.exists() and (mode in (None, file.stat().st_mode))
    if not current or file.read_text(encoding="utf-8") != text:
        with replacing(file) as scratch:
            scratch.touch()
            if mode:
                scratch.chmod(mode)
            scratch.write_text(text, encoding="utf-8")
    return file.parent


def open_instance(home: Home) -> DagsterInstance:
    folder = dagster_home(home)
    try:
        return DagsterInstance.from_config(str(folder))
    except Exception as error:
        if not _own_settings(home):
            raise
        cause = " ".join(str(error).split())[:300]
        raise SettingsError(f"Dagster cannot start on {home.dagster / 'dagster.yaml'}: {cause}") from None


def _own_settings(home: Home) -> dict[str, Any]:
    file = home.dagster / "dagster.yaml"
    return read_yaml(file) if file.exists() else {}


class HomeRuns(RunDomain):
    def create_run(self, **run: Any) -> DagsterRun:
        """However it was started, a run records its own assets, and the UI can find its code to re-execute it."""
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(CODE_LOCATION), "__repository__")
        run["remote_job_origin"] = run["remote_job_origin"] or RemoteJobOrigin(repository, run["job_name"])
        run["tags"] = {**(run["tags"] or {}), **OWN_EVENTS}
        return super().create_run(**run)


class HomeInstance(DagsterInstance):
    run_domain = property(HomeRuns)
    config_schema: Any = staticmethod(dict)
    config_defaults = staticmethod(InstanceRef.config_defaults)


class HomeStorage(DagsterSqliteStorage):
    """SQLite in `<home>/dagster`, unless the dagster.yaml there names another storage."""

    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        # Dagster's own constructor would load every migration script, to see if the databases exist.
        _create_databases(Path(base_dir))
        self.base_dir, self._inst_data = base_dir, inst_data
        self._run_storage = SqliteRunStorage(create_db_conn_string(f"{base_dir}/history", "runs"))
        self._event_log_storage = KeptOpenEventLog(f"{base_dir}/history/runs")
        self._schedule_storage = SqliteScheduleStorage(
            create_db_conn_string(f"{base_dir}/schedules", "schedules")
        )
        super(DagsterSqliteStorage, self).__init__()

    @classmethod
    def config_type(cls) -> Any:
        return {"home": Field(str, is_required=False, description="Default: as for the nowcast command")}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> Any:
        # `dg` logs its own use whatever dagster.yaml says, and the servers would upload that log.
        os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
        home = Home.locate_current(config_value.get("home"))
        own = _own_settings(home)
        if RIVALS["storage"] & own.keys() and own.get("storage") != DEFAULTS["storage"]:
            return InstanceRef.from_dir(str(home.dagster)).storage
        return cls(str(home.dagster), inst_data)


def _create_databases(folder: Path) -> None:
    """Built aside and moved in, so that a kill or a second process never meets half a schema."""
    if (folder / "history").exists() and (folder / "schedules").exists():
        return
    with FileLock(folder / "create.lock"):
        scratch = folder / ".new"
        shutil.rmtree(scratch, ignore_errors=True)
        DagsterSqliteStorage.from_local(str(scratch)).dispose()
        for name in ("schedules", "history"):
            if not (folder / name).exists():
                (scratch / name).rename(folder / name)
        shutil.rmtree(scratch)
