"""What `dg dev`, `dg launch` and `nowcast ui` load: the definitions of the current home."""

from nowcast_pipeline.orchestration.building import build_definitions
from nowcast_pipeline.store.home import Home

defs = build_definitions(Home.locate_current())
