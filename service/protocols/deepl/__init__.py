"""DeepL's routes, under /v2/ and /v3/."""

from phraseattn.service.protocols.deepl import documents, glossaries, text

routers = (text.router, glossaries.router, documents.router)
