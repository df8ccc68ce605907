"""Files that are either whole or absent, whatever happens to the writer."""

import os
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nowcast_pipeline.errors import FileInUseError, StoreError

# A query, a virus scanner or a synchronised folder lets go of a file within moments.
PAUSES_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 1, 2, 2, 3)


@contextmanager
def replacing(path: Path, pauses: Sequence[float] = PAUSES_SECONDS) -> Iterator[Path]:
    """Yield a scratch path; what is written there becomes `path` once it is safely on disk."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(scratch, path, pauses)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):  # the error that matters is the one above
            scratch.unlink()


def _replace(scratch: Path, path: Path, pauses: Sequence[float]) -> None:
    """Windows refuses while either file is open in any program, so there it is tried again."""
    if sys.platform != "win32":
        scratch.replace(path)
        return
    for pause in (0, *pauses):
        time.sleep(pause)
        with suppress(PermissionError):
            scratch.replace(path)
            return
    raise FileInUseError(
        f"Cannot replace {path}: it is read-only, or open in another program. Close it there"
    )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")  # the same bytes on every system
