"""One line for each event, on standard error. Users' text never reaches it."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_TEXT_FREE = "phraseattn.inference.decoding"
"""Tensor code sees no strings, so its exceptions' messages are safe to log."""


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, Any] = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        fields = {name: value for name, value in fields.items() if value is not None}
        error = record.exc_info[1] if record.exc_info else None
        trace = _traceback(error, with_message=record.name.startswith(_TEXT_FREE)) if error else ""
        if self._as_json:
            head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
            return json.dumps(head | fields | ({"traceback": trace} if trace else {}))
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        return f"{time} {record.levelname:7} {record.getMessage()}{pairs}\n{trace}".rstrip()


def _traceback(error: BaseException, with_message: bool) -> str:
    """An exception's message can quote the input, as a KeyError does, so it is left out."""
    frames = traceback.format_tb(error.__traceback__) + getattr(error, "worker_frames", [])
    return "".join(frames) + type(error).__qualname__ + (f": {error}" if with_message else "")


def configure_logging(level: str, format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(format == "json" or (format == "auto" and not sys.stderr.isatty())))
    # Parsers and the like quote their input when they complain, so only these few are heard.
    logging.getLogger().handlers = [logging.NullHandler()]
    logging.captureWarnings(True)
    for name, threshold in (("phraseattn", level.upper()), ("uvicorn", "ERROR"), ("asyncio", "WARNING")):
        logger = logging.getLogger(name)
        logger.handlers = [handler]
        logger.setLevel(threshold)
