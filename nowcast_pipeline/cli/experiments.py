"""`nowcast compare`, `experiments` and `prune`."""

from pathlib import Path
from typing import Annotated

import typer

from nowcast_pipeline.cli.common import HomeOption, say
from nowcast_pipeline.cli.query import print_rows
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.store.home import Home


def compare(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            show_default=False,
            help="Two or more settings files. Each is an experiment, named after its file or by NAME=FILE.",
        ),
    ],
    start: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM", help="The first month.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="YYYY-MM", help="The last month.")] = None,
    model: Annotated[str, typer.Option(help="The hybrid or one of the setting `models`.")] = "hybrid",
    home: HomeOption = None,
) -> None:
    """Test settings against each other. They are backtested on the same cells, and the home's study stays."""
    from nowcast_pipeline.config.settings import read_config
    from nowcast_pipeline.config.shell import command_line
    from nowcast_pipeline.pipeline import experiments as named

    configs: dict[str, dict] = {}
    for given in files:
        name, _, file = given.partition("=") if "=" in given and not Path(given).exists() else ("", "", given)
        name = name or named.name_after(Path(file).stem, configs)
        if name in configs:
            raise InputError(f"Two experiments are named {name}")
        configs[name] = read_config(Path(file).expanduser())
    located = Home.locate_current(home)
    found = named.compare(located, configs, say, start=start, end=end, model=model)
    typer.echo(str(found))
    query = [
        "nowcast",
        "sql",
        "FROM scores",
        "--experiment",
        next(reversed(configs)),
        "--home",
        str(located.path),
    ]
    say(f"To query one: {command_line(*query)}")


def experiments(home: HomeOption = None) -> None:
    """List the experiments that `sql --experiment` can query."""
    from nowcast_pipeline.pipeline.experiments import describe_experiments

    rows = describe_experiments(Home.locate_existing(home))
    print_rows(list(rows.columns), rows.itertuples(index=False))


def prune(
    experiment: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Delete this named experiment too. Repeats.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would go.")] = False,
    home: HomeOption = None,
) -> None:
    """Delete derived files that nothing current needs. Data, publications and settings stay."""
    from nowcast_pipeline.pipeline import prune as pruning
    from nowcast_pipeline.pipeline.study import Study

    located = Home.locate_existing(home)
    named = [located.find_named(name).path for name in experiment or []]
    pruned = pruning.prune(Study(located), also=named, dry_run=dry_run)
    verb = "Would delete" if dry_run else "Deleted"
    typer.echo(f"{verb} {pruned.files:,} derived files, {pruned.size / 1e6:.1f} MB.")
    if located.dagster.exists() and not dry_run:
        from nowcast_pipeline.orchestration.launching import prune_history

        typer.echo(f"Deleted {prune_history(located):,} old runs from Dagster's history.")
