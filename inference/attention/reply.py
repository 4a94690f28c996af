"""Attention maps as JSON."""

from typing import Any

import numpy

from phraseattn.inference.attention.display import COLOURS, Display, select
from phraseattn.inference.attention.labels import spelling
from phraseattn.inference.attention.maps import AlignmentMap, AttentionMaps, PhraseMap

_FIELDS = {
    "phrase": ("phrases", "weights", "gate", "ppc"),
    "alignment": ("translation", "target_tokens", "weights"),
    "ppc": ("phrases", "ppc"),
    "gate": ("gate",),
}
_COLOURS = [f"#{bytes(colour).hex()}" for colour in COLOURS]


def to_json(maps: AttentionMaps, layer: int | None = None, iteration: int | None = None) -> dict[str, Any]:
    maps, displays = select(maps, layer, iteration)
    reply: dict[str, Any] = {"model": maps.model, "kind": maps.kind}
    if maps.layers:
        reply["layers"] = list(maps.layers)
    if maps.iterations:
        reply |= {"iterations": list(maps.iterations), "weights_from": maps.weights_from}
    sentences = [_sentence(maps.kind, *each) for each in zip(maps.sentences, displays, strict=True)]
    return reply | {"colours": [*_COLOURS], "sentences": sentences}


def _sentence(kind: str, sentence: PhraseMap | AlignmentMap, display: Display) -> dict[str, Any]:
    reply = {name: getattr(sentence, name) for name in ("text", "span", "tokens", *_FIELDS[kind])}
    for name, value in reply.items():
        if isinstance(value, numpy.ndarray):
            reply[name] = value.astype(float).round(6).tolist()
        elif name == "phrases":
            reply[name] = [dict(vars(phrase)) for phrase in value]
    shown = vars(display) | {"bounds": display.bounds.tolist(), "spelling": spelling(sentence.tokens)}
    return reply | {"span": list(sentence.span), "display": shown}
