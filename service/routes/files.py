"""POST /translate/file"""

import base64
import re
from functools import partial
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

import pydantic_core
from fastapi import APIRouter, Request, Response

from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.documents.files import read_file
from phraseattn.inference.languages import language_code
from phraseattn.service.core import WARNINGS_HEADER, Service, service_of, warnings_header
from phraseattn.service.http.errors import Refusal
from phraseattn.service.http.fields import JSON, MULTIPART, media_type, parse_json, read_fields, validate
from phraseattn.service.http.openapi import takes_body
from phraseattn.service.routes.schemas import FileReply, FileRequest, Glossary

router = APIRouter(tags=["Translation"])

_REPLY = {
    "description": "The translated file, or with `reply=json` this object.",
    "content": {"*/*": {"schema": {"type": "string", "format": "binary"}}},
    "headers": {
        WARNINGS_HEADER: {
            "description": "`code=count` for each kind of warning.",
            "schema": {"type": "string"},
        }
    },
}


@router.post(
    "/translate/file",
    summary="Translate a file",
    response_model=FileReply | dict[str, Any] | list[Any],  # the file may be JSON itself
    responses={200: _REPLY},
    openapi_extra=takes_body(FileRequest, MULTIPART, example={"source": "en", "target": "vi"}),
)
async def translate_file(request: Request) -> Response:
    """Text, HTML, Markdown, SRT, WebVTT, gettext, JSON catalogues and DOCX. Nothing is stored."""
    service = service_of(request)
    service.authorize(request)
    if media_type(request) != MULTIPART:
        raise Refusal("malformed", f"The request is not {MULTIPART}; send it as curl -F file=@notes.md does.")
    asked = validate(FileRequest, await read_fields(request, FileRequest))
    # Its text is not known before it is unpacked and parsed, so a file counts a token for each byte.
    tokens = len(asked.file.content) + 1
    return await service.dispatcher.run(request, tokens, partial(_translate, service, request, asked))


def _translate(
    service: Service, request: Request, asked: FileRequest, cancellation: Cancellation
) -> Response:
    glossary = validate(Glossary, {"glossary": parse_json(asked.glossary.encode(), "The glossary")}).glossary
    service.check_search(asked.beam_size, 0, glossary)
    name, content = _safe_name(asked.file.name), asked.file.content
    limit = service.settings.max_unpacked_bytes
    run = partial(service.text_work, cancellation, limit if content.startswith(b"PK") else len(content))
    file = run(read_file, content, name, format=asked.format, encoding=asked.encoding, max_unpacked=limit)
    service.check_size(file.characters, "characters", "max_characters")
    options = asked.model_dump(include={"source", "target", "beam_size", "model"})
    results = service.translate(
        request,
        file.texts,
        file.characters,
        format=file.format,
        glossary=glossary,
        cancellation=cancellation,
        **options,
    )
    translated = run(file.write, [result.text for result in results])
    warnings = [warning for result in results for warning in result.warnings]
    name = _with_language(name, asked.target)
    if asked.reply == "json":
        reply = {"name": name, "media_type": file.media_type, "content": base64.b64encode(translated)}
        return Response(pydantic_core.to_json(reply | {"warnings": warnings}), media_type=JSON)
    plain, quoted = re.sub(r"[^\w .-]", "_", name, flags=re.ASCII), quote(name, safe="")
    headers = {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quoted}",
        "Content-Security-Policy": "sandbox",  # an HTML file's scripts must never run as this server's
    }
    return Response(translated, headers=headers | warnings_header(results), media_type=file.media_type)


def _safe_name(name: str) -> str:
    """The last part of a path of either kind, short and printable. It only ever goes back to the client."""
    printable = "".join(character for character in name[-1000:] if character.isprintable())
    return PureWindowsPath(printable).name[-120:]


def _with_language(name: str, target: str) -> str:
    path = PureWindowsPath(name)
    return f"{path.stem.lstrip('.') or 'translation'}.{language_code(target)}{path.suffix}"
