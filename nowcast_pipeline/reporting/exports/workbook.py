"""The Excel workbook: a summary whose figures have fixed cells and names, then an Excel table on each sheet."""

import warnings
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table, TableColumn, TableStyleInfo

from nowcast_pipeline.archive.atomic import replacing
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.reporting.exports.key_figures import key_figures
from nowcast_pipeline.reporting.style import MUTED, Style

SHARES = ("chance_negative", "coverage", "coverage_low", "coverage_high")
DAY_FORMAT = "yyyy-mm-dd"
SUMMARY_WIDTHS = {"A": 38, "B": 14, "C": 12, "D": 60}
FIRST_FIGURE_ROW = 4
WIDEST_COLUMN = 50


def write_workbook(path: Path, briefing: Briefing, tables: Mapping[str, pd.DataFrame]) -> Path:
    workbook = Workbook(write_only=True)
    _write_summary(workbook, briefing, tables)
    for name, rows in tables.items():
        _write_table(workbook.create_sheet(name), rows, briefing.words.decimals + 1, briefing.style)
    with replacing(path) as scratch:
        workbook.save(scratch)
    return path


def _cell(sheet: Any, value: Any, **style: object) -> Cell:
    cell = WriteOnlyCell(sheet)
    for name, own in style.items():
        setattr(cell, name, own)
    return _filled(cell, value)


def _filled(cell: Cell, value: Any) -> Cell:
    """Text stays text, even if it starts like a formula."""
    cell.value = ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value
    if isinstance(value, str):
        cell.data_type = "s"
    return cell


def _heading(sheet: Any, texts: list[str], style: Style) -> list[Cell]:
    font, fill = Font(bold=True, color="FFFFFF"), PatternFill("solid", fgColor=style.dark[1:])
    return [_cell(sheet, text, font=font, fill=fill) for text in texts]


def _write_summary(workbook: Workbook, briefing: Briefing, tables: Mapping[str, pd.DataFrame]) -> None:
    words, style, sheet = briefing.words, briefing.style, workbook.create_sheet("summary")
    sheet.sheet_view.showGridLines = False
    for column, width in SUMMARY_WIDTHS.items():
        sheet.column_dimensions[column].width = width
    title = Font(bold=True, size=15, color=style.dark[1:])
    sheet.append([_cell(sheet, f"{briefing.subject}, {words.unit}", font=title)])
    sheet.append([_cell(sheet, " · ".join(filter(None, [style.title, briefing.stamp, style.source])))])
    sheet.append(
        _heading(sheet, [words(f"workbook.{key}") for key in ("figure", "value", "period", "name")], style)
    )
    for row, (name, label, value, period) in enumerate(key_figures(briefing), start=FIRST_FIGURE_ROW):
        form = DAY_FORMAT if isinstance(value, date) else _number_format(words.decimals)
        cell = _cell(sheet, value, number_format=form, font=Font(bold=True), alignment=Alignment("right"))
        if pd.isna(value):
            cell.value = "#N/A"  # a link to an empty cell would show a zero
        beside = _cell(sheet, period, alignment=Alignment("center"))
        sheet.append([_cell(sheet, label), cell, beside, _cell(sheet, name, font=Font(color=MUTED[1:]))])
        workbook.defined_names[name] = DefinedName(name, attr_text=f"summary!$B${row}")

    notes = [
        (words("change.title"), briefing.move_sentence),
        (words("trust.title"), briefing.trust),
        *((words(f"labels.{label}.title"), words(f"labels.{label}.text")) for label in briefing.labels),
        *((caution.title, caution.text) for caution in briefing.cautions),
        ("", ""),
        *((name, words(f"sheets.{name}")) for name in tables),
    ]
    sheet.append([])
    wrapped, line = Alignment(wrap_text=True, vertical="top"), sum(list(SUMMARY_WIDTHS.values())[1:])
    for own_row, (heading, text) in enumerate(notes, start=row + 2):
        sheet.merged_cells.add(f"B{own_row}:D{own_row}")
        # Excel does not fit a row's height to a merged cell.
        sheet.row_dimensions[own_row].height = 15 * (1 + len(text.encode()) // line)
        bold = _cell(sheet, heading, font=Font(bold=True), alignment=wrapped)
        sheet.append([bold, _cell(sheet, text, alignment=wrapped)])


def _number_format(decimals: int) -> str:
    return f"#,##0.{'0' * decimals}".rstrip(".")


def _write_table(sheet: Any, rows: pd.DataFrame, decimals: int, style: Style) -> None:
    sheet.freeze_panes = "C2"
    # Excel refuses a table that has no row under its headings.
    reach = f"A1:{get_column_letter(rows.shape[1])}{max(len(rows), 1) + 1}"
    table = Table(
        displayName=sheet.title,
        ref=reach,
        autoFilter=AutoFilter(ref=reach),
        tableColumns=[TableColumn(id=place, name=name) for place, name in enumerate(rows.columns, start=1)],
        tableStyleInfo=TableStyleInfo(name="TableStyleLight1", showRowStripes=True),
    )
    with warnings.catch_warnings(action="ignore"):  # that the columns must be listed, as they are
        sheet.add_table(table)
    # A write-only sheet serialises each row at once, so one styled cell serves a whole column.
    cells = [WriteOnlyCell(sheet) for _ in rows.columns]
    for position, (name, cell) in enumerate(zip(rows.columns, cells, strict=True), start=1):
        column, width = rows[name], 12
        if column.dtype.kind == "M":
            cell.number_format = DAY_FORMAT
        elif column.dtype.kind == "f":
            cell.number_format = "0%" if name in SHARES else _number_format(decimals)
        elif isinstance(column.dtype, pd.StringDtype):
            width = max((len(text.encode()) + 2 for text in column.dropna().unique()), default=0)
        sheet.column_dimensions[get_column_letter(position)].width = min(
            max(width, len(name) + 4), WIDEST_COLUMN
        )
    sheet.append(_heading(sheet, list(rows.columns), style))
    for row in rows.astype(object).where(rows.notna(), None).to_numpy():
        sheet.append([None if x is None else _filled(cell, x) for cell, x in zip(cells, row, strict=True)])
