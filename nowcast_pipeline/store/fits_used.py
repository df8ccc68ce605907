"""Which files of the fit cache an experiment uses. Losing this list costs only the time to fit them again."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from nowcast_pipeline.archive.atomic import write_text

FILE_NAME = "fits_used.json"


def note_fits(experiment: Path, used: Mapping[tuple[str, str], Collection[str]]) -> None:
    """`used` is by estimation date and its key. A date's fits under an earlier key are forgotten."""
    noted = _read(experiment)
    updated = dict(noted)
    for (day, key), names in used.items():
        earlier = updated[day][1:] if updated.get(day, [""])[0] == key else []
        updated[day] = [key, *sorted({*earlier, *names})]
    if updated != noted:
        write_text(experiment / FILE_NAME, json.dumps(updated))


def fits_of(experiment: Path) -> set[str]:
    return {name for _, *names in _read(experiment).values() for name in names}


def _read(experiment: Path) -> dict[str, list[str]]:
    try:
        stored = json.loads((experiment / FILE_NAME).read_bytes())
        return {day: [key, *map(str, names)] for day, (key, *names) in stored.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
