"""`nowcast enter`, `accept`, `batches`, `set-aside`, `backdate` and `retract`."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nowcast_pipeline.cli.common import HomeOption, say
from nowcast_pipeline.cli.query import print_rows
from nowcast_pipeline.errors import InputError, NowcastError, SettingsError, one_line
from nowcast_pipeline.store.home import Home

if TYPE_CHECKING:
    from nowcast_pipeline.pipeline.study import Study

SeriesArgument = Annotated[
    str, typer.Argument(metavar="SERIES", help="A name in the catalogue, such as PROD.")
]
PUBLISH = "`nowcast refresh` publishes it."
LISTED_SERIES = 5


def enter(
    series: SeriesArgument,
    period: Annotated[str, typer.Argument(metavar="PERIOD", help="2026-11, or 2026Q3.")],
    value: Annotated[
        str,
        typer.Argument(
            metavar="VALUE", help="As published, in the series' own unit, or a level's change: +0.1%."
        ),
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept it even if it looks implausible.")] = False,
    home: HomeOption = None,
) -> None:
    """Type one value, known from now. Entering the period again corrects it."""
    from nowcast_pipeline.evaluation.data_checks import held_findings
    from nowcast_pipeline.pipeline import corrections
    from nowcast_pipeline.pipeline.arrivals import once_stored
    from nowcast_pipeline.reporting.terminal.corrections import Preview, consequences

    study = _open(home)
    spec = corrections.series_named(study, series)
    month, number = corrections.typed_value(study, spec, period, value)
    preview = Preview(study)
    study = corrections.enter(study, spec, month, number, say)
    held = [found for found in held_findings(study.history) if found.series == spec.name]
    if held := [found for found in held if month in found.alternative]:
        proposed = corrections.propose_acceptance(study, spec, [month])
        typer.echo(" ".join([preview.finding(study, held[0], proposed), *consequences(proposed)]))
        if not _confirmed(yes, "Accept it all the same?"):
            raise InputError(
                f"{spec.name} {period} is held: enter it again, or run `nowcast accept {spec.name}`"
            )
        study = corrections.accept(study, proposed, say)
    with once_stored(say):
        typer.echo("\n".join(preview.entry(study, spec, month)))
        typer.echo("\n".join([preview.effect(study), PUBLISH]))


def accept(
    series: SeriesArgument,
    periods: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PERIOD]...", show_default=False, help="Default: all that are held."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Even if that takes other periods with it, or drops some.")
    ] = False,
    outturns: Annotated[bool, typer.Option("--outturns", help="Its imported outturns instead.")] = False,
    home: HomeOption = None,
) -> None:
    """Let a series' held values in."""
    from nowcast_pipeline.dates.periods import parse_period
    from nowcast_pipeline.pipeline import corrections
    from nowcast_pipeline.pipeline.arrivals import once_stored
    from nowcast_pipeline.reporting.terminal.corrections import Preview, accepted_text, consequences

    study = _open(home)
    spec, preview = corrections.series_named(study, series), Preview(study)
    months = [parse_period(period) for period in periods or []]
    proposed = corrections.propose_acceptance(study, spec, months, outturns=outturns)
    if warnings := list(consequences(proposed)):
        typer.echo(" ".join(warnings))
        if not _confirmed(yes, "Go on?"):
            raise InputError("Nothing was accepted. To go on, add --yes")
    study = corrections.accept(study, proposed, say)
    with once_stored(say):
        typer.echo(accepted_text(study, proposed))
        typer.echo("\n".join([preview.effect(study), PUBLISH]))


def _confirmed(yes: bool, question: str) -> bool:
    return yes or (sys.stdin.isatty() and typer.confirm(question, err=True))


def batches(
    series: Annotated[
        str | None, typer.Argument(metavar="[SERIES]", help="Only those that have this series.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """List what arrived in the archive, and what was decided."""
    from nowcast_pipeline.pipeline.corrections import series_named

    study = _open(home)
    record, wanted = study.archive.record(), series and series_named(study, series).name

    def listing(names: list[str]) -> str:
        return " ".join(names) if len(names) <= LISTED_SERIES else f"{len(names)} series"

    rows = [
        (
            batch.number,
            batch.arrived[:16].replace("T", " "),
            batch.description,
            listing(list(batch.digests)),
            listing([name for name in batch.digests if (batch.number, name) in record.set_aside]),
        )
        for batch in record.batches
        if not wanted or wanted in (*batch.digests, *batch.units.values())
    ]
    print_rows(["batch", "arrived_utc", "what", "series", "set_aside"], rows)


def set_aside(
    numbers: Annotated[list[str], typer.Argument(metavar="BATCH...", help="Numbers, or ranges such as 3-9.")],
    series: Annotated[
        list[str] | None,
        typer.Option("--series", metavar="SERIES", help="Only this series of them. Repeats."),
    ] = None,
    reason: Annotated[str, typer.Option(help="Kept with the decision.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
    home: HomeOption = None,
) -> None:
    """Stop using batches that proved wrong. Nothing is deleted."""
    from nowcast_pipeline.pipeline import corrections
    from nowcast_pipeline.reporting.terminal.corrections import differences

    study, chosen = _open(home), set[int]()
    for text in numbers:
        if not (ends := re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", text)) or int(ends[2] or ends[1]) < int(
            ends[1]
        ):
            raise InputError(f"'{text}' is no batch number or range: `nowcast batches` lists them")
        chosen.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    names = [corrections.series_named(study, name).name for name in series or []]
    after = corrections.set_aside(study, chosen, names, reason, say, undo=undo)
    what = f"{', '.join(names)} in batch" if names else "Batch"
    typer.echo(
        f"{what} {', '.join(numbers)}: {'back in use' if undo else 'set aside'}. Publications stay as they were."
    )
    for line in differences(study, after):
        typer.echo(line)
    typer.echo("`nowcast refresh` or `nowcast run` computes the results again.")


def backdate(
    series: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SERIES]...", show_default=False, help="Default: all of them."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Give the backtest the series that entered late."""
    from nowcast_pipeline.pipeline import corrections

    study = _open(home)
    names = corrections.backdate(
        study, [corrections.series_named(study, name).name for name in series or []], say
    )
    typer.echo(
        f"Now dated by the release calendar: {', '.join(names)}. The next run computes the backtest again."
    )


def retract(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", show_default=False, help="Why.")
    ] = None,
    reason: Annotated[str, typer.Option(show_default=False, help="The same, as an option.")] = "",
    home: HomeOption = None,
) -> None:
    """Mark the newest publication as withdrawn. Nothing is erased."""
    from nowcast_pipeline.pipeline import corrections, notify, publish
    from nowcast_pipeline.pipeline.arrivals import once_stored
    from nowcast_pipeline.pipeline.findings import NO_REASON

    located, reason = Home.locate_existing(home), reason or " ".join(words or [])
    if not reason and sys.stdin.isatty():
        reason = typer.prompt("Reason", err=True)
    reason = reason.strip()
    withdrawn = publish.retract(located, reason or NO_REASON)
    text = f"The publication of {withdrawn.as_of} ({withdrawn.published_at:%H:%M} UTC) is retracted."
    text += f" Reason: {reason}" if reason else ""
    typer.echo(f"{text}\nCorrect the data, then `nowcast refresh` publishes anew.")
    notify.send({"event": "retraction", "text": f"{located.path}: {text}", "reason": reason}, say)
    with (
        once_stored(say),
        suppress(SettingsError),
    ):  # a retraction must not wait for the settings to be mended
        corrections.redate(_open(home), say)
    if located.reports.exists():
        _mark_report(located)


def _mark_report(home: Home) -> None:
    """Write the report again, since it may be forwarded before the next refresh."""
    from nowcast_pipeline.pipeline.configuration import remembered
    from nowcast_pipeline.pipeline.study import Study
    from nowcast_pipeline.reporting.html.report import write_report

    try:
        typer.echo(f"The report now says so: {write_report(Study(home, remembered(home) | {'end': None}))}")
    except (NowcastError, OSError) as error:
        say(f"The report still shows it, as it could not be written again: {one_line(error)}")


def _open(home: Path | None) -> "Study":
    from nowcast_pipeline.pipeline.study import Study

    return Study(Home.locate_existing(home))
