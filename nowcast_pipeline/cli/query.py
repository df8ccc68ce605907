"""`nowcast sql`, and printing rows."""

import csv
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Annotated, Any

import typer

from nowcast_pipeline.cli.common import HomeOption, say
from nowcast_pipeline.store.home import Home

TERMINAL_ROWS = 200
TERMINAL_BLOCKS = 40
ROWS_AT_ONCE = 10_000


def sql(
    query: Annotated[str, typer.Argument(help='DuckDB SQL. "SHOW TABLES" lists the views.')],
    home: HomeOption = None,
    experiment: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="One that `nowcast experiments` lists. Default: the home's own study."
        ),
    ] = None,
) -> None:
    """Query the results: a table on a terminal, CSV when piped."""
    from nowcast_pipeline.pipeline.querying import querying

    with querying(Home.locate_existing(home).open_named(experiment), query, (), say) as result:
        if result.description:
            rows = chain.from_iterable(iter(lambda: result.fetchmany(ROWS_AT_ONCE), []))
            print_rows([column[0] for column in result.description], rows)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    if not sys.stdout.isatty():
        csv.writer(sys.stdout, lineterminator="\n").writerows(chain([columns], rows))
        return
    from nowcast_pipeline.reporting.terminal.tables import blank_table, text_console

    console, first = text_console(whole_lines=True), list(islice(rows, TERMINAL_ROWS + 1))
    texts = [
        ["" if x is None else f"{x:.8g}" if isinstance(x, float) else str(x) for x in row] for row in first
    ]
    table, most = blank_table(*columns), TERMINAL_ROWS
    for row in texts[:most]:
        table.add_row(*row)
    if console.measure(table, options=console.options.update_width(sys.maxsize)).maximum <= console.width:
        console.print(table)
    else:  # narrowing the columns would break numbers and dates across lines
        most, width = TERMINAL_BLOCKS, max(map(len, columns))
        for row in texts[:most]:
            console.print(
                "".join(f"{name:{width}}  {text}\n" for name, text in zip(columns, row, strict=True))
            )
        say("Too wide for a table here, so each row is a block.")
    if len(first) > most:
        say(f"The first {most} rows. Pipe the output to get them all.")
