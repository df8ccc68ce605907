"""SQL on a home's tables, for `nowcast sql` and the Desk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from nowcast_pipeline.errors import InputError, Say, SettingsError
from nowcast_pipeline.store.checked import checked_experiment
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.schemas import HISTORY_TABLES, RESULT_TABLES, TABLES
from nowcast_pipeline.store.sql_guard import Parameters, refuse_writing_in
from nowcast_pipeline.store.views import connect, mend_database

if TYPE_CHECKING:
    from nowcast_pipeline.pipeline.study import Study


@contextmanager
def querying(
    home: Home, query: str, parameters: Parameters, say: Say, study: "Study | None" = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """The result of a query's last statement. The tables that it names are brought up to date first.

    Without a `study`, the settings are those that the home remembers.
    """
    tables = TABLES.keys() & set(re.findall(r"\w+", query.lower()))
    derived = tables & (HISTORY_TABLES | RESULT_TABLES)
    experiment = checked_experiment(home, derived) if derived and not study else None
    if derived and not experiment:
        experiment = _restore(home, study, derived, say)
    mend_database(home)
    try:
        with connect(home, experiment, tables) as connection:
            statements = connection.extract_statements(query)
            if not statements:
                raise InputError("The query is empty")
            for statement in statements:
                own = parameters if statement is statements[-1] else ()
                refuse_writing_in(home.outermost.path, connection, statement.query, own)
                connection.execute(statement, own)
            yield connection
    except duckdb.Error as error:
        cause = " ".join(str(error).partition("\n\nLINE ")[0].split())
        raise InputError(f"The query failed: {cause}") from None


def _restore(home: Home, given: "Study | None", tables: set[str], say: Say) -> str | None:
    """Restore those tables, and give the experiment to read."""
    from nowcast_pipeline.pipeline.restoring import note_up_to_date, restore
    from nowcast_pipeline.pipeline.study import Study

    try:
        study = given or Study(home)
    except SettingsError as error:
        say(f"{error}. So the tables are read as they were stored, unchecked.")
        return None
    restore(study, tables, say)
    if tables & RESULT_TABLES and not (home.experiments / study.experiment).exists():
        say("This home has no results yet: `nowcast run` computes them.")
    elif home.writable and not given:
        note_up_to_date(study, tables)
    return study.experiment
