"""The tables that were last found up to date, so that `nowcast sql` need not read the archive to see that again.

The note on a table is a hash of its files and of all that they were computed from. Any change voids it.
"""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.store.code_version import code_version
from nowcast_pipeline.store.home import Home

FILE_NAME = "checked.json"


def note_checked(home: Home, experiment: str, catalogue: Path | None, tables: Collection[str]) -> None:
    """`catalogue` is the user's own, if the settings name one."""
    own = str(catalogue or "")
    noted = _read(home).get("tables", {})
    hashes = {table: _hash(home, experiment, own, table) for table in tables}
    if not hashes.items() <= noted.items():
        note = {"experiment": experiment, "catalogue": own, "tables": noted | hashes}
        write_text(home.path / FILE_NAME, json.dumps(note))


def checked_experiment(home: Home, tables: Collection[str]) -> str | None:
    """The home's own experiment, if nothing has changed since all those tables were checked."""
    note = _read(home)
    with suppress(LookupError, OSError):
        if all(
            note["tables"][own] == _hash(home, note["experiment"], note["catalogue"], own) for own in tables
        ):
            return note["experiment"]
    return None


def _hash(home: Home, experiment: str, catalogue: str, table: str) -> str:
    files = [home.settings_file, home.coverage_file, *([Path(catalogue)] if catalogue else [])]
    files += sorted(home.table_folder(table, experiment).glob("*.parquet"))
    state = hashlib.sha256(repr((experiment, home.archive_state, code_version())).encode())
    for path in filter(Path.exists, files):
        state.update(path.name.encode() + path.read_bytes())
    return state.hexdigest()[:24]


def _read(home: Home) -> dict:
    with suppress(OSError, ValueError):
        note = json.loads((home.path / FILE_NAME).read_bytes())
        if isinstance(note, dict) and isinstance(note.get("tables"), dict):
            return note
    return {}
