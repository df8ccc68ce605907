"""The version of the code behind a stored number."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

NUMERICAL_CODE = (
    *(f"{name}/**/*.py" for name in ("dates", "config", "archive", "panel", "models", "forecast", "explain")),
    "data/*.csv",
    "data/presets/*.yaml",
    "evaluation/*.py",
    "pipeline/backfill.py",
    "pipeline/scoring.py",
    "pipeline/stages.py",
    "pipeline/tasks.py",
    "store/schemas.py",
)
NUMERICAL_LIBRARIES = (
    "holidays",
    "llvmlite",
    "numba",
    "numpy",
    "pandas",
    "scipy",
    "statsmodels",
    "tensorflow",
    "tensorflow-cpu",
)


@cache
def code_version() -> str:
    """A hash of all the code that can change a number: this package's, and the libraries' versions."""
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for pattern in NUMERICAL_CODE for path in sorted(package.glob(pattern)))
    libraries = repr(list(map(_installed_version, NUMERICAL_LIBRARIES))).encode()
    return hashlib.sha256(b"\0".join([*sources, libraries])).hexdigest()[:24]


def _installed_version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None
