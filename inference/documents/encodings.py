"""The encoding that a document declares for itself."""

import re

from phraseattn.model.encoding import EncodingError, codec_name, decode

_DECLARATIONS = {
    "html": r"""(?i)(?:<meta\s[^<>]*?charset|<\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)""",
    "word-part": r"""<\?xml\s[^<>]*?encoding\s*=\s*["']([\w:.-]+)""",
    "po": r'(?m)^(?:msgstr )?"Content-Type:[^"\n]*?charset=([\w:.-]+)',
}
_HEAD = 65_536


def decode_document(content: bytes, format: str, encoding: str | None) -> str:
    """The text, in which any declaration of the encoding says UTF-8, as that is what will be written."""
    pattern = re.compile(_DECLARATIONS.get(format, "(?!)"))
    try:
        text = decode(content, encoding)  # first, as an editor that saves UTF-8 leaves the old declaration
    except EncodingError:
        declared = pattern.search(content[:_HEAD].decode("latin-1"))
        if encoding or b"\0" in content or not declared or not (name := codec_name(declared[1])):
            raise
        as_browsers_do = format == "html" and name in ("iso8859-1", "ascii")
        text = decode(content, "cp1252" if as_browsers_do else name)
    for declared in reversed(list(pattern.finditer(text, 0, _HEAD))[:2]):
        if codec_name(declared[1]) not in (None, "utf-8"):
            text = text[: declared.start(1)] + "UTF-8" + text[declared.end(1) :]
    return text
