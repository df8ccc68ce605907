"""What a run prints when it ends."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import pandas as pd
from rich.console import Console
from rich.table import Table

from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.evaluation.backtest import IN_SAMPLE
from nowcast_pipeline.evaluation.scores import ALL
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.findings import messages, target_findings
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.scorecard import model_order, naive_models
from nowcast_pipeline.reporting.terminal.tables import blank_table
from nowcast_pipeline.reporting.wording import Wording

FINAL = "final"
ACTUAL_NAMES = {"latest": "the latest values", "first_release": "first releases"}
BASIS_NOTES = {
    "simulated": "Simulated data: these numbers describe no real economy.",
    "pseudo-real-time": "Pseudo-real-time: revised data, dated by the release calendar.",
    "real-time": "Real-time: the data as they stood at each cut-off.",
}


def scorecard(scores: pd.DataFrame, study: Study, actual: str = "latest") -> pd.DataFrame:
    """RMSE by model and horizon over all cells, the final nowcast's, and the nowcast's over each benchmark's."""
    settings = study.settings
    rows = scores[(scores["sample"] == ALL) & (scores["actual"] == actual)]
    pooled = rows[(rows["vintage"] == ALL) & (rows["month_of_quarter"] == ALL)]
    if pooled.empty:
        return pd.DataFrame()
    rmse = pooled.pivot(index=["scheme", "model"], columns="horizon", values="rmse")
    rmse = rmse.loc[[key for key in product(settings.schemes, model_order(settings)) if key in rmse.index]]
    card = rmse.set_axis(_horizon_names(study, map(int, rmse.columns)), axis="columns")
    last_month = "3" if study.catalogue[settings.target].frequency == "Q" else ALL
    final = rows[
        (rows["horizon"] == 0) & (rows["vintage"] == "end") & (rows["month_of_quarter"] == last_month)
    ]
    if len(final):
        card[FINAL] = final.set_index(["scheme", "model"])["rmse"]
    for naive in naive_models(settings):
        if 0 in rmse and naive in rmse.index.unique("model"):
            card[f"/{naive}"] = rmse[0].div(rmse[0].xs(naive, level="model"), level="scheme")
    card = card.reset_index()
    return card.drop(columns="scheme") if len(settings.schemes) == 1 else card


def _horizon_names(study: Study, horizons: Iterable[int]) -> list[str]:
    words = Wording(study, "en")
    return [words.horizon(horizon).lower() if horizon in (-1, 0) else f"{horizon:+}" for horizon in horizons]


def nowcast_rows(study: Study, current: Outlook) -> pd.DataFrame:
    hybrid = current.table[current.table["model"] == "hybrid"]

    def band(level: int) -> list[str]:
        ends = zip(hybrid[f"lower_{level}"], hybrid[f"upper_{level}"], strict=True)
        return [f"{low:.2f} to {high:.2f}" for low, high in ends]

    return pd.DataFrame(
        {
            "period": hybrid["target"],
            "horizon": _horizon_names(study, hybrid["horizon"]),
            "hybrid": [f"{forecast:.2f}" for forecast in hybrid["forecast"]],
            "68% band": band(68),
            "90% band": band(90),
        }
    )


def headline(study: Study, current: Outlook) -> str:
    """Of the next period to be published."""
    rows = nowcast_rows(study, current)
    row, spec = rows.iloc[0], study.catalogue[study.settings.target]
    unit = f" {Wording(study, 'en').unit}".rstrip()
    text = f"{spec.title()}, {row['period']}: {row['hybrid']}{unit} as of {current.origin.as_of} ({current.basis})"
    return ". ".join(
        [text, *(message.seen for message in messages(study, target_findings(study, current), "en"))]
    )


def frame_table(rows: pd.DataFrame) -> Table:
    table = blank_table(gap=0 if "scheme" in rows else 1)  # to stay within 80 columns
    for name, column in rows.items():
        table.add_column(str(name), justify="right" if column.dtype == float else "left", overflow="fold")
    for row in rows.itertuples(index=False):
        table.add_row(*("" if pd.isna(x) else f"{x:.3f}" if isinstance(x, float) else str(x) for x in row))
    return table


def print_scorecard(console: Console, study: Study) -> None:
    scores, settings = study.results.read("scores"), study.settings
    if scores.empty:
        console.print("No scores: none of the periods forecast in this span is published yet.\n")
        return
    span = f"{scores['first_month'].iloc[0]} to {scores['last_month'].iloc[0]}"
    cards = {actual: scorecard(scores, study, actual) for actual in ACTUAL_NAMES}
    for actual, words in ACTUAL_NAMES.items():
        if len(card := cards[actual]):
            periods = scores.loc[scores["actual"] == actual].groupby("horizon")["n"].max()
            count = f" (n = {periods[0]})" if 0 in periods else ""
            console.print(f"Scorecard: RMSE against {words}, {span}{count}", style="bold")
            console.print(frame_table(card), "")
    console.print("\n".join(_score_notes(scores, settings, list(cards["latest"].columns))) + "\n")


def _score_notes(scores: pd.DataFrame, settings: Settings, columns: Sequence[str]) -> Iterator[str]:
    yield "Each horizon pools all cut-offs: the 10th, the 20th and the end of every month."
    if FINAL in columns:
        yield f"{FINAL}: the RMSE of the nowcast made on the last day of its period."
    if naive := [name for name in columns if name.startswith("/")]:
        yield f"{', '.join(naive)}: the nowcast's RMSE over that naive benchmark's. Below 1 is better."
    yield BASIS_NOTES[scores["basis"].iloc[0]]
    if scores.loc[scores["model"] != IN_SAMPLE, "tuned_in_sample"].any():
        yield f"Tuned in sample: the settings were chosen on data up to {settings.tuned_before}."
    if (scores["model"] == IN_SAMPLE).any():
        yield f"{IN_SAMPLE} is fitted with hindsight on these very periods, and is no forecast."


def print_nowcast(console: Console, study: Study, current: Outlook) -> None:
    console.print(headline(study, current), style="bold")
    console.print(frame_table(nowcast_rows(study, current)))
    console.print()


def print_warnings(console: Console, warnings: Sequence[str]) -> None:
    console.print("Failed checks" if warnings else "All checks passed.", style="bold" if warnings else None)
    for warning in warnings:
        console.print(f"- {warning}")
    console.print()
