"""A finished run's headline scores, at the `end` vintage, as Markdown.

python -m benchmarks.accuracy HOME
"""

import argparse
from pathlib import Path

from benchmarks.measuring import print_head, print_row
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.views import connect

QUERIES = {
    "Nowcast RMSE": """SELECT model AS row, concat_ws(', ', actual, sample, 'month ' || month_of_quarter) AS col,
        format('{:.3f}', rmse) AS cell FROM scores WHERE horizon = 0 AND month_of_quarter IN ('all', '3')""",
    "RMSE by horizon": """SELECT model || ', ' || sample AS row, horizon AS col, format('{:.3f}', rmse) AS cell
        FROM scores WHERE month_of_quarter = 'all' AND actual = 'latest' AND model IN ('hybrid', 'mean', 'ar1')""",
    "Coverage (95% interval), CRPS": """SELECT sample || ', horizon ' || horizon AS row, level AS col,
        format('{:.2f} ({:.2f}-{:.2f}), {:.3f}', coverage, coverage_low, coverage_high, crps) AS cell
        FROM band_scores WHERE actual = 'latest'""",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("home", type=Path)
    with connect(Home.locate_existing(parser.parse_args().home)) as connection:
        for title, query in QUERIES.items():
            rows = connection.execute(f"{query} AND vintage = 'end' AND sample != 'targets_to_cut'").df()
            table = rows.pivot(index="row", columns="col", values="cell").fillna("")
            print_head(title, *map(str, table.columns))
            for row in table.itertuples():
                print_row(*row)


if __name__ == "__main__":
    main()
