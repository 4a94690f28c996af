"""The plural forms that a language needs, from the Unicode CLDR."""

import functools

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import get_plural

CATEGORIES = ("zero", "one", "two", "few", "many", "other")


@functools.lru_cache(256)
def plural_forms(language: str, ordinal: bool = False) -> dict[str, str]:
    """Each category but `other`, with a digit that belongs to it or, if none does, nothing."""
    try:
        locale = Locale.parse(language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return {}
    if not ordinal and get_plural(locale).num_plurals == 1:
        return {}  # the CLDR gives Vietnamese a `one`, which would only repeat `other`
    rule = locale.ordinal_form if ordinal else locale.plural_form
    digits = {rule(int(digit)): digit for digit in "0987654321"}
    return {name: "" if ordinal else digits.get(name, "") for name in CATEGORIES[:-1] if name in rule.tags}
