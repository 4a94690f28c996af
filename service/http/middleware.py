"""What holds on every route: a request id, a bounded body, errors in the protocol's shape, a log line."""

import asyncio
import logging
import re
import secrets
import time
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phraseattn.service.http.errors import Refusal, as_refusal, error_response
from phraseattn.service.logs import request_id
from phraseattn.service.metrics import Metrics
from phraseattn.service.settings import Settings

logger = logging.getLogger(__name__)

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
QUIET_ROUTES = ("/health/live", "/health/ready", "/metrics", "/static")
SMALL_BODY_BYTES = 2**16
FULL_BODIES_AT_ONCE = 16
LINGER_SECONDS = 5


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self.app, self.settings, self.metrics = app, settings, metrics
        self.held_bytes = 0
        """Of the bodies of all requests in progress."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, path = time.monotonic(), scope["path"]
        exchange = _Exchange(self, Headers(scope=scope), receive, send)
        request_id.set(exchange.id)
        notes = scope.setdefault("state", {})["notes"] = {}
        try:
            exchange.check_size(exchange.declared_bytes)
            await self.app(scope, exchange.receive, exchange.send)
        except Exception as error:
            refusal = as_refusal(error)
            if refusal is None:
                logger.exception("A request failed")
                refusal = Refusal(
                    "internal", f"The server failed; give its operator the request id {exchange.id}."
                )
            notes["error"] = refusal.code
            self.metrics.count_refusal(refusal.code)
            if exchange.status is None:
                await error_response(path, refusal)(scope, exchange.receive, exchange.send)
        finally:
            self.held_bytes -= exchange.read_bytes
        # A path or a method is the client's text too, so only known ones are recorded.
        route = "/static" if path.startswith("/static/") else getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        seconds = time.monotonic() - started
        self.metrics.count_request(route, method, exchange.status or 500, seconds)
        fields = {"method": method, "route": route, "status": exchange.status, "seconds": round(seconds, 4)}
        level = logging.DEBUG if route in QUIET_ROUTES else logging.INFO
        logger.log(level, "Request", extra={"fields": fields | notes})
        return await exchange.finish()


class _Exchange:
    """One request's two streams."""

    def __init__(self, guard: Guard, headers: Headers, receive: Receive, send: Send) -> None:
        self._guard, self._settings, self._receive, self._send = guard, guard.settings, receive, send
        given = headers.get("x-request-id", "")
        self.id = given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else secrets.token_hex(8)
        self.status: int | None = None
        self.declared_bytes = int(headers.get("content-length", 0))
        self.read_bytes = 0
        self._unread = self.declared_bytes > 0 or "transfer-encoding" in headers
        self._lingering = False

    def check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_body_bytes):
            raise Refusal(
                "too_large",
                f"The request body is over the limit of {limit:,} bytes (max_body_bytes); send it in parts.",
            )

    async def receive(self) -> Message:
        if not self._unread:
            return await self._receive()
        seconds = self._settings.body_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                message = await self._next()
        except TimeoutError:
            raise Refusal("slow_body", f"The request body paused for {seconds:g} s; send it again.") from None
        if message["type"] == "http.disconnect":
            raise Refusal("client_left", "The client left while it sent the request.")
        self.read_bytes += len(message["body"])
        self._guard.held_bytes += len(message["body"])
        self.check_size(self.read_bytes)
        budget = FULL_BODIES_AT_ONCE * self._settings.max_body_bytes
        if self.read_bytes > SMALL_BODY_BYTES and self._guard.held_bytes > budget:
            raise Refusal("queue_full", "The server holds too many large requests; try again in a moment.")
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            headers = MutableHeaders(scope=message)
            headers["X-Request-ID"] = self.id
            headers["X-Content-Type-Options"] = "nosniff"
            if self._unread and self.status in (408, 413):
                headers["Connection"] = "close"
        elif self._unread and not message.get("more_body"):
            self._lingering, message = True, {**message, "more_body": True}
        await self._send(message)

    async def finish(self) -> None:
        """Closing on a client that is still sending resets the connection, and it never sees the reply."""
        if self._lingering:
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER_SECONDS):
                    while self._unread:
                        await self._next()
            await self._send({"type": "http.response.body", "body": b""})

    async def _next(self) -> Message:
        message = await self._receive()
        self._unread = message.get("more_body", False)
        return message
