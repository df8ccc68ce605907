"""Which cut-offs the home's runs have covered, so that a deleted table can be computed again.

This never says that a cell is done: only the tables do.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import date

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.store.home import Home

SCORES = "scores"  # covers the span of the last run


@dataclass
class Coverage:
    """The cut-offs by stage, as 2020-06-30."""

    experiment: str = ""
    stages: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home) -> "Coverage":
        """Empty where the file is absent or damaged."""
        try:
            stored = json.loads(home.coverage_file.read_bytes())
            stages = {
                stage: [str(date.fromisoformat(day)) for day in days]
                for stage, days in stored["stages"].items()
            }
            return cls(stored["experiment"], stages)
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return cls()

    def write(self, home: Home) -> None:
        if self != self.read(home):
            write_text(home.coverage_file, json.dumps(asdict(self)))
