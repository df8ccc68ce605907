"""One of the paper's tables, as terminal output, CSV and LaTeX."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.evaluation.diebold_mariano import Comparison

BENCHMARK_STARS = {"dfm": "*", "ar1": "**"}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "\n": " "}
)

Row = tuple[str, ...]
Column = tuple[str, str]  # a heading shared with its neighbours, and its own


@dataclass(frozen=True)
class Entry:
    """A score over `n` target periods, and its tests against the benchmarks."""

    value: float
    n: int
    tuned_in_sample: bool
    comparisons: dict[str, Comparison]

    @property
    def marks(self) -> str:
        """The paper's stars, then for each starred benchmark whether the error is smaller or larger."""
        found = {name: test for name, test in self.comparisons.items() if test.significant}
        directions = ("<" if test.direction == "better" else ">" for test in found.values())
        return "".join([*(BENCHMARK_STARS[name] for name in found), *directions])


@dataclass(frozen=True)
class PaperTable:
    """A table whose `name` is also its file's. A rich console prints it as it is."""

    name: str
    title: str
    row_headers: tuple[str, ...]
    column_order: tuple[Column, ...]
    entries: dict[tuple[Row, Column], Entry]
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> list[Row]:
        return list(dict.fromkeys(row for row, _ in self.entries))

    @property
    def columns(self) -> list[Column]:
        filled = {column for _, column in self.entries}
        return [column for column in self.column_order if column in filled]

    def caption(self, note: str = "") -> str:
        return f"{self.title}. {note}" if note else self.title

    def to_rich(self, note: str = "") -> Group:
        grid = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
        headings = []
        for heading, names in self._headings():
            headings += [f"{heading}\n{names[0]}".strip(), *names[1:]]
        for header in (*self.row_headers, "n", *headings):
            grid.add_column(header, overflow="fold")
        for block in self._blocks(lambda entry: f"{entry.value:.4f}{entry.marks}"):
            for line in block:
                grid.add_row(*line, end_section=line is block[-1])
        return Group(Text(self.caption(note), style="bold"), grid, Text(" ".join(self.notes) + "\n", "dim"))

    def to_latex(self, note: str = "") -> str:
        """A `table` environment that needs the booktabs package."""
        stub = [*self.row_headers, "$n$"]
        headings = [rf"\multicolumn{{{len(names)}}}{{c}}{{{heading}}}" for heading, names in self._headings()]
        header = [[""] * len(stub) + headings] if self.columns[0][0] else []
        header.append(stub + [name for _, name in self.columns])
        blocks = self._blocks(
            lambda entry: f"{entry.value:.4f}" + f"$^{{{entry.marks}}}$" * bool(entry.marks)
        )
        body = ["\n".join(" & ".join(line) + r" \\" for line in block) for block in [header, *blocks]]
        lines = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{self.caption(note).partition('. ')[2].translate(LATEX_ESCAPES)}}}",
            rf"\label{{tab:{self.name}}}",
            rf"\begin{{tabular}}{{{'l' * len(header[-1])}}}",
            r"\toprule",
            "\n\\midrule\n".join(body),
            r"\bottomrule",
            r"\end{tabular}",
            r"\par\smallskip " + " ".join(self.notes).translate(LATEX_ESCAPES),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def to_csv(self, note: str = "") -> str:
        """The same rows, with numbers apart from marks. The caption and notes fill the last column."""
        records = []
        for row in self.rows:
            record: dict[str, object] = dict(zip(self.row_headers, row, strict=True))
            for column in self.columns:
                label, entry = " ".join(column).strip(), self.entries.get((row, column))
                values = (f"{entry.value:.4f}", entry.marks, entry.n) if entry else ("", "", "")
                record |= zip((label, f"{label} marks", f"{label} n"), values, strict=True)
            records.append(record | {"table": self.caption(note)})
        table = pd.DataFrame(records).assign(notes=pd.Series([" ".join(self.notes)]))
        return table.to_csv(index=False, lineterminator="\n")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Where the width would break figures across lines, each heading gets a grid of its own."""
        caption, grid, notes = self.to_rich().renderables
        yield caption
        if console.measure(grid, options=options.update_width(sys.maxsize)).maximum <= options.max_width:
            yield grid
        else:
            for heading, _ in self._headings():
                own = {
                    (row, column): entry
                    for (row, column), entry in self.entries.items()
                    if column[0] == heading
                }
                yield replace(self, entries=own).to_rich().renderables[1]
        yield notes

    def _headings(self) -> list[tuple[str, list[str]]]:
        grouped = groupby(self.columns, key=lambda column: column[0])
        return [(heading, [name for _, name in columns]) for heading, columns in grouped]

    def _blocks(self, show: Callable[[Entry], str]) -> list[list[list[str]]]:
        """Lines of text, in blocks of rows that differ only in their last label."""
        blocks = []
        columns = self.columns
        for shared, rows in groupby(self.rows, key=lambda row: row[:-1]):
            block: list[list[str]] = []
            for row in rows:
                entries = [self.entries.get((row, column)) for column in columns]
                counts = sorted({entry.n for entry in entries if entry})
                n = str(counts[0]) if len(counts) == 1 else f"{counts[0]}-{counts[-1]}"
                labels = [""] * len(shared) if block else shared
                block.append([*labels, row[-1], n, *(show(entry) if entry else "" for entry in entries)])
            blocks.append(block)
        return blocks


def write_paper_tables(tables: Sequence[PaperTable], folder: Path, note: str = "") -> list[Path]:
    """Write each table as CSV and LaTeX, `note` in its caption, and every test to diebold_mariano.csv."""
    texts = {}
    for table in tables:
        texts[folder / f"{table.name}.csv"] = table.to_csv(note)
        texts[folder / f"{table.name}.tex"] = table.to_latex(note)
    tests = [
        {"table": table.caption(note), "row": " ".join(row), "column": " ".join(column).strip()}
        | {"benchmark": benchmark, **asdict(comparison)}
        for table in tables
        for (row, column), entry in table.entries.items()
        for benchmark, comparison in entry.comparisons.items()
    ]
    if tests:
        texts[folder / "diebold_mariano.csv"] = pd.DataFrame(tests).to_csv(index=False, lineterminator="\n")
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
