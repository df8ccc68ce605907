"""CSV files and workbooks as rows of text, however they were saved."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nowcast_pipeline.config.limits import MAX_FILE_BYTES
from nowcast_pipeline.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_SIZE_LIMIT = f"the limit of {MAX_FILE_BYTES >> 20} MB"
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\u200b\u200e\u200f\ufeff"))
_OLD_WORKBOOK = re.compile(rb"(?i)\xd0\xcf\x11\xe0|(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|meta|table)")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass(frozen=True)
class Sheet:
    """Rows of text, which can be read once. `place` tells the user where a row and column are."""

    rows: Iterable[Sequence[str]]
    place: Callable[[int, int], str]
    name: str = ""
    delimiter: str = ""

    def __iter__(self) -> Iterator[Sequence[str]]:
        return iter(self.rows)


def read_content(path: Path) -> bytes:
    """A file's bytes, if it exists and is within the size limit."""
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_FILE_BYTES
            content = b"" if too_large else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    if too_large or len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path.name} is larger than {_SIZE_LIMIT}")
    if not content:
        raise InputError(f"{path.name} is empty")
    return content


def read_sheets(file: str, content: bytes) -> Sequence[Sheet]:
    """The sheets of a workbook, or the single sheet of a text file. The content decides, not the name."""
    if content.startswith(b"PK\x03\x04"):
        return _workbook_sheets(file, content)
    if _OLD_WORKBOOK.match(content):
        raise InputError(f"{file} is an old (xls, XML, HTML) or protected workbook: save it as xlsx or CSV")
    from charset_normalizer import from_bytes

    # Numbers look like noise to the library's statistics, so it is given no sample: validity alone decides.
    decoded = from_bytes(content, cp_isolation=ENCODINGS, threshold=10, steps=1, chunk_size=1).best()
    if decoded is None:
        raise InputError(f"{file} is not text in UTF-8, UTF-16, cp949 or cp1252: save it as CSV UTF-8")
    return [_text_sheet(file, str(decoded))]


def clean(text: str) -> str:
    """A cell as it looks: composed letters, single spaces, nothing invisible."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split()) if " " in text else text
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def cell_text(value: object) -> str:
    """A typed cell as text that reads back to the same value."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps 1.234 from looking like a thousands group.
    return text + "0" if text[-4:-3] == "." else text


def _text_sheet(file: str, text: str) -> Sheet:
    # The separator on most of the first lines, leaving aside quoted text and commas inside numbers.
    top = re.sub(r'"[^"]*"|(?<=\d),(?=\d)', "", text[:30_000]).splitlines()[:200]
    delimiter = max(",;\t|", key=lambda mark: (sum(mark in line for line in top), "".join(top).count(mark)))
    lines = array("i")  # a quoted cell may span several

    def rows() -> Iterator[Sequence[str]]:
        escaped = io.StringIO(_inner_quotes_doubled(text, delimiter), None)
        reader = csv.reader(escaped, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                lines.append(reader.line_num)
                yield row
        except csv.Error as error:
            raise InputError(f"{file}, line {reader.line_num}: check the quotes ({error})") from None

    return Sheet(rows(), lambda row, column: f"{file}, line {lines[row]}, column {column + 1}", "", delimiter)


def _inner_quotes_doubled(text: str, delimiter: str) -> str:
    """Agencies leave quotes inside a quoted cell single, as in a footnote with a link: `"See <a href="x">"`."""
    mark = re.escape(delimiter)
    end = rf" *(?:{mark}(?! [^\W\d])|[\r\n]|\Z)"  # a comma before a space and a word is part of a sentence
    # Such a cell takes in neither the start of another nor a further line with numbers.
    inner = rf'[^"\r\n]|(?<![{mark}\r\n])"(?!{end})|[\r\n](?![^\r\n]*{mark} ?[-\d])'
    # Valid cells are passed over whole, so that no quote inside one is taken for the start of another.
    valid = rf'"(?:[^"]++|"")*+"(?={mark}|[\r\n]|\Z)'
    cell = rf'(?<![^{mark}\r\n])(?:(?: *{valid}[{mark}\r\n]*)++| *"((?:{inner})*+)"(?={end}) *)'

    def escaped(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else '"' + re.sub('""?', '""', match[1]) + '"'

    return re.sub(cell, escaped, text) if '"' in text else text


def _workbook_sheets(file: str, content: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        _check_workbook(file, zipfile.ZipFile(io.BytesIO(content)))
        with warnings.catch_warnings(action="ignore"):  # KOSIS workbooks have no default style
            workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [_worksheet(file, sheet) for sheet in workbook]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, zlib, the XML parser or openpyxl
        raise InputError(f"{file} is not a readable xlsx workbook ({error}). Is it a zip file?") from None


def _check_workbook(file: str, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise InputError(f"{file} unpacks to more than {_SIZE_LIMIT}: save it as CSV")
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and (formula := _UNCALCULATED.search(archive.read(member))):
            cell = formula[1].decode()
            raise InputError(f"{file}, cell {cell}: the formula has no result. Open and save the workbook")


def _worksheet(file: str, sheet: Any) -> Sheet:
    from openpyxl.utils import get_column_letter as letter

    sheet.reset_dimensions()  # some writers declare a smaller range than they fill
    where, rows, cells = f"{file}, sheet {sheet.title}", [], 0
    for row in sheet.iter_rows():
        cells += len(row) + 1
        if cells > MAX_FILE_BYTES // 4:
            raise InputError(f"{where}: too many cells. Delete unused rows and columns")
        # Cells that are only styled can reach to the sheet's last column.
        width = max((at + 1 for at, cell in enumerate(row) if cell.value is not None), default=0)
        rows.append([_shown(cell) for cell in row[:width]])
    return Sheet(rows, lambda row, column: f"{where}, cell {letter(column + 1)}{row + 1}", sheet.title)


def _shown(cell: Any) -> str:
    # A cell that shows 3.5% holds 0.035, which must not pass for a rate in percent.
    if isinstance(cell.value, int | float) and re.search(r"[0#] ?%", cell.number_format or ""):
        return f"{cell.value * 100:g}%"
    return cell_text(cell.value)
