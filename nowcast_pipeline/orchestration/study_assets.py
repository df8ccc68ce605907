"""The assets of the study as a whole: its data, scores, report and publications."""

from functools import partial

import dagster as dg

from nowcast_pipeline.orchestration import checks
from nowcast_pipeline.orchestration.cell_assets import HYBRID
from nowcast_pipeline.orchestration.declaring import Outcome, Skipped, declare
from nowcast_pipeline.orchestration.resources import Session
from nowcast_pipeline.orchestration.summaries import (
    Metadata,
    markdown_table,
    series_table,
    table_definition,
)
from nowcast_pipeline.reporting.terminal import headline, nowcast_rows, scorecard
from nowcast_pipeline.settings import Settings
from nowcast_pipeline.study.outlook import Outlook, outlook
from nowcast_pipeline.study.publishing import publish
from nowcast_pipeline.study.scoring import store_scores
from nowcast_pipeline.study.webhook import notify_moves

PUBLISHED = "published"


def study_assets(settings: Settings) -> list[dg.AssetsDefinition]:
    output = partial(declare, group_name="outputs")
    return [
        declare(
            "raw_series",
            _raw_series,
            checks.RAW_CHECKS,
            group_name="data",
            kinds={"parquet"},
            description="What is new at the source goes into an archive that is never rewritten.",
            metadata=table_definition("observations"),
        ),
        declare(
            "scores",
            _scores,
            deps=[HYBRID],
            group_name="results",
            kinds={"parquet"},
            description="RMSE, MAE and bias by model, horizon, vintage and month of the quarter.",
            metadata=table_definition("scores", "band_scores"),
        ),
        output(
            "report",
            _report,
            deps=["scores", "news"],
            description="One self-contained HTML page: the nowcast, why it moved, and how far to trust it.",
        ),
        output(
            PUBLISHED,
            _published,
            deps=["news"],
            kinds={"parquet"},
            output_required=False,
            op_tags={"dagster/priority": "1"},  # before the report
            description="Today's nowcast, added to a record that nothing rewrites. A backfill publishes nothing.",
            metadata=table_definition(PUBLISHED),
        ),
    ]


def _raw_series(session: Session) -> Outcome:
    session.ingest()
    study = session.study
    metadata: Metadata = {"dagster/row_count": len(study.history.observations)}
    if study.history.origins:
        metadata |= {"newest data": str(study.data_date), "series": markdown_table(series_table(study))}
    return Outcome(metadata, checks.raw_problems(study))


def _scores(session: Session) -> Outcome:
    study = session.filled_study
    scores = store_scores(study)
    card = scorecard(scores, study.settings)
    return Outcome(
        {
            "dagster/row_count": len(scores),
            "span": f"{study.span[0].label} to {study.span[-1].label}",
            **({"RMSE": markdown_table(card)} if len(card) else {}),
        }
    )


def _report(session: Session) -> Outcome:
    study = session.filled_study
    return Outcome(_headline(outlook(study)))


def _published(session: Session) -> Outcome | Skipped:
    if session.requested and not session.refreshing:
        return Skipped("A backfill publishes nothing. Run the refresh job, or materialize this asset alone.")
    publication = publish(session.study)
    notify_moves(session.home, publication, session.say)
    return Outcome(_headline(publication.outlook) | {"added": publication.added})


def _headline(current: Outlook) -> Metadata:
    table = current.table
    nowcast = table.loc[(table["model"] == "hybrid") & (table["horizon"] >= 0), "forecast"].iloc[0]
    return {
        "headline": headline(current),
        "nowcast": float(nowcast),
        "forecasts": markdown_table(nowcast_rows(current)),
    }
