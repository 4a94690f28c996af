"""Plain text is one block, since the text stage keeps line ends and indentation itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from phraseattn.inference.text.blocks import Block, Rendered, TranslatedBlock
from phraseattn.inference.text.formats import Options


@dataclass(frozen=True)
class PlainText:
    blocks: tuple[Block]

    def render(self, translations: Sequence[TranslatedBlock], alignment: bool = False) -> Rendered:
        (translation,) = translations
        return Rendered(translation.text, translation.alignment if alignment else ())


def parse(text: str, options: Options) -> PlainText:
    return PlainText((Block(text),))
