"""Formats with fixed headings: SDMX-CSV, Eurostat's TSV, FRED-MD and FRED-QD, the ECOS and KOSIS APIs."""

import re
from dataclasses import replace

import numpy as np

from nowcast_pipeline.sources.files.formats.revisions import dated_by
from nowcast_pipeline.sources.files.formats.tables import read_tidy, read_wide
from nowcast_pipeline.sources.files.header import Header, Role, role_of
from nowcast_pipeline.sources.files.table import Part, Table

# SDMX attributes describe values and may change within a series. Most agencies put them after the period.
_NO_DIMENSION = re.compile(
    r"|STRUCTURE(\[.\]|_NAME)?|ACTION|LAST_UPDATE|(OBS|CONF|TITLE|COMMENT|SOURCE|SUPP_INFO|VALID)(_.*)?|STATUS"
    "|UNIT_MULT|DECIMALS|TIME_FORMAT|BREAKS|COVERAGE|COLLECTION|COMPILATION|AVAILABILITY|ORG_VISIBILITY"
)


def read_sdmx(header: Header) -> Table | None:
    """The label is the series' key: the codes of its dataflow and dimensions, as in `DF_CLI.KOR.M.LI`."""
    codes = [text.partition(":")[0] for text in header.texts]  # a heading may read `FREQ: Frequency`
    ids, dates = [code.upper().replace(" ", "_") for code in codes], header.dates
    if ids[dates] != "TIME_PERIOD" or "OBS_VALUE" not in ids:
        return None
    if min(header.columns(Role.SERIES), default=dates) < dates and {"DATAFLOW", "STRUCTURE"}.isdisjoint(ids):
        return None  # a tidy table that borrows the two headings
    others = [at for at, name in enumerate(ids) if at != dates and not _NO_DIMENSION.fullmatch(name)]
    if "STRUCTURE_NAME" in ids:  # each column of codes is followed by one of names, such as `Reference area`
        others = [at for at in others if codes[at] in (ids[at], ids[at].lower())]
    whole_key = [at for at in others if ids[at] in ("KEY", "SERIES_KEY", "SERIES_CODE")][:1]
    dimensions = whole_key or [at for at in others if at < dates] or others
    # After the period, a day of publication is an attribute of the download, but an edition is none.
    editions = [at for at in others if ids[at] in ("EDITION", "VINTAGE", "REVDATE") and at not in dimensions]
    editions += [at for at in dimensions if role_of(codes[at]) is Role.RELEASE]
    editions += header.columns(Role.VALID_FROM)
    keys = {at: Role.ITEM for at in dimensions if at not in editions}
    grid = header.grid.rewritten(np.s_[:, [dates, *editions]], lambda text: text.partition(": ")[0])
    table = Table(grid, header.row + 1, dates, {ids.index("OBS_VALUE"): []}, keys, [], _key)
    return dated_by(header, table, [at for at in editions if grid.cells[table.body :, at].any()])


def _key(dimensions: list[Part], _: list[Part]) -> list[Part]:
    """`KOR: Korea` is KOR. A dataflow loses its agency and version, which change between downloads."""
    flows = (re.sub(r"^[\w.]+:(?:\w+@)?([\w$]+)\(\d.*", r"\1", text) for _, text in dimensions)
    return [(Role.SERIES, ".".join(re.sub(r"^([\w.-]+):.*", r"\1", text) for text in flows) or "value")]


def read_eurostat_tsv(header: Header) -> Table | None:
    """Periods across, after `freq,unit,geo\\TIME_PERIOD`, and flags after the values: `100.1 p`."""
    if "\\time" not in header.texts[header.dates].lower():
        return None
    grid = header.grid.rewritten(np.s_[header.row + 1 :], lambda text: re.sub(r" @?[a-zA-Z]+$", "", text))
    return read_wide(replace(header, grid=grid))


def read_fred_md(header: Header) -> Table | None:
    """Dates put the month first. The rows of codes are passed over, as the catalogue sets the transform."""
    grid, dates = header.grid, header.dates
    below = enumerate(grid.words(grid.cells[: header.row + 4, dates]))
    codes = [row for row, text in below if re.fullmatch(r"(?i)(transform|factors):?", text)]
    if header.is_across or not (codes or header.texts[dates].lower() == "sasdate"):
        return None
    grid = grid.rewritten(np.s_[:, dates], lambda day: re.sub(r"^(\d+)/0?1/(\d{4})$", r"\2-\1", day))
    grid = replace(grid, cells=np.delete(grid.cells, codes, axis=0), rows=np.delete(grid.rows, codes))
    return read_wide(replace(header, grid=grid, row=header.row - sum(row <= header.row for row in codes)))


def read_korean_api(header: Header) -> Table | None:
    """KOSIS writes a second quarter as 202002, and says so only in a column of its own."""
    if header.is_across or not (cycle := header.columns(Role.CYCLE)):
        return None
    grid, cycles = header.grid, np.char.upper(header.grid.words(header.grid.cells[:, cycle[0]]))
    for letter, names in (("Q", ("Q", "분기")), ("H", ("H", "S", "반기"))):
        where = np.s_[np.isin(cycles, names), header.dates]
        if all(re.fullmatch(r"\d{4}\.?0[1-4]", text) for text in grid.words(grid.cells[where])):
            grid = grid.rewritten(where, lambda text: text[:4] + letter + text[-1])  # noqa: B023
    return read_tidy(replace(header, grid=grid)) or read_wide(replace(header, grid=grid))
