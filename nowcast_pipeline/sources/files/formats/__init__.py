"""A reader for each known format. Each recognises its own headings, and returns None for any others."""

import re
from collections import Counter
from pathlib import Path

from nowcast_pipeline.config.limits import MAX_SERIES
from nowcast_pipeline.config.tabular import clean
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats import agencies, deletions, revisions, tables
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import Header, Role, find_header, role_of
from nowcast_pipeline.sources.files.table import HANGUL, TOO_MANY, Found, Part, extract

READERS = [agencies.read_sdmx, agencies.read_eurostat_tsv, revisions.read_long_log, agencies.read_fred_md]
READERS += [agencies.read_korean_api, tables.read_tidy, tables.read_wide]
# Names of sheets that say nothing of the series on them.
_ANY_SHEET = re.compile(
    r"(?i)(|sheet|table|tabelle|feuil|hoja|foglio|blad"
    r"|data|values?|vintages?|monthly|quarterly|obs\W.*|시트|데이터) ?\d*"
)


def read_series(path: Path, grids: list[Grid]) -> list[Found]:
    """The series of all sheets, under distinct labels."""
    described, sheets = [*map(_kosis_metadata, grids), {}], []
    for grid, metadata, following in zip(grids, described, described[1:], strict=False):
        is_notes = "통계표ID" in metadata or grid.sheet == "README" or not grid.numbers.is_number.any()
        if not (is_notes and len(grids) > 1) and (header := find_header(grid)):
            about = [(role_of(name), text) for name, text in (metadata or following).items()]
            about = [(role, text) for role, text in about if role is Role.TABLE or "," not in text]
            periods = (header.grid.cells[header.row + 1 :, header.dates] != 0).sum()
            sheets.append((header.is_across and periods == 1, _read(header, about)))
    # Beside real tables, a sheet with a single date in it is a sheet of notes.
    found = [
        series for lone, sheet in sheets if not lone or all(one for one, _ in sheets) for series in sheet
    ]
    if len(found) > MAX_SERIES and not any(HANGUL.search(series.label) for series in found):
        raise InputError(f"{path.name} has {TOO_MANY}")
    if not any(len(series.cells) for series in found):
        advice = "Give it the columns series, date and value, or a date column and one column a series"
        faults = (series.fault for series in found if series.fault)
        raise InputError(next(faults, f"{path.name} has no numbers under dates like 2020-03. {advice}"))
    seen: Counter[str] = Counter()
    for series in found:
        sheet = clean(series.grid.sheet)
        if series.label.lower() == "value" and not _ANY_SHEET.fullmatch(sheet):
            series.label, series.items = sheet, (sheet,)
        # The map for one log that names no series must not catch the next such file.
        elif series.label == "value" and any(series.cells["valid_from"].tolist()):
            series.label = f"{path.stem} / value"
        seen[series.label] += 1
        series.label += f" #{seen[series.label]}" if seen[series.label] > 1 else ""
    return found


def _read(header: Header, about: list[Part]) -> list[Found]:
    deleting = deletions.take_actions(header)
    table = next(filter(None, (read(header) for read in READERS)))
    if len(deleting):
        table = deletions.with_deletions(header, table, deleting)
    found = extract(table, about)
    is_open_log = table.vintages or (table.valid_from is not None and table.valid_to is None)
    return revisions.as_logs(table, found) if is_open_log else found


def _kosis_metadata(grid: Grid) -> dict[str, str]:
    """The entries, such as `○ 통계표명`, of the sheet that follows a KOSIS table."""
    pairs = (grid.words(row) for row in grid.cells[:30, :2] if len(row) == 2)
    return {name.lstrip("○ "): text for name, text in pairs if name.startswith("○")}
