"""The `nowcast` command."""

import sys

import typer

from nowcast_pipeline.cli.common import say
from nowcast_pipeline.errors import NowcastError

app = typer.Typer(
    help="Nowcast GDP, see why the number moved, and how far to trust it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="nowcast")
    except NowcastError as error:
        say(f"Error: {error}")
        sys.exit(1)
