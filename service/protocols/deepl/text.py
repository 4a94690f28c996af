"""DeepL's routes, under /v2/ and /v3/."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Annotated, NoReturn, TypeVar

from fastapi import APIRouter, Request
from pydantic import BaseModel, BeforeValidator, Field
from starlette.responses import JSONResponse, Response

from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.documents import TagPolicy, get_format
from phraseattn.inference.languages import language_name
from phraseattn.service.core import Service, service_of, warnings_header
from phraseattn.service.http.errors import Refusal
from phraseattn.service.http.fields import FORM, JSON, one_of, read_fields, validate
from phraseattn.service.http.openapi import NEEDS_KEY, takes_body, takes_query
from phraseattn.service.protocols.rewriting import rewrite
from phraseattn.service.routes.schemas import Target, Texts

router = APIRouter(tags=["DeepL"])

_HOW = "the header 'Authorization: DeepL-Auth-Key KEY'"
_VARIANTS = {
    "en": {"EN-GB": "British", "EN-US": "American"},
    "pt": {"PT-BR": "Brazilian", "PT-PT": "European"},
}
"""Clients refuse to send these languages as targets without a region."""
_NO_LIMIT = 10**12
"""Clients read a limit of 0 as exhausted."""

_GLOSSARY = "This server stores no glossaries; send the terms as the glossary of POST /translate."
_STYLE = "This server follows no style rules or instructions; POST /translate takes a glossary instead."
_MEMORY = "This server stores no translation memories; POST /translate takes a glossary instead."
_DOCUMENT = "This server stores no documents; POST /translate/file answers with the file itself."
_REFUSED_FIELDS = {
    "glossary_id": _GLOSSARY,
    "glossary_ids": _GLOSSARY,
    "style_id": _STYLE,
    "custom_instructions": _STYLE,
    "translation_memory_id": _MEMORY,
}
_REFUSED_ROUTES = {
    "glossaries": _GLOSSARY,
    "glossary-language-pairs": _GLOSSARY,
    "document": _DOCUMENT,
    "style_rules": _STYLE,
    "translation_memories": _MEMORY,
}

Tags = Annotated[
    list[Annotated[str, Field(pattern=r"^[\w:.-]{1,100}$")]],
    BeforeValidator(lambda tags: tags.replace(",", " ").split() if isinstance(tags, str) else tags),
    Field(max_length=200, description="A list of up to 200 tag names."),
]


class DeepLKey(BaseModel):
    auth_key: str | None = Field(None, description="An API key, as older clients send it.")


class DeepLTranslateRequest(DeepLKey, extra="allow"):
    text: Texts = Field(description="A list of texts.")
    source_lang: str = Field("", max_length=64, description="A language code. By default it is detected.")
    target_lang: Target
    split_sentences: Annotated[
        str,
        one_of(("0", "1", "nonewlines")),
        BeforeValidator(lambda value: str(int(value)) if isinstance(value, int) else value),
    ] = "1"
    formality: Annotated[str, one_of(("default", "prefer_more", "prefer_less", "more", "less"))] = "default"
    model_type: Annotated[
        str | None, one_of(("quality_optimized", "prefer_quality_optimized", "latency_optimized"))
    ] = None
    tag_handling: Annotated[str | None, one_of(("html", "xml"))] = None
    outline_detection: bool = Field(True, description="True or false.")
    ignore_tags: Tags = []
    splitting_tags: Tags = []
    non_splitting_tags: Tags = []


class DeepLLanguagesRequest(DeepLKey):
    type: Annotated[str, one_of(("source", "target"))] = "source"


class DeepLResourceRequest(DeepLKey):
    resource: str = Field(
        "translate_text", description="A resource's name; only translate_text has languages."
    )


class DeepLTranslation(BaseModel):
    text: str
    detected_source_language: str
    billed_characters: int
    model_type_used: str | None = None


class DeepLTranslations(BaseModel):
    translations: list[DeepLTranslation]


class DeepLLanguage(BaseModel):
    language: str
    name: str
    supports_formality: bool | None = None


class DeepLResourceLanguage(BaseModel):
    lang: str
    name: str
    usable_as_source: bool
    usable_as_target: bool


class DeepLUsage(BaseModel):
    character_count: int = Field(description="What this key has sent to this replica since it started.")
    character_limit: int


Asked = TypeVar("Asked", bound=DeepLKey)
_EXAMPLE = {"text": ["I want to show you something new."], "source_lang": "EN", "target_lang": "VI"}


@router.post(
    "/v2/translate",
    summary="Translate texts",
    response_model=DeepLTranslations,
    openapi_extra=takes_body(DeepLTranslateRequest, JSON, FORM, example=_EXAMPLE),
)
async def deepl_translate(request: Request) -> Response:
    service = service_of(request)
    if in_header := "authorization" in request.headers:
        service.authorize(request, how=_HOW)
    fields = await read_fields(request, DeepLTranslateRequest, service.settings.max_texts)
    if not in_header:
        service.authorize(request, key=validate(DeepLKey, fields).auth_key, how=_HOW)
    asked = validate(DeepLTranslateRequest, fields)
    _refuse_what_cannot_be_honoured(asked)
    texts = [asked.text] if isinstance(asked.text, str) else asked.text
    tokens, characters = service.check_texts(texts), sum(map(len, texts))
    policy = TagPolicy.of(
        asked.ignore_tags, asked.splitting_tags, asked.non_splitting_tags, asked.outline_detection
    )
    format = dataclasses.replace(get_format(asked.tag_handling or "text"), policy=policy)
    joins_lines = not asked.tag_handling and asked.split_sentences != "1"
    used = {"model_type_used": asked.model_type.removeprefix("prefer_")} if asked.model_type else {}

    def work(cancellation: Cancellation) -> Response:
        rewritten = service.text_work(cancellation, characters, rewrite, texts, joins_lines)
        results = service.translate(
            request,
            [item.text for item in rewritten],
            characters,
            source=asked.source_lang or "auto",
            target=asked.target_lang,
            format=format,
            split_sentences=asked.split_sentences != "0",
            cancellation=cancellation,
        )
        translations = [
            {"text": item.restore(result.text), "detected_source_language": result.source.upper()}
            | {"billed_characters": len(text), **used}
            for text, item, result in zip(texts, rewritten, results, strict=True)
        ]
        return JSONResponse({"translations": translations}, headers=warnings_header(results))

    return await service.dispatcher.run(request, tokens, work)


@router.post("/v2/languages", include_in_schema=False, response_model_exclude_none=True)
@router.get(
    "/v2/languages",
    summary="List the source or the target languages",
    response_model_exclude_none=True,
    openapi_extra=takes_query(DeepLLanguagesRequest),
)
async def deepl_languages(request: Request) -> list[DeepLLanguage]:
    as_target = (await _read(request, DeepLLanguagesRequest)).type == "target"
    return [
        DeepLLanguage(
            language=entry.lang.upper(), name=entry.name, supports_formality=False if as_target else None
        )
        for entry in _languages(service_of(request))
        if (entry.usable_as_target if as_target else entry.usable_as_source)
    ]


@router.get("/v3/languages", summary="List the languages", openapi_extra=takes_query(DeepLResourceRequest))
async def deepl_resource_languages(request: Request) -> list[DeepLResourceLanguage]:
    asked = await _read(request, DeepLResourceRequest)
    return list(_languages(service_of(request))) if asked.resource == "translate_text" else []


@router.post("/v2/usage", include_in_schema=False)
@router.get("/v2/usage", summary="Count the characters translated", openapi_extra=NEEDS_KEY)
async def deepl_usage(request: Request) -> DeepLUsage:
    await _read(request, DeepLKey)
    return DeepLUsage(character_count=request.state.account.characters, character_limit=_NO_LIMIT)


async def deepl_refused(request: Request) -> NoReturn:
    """400, because clients take a 404 here for one glossary that is missing, and retry a 501."""
    raise Refusal("invalid", _REFUSED_ROUTES[request.scope["path"].split("/")[2]])


for _version, _name in itertools.product(("v2", "v3"), _REFUSED_ROUTES):
    for _rest in ("", "/{rest:path}"):
        router.add_api_route(
            f"/{_version}/{_name}{_rest}",
            deepl_refused,
            methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            include_in_schema=False,
            response_model=None,
        )


async def _read(request: Request, schema: type[Asked]) -> Asked:
    """The Python client puts a GET's fields in a form body."""
    asked = validate(schema, await read_fields(request, schema))
    service_of(request).identify(request, asked.auth_key, _HOW)
    return asked


def _refuse_what_cannot_be_honoured(asked: DeepLTranslateRequest) -> None:
    for name, detail in _REFUSED_FIELDS.items():
        if (asked.model_extra or {}).get(name):
            raise Refusal("invalid", detail)
    if asked.formality in ("more", "less"):
        raise Refusal(
            "invalid",
            f"The models cannot choose a formality; send prefer_{asked.formality}, "
            "or fix forms of address with the glossary of POST /translate.",
        )


def _languages(service: Service) -> Iterator[DeepLResourceLanguage]:
    reached = {target for targets in service.targets.values() for target in targets}
    for code, targets in service.targets.items():
        name, variants = language_name(code), _VARIANTS.get(code, {}) if code in reached else {}
        as_target = code in reached and not variants
        yield DeepLResourceLanguage(
            lang=code, name=name, usable_as_source=bool(targets), usable_as_target=as_target
        )
        for variant, region in variants.items():
            yield DeepLResourceLanguage(
                lang=code + variant[2:],
                name=f"{name} ({region})",
                usable_as_source=False,
                usable_as_target=True,
            )
