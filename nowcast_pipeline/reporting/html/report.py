"""The report: one HTML file that needs no network and no scripts."""

from datetime import date
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.archive.publications import standing_publications
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.pipeline.configuration import checked_settings, remembered
from nowcast_pipeline.pipeline.outlook import newest_day
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.reporting.charts.figures import all_charts
from nowcast_pipeline.reporting.charts.svg import figure_html
from nowcast_pipeline.reporting.html import tables
from nowcast_pipeline.reporting.html.heat_map import heat_map
from nowcast_pipeline.reporting.wording import figure, reading

TEMPLATES = Path(__file__).parent / "templates"
LATEST = "latest.html"


def write_report(
    study: Study,
    as_of: date | None = None,
    language: str | None = None,
    *,
    target: str | None = None,
    start: date | None = None,
) -> Path:
    """Write a day's report into the home. `latest.html` follows only the home's own, current report."""
    return write_briefing(Briefing(study, as_of, language, target=target, start=start))


def write_briefing(briefing: Briefing) -> Path:
    study, language = briefing.study, briefing.words.language
    chosen = [briefing.target] * bool(briefing.position) + [f"from-{briefing.start}"] * bool(briefing.start)
    page, path = render(briefing), _dated_path(study, briefing.as_of, language, *chosen)
    write_text(path, page)
    if not chosen and language == study.settings.language and _leads_home(study, briefing.as_of):
        write_text(study.home.reports / LATEST, page)
    return path


def report_to_open(study: Study) -> Path:
    """The file that holds the report of a run on this study."""
    day = newest_day(study)
    dated, latest = _dated_path(study, day, study.settings.language), study.home.reports / LATEST
    return latest if latest.exists() and _leads_home(study, day) else dated


def _leads_home(study: Study, day: date) -> bool:
    """Whether the report of that day belongs in `latest.html`. A first run's does, even if --to cut it short."""
    if _other_settings(study) or day != newest_day(study):
        return False
    if not (study.home.reports / LATEST).exists():
        return True
    cut_short = study.settings.end not in (None, checked_settings(remembered(study.home)).end)
    last = next(standing_publications(study.home.path), None)
    return not cut_short and not (last and last.as_of > day)


def _dated_path(study: Study, day: date, language: str, *chosen: str) -> Path:
    parts = ["nowcast", str(day), language, *chosen, _other_settings(study)]
    return study.home.reports / f"{'-'.join(filter(None, parts))}.html"


def _other_settings(study: Study) -> str:
    """A short key of the study's settings if they are not the home's. The span and the machine do not count."""
    own, home = (
        settings.model_dump_json(exclude={"start", "end", "workers", "dask_scheduler"})
        for settings in (study.settings, checked_settings(remembered(study.home)))
    )
    return "" if own == home else digest(own)[:8]


def render(briefing: Briefing) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        bytecode_cache=FileSystemBytecodeCache(),  # compiling the templates takes longer than filling them
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "words": briefing.words,
        "figure": figure,
        "reading": reading,
        "known": pd.notna,
        "plot": lambda chart, with_key=True: Markup(figure_html(chart, with_key)),
    }
    known_from = briefing.study.history.observations["known_from"]
    return environment.get_template("report.html").render(
        briefing=briefing,
        style=briefing.style,
        newest_release=known_from[known_from <= pd.Timestamp(briefing.as_of)].max(),
        last_published=briefing.scorecard.outcomes.iloc[-1],
        annual=briefing.annual.to_dict("records"),
        charts=all_charts(briefing),
        components=tables.components(briefing),
        news=tables.largest_news(briefing),
        releases=tables.main_releases(briefing),
        record=tables.track_record(briefing),
        models=tables.models(briefing),
        scores=tables.scores(briefing),
        heat=heat_map(briefing),
    )
