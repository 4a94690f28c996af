"""What DeepL's routes share: how the key travels, and the options of texts and documents alike."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field
from starlette.requests import Request

from phraseattn.service.core import service_of
from phraseattn.service.entries import with_stored
from phraseattn.service.http.errors import Refusal
from phraseattn.service.http.fields import one_of, read_fields, validate
from phraseattn.service.http.keys import header_key
from phraseattn.service.routes.schemas import Id, Target

NO_STYLE = "This server follows no style rules or instructions; use a glossary instead."
_HOW = "the header 'Authorization: DeepL-Auth-Key KEY'"

CommaSeparated = BeforeValidator(
    lambda text: text.replace(",", " ").split() if isinstance(text, str) else text
)


class DeepLKey(BaseModel):
    auth_key: str | None = Field(None, description="An API key, as older clients send it.")


class DeepLOptions(DeepLKey, extra="allow"):
    source_lang: str = Field("", max_length=64, description="A language code. By default it is detected.")
    target_lang: Target
    formality: Annotated[str, one_of(("default", "prefer_more", "prefer_less", "more", "less"))] = "default"
    glossary_id: Id = None
    glossary_ids: Annotated[list[str], Field(max_length=5), CommaSeparated] = Field(
        [], description="Up to five glossaries' ids. The first that has a term decides."
    )
    translation_memory_id: Id = None


Asked = TypeVar("Asked", bound=BaseModel)


async def read_keyed_fields(request: Request, schema: type[BaseModel], max_texts: int = 0) -> dict[str, Any]:
    """A key in the header is checked before the body is read. A GET's fields may be in a form body."""
    service = service_of(request)
    if in_header := header_key(request.headers.get("authorization")):
        service.identify(request, how=_HOW)
    fields = await read_fields(request, schema, max_texts)
    if not in_header:
        service.identify(request, validate(DeepLKey, {"auth_key": fields.get("auth_key")}).auth_key, _HOW)
    return fields


async def read(request: Request, schema: type[Asked]) -> Asked:
    return validate(schema, await read_keyed_fields(request, schema))


async def translator_options(request: Request, asked: DeepLOptions) -> dict[str, Any]:
    if any((asked.model_extra or {}).get(name) for name in ("style_id", "custom_instructions")):
        raise Refusal("invalid", NO_STYLE)
    if asked.formality in ("more", "less"):
        raise Refusal(
            "invalid",
            f"The models cannot choose a formality; send prefer_{asked.formality}, "
            "or fix forms of address with a glossary.",
        )
    options = {"source": asked.source_lang or "auto", "target": asked.target_lang}
    glossary_ids = [asked.glossary_id, *asked.glossary_ids]
    return await with_stored(request, options, glossary_ids, asked.translation_memory_id)
