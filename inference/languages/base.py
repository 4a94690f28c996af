"""What the text stage knows about a language. The defaults come from Unicode's CLDR, through Babel."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from phraseattn.inference.mapped import Mapped

if TYPE_CHECKING:
    from phraseattn.inference.tokenizer import Tokenizer

Name = tuple[int, int, str | None]
"""The start and end of a name, and what the target calls it; None if it stays as written."""

UNSPACED_LETTERS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""For a character class: the scripts that put no space between words."""
_UNSPACED_SCRIPTS = ("Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Profile:
    """A language of which no more is known than its code. A subclass adds one language's own facts."""

    accented_letters: frozenset[str] = frozenset()
    """Letters that a model of this language has read, even where it has no piece for one."""
    is_ascii = False
    """Whether only foreign words have accents."""
    capitalises_nouns = False
    has_title_case_labels = False
    """Whether its interfaces write labels such as `Save As`."""
    minor_words: frozenset[str] = frozenset()
    """Words that a heading in title case leaves in lower case."""
    capital_words: frozenset[str] = frozenset()
    """Ordinary words that always have a capital."""
    stressed_words: frozenset[str] = frozenset()
    """Short words whose capitals are stress. Others of their length, such as US and WHO, are acronyms."""
    translated_acronyms: frozenset[str] = frozenset()
    abbreviations: frozenset[str] = frozenset()
    """Those that a name or a number follows, so that their full stop ends no sentence and no list marker."""
    negators: frozenset[str] = frozenset()
    """Words that reverse a sentence's meaning, which a review weighs one by one."""
    conjunctions: frozenset[str] = frozenset()
    coordinators: frozenset[str] = frozenset()
    subjects: frozenset[str] = frozenset()
    """A clause begins where one of these follows a coordinator."""
    labels = words("version ver. v.")
    """Words after which a number is a name, as in `version 2.10`."""
    magnitudes: frozenset[str] = frozenset()
    """Words before which a number is an amount, whatever stands before it."""
    function_words: frozenset[str] = frozenset()
    """Words before which a number counts nothing."""
    small_numbers = ""
    """From zero up, a pattern for the words that may stand for each number."""
    number_words = ""
    """A pattern for the words that a translation may rightly give in digits."""
    one_is_article = False
    stage_directions: frozenset[str] = frozenset()
    """Parts of what subtitles say of applause, laughter and music."""

    def __init__(self, code: str) -> None:
        self.code = code

    @functools.cached_property
    def is_spaced(self) -> bool:
        """Whether it puts spaces between words."""
        from babel.core import get_global

        likely = get_global("likely_subtags").get(self.code, "")
        return not any(script in likely for script in _UNSPACED_SCRIPTS)

    @functools.cached_property
    def separators(self) -> tuple[str, str] | None:
        """Of thousands and of decimals. Without them, numbers stay as they are written."""
        from babel import Locale, UnknownLocaleError

        try:
            symbols = Locale.parse(self.code).number_symbols["latn"]
        except (UnknownLocaleError, ValueError, KeyError):
            return None
        return symbols["group"], symbols["decimal"]

    def plurals(self, term: str) -> list[str]:
        """How a glossary's term may be written in the plural."""
        return []

    def recognises(self, text: str, share: float) -> bool:
        """Whether the letters of this share of the words show that a text is in this language."""
        return False

    def respell(self, text: Mapped, tokenizer: "Tokenizer | None" = None) -> Mapped:
        """Gives a word that has two spellings the one that the model knows best, or else a fixed one."""
        return text

    def find_names(self, text: str, target: "Profile") -> Iterator[Name]:
        """In a text of this language, the names that a model would translate word by word."""
        return iter(())

    def find_names_abroad(self, text: str, source: "Profile") -> Iterator[Name]:
        """This language's names in a text that is to be translated into it."""
        return iter(())

    def miscopied_names(
        self, source: str, output: str, is_source: bool, tokenizer: "Tokenizer"
    ) -> dict[str, str]:
        """Words of the output that garble a name of the source, each with that name."""
        return {}
