"""`nowcast fetch` and `import`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nowcast_pipeline.cli.common import ConfigOption, HomeOption, say
from nowcast_pipeline.cli.query import print_rows
from nowcast_pipeline.errors import InputError, SourceError
from nowcast_pipeline.store.home import Home


def fetch(
    check: Annotated[
        bool, typer.Option("--check", help="Store nothing: show what ECOS gives for each code.")
    ] = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Download every series from ECOS into the archive. Keys: ECOS_API_KEY and, for customs, CUSTOMS_API_KEY."""
    from nowcast_pipeline.pipeline import fetching
    from nowcast_pipeline.pipeline.arrivals import announce
    from nowcast_pipeline.pipeline.configuration import remember
    from nowcast_pipeline.pipeline.ingest import require_target_not_held
    from nowcast_pipeline.pipeline.study import Study
    from nowcast_pipeline.sources.reading import FILE
    from nowcast_pipeline.sources.registry import MAIN_SOURCE

    located = Home.locate(home)
    choices = _choices(located, config)
    study, state = Study(located, choices | {"source": MAIN_SOURCE.name}), located.path / MAIN_SOURCE.name
    if check:
        codes = fetching.check_codes(study.catalogue, state, say=say).fillna("")
        print_rows(list(codes.columns), codes.itertuples(index=False))
        problems = codes.loc[codes["problem"] != "", "series"]
        if failed := [name for name in problems if not study.catalogue[name].optional]:
            raise SourceError(f"ECOS does not give what the catalogue expects for {', '.join(failed)}")
        return
    before = len(study.archive.batches())
    outcome = fetching.fetch(study, say=say)
    if outcome.fetched:
        remember(located, study.choices)
        require_target_not_held(announce(study, before, say))
        if choices.get("source") == FILE:
            say("This home now downloads from ECOS. Its files still count for the periods that they change.")
    say(f"{len(outcome.fetched)} series downloaded: {'archived' if outcome.changed else 'nothing new'}.")
    if outcome.failures:
        raise SourceError(f"Not downloaded, so any earlier data stay: {', '.join(outcome.failures)}")


def import_(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", show_default=False, help="CSV, xlsx or Parquet files."),
    ] = None,
    outturns: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="For the track record: period,release_date,first_release,consensus and other forecasters.",
        ),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Store nothing: print all that was read as label,date,value.")
    ] = False,
    mappings: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="LABEL=SERIES", help="Take a label for a catalogue series. Repeats."),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Make each file the whole history of its series, in the backtest too."
        ),
    ] = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Put files into the archive. It reads tidy or wide tables, revision logs, ECOS and KOSIS downloads."""
    if outturns:
        if paths or preview or mappings:
            raise InputError("--outturns takes one file, and goes with no other file, --map or --preview")
        _import_outturns(outturns, config, home)
        return
    if not paths:
        raise InputError("Name the files to import, or give --outturns FILE")
    if preview:
        import pandas as pd

        from nowcast_pipeline.config.settings import Settings
        from nowcast_pipeline.sources.files import preview_file

        timezone = _choices(Home.locate(home), config).get("timezone", Settings().timezone)
        tables = [preview_file(path, timezone) for path in paths]
        pd.concat(tables).to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    from nowcast_pipeline.archive.folder import Archive
    from nowcast_pipeline.pipeline.configuration import remember
    from nowcast_pipeline.pipeline.ingest import import_files, require_target_not_held
    from nowcast_pipeline.pipeline.study import Study
    from nowcast_pipeline.sources.reading import FILE

    located = Home.locate(home)
    choices = _choices(located, config)
    if mappings:
        choices["labels"] = choices.get("labels", {}) | dict(map(_label_and_series, mappings))
    if not choices.get("source") and not Archive(located.archive).has_downloads:
        choices["source"] = FILE
    study = import_files(Study(located, choices), paths, say, whole=replace)
    remember(located, choices)
    require_target_not_held(study)


def _import_outturns(path: Path, config: Path | None, home: Path | None) -> None:
    from nowcast_pipeline.pipeline.study import Study
    from nowcast_pipeline.pipeline.track_record import import_outturns

    located = Home.locate_current(home)
    import_outturns(Study(located, _choices(located, config)), path, say)


def _choices(home: Home, config: Path | None) -> dict[str, Any]:
    from nowcast_pipeline.config.settings import read_config
    from nowcast_pipeline.pipeline.configuration import remembered, with_study

    return with_study(remembered(home), None, read_config(config) if config else None)


def _label_and_series(mapping: str) -> tuple[str, str]:
    label, _, series = (part.strip() for part in mapping.rpartition("="))
    if not label or not series:
        raise InputError(f"--map '{mapping}' must read LABEL=SERIES")
    return label, series
