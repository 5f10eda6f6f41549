"""The client for code without asyncio: `AsyncClient`, run on a thread of its own."""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from ..schema.events import Event
from .asynchronous import AsyncClient
from .clock import ClockOffset
from .errors import ServiceError
from .references import File, Ref
from .sender import AsyncSender

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner")


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="rewp-client", daemon=True).start()
    return loop


class _BlockingWrapper(Generic[Inner]):
    def __init__(self, inner: Inner, loop: asyncio.AbstractEventLoop) -> None:
        self._inner, self._loop = inner, loop

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while not future.done():
                wait([future], timeout=0.2)  # On Windows, a wait with no end ignores Ctrl-C.
            return future.result()
        finally:
            future.cancel()


def _blocking(method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: _BlockingWrapper[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(method(self._inner, *args, **kwargs))

    return call


class Sender(_BlockingWrapper[AsyncSender]):
    """Delivers in order and exactly once, through outages. `push` and `mark` never wait, so they suit a frame loop."""

    def __init__(self, inner: AsyncSender, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(inner, loop)
        self.push, self.mark = inner.push, inner.mark

    flush = _blocking(AsyncSender.flush)
    close = _blocking(AsyncSender.close)

    @property
    def problem(self) -> ServiceError | None:
        """Why nothing is being delivered now. None while all is well."""
        return self._inner.problem

    @property
    def clock(self) -> ClockOffset:
        """The `offset` to the service's clock, and its `uncertainty`, in seconds."""
        return self._inner.clock

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._run(self._inner.__aexit__(kind))


class Client(_BlockingWrapper[AsyncClient]):
    """A connection to `rewp serve`, with the settings and calls of `AsyncClient`."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8420",
        token: str | None = None,
        *,
        cafile: File | None = None,
        patience: float = 600,
    ) -> None:
        super().__init__(AsyncClient(url, token, cafile=cafile, patience=patience), _loop())

    close = _blocking(AsyncClient.close)
    streams = _blocking(AsyncClient.streams)
    open = _blocking(AsyncClient.open)
    sessions = _blocking(AsyncClient.sessions)
    state = _blocking(AsyncClient.state)
    pause = _blocking(AsyncClient.pause)
    resume = _blocking(AsyncClient.resume)
    note = _blocking(AsyncClient.note)
    stop = _blocking(AsyncClient.stop)
    carry_on = _blocking(AsyncClient.carry_on)
    decode = _blocking(AsyncClient.decode)
    map_markers = _blocking(AsyncClient.map_markers)
    delete = _blocking(AsyncClient.delete)
    mark = _blocking(AsyncClient.mark)
    next = _blocking(AsyncClient.next)
    evidence = _blocking(AsyncClient.evidence)
    trials = _blocking(AsyncClient.trials)
    knowledge = _blocking(AsyncClient.knowledge)
    averages = _blocking(AsyncClient.averages)
    download = _blocking(AsyncClient.download)
    upload = _blocking(AsyncClient.upload)
    models = _blocking(AsyncClient.models)
    upload_model = _blocking(AsyncClient.upload_model)
    download_model = _blocking(AsyncClient.download_model)
    calibrate = _blocking(AsyncClient.calibrate)
    report = _blocking(AsyncClient.report)
    use_model = _blocking(AsyncClient.use_model)
    use_marker_stream = _blocking(AsyncClient.use_marker_stream)
    steering = _blocking(AsyncClient.steering)
    task_token = _blocking(AsyncClient.task_token)
    log = _blocking(AsyncClient.log)
    plugins = _blocking(AsyncClient.plugins)
    uploads = _blocking(AsyncClient.uploads)
    change_upload = _blocking(AsyncClient.change_upload)
    delete_upload = _blocking(AsyncClient.delete_upload)
    delete_model = _blocking(AsyncClient.delete_model)
    export = _blocking(AsyncClient.export)
    setups = _blocking(AsyncClient.setups)
    save_setup = _blocking(AsyncClient.save_setup)
    export_setup = _blocking(AsyncClient.export_setup)
    import_setup = _blocking(AsyncClient.import_setup)
    delete_setup = _blocking(AsyncClient.delete_setup)
    participants = _blocking(AsyncClient.participants)
    participant = _blocking(AsyncClient.participant)
    delete_participant = _blocking(AsyncClient.delete_participant)

    def sender(self, session: Ref, clock: Callable[[], float] = time.perf_counter, limit: int = 256 << 20) -> Sender:
        """Connect to send markers and EEG stamped by `clock`. In an outage, up to `limit` bytes are kept."""
        return Sender(self._run(self._inner.sender(session, clock, limit)), self._loop)

    def events(self, session: Ref, after: int = 0, epochs: bool = False) -> Iterator[Event]:
        """Every event after `seq` = `after`, in order and once, until the session ends."""
        events = self._inner.events(session, after, epochs)

        async def step() -> Event | None:
            return await anext(events, None)

        # If the caller leaves early, the loop closes the generator, and its socket, once it is dropped.
        while event := self._run(step()):
            yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
