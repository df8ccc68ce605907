"""DuckDB views over the Parquet tables. No writer ever opens the database file that an analyst may hold."""

import glob
import hashlib
import tempfile
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nowcast_pipeline.archive.atomic import replacing, write_text
from nowcast_pipeline.errors import FileInUseError, StoreError
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.schemas import TABLES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

STORAGE_VERSION = "v1.0.0"  # which every DuckDB since 1.0 opens


def connect(
    home: Home, experiment: str | None = None, needed: Collection[str] = TABLES
) -> "DuckDBPyConnection":
    """An in-memory connection with every view. A damaged file matters only in the tables that are `needed`."""
    import duckdb

    experiment = experiment or home.current_experiment
    connection = duckdb.connect(config={"temp_directory": str(Path(tempfile.gettempdir()) / _name(home))})
    for table in TABLES:
        _create_view(connection, table, _query(home, table, experiment, _literal(_pattern(home))), needed)
    return connection


def update_database(home: Home) -> None:
    """Swap in a new database file if the views have changed, the home has moved or the file is damaged."""
    with home.writing():
        experiment, folder, guard = home.current_experiment, *_own_folder(home)
        views = {table: _query(home, table, experiment, folder, guard) for table in TABLES}
        script = "".join(f"CREATE VIEW {table} AS {query};\n" for table, query in views.items())
        script_file = home.path / "views.sql"
        if script_file.exists() and script_file.read_bytes().splitlines() == _described(home, script):
            return
        import duckdb

        try:
            with replacing(home.database, pauses=()) as scratch, duckdb.connect() as connection:
                target = f"{_literal(scratch.as_posix())} AS own (STORAGE_VERSION '{STORAGE_VERSION}')"
                connection.execute(f"ATTACH {target}; USE own; CREATE SCHEMA {_name(home)}")
                whole = [_create_view(connection, table, query, ()) for table, query in views.items()]
        except FileInUseError:
            # On Windows an analyst's client may hold it for hours, which must not stop a refresh.
            message = f"{home.database} is open elsewhere: close it, and the next command updates its views"
            warnings.warn(message, stacklevel=1)
            return
        except duckdb.Error as error:
            raise StoreError(f"Cannot write {home.database}: {error}") from error
        write_text(script_file, b"\n".join(_described(home, script)).decode() + "\n" if all(whole) else "")


def mend_database(home: Home) -> None:
    """For a command that only reads, and that must work in a read-only home too."""
    with suppress(StoreError, OSError):
        update_database(home)


def _described(home: Home, script: str) -> list[bytes]:
    """The lines of views.sql: the views, and a checksum of the database that has them."""
    content = home.database.read_bytes() if home.database.exists() else b""
    return f"{script}-- {home.database.name}: {hashlib.sha256(content).hexdigest()}".encode().splitlines()


def _create_view(connection: "DuckDBPyConnection", table: str, query: str, needed: Collection[str]) -> bool:
    """A table that cannot be read gets a view that says so."""
    import duckdb

    try:
        connection.execute(f"CREATE VIEW {table} AS {query}")
    except duckdb.Error:
        if table in needed:
            raise
        cause = _literal(f"A file of the table {table} is damaged: query it with `nowcast sql`")
        connection.execute(f"CREATE VIEW {table} AS SELECT {_columns(table)} WHERE error({cause})")
        return False
    return True


def _query(home: Home, table: str, experiment: str | None, home_pattern: str, guard: str = "") -> str:
    """`home_pattern` is SQL for the home's folder."""
    folder, nothing = home.table_folder(table, experiment), f"SELECT {_columns(table)} WHERE false"
    if not any(folder.glob("*.parquet")):
        return nothing
    files = f"{home_pattern} || {_literal(f'/{folder.relative_to(home.path).as_posix()}/*.parquet')}"
    return f"SELECT * FROM read_parquet({files}, hive_partitioning = false){guard}"


def _own_folder(home: Home) -> tuple[str, str]:
    """SQL for the folder of the database file, and a WHERE clause that refuses to read another folder.

    DuckDB keeps its temporary files beside the database that it opened, which tells a copy where it is. Where a
    client attaches the file, or sets that place itself, only the path at which the file was written is known.
    """
    beside, suffix = "replace(current_setting('temp_directory'), '\\', '/')", f"{home.database.name}.tmp"
    opened = f"ends_with({beside}, '{suffix}')"
    here = f"left({beside}, -{len(suffix)})"
    pattern = f"regexp_replace({here}, '([*?[])', '[\\1]', 'g') || '.'"
    expected = f"CASE WHEN {opened} THEN {here} ELSE {_literal(home.path.as_posix() + '/')} END"
    elsewhere = (
        "SELECT 1 FROM duckdb_databases() JOIN duckdb_schemas() USING (database_oid) "
        f"WHERE schema_name = '{_name(home)}' "
        f"AND replace(path, '\\', '/') != {expected} || '{home.database.name}'"
    )
    advice = (
        "These views cannot tell where their home is. Open nowcast.duckdb itself, or attach it by its full path "
        "to an in-memory database. If the home was copied or moved, run any `nowcast sql` query on it first"
    )
    return (
        f"(CASE WHEN {opened} THEN {pattern} ELSE {_literal(_pattern(home))} END)",
        f" WHERE (SELECT CASE WHEN count(*) > 0 THEN error({_literal(advice)}) ELSE true END FROM ({elsewhere}))",
    )


def _name(home: Home) -> str:
    return f"nowcast_{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"


def _pattern(home: Home) -> str:
    return glob.escape(home.path.as_posix())


def _columns(table: str) -> str:
    return ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in TABLES[table].columns)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
