"""The settings that a home remembers: a preset's name and whatever the user changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.config.catalogue import Catalogue
from nowcast_pipeline.config.settings import PRESETS, Settings, merged, read_yaml, resolve
from nowcast_pipeline.dates.periods import parse_month, period_label
from nowcast_pipeline.errors import SettingsError
from nowcast_pipeline.models.registry import check_model_names
from nowcast_pipeline.store.home import Home

# These describe the data and the machine. They stay when a preset starts the rest afresh.
LASTING = (
    "source",
    "data",
    "labels",
    "release_dates",
    "optional_series",
    "catalogue",
    "target",
    "timezone",
    "language",
    "report",
    "workers",
    "dask_scheduler",
    "max_data_age_days",
    "large_move",
)
LASTING_SEASONAL = ("country", "moving_holidays", "x13_path")
LASTING_COLUMNS = ("ecos_", "label", "unit", "transform")


def remembered(home: Home) -> dict[str, Any]:
    return read_yaml(home.settings_file) if home.settings_file.exists() else {}


def remember(home: Home, choices: Mapping[str, Any]) -> None:
    if choices != remembered(home) or not home.exists:
        home.create()
        write_text(home.settings_file, yaml.safe_dump(dict(choices), allow_unicode=True, sort_keys=False))


def with_study(
    choices: Mapping[str, Any], preset: str | None, config: Mapping[str, Any] | None
) -> dict[str, Any]:
    """A settings file changes what it names. A preset, asked for by name, first starts the study's settings afresh."""
    if preset is None:
        return merged(choices, config or {})
    lasting = {key: choices[key] for key in LASTING if key in choices}
    calendar = {key: value for key, value in choices.get("seasonal", {}).items() if key in LASTING_SEASONAL}
    same_catalogue = (config or {}).get("catalogue", choices.get("catalogue")) == choices.get("catalogue")
    series = {
        name: kept
        for name, columns in choices.get("series", {}).items()
        if same_catalogue
        and (kept := {key: own for key, own in columns.items() if key.startswith(LASTING_COLUMNS)})
    }
    lasting |= {key: own for key, own in (("seasonal", calendar), ("series", series)) if own}
    return merged(lasting, {**(config or {}), "preset": preset})


def span_choices(start: str | None, end: str | None) -> dict[str, str]:
    """The settings that --from and --to stand for."""
    return {key: period_label(parse_month(month)) for key, month in (("start", start), ("end", end)) if month}


def earlier_first_cell(choices: Mapping[str, Any], origin: str = "Settings") -> dict[str, str]:
    """The change that a `start` before `first_cell` calls for, if the user chose that start."""
    settings = checked_settings(choices, origin)
    return (
        {"first_cell": settings.start} if "start" in choices and settings.start < settings.first_cell else {}
    )


def checked_settings(choices: Mapping[str, Any], origin: str = "Settings") -> Settings:
    settings = resolve(choices, origin)
    check_model_names(settings)
    return settings


def require_groups(choices: Mapping[str, Any], catalogue: Catalogue) -> None:
    """A misspelt group would silently change a model. A preset's groups need not be in the catalogue."""
    known = {spec.group for spec in catalogue.values()}
    named = [(setting, group) for setting, group in _groups_named(choices) if group not in known]
    if named:
        preset = read_yaml(PRESETS / f"{choices.get('preset', 'default')}.yaml")
        excused = {group for _, group in _groups_named(preset)}
        for setting, group in named:
            if group not in excused:
                groups = ", ".join(sorted(known))
                raise SettingsError(f"Setting '{setting}': {group} is not one of the catalogue's {groups}")


def _groups_named(choice: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, object]]:
    if isinstance(choice, Mapping):
        for key, inner in choice.items():
            yield from _groups_named(inner, (*path, str(key)))
    elif isinstance(choice, list | tuple):
        for inner in choice:
            if path[-1] in ("groups", "except_groups"):
                yield ".".join(path), inner
            yield from _groups_named(inner, path)


def require_programs(settings: Settings) -> None:
    """Stop before any download or fit if X-13 is wanted and missing."""
    if settings.seasonal.method == "x13":
        from nowcast_pipeline.panel.seasonal import find_x13

        find_x13(settings.seasonal.x13_path)
