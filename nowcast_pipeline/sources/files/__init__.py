"""Users' own files: tidy and wide tables, revision logs, and downloads from ECOS and KOSIS."""

from nowcast_pipeline.sources.files.reader import preview_file, read_file

__all__ = ["preview_file", "read_file"]
