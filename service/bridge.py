"""Forwarding this machine's LSL streams to a service that LSL cannot reach."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import numpy as np

from ..clients import Client, Sender
from ..clients.errors import BacklogError, ServiceError
from ..common.channels import electrode
from ..common.errors import InputError
from ..schema.limits import MAX_JSON_MARKER, MAX_LABEL
from ..schema.rigs import Rig
from ..schema.sessions import Ingested, IngestLayout, SessionState
from ..streams.conditioning.conditioner import Conditioner
from ..streams.source import Feed

log = logging.getLogger(__name__)


class Bridge:
    """Sends every channel as it comes, so that the service decodes and records what it would have over LSL."""

    def __init__(self, feed: Feed, rig: str | Rig | None, triggers: str | bool) -> None:
        self._feed = feed
        self._conditioner = Conditioner(feed.layout, rig, triggers, check=bool(feed.layout.channels))
        self._names = [channel.name for channel in self._conditioner.layout.channels]
        voltage = np.isin(self._conditioner.kinds, ["eeg", "eog"])
        self._scales = np.where(voltage, self._conditioner.scales, 1)
        self._columns: Sequence[int] = range(len(self._names))
        self._overflowing = False

    def request(self) -> dict[str, Any]:
        """The fields of a session that takes this stream."""
        layout, rig = self._feed.layout, self._conditioner.rig
        ingest = IngestLayout(rate=layout.rate, channels=self._names, name=layout.name, simulated=layout.simulated)
        in_microvolts = {"unit": "uV" if rig.unit or rig.scale else None, "scale": None}
        return {"eeg": Ingested(ingest=ingest), "rig": rig.model_copy(update=in_microvolts)}

    def attach(self, session: SessionState) -> None:
        """Send the channels that the session asks for, in its order."""
        if not self._names:
            return
        if not isinstance(eeg := session.request.eeg, Ingested):
            raise InputError(f"Session {session.id} gets its EEG elsewhere. Leave out --session to open a new one.")
        keys = list(map(electrode, self._names))
        missing = [name for name in eeg.ingest.channels if electrode(name) not in keys]
        if missing or eeg.ingest.rate != self._feed.layout.rate:
            fault = f"lacks {', '.join(missing)}" if missing else f"is not at {eeg.ingest.rate:g} Hz"
            raise InputError(
                f"The stream {fault}, so it does not fit session {session.id}. Leave out --session to open a new one."
            )
        self._columns = [keys.index(electrode(name)) for name in eeg.ingest.channels]

    def run(self, sender: Sender) -> None:
        """Forward EEG and markers until interrupted, or until the service refuses them for good."""
        while (batch := self._feed.pull(1, 0.05)) is not None:
            for notice in batch.notices:
                log.warning("%s", notice.message)
            for marker in batch.markers:
                label = marker.label[: MAX_JSON_MARKER if marker.label.lstrip().startswith("{") else MAX_LABEL]
                # A marker with no usable stamp is sent as very old, so that its trial comes out rejected.
                with self._surviving_errors(sender):
                    sender.mark(label, stamp=marker.stamp if np.isfinite(marker.stamp) else -1e9)
            if (timed := np.isfinite(batch.stamps)).any():
                with self._surviving_errors(sender):
                    sender.push((batch.samples * self._scales)[timed][:, self._columns], batch.stamps[timed])

    @contextmanager
    def _surviving_errors(self, sender: Sender) -> Iterator[None]:
        """A full buffer, or one refused message, must not cost the rest of the session."""
        try:
            yield
            self._overflowing = False
        except BacklogError as error:
            if not self._overflowing:
                log.error("The buffer is full, and EEG and markers are being lost: %s", error)
            self._overflowing = True
        except ServiceError as error:
            if error is sender.problem:
                raise
            log.warning("%s", error)


def check_access(client: Client, url: str) -> None:
    """Make one request, so that a wrong address or token is named before any stream is opened."""
    try:
        client.models()
    except ServiceError as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            raise InputError("The service's token is missing or wrong. Give it with --token or REWP_TOKEN.") from None
        if error.status == HTTPStatus.NOT_FOUND:
            raise InputError(f"{url} is not the address of rewp. Give one like http://lab-server:8420.") from None
        raise


def disconnect(client: Client, session: SessionState, sender: Sender) -> None:
    """Deliver what is left and close the sender. It is no error if the session was stopped meanwhile."""
    try:
        sender.close(0 if sender.problem and sender.problem.status == HTTPStatus.CONFLICT else 10)
    except ServiceError as error:
        if error.status != HTTPStatus.CONFLICT or client.state(session).status != "stopped":
            raise
        log.warning("The session was stopped, so it lacks what came after that.")
