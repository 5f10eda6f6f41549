"""What is kept of a session besides its events and EEG."""

from pydantic import BaseModel

from ...learning.trial import Neural
from ...schema.markers import MarkerMap
from ...schema.sessions import SessionState


class RunRecord(BaseModel):
    """What it takes to decode a run's recording as it was decoded live."""

    marker_map: MarkerMap = {}
    remaps: list[tuple[float, MarkerMap]] = []
    """Later maps, each with the stamp from which it holds."""
    model: str | None = None
    """The file of the model that this run starts from. Without one, the decoder carries over."""
    adapt: bool = False


class SessionRecord(BaseModel):
    state: SessionState
    runs: list[RunRecord] = []
    yoked: list[Neural | None] = []
