"""Two things that uvicorn's connections lack: a deadline for a request's head, and replies in one write."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.h11_impl import H11Protocol


class Connection(H11Protocol):
    """On h11, because httptools puts no bound on a head, and drops the body of a request that offers an
    upgrade to HTTP/2, as Java's client does.
    """

    def __init__(self, *args: Any, head_seconds: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._head_seconds = head_seconds
        self._head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast(asyncio.Transport, _JoinedWrites(transport)))
        self._watch_head()

    def handle_events(self) -> None:
        super().handle_events()
        # uvicorn's own timer runs only from a reply to the next byte.
        if (self.cycle is None or self.cycle.response_complete) and not self.timeout_keep_alive_task:
            self._watch_head()
        else:
            self._stop_watching()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def _watch_head(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(self._head_seconds, self.transport.close)

    def _stop_watching(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None


class _JoinedWrites:
    """Joins what is written in one turn of the event loop.

    uvicorn writes a reply's head and body apart. If the process died between the two, a proxy could not
    repeat the request.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held: list[bytes] = []

    def write(self, data: bytes) -> None:
        if not self._held:
            asyncio.get_running_loop().call_soon(self._flush)
        self._held.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, []
        if held and not self._transport.is_closing():
            self._transport.write(b"".join(held))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
