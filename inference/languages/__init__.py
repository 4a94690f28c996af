"""Language codes and names."""

import functools
import re

from phraseattn.model.errors import InputError

UNSPACED = frozenset(("zh", "ja", "th", "lo", "km", "my", "yue"))
"""Languages that put no space between words."""

_OLD_CODES = {"iw": "he", "jw": "jv", "in": "id", "nb": "no"}


def language_code(code: str) -> str:
    """The code without its case and region: `EN-us` is `en`."""
    match = isinstance(code, str) and re.fullmatch(r"([a-z]{2,3})([-_][a-z0-9]{1,8})*", code.strip().lower())
    if not match:
        raise InputError(f"{str(code)[:40]!r} is not a language code; give one such as en or vi.")
    return match[1]


def detected_code(code: str) -> str:
    """Today's code for one that the detector gives."""
    code = code.partition("-")[0]
    return _OLD_CODES.get(code, code)


def language_name(code: str) -> str:
    """The English name, or the code itself where none is known."""
    return _names().get(detected_code(code), code)


@functools.cache
def _names() -> dict[str, str]:
    import pycld2

    names = {detected_code(code): name.replace("_", " ").title() for name, code in pycld2.LANGUAGES}
    return names | {"zh": "Chinese"}
