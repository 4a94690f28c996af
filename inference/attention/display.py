"""How a sentence's map is shown: its labels, its layer and its colours.

Pictures are drawn from this, and the JSON hands it to the web page, so the two cannot differ.
"""

from dataclasses import dataclass

import numpy

from phraseattn.inference.attention import labels
from phraseattn.inference.attention.maps import AlignmentMap, AttentionMaps, PhraseMap

_BLUES, _REDS = 8, 24
COLOURS = [
    *((63, 105, 220, round(128 * step / _BLUES)) for step in range(_BLUES, 0, -1)),
    *((222, 52, 40, round(255 * step / _REDS)) for step in range(_REDS + 1)),
]
"""From blue through clear to red, as RGBA. They are translucent, and so suit a light page and a dark one."""


@dataclass(frozen=True)
class Display:
    rows: list[str]
    columns: list[str]
    even: float
    """The weight that has no colour: each column's share if all were equal."""
    layer: int | None = None
    """For the kind `phrase`, the layer that is shown unless another is chosen."""

    @property
    def bounds(self) -> numpy.ndarray:
        """The weight at which each of `COLOURS` begins. The steps are finest just above the even share."""
        below = 1 - ((numpy.arange(_BLUES, 0, -1) - 0.5) / _BLUES) ** 0.8
        above = ((numpy.arange(_REDS) + 0.5) / _REDS) ** 1.7
        return numpy.concatenate([[0], self.even * below, self.even + (1 - self.even) * above]).round(4)

    def shades(self, weights: numpy.ndarray) -> numpy.ndarray:
        """Indices into `COLOURS`."""
        return numpy.digitize(numpy.nan_to_num(weights), self.bounds[1:])


def select(
    maps: AttentionMaps, layer: int | None, iteration: int | None
) -> tuple[AttentionMaps, list[Display]]:
    """The chosen part of the maps, and each sentence's display, whose layer is the same for any iteration."""
    maps = maps.select(layer)
    return maps.select(None, iteration), [_display(maps, sentence) for sentence in maps.sentences]


def _display(maps: AttentionMaps, sentence: PhraseMap | AlignmentMap) -> Display:
    tokens = labels.token_labels(sentence.tokens)
    if isinstance(sentence, AlignmentMap):
        return Display(labels.token_labels(sentence.target_tokens), tokens, 1 / max(len(tokens), 2))
    if maps.kind == "gate":
        return Display(tokens, [f"Layer {number}" for number in maps.layers], 0.5)
    phrases = labels.phrase_labels(sentence.tokens, sentence.phrases)
    if sentence.weights is None:  # PPC's weights are shared out within a phrase
        return Display(tokens, phrases, 1 / max(sentence.phrases[0].end, 2))
    return Display(tokens, phrases, 1 / max(len(phrases), 2), maps.layers[_most_telling(sentence.weights)])


def _most_telling(weights: numpy.ndarray) -> int:
    """The layer with the most mutual information of token and phrase, since in many one phrase takes all."""
    shares = weights[:, -1, : max(weights.shape[2] - 1, 1)]  # [layers, tokens but the end mark, phrases]
    information = _entropy(shares.mean(1)) - _entropy(shares).mean(1)
    return int(numpy.nan_to_num(information).round(4).argmax())


def _entropy(shares: numpy.ndarray) -> numpy.ndarray:
    return -(shares * numpy.log(shares.clip(1e-9))).sum(-1)
