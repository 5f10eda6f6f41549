"""Choosing a session's model, and making its decoder away from the session's thread."""

from dataclasses import dataclass, field

from ....decoders.decoder import Decoder
from ....schema.events import StatusEvent
from ....schema.jobs import StoredModel
from ....schema.neural import RewpSettings
from ....schema.sessions import SessionState
from ....streams.commands import ModelChange
from ...storage.folder import SessionFolder
from ...storage.library import Library
from ..pipeline import decoder_for


@dataclass(frozen=True)
class PreparedModel:
    change: ModelChange
    decoder: Decoder
    statuses: list[StatusEvent] = field(default_factory=list)
    """What the experimenter should know about using it in this session."""


def prepare_model(
    library: Library, folder: SessionFolder, state: SessionState, id: str, adapt: bool, rewp: RewpSettings | None
) -> PreparedModel:
    """Copy a stored model into the session's folder. It raises an InputError if the model does not fit the EEG."""
    stored = library.model(id)
    change = ModelChange(file=folder.keep_model(library.model_file(id)), id=id, adapt=adapt, rewp=rewp)
    decoder = decoder_for(change, state.channels, folder)
    caveats = _caveats(stored, decoder, state)
    return PreparedModel(change, decoder, [StatusEvent(code=code, message=text) for code, text in caveats.items()])


def _caveats(model: StoredModel, decoder: Decoder, state: SessionState) -> dict[str, str]:
    """The code and the message of each reason to doubt a model in this session."""
    caveats = {}
    if decoder.weak:
        caveats["weak_model"] = "This model did not beat chance, so its estimates may be noise."
    if model.participant not in (None, state.participant):
        caveats["other_participant"] = (
            f"This model was calibrated on another participant, {model.participant!r}, and may not fit this one."
        )
    if model.quality.simulated and not state.simulated:
        caveats["simulated_model"] = "This model was calibrated on simulated EEG, and may not fit a person."
    if {state.parent, state.origin} & set(model.sources):
        caveats["model_has_seen"] = "This model was calibrated on this EEG, so it looks better here than it is."
    return caveats
