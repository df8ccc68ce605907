"""Writing the exports: a workbook, CSV, Parquet, JSON and charts for slides."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from nowcast_pipeline.archive.atomic import replacing, write_text
from nowcast_pipeline.errors import InputError, Say, StoreError
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.reporting.exports.tables import all_news, summary_tables
from nowcast_pipeline.store.tables import write_parquet

FORMATS = ("xlsx", "csv", "parquet", "json", "charts")
SLIDE_DOTS_PER_INCH = {"png": 240, "svg": 72}  # 1920 x 1080 pixels
FORMULA_START = r"^([=+\-@\t\r])"


def write_exports(
    study: Study,
    folder: Path | None,
    formats: Sequence[str] | None,
    as_of: date | None,
    language: str | None,
    say: Say,
    *,
    target: str | None = None,
    start: date | None = None,
) -> list[Path]:
    """Write those formats (default: all) into `folder` (default: the home's `exports`), and list the files."""
    wanted = set(formats or FORMATS)
    if unknown := sorted(wanted - set(FORMATS)):
        raise InputError(f"Format '{unknown[0]}' is not one of {', '.join(FORMATS)}")
    briefing = Briefing(study, as_of, language, target=target, start=start)
    tables = summary_tables(briefing) if wanted != {"charts"} else {}
    folder = folder or study.home.path / "exports"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot make the folder {folder}: {error.strerror}") from None
    written = []
    if "xlsx" in wanted:
        from nowcast_pipeline.reporting.exports.workbook import write_workbook

        written.append(write_workbook(folder / "nowcast.xlsx", briefing, tables))
    if "json" in wanted:
        written.append(_write_json(folder / "nowcast.json", briefing, tables))
    if wanted & {"csv", "parquet"}:
        frames = tables | {"news": all_news(briefing)}
        for kind, write in (("csv", _write_csv), ("parquet", _write_parquet)):
            if kind in wanted:
                written += [write(folder / kind / f"{name}.{kind}", rows) for name, rows in frames.items()]
    if "charts" in wanted:
        written += _write_charts(folder / "charts", briefing, say)
    return written


def _arrow(rows: pd.DataFrame) -> pa.Table:
    """With days as dates rather than midnights."""
    table = pa.Table.from_pandas(rows, preserve_index=False)
    fields = [own.with_type(pa.date32()) if pa.types.is_timestamp(own.type) else own for own in table.schema]
    return table.cast(pa.schema(fields))


def _write_parquet(path: Path, rows: pd.DataFrame) -> Path:
    write_parquet(path, _arrow(rows))
    return path


def _write_csv(path: Path, rows: pd.DataFrame) -> Path:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = _arrow(rows)
    columns = {re.sub(FORMULA_START, r"'\1", name): _as_text(table[name]) for name in table.column_names}
    with replacing(path) as scratch:
        csv.write_csv(pa.table(columns), scratch)
    return path


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """By Arrow's types, since pandas may hold text as strings, objects or categories."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string(), pa.large_string()):
        return column
    return compute.replace_substring_regex(column.cast(kind), FORMULA_START, r"'\1")


def _write_json(path: Path, briefing: Briefing, tables: dict[str, pd.DataFrame]) -> Path:
    document = {
        "series": briefing.study.settings.target,
        "as_of": briefing.as_of,
        "next_print": briefing.periods[0]["forecast"],
        "next_print_period": briefing.periods[0]["target"],
        "basis": briefing.labels[0],
        "tuned_in_sample": "tuned" in briefing.labels,
        **{name: _arrow(rows).to_pylist() for name, rows in tables.items()},
    }
    write_text(path, json.dumps(document, default=date.isoformat, ensure_ascii=False, allow_nan=False))
    return path


def _write_charts(folder: Path, briefing: Briefing, say: Say) -> Iterator[Path]:
    from nowcast_pipeline.reporting.charts.figures import all_charts
    from nowcast_pipeline.reporting.charts.slides import can_draw, slide

    charts = all_charts(briefing)
    footer = " · ".join(filter(None, [briefing.subject, briefing.stamp, briefing.style.source]))
    if not can_draw(footer + "".join(key.label for chart in charts.values() for key in chart.key)):
        say(
            "This machine has no CJK font, so Korean text shows as boxes in the PNG charts; the SVG charts "
            "keep it. Install Noto Sans CJK (Debian: fonts-noto-cjk) and delete matplotlib's font cache."
        )
    for name, chart in charts.items():
        for kind, picture in slide(chart, footer, briefing.style, SLIDE_DOTS_PER_INCH).items():
            with replacing(folder / f"{name}.{kind}") as scratch:
                scratch.write_bytes(picture)
            yield folder / f"{name}.{kind}"
