"""Triton: the phrase block's own operations. `model/networks/phrases.py` has the equations."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def _phrase_size(length: tensor) -> tensor:
    return tl.maximum(tl.minimum(length // 6, 8), 3)


@triton.jit
def _phrase(
    sentence: tensor, first: tensor, length: tensor, span: tensor, width: tensor, features: tensor
) -> tuple[tensor, tensor]:
    """The places [8, FEATURES] of the phrase that begins at token `first`, and which tokens it has."""
    members = tl.arange(0, 8)[:, None]
    places = (sentence * span + first + members) * width + features[None, :]
    return places, (members < _phrase_size(length)) & (first + members < length)


@triton.jit(do_not_specialize=["span"])
def phrase_means(
    d: tensor, lengths: tensor, out: tensor, span: tensor, width: tensor, FEATURES: constexpr
) -> None:
    row, features = tl.program_id(0), tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    sentence, token = row // span, row % span
    length = tl.load(lengths + sentence)
    places, present = _phrase(sentence, token - token % _phrase_size(length), length, span, width, features)
    values = tl.load(d + places, present & (features < width)[None, :], 0.0).to(tl.float32)
    count = tl.maximum(tl.sum(present.to(tl.float32)), 1.0)
    tl.store(out + row * width + features, tl.sum(values, 0) / count, features < width)


@triton.jit(do_not_specialize=["span", "phrases"])
def pool_phrases(
    scores: tensor,
    d: tensor,
    lengths: tensor,
    out: tensor,
    span: tensor,
    phrases: tensor,
    width: tensor,
    FEATURES: constexpr,
) -> None:
    row, features = tl.program_id(0), tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    sentence = row // phrases
    length = tl.load(lengths + sentence)
    places, present = _phrase(sentence, row % phrases * _phrase_size(length), length, span, width, features)
    inside = present & (features < width)[None, :]
    logits = tl.where(inside, tl.load(scores + places, inside, 0.0).to(tl.float32), -1e30)
    weights = tl.exp(logits - tl.max(logits, 0, keep_dims=True))
    pooled = tl.sum(weights * tl.load(d + places, inside, 0.0), 0) / tl.sum(weights, 0)
    tl.store(out + row * width + features, pooled, features < width)


@triton.jit(do_not_specialize=["span", "phrases"])
def slot_updates(
    queries: tensor,
    keys_values: tensor,
    lengths: tensor,
    out: tensor,
    span: tensor,
    phrases: tensor,
    width: tensor,
    scale: tensor,
    SLOTS: constexpr,
    TOKENS: constexpr,
    FEATURES: constexpr,
) -> None:
    """Each program works out the whole attention, which is small, and its own features of the result."""
    sentence, own = tl.program_id(0), tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)[None, :]
    length = tl.load(lengths + sentence).to(tl.int32)
    slots = tl.arange(0, SLOTS)[:, None]
    in_use = slots < tl.cdiv(length, _phrase_size(length))
    rows = (sentence * phrases + slots) * width
    totals, mixed = tl.zeros((SLOTS, 1), tl.float32), tl.zeros((SLOTS, FEATURES), tl.float32)
    for first in range(0, length, TOKENS):
        tokens = first + tl.arange(0, TOKENS)
        keys, present = (
            keys_values + (sentence * span + tokens[:, None]) * 2 * width,
            tokens[:, None] < length,
        )
        scores = tl.zeros((SLOTS, TOKENS), tl.float32)
        for start in range(0, width, FEATURES):
            features = start + tl.arange(0, FEATURES)[None, :]
            query = tl.load(queries + rows + features, in_use & (features < width), 0.0)
            key = tl.load(keys + features, present & (features < width), 0.0)
            scores = tl.dot(query, tl.trans(key), scores)
        scores = tl.where(in_use, scores * scale, -float("inf"))
        weights = tl.exp(scores - tl.max(scores, 0, keep_dims=True))
        weights = tl.where(tokens[None, :] < length, weights / tl.sum(weights, 0, keep_dims=True) + 1e-8, 0.0)
        totals += tl.sum(weights, 1, keep_dims=True)
        # In float32, since a slot that wins no token has weights below half precision's range.
        values = tl.load(keys + width + own, present & (own < width), 0.0).to(tl.float32)
        mixed = tl.dot(weights, values, mixed)
    tl.store(out + rows + own, mixed / totals, (slots < phrases) & (own < width))


@triton.jit
def _sum_at(first: tensor, second: tensor, places: tensor, inside: tensor) -> tensor:
    return tl.load(first + places, inside, 0.0).to(tl.float32) + tl.load(second + places, inside, 0.0)


@triton.jit
def gru_update(
    from_input: tensor, from_state: tensor, state: tensor, out: tensor, width: tensor, FEATURES: constexpr
) -> None:
    row, features = tl.program_id(0), tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    inside, gates = features < width, row * 3 * width + features
    reset = tl.sigmoid(_sum_at(from_input, from_state, gates, inside))
    keep = tl.sigmoid(_sum_at(from_input, from_state, gates + width, inside))
    recalled = reset * tl.load(from_state + gates + 2 * width, inside, 0.0)
    new = 2 * tl.sigmoid(2 * (tl.load(from_input + gates + 2 * width, inside, 0.0) + recalled)) - 1  # tanh
    old = tl.load(state + row * width + features, inside, 0.0)
    tl.store(out + row * width + features, new + keep * (old - new), inside)
