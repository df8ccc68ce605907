"""One schema per table. It drives writing, the DuckDB views, Dagster's column lists and the data dictionary."""

from typing import Literal, NamedTuple


class Column(NamedTuple):
    name: str
    type: Literal["VARCHAR", "DATE", "DOUBLE", "INTEGER", "BOOLEAN", "TIMESTAMP"]
    description: str


class Table(NamedTuple):
    """`part` is the column that spreads the rows over files. Without one, the table is a single file."""

    description: str
    columns: tuple[Column, ...]
    part: str | None = None


AS_OF = Column("as_of", "DATE", "The cut-off: only what was known at the close of this day is used")
SCHEME = Column("scheme", "VARCHAR", "Estimation window: recursive or rolling")
BASIS = Column("basis", "VARCHAR", "real-time, pseudo-real-time (history dated by the calendar) or simulated")
CELL = (
    Column("month", "VARCHAR", "Forecast month, as 2020-06"),
    Column("vintage", "VARCHAR", "beginning, middle or end: the 10th, the 20th or the last day"),
    AS_OF,
    SCHEME,
    BASIS,
)
SERIES = Column("series", "VARCHAR", "Name in the catalogue")
DATE = Column("date", "DATE", "The period's first day")
MODEL = Column("model", "VARCHAR", "ar1, mean, dfm, a bridge, lstm, gru or hybrid")
HORIZON = Column(
    "horizon", "INTEGER", "Periods from the cut-off's own: 0 to 3, and below 0 for those not yet published"
)
TARGET = Column("target", "VARCHAR", "The period forecast, as 2020Q2")
FORECAST = Column("forecast", "DOUBLE", "In the target's transformed unit: % q/q for GDP")
TRANSFORMED = Column("value", "DOUBLE", "Seasonally adjusted and transformed")
Z_SCORE = Column("z", "DOUBLE", "The value less its mean, in standard deviations")
ESTIMATED_ON = Column("estimated_on", "DATE", "The cut-off on whose data the models were fitted")
TUNED = Column("tuned_in_sample", "BOOLEAN", "The settings were tuned on data from after the cut-off")
BAND = (
    Column("lower_90", "DOUBLE", "Lower end of the 90% band"),
    Column("lower_68", "DOUBLE", "Lower end of the 68% band"),
    Column("upper_68", "DOUBLE", "Upper end of the 68% band"),
    Column("upper_90", "DOUBLE", "Upper end of the 90% band"),
    Column("chance_negative", "DOUBLE", "Probability that the target is below zero"),
)
SCORED = (
    Column("vintage", "VARCHAR", "A vintage, or all"),
    Column("actual", "VARCHAR", "What the forecasts are scored against: latest or first_release"),
    Column("sample", "VARCHAR", "all, or origins_to_cut or targets_to_cut (see the setting sample_cut)"),
    Column("n", "INTEGER", "Target periods; several forecasts of one period count once"),
)
SPAN = (
    Column("first_month", "VARCHAR", "First forecast month of the span scored"),
    Column("last_month", "VARCHAR", "Last forecast month of the span scored"),
    BASIS,
)

# Tables of the home as a whole, with their folders. All others belong to one experiment: one set of settings and data.
HOME_TABLES = {name: name for name in ("observations", "held", "published", "retractions")}
HOME_TABLES["outturns"] = "outturns_in_use"

TABLES = {
    "observations": Table(
        "Every value and revision in the archive, with the day it became known",
        (
            SERIES,
            DATE,
            Column("value", "DOUBLE", "As published; empty where the source withdrew it"),
            Column("known_from", "DATE", "First day on which the value was known"),
            Column("source", "VARCHAR", "ECOS, a file's name, or simulated"),
        ),
    ),
    "held": Table(
        "What the gate holds now. No nowcast uses it until a person accepts it or a later arrival replaces it",
        (
            SERIES,
            DATE,
            Column(
                "value", "DOUBLE", "As it arrived; empty where the arrival lacked a period that was there"
            ),
            Column("reason", "VARCHAR", "What was seen, in the setting `language`"),
            Column("kind", "VARCHAR", "The test that it failed, such as decimal, base_break or withdrawn"),
            Column("source", "VARCHAR", "ECOS, a file's name, or typed"),
            Column("batch", "INTEGER", "Its number in `nowcast batches`"),
        ),
    ),
    "retractions": Table(
        "The publications that `nowcast retract` withdrew. Their rows stay in `published`",
        (
            Column("published_at", "TIMESTAMP", "The publication, as in `published`"),
            AS_OF,
            Column("retracted_at", "TIMESTAMP", "When, in UTC"),
            Column("reason", "VARCHAR", "As given"),
        ),
    ),
    "adjusted_panel": Table(
        "What each cell knew: seasonally adjusted, transformed and standardised",
        (*CELL, SERIES, DATE, TRANSFORMED, Z_SCORE),
        part="month",
    ),
    "imputed_panel": Table(
        "The adjusted panel with gaps, ragged edge and coming months filled by the factor model",
        (*CELL, SERIES, DATE, TRANSFORMED, Z_SCORE, Column("imputed", "BOOLEAN", "Not observed")),
        part="month",
    ),
    "monthly_path": Table(
        "The factor model's monthly path of the target",
        (
            *CELL,
            DATE,
            Column("value", "DOUBLE", "Monthly growth; 1-2-3-2-1 weights over 3 give the quarter's"),
        ),
        part="month",
    ),
    "forecasts": Table(
        "Every model's forecasts, burn-in included. hybrid_in_sample is fitted with hindsight and is no forecast",
        (
            *CELL,
            MODEL,
            HORIZON,
            TARGET,
            FORECAST,
            Column(
                "months_known", "INTEGER", "Months of the target period that the average indicator covers"
            ),
            Column("months_ahead", "DOUBLE", "From the average indicator's last month to the period's end"),
            Column("spread", "DOUBLE", "The target's robust standard deviation over the last ten years"),
            Column("turbulence", "DOUBLE", "How unusual the latest data are: about 1 in ordinary times"),
            ESTIMATED_ON,
            Column("stale", "BOOLEAN", "Releases that were due by the cut-off had not reached the archive"),
            TUNED,
        ),
        part="model",
    ),
    "fits": Table(
        "How the fit that each cell applies went",
        (
            *CELL,
            MODEL,
            ESTIMATED_ON,
            Column("status", "VARCHAR", "fitted, converged, not converged, nearly constant or left out"),
            Column("detail", "VARCHAR", "Series left out or at a bound, or why the model is left out"),
            Column("iterations", "INTEGER", "EM iterations (dfm)"),
            Column("log_likelihood", "DOUBLE", "Of the standardised panel (dfm)"),
        ),
        part="model",
    ),
    "weights": Table(
        "The hybrid's weights",
        (
            *CELL,
            HORIZON,
            TARGET,
            Column("model", "VARCHAR", "A base model, or intercept"),
            Column("weight", "DOUBLE", "Its coefficient in the hybrid"),
            Column("calm_weight", "DOUBLE", "What that would be in calm times"),
            Column("crisis_weight", "DOUBLE", "What it would be in a deep crisis"),
            Column(
                "crisis_threshold", "DOUBLE", "The distance from the trend at which it is halfway between"
            ),
            Column("method", "VARCHAR", "convex or ols; prior or equal while the record is too short"),
            Column("n", "INTEGER", "Published periods that the weights were learnt from"),
        ),
    ),
    "bands": Table(
        "The hybrid's uncertainty, from its errors known at the cut-off",
        (
            *CELL,
            HORIZON,
            TARGET,
            FORECAST,
            *BAND,
            Column("scale", "DOUBLE", "Scale of the Student-t distribution behind the bands"),
            Column("n", "INTEGER", "Published periods that the scale was learnt from"),
        ),
    ),
    "news": Table(
        "The change of each forecast since the cell before, in parts that add up to it",
        (
            *CELL,
            MODEL,
            TARGET,
            Column("kind", "VARCHAR", "release, revision, re-estimation or weights"),
            Column("series", "VARCHAR", "The series released or revised"),
            Column("period", "VARCHAR", "The period released"),
            Column("actual", "DOUBLE", "The release, adjusted and transformed"),
            Column("expected", "DOUBLE", "What the factor model expected of it"),
            Column("weight", "DOUBLE", "Impact per unit of actual less expected"),
            Column("impact", "DOUBLE", "In the forecast's unit"),
        ),
        part="month",
    ),
    "components": Table(
        "The target's components. On each side the contributions add up to the hybrid",
        (
            *CELL,
            HORIZON,
            TARGET,
            Column("side", "VARCHAR", "expenditure or production"),
            Column("series", "VARCHAR", "Name in the catalogue, or remainder"),
            Column("forecast", "DOUBLE", "Growth in % q/q; empty for a remainder"),
            Column("contribution", "DOUBLE", "In points of the target's growth"),
            *BAND[:4],
            Column("trailing_mean", "DOUBLE", "The benchmark: mean growth of the last 20 published quarters"),
        ),
        part="month",
    ),
    "scores": Table(
        "Forecast errors over the run's span",
        (
            SCHEME,
            MODEL,
            HORIZON,
            Column("month_of_quarter", "VARCHAR", "1, 2, 3 or all"),
            *SCORED,
            Column("rmse", "DOUBLE", "Root mean squared error"),
            Column("mae", "DOUBLE", "Mean absolute error"),
            Column("bias", "DOUBLE", "Mean error"),
            TUNED,
            *SPAN,
        ),
    ),
    "band_scores": Table(
        "How often the bands held over the run's span",
        (
            SCHEME,
            HORIZON,
            *SCORED,
            Column("level", "INTEGER", "Nominal coverage in per cent: 68 or 90"),
            Column("coverage", "DOUBLE", "Share of outcomes inside the band"),
            Column("coverage_low", "DOUBLE", "Lower end of its 95% Wilson interval"),
            Column("coverage_high", "DOUBLE", "Upper end of its 95% Wilson interval"),
            Column("crps", "DOUBLE", "Mean continuous ranked probability score"),
            *SPAN,
        ),
    ),
    "component_scores": Table(
        "Errors of the components' growth over the run's span, against their latest values",
        (
            SCHEME,
            Column("side", "VARCHAR", "expenditure or production"),
            SERIES,
            HORIZON,
            Column("vintage", "VARCHAR", "A vintage, or all"),
            Column("month_of_quarter", "VARCHAR", "1, 2, 3 or all"),
            Column("n", "INTEGER", "Quarters; several forecasts of one quarter count once"),
            Column("rmse", "DOUBLE", "Root mean squared error"),
            Column("mae", "DOUBLE", "Mean absolute error"),
            Column("bias", "DOUBLE", "Mean error"),
            Column(
                "rmse_trailing_mean", "DOUBLE", "The RMSE of the benchmark, the component's trailing mean"
            ),
            Column("coverage_68", "DOUBLE", "Share of outcomes inside the 68% band"),
            Column("coverage_90", "DOUBLE", "Share of outcomes inside the 90% band"),
            *SPAN,
        ),
    ),
    "outturns": Table(
        "What `nowcast import --outturns` read, less what is held or set aside. The newest import counts",
        (
            Column("imported_at", "TIMESTAMP", "When, in UTC"),
            Column("series", "VARCHAR", "The target series"),
            TARGET,
            Column("release_date", "DATE", "The day of the first release; empty where the file gave none"),
            Column("name", "VARCHAR", "first_release, consensus, or another forecaster"),
            Column("value", "DOUBLE", "In the target's transformed unit"),
            Column("batch", "INTEGER", "Its number in `nowcast batches`"),
        ),
    ),
    "track_record": Table(
        "A row for each published period: the hybrid's last nowcast before the release, and what came out",
        (
            TARGET,
            Column(
                "release_date",
                "DATE",
                "From the imported outturns, else the calendar's day, or the archive's if that is earlier",
            ),
            Column(
                "first_release", "DOUBLE", "The archive's own if it saw the release, else the imported one"
            ),
            Column("consensus", "DOUBLE", "From the imported outturns"),
            Column("latest", "DOUBLE", "The newest value in the archive"),
            FORECAST,
            Column("as_of", "DATE", "The day of that nowcast"),
            BASIS,
            Column("published", "BOOLEAN", "A refresh published it; otherwise it is the backtest's"),
            *BAND[:4],
            Column(
                "error", "DOUBLE", "The forecast less the first release, or less the latest value without one"
            ),
        ),
    ),
    "published": Table(
        "Every nowcast that a refresh published. Rows are only ever added",
        (
            Column("published_at", "TIMESTAMP", "When, in UTC"),
            AS_OF,
            SCHEME,
            BASIS,
            Column("series", "VARCHAR", "The target series"),
            MODEL,
            HORIZON,
            TARGET,
            FORECAST,
            *BAND,
            Column("experiment", "VARCHAR", "Key of the settings and data behind it"),
            Column("data_key", "VARCHAR", "Hash of the data known at the time"),
        ),
    ),
}
HISTORY_TABLES = {"observations", "held", "outturns"}  # derived from the archive alone
RESULT_TABLES = TABLES.keys() - set(HOME_TABLES)
