"""Fits on disk, named by a hash of their inputs, their settings and the code. Safe to delete."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from nowcast_pipeline.archive.atomic import replacing
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.store.arrays import from_file, to_bytes
from nowcast_pipeline.store.code_version import code_version

Fitted = TypeVar("Fitted")
KEPT_IN_MEMORY = 4096


class FitCache:
    """`fitted` counts the fits that had to be made, and `used` names the files of all that were asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.fitted = 0
        self.used: set[str] = set()
        self._recent: OrderedDict[str, Any] = OrderedDict()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return FitCache, (self.folder,)

    def get(self, kind: str, key: str, fit: Callable[[], Fitted]) -> Fitted:
        name = f"{kind}/{digest(key, code_version())}.npz"
        self.used.add(name)
        return self.remember(name, lambda: self._stored(self.folder / name, fit))

    def remember(self, key: str, make: Callable[[], Fitted]) -> Fitted:
        """Keep a result in memory for a while."""
        if key not in self._recent:
            self._recent[key] = make()
            if len(self._recent) > KEPT_IN_MEMORY:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]

    def _stored(self, path: Path, fit: Callable[[], Fitted]) -> Fitted:
        with suppress(Exception):  # whatever is wrong with the file, the fit is simply made again
            return from_file(path)
        result = fit()
        with replacing(path) as scratch:
            scratch.write_bytes(to_bytes(result))
        self.fitted += 1
        return result
