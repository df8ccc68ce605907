"""What a run prints when it ends."""

from collections.abc import Iterator, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from nowcast_pipeline.evaluation.scores import ALL
from nowcast_pipeline.settings import Settings
from nowcast_pipeline.study.outlook import Outlook
from nowcast_pipeline.study.scoring import IN_SAMPLE
from nowcast_pipeline.study.study import Study

NAIVE = ("ar1", "mean")
HORIZON_NAMES = {-1: "backcast", 0: "nowcast"}
BASIS_NOTES = {
    "simulated": "Simulated data: these numbers describe no real economy.",
    "pseudo-real-time": "Pseudo-real-time: revised data, dated by the release calendar.",
    "real-time": "Real-time: the data as they stood at each cut-off.",
}


def scorecard(scores: pd.DataFrame, settings: Settings, actual: str = "latest") -> pd.DataFrame:
    """RMSE by model and horizon over all cells, and the nowcast's as a share of each naive benchmark's."""
    whole = (scores[["vintage", "month_of_quarter", "sample"]] == ALL).all(axis=1)
    rows = scores[whole & (scores["actual"] == actual)]
    if rows.empty:
        return pd.DataFrame()
    rmse = rows.pivot(index=["scheme", "model"], columns="horizon", values="rmse")
    order = ["hybrid", *sorted(settings.models, key=lambda name: name in NAIVE), IN_SAMPLE]
    rmse = rmse.loc[
        [key for scheme in settings.schemes for name in order if (key := (scheme, name)) in rmse.index]
    ]
    card = rmse.rename(columns=lambda horizon: HORIZON_NAMES.get(horizon, f"+{horizon}")).reset_index()
    for naive in NAIVE:
        own = card[card["model"] == naive].set_index("scheme")
        if len(own) and "nowcast" in card:
            card[f"/{naive}"] = card["nowcast"] / card["scheme"].map(own["nowcast"])
    return card.drop(columns="scheme") if len(settings.schemes) == 1 else card


def nowcast_rows(current: Outlook) -> pd.DataFrame:
    hybrid = current.table[current.table["model"] == "hybrid"]

    def band(level: int) -> list[str]:
        ends = zip(hybrid[f"lower_{level}"], hybrid[f"upper_{level}"], strict=True)
        return ["no band yet" if pd.isna(low) else f"{low:.2f} to {high:.2f}" for low, high in ends]

    return pd.DataFrame(
        {
            "period": hybrid["target"],
            "horizon": [HORIZON_NAMES.get(horizon, f"+{horizon}") for horizon in hybrid["horizon"]],
            "hybrid": [f"{forecast:.2f}" for forecast in hybrid["forecast"]],
            "68% band": band(68),
            "90% band": band(90),
        }
    )


def headline(current: Outlook) -> str:
    study, rows = current.study, nowcast_rows(current)
    row, spec = rows.iloc[current.nowcast_position], study.catalogue[study.settings.target]
    unit = f" {spec.unit}" if spec.unit and spec.transform == "level" else ""
    basis = study.provenance.basis(current.origin.as_of)
    return f"{spec.title()}, {row['period']}: {row['hybrid']}{unit} as of {current.origin.as_of} ({basis})"


def frame_table(rows: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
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
    for actual, words in (("latest", "the latest values"), ("first_release", "first releases")):
        if len(card := scorecard(scores, settings, actual)):
            periods = scores.loc[scores["actual"] == actual].groupby("horizon")["n"].max()
            count = f", {periods[0]} periods nowcast" if 0 in periods else ""
            console.print(f"Scorecard: RMSE against {words}, {span}{count}", style="bold")
            console.print(frame_table(card), "")
    console.print("\n".join(_score_notes(scores, settings)), "\n")


def _score_notes(scores: pd.DataFrame, settings: Settings) -> Iterator[str]:
    if naive := [f"/{name}" for name in NAIVE if name in settings.models]:
        yield f"{', '.join(naive)}: the nowcast's RMSE over that naive benchmark's. Below 1 is better."
    yield BASIS_NOTES[scores["basis"].iloc[0]]
    if scores.loc[scores["model"] != IN_SAMPLE, "tuned_in_sample"].any():
        yield f"Tuned in sample: the settings were chosen on data up to {settings.tuned_before}."
    if (scores["model"] == IN_SAMPLE).any():
        yield f"{IN_SAMPLE} is fitted with hindsight on these very periods, and is no forecast."


def print_nowcast(console: Console, current: Outlook) -> None:
    console.print(headline(current), style="bold")
    console.print(frame_table(nowcast_rows(current)))
    if any(weights.method == "equal" for weights in current.weights.values()):
        console.print("Where the record is still too short to learn from, the weights are equal.")
    console.print()


def print_warnings(console: Console, warnings: Sequence[str]) -> None:
    console.print("Failed checks" if warnings else "All checks passed.", style="bold" if warnings else None)
    for warning in warnings:
        console.print(f"- {warning}")
    console.print()
