"""What the commands share. Command modules import the rest of the package only when they run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        envvar="NOWCAST_HOME",
        metavar="DIR",
        show_default=False,
        help="The study's folder. Default: ./nowcast-home, or ./nowcast-demo for the demo.",
    ),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A YAML file of settings, laid over the preset."),
]


def say(message: str) -> None:
    """Tell the user something, apart from the output that they may pipe."""
    typer.echo(message, err=True)


def plain_console(*, stderr: bool = False) -> "Console":
    """A console on which users' text stays text, and whose lines are not broken for a file or a pipe."""
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console
