"""The kernels in C, for x86-64: int8 products, float32 between them, and float16 caches."""

import torch
from torch import Tensor
from torch.nn import functional

from phraseattn.inference.decoding.backends.cpu.library import Argument, Library
from phraseattn.inference.decoding.backends.kernels import Embedding, Kernels, Matrix, Norm
from phraseattn.inference.decoding.search import BeamState
from phraseattn.model.networks.chunks import most_phrases
from phraseattn.model.weights import quantise_rows

ACTIVATIONS = (None, "relu", "swish", "gelu", "sigmoid")  # as numbered in linear.c
TYPICAL_TOKENS = 16  # only for estimating work


class CpuKernels(Kernels):
    """Each launch gives the kernel's name, its items, a rough cost of one, and its C struct's fields."""

    def __init__(self, build: str) -> None:
        self.library = Library(build)
        self._launch, self._empty = self.library.launch, self.library.empty

    def matrix(self, weight: Tensor, bias: Tensor) -> Matrix:
        panel, (outputs, inputs) = self.library.panel_columns, weight.shape
        values, scales = _quantise(functional.pad(weight, (0, -inputs % 8)))
        columns = torch.stack([scales, values.sum(1) * scales, bias])
        columns = functional.pad(columns, (0, -outputs % panel)).unflatten(1, (-1, panel)).transpose(0, 1)
        values = functional.pad(values, (0, 0, 0, -outputs % panel))
        panels = values.view(len(columns), panel, -1, 4).transpose(1, 2)  # [panels, inputs / 4, panel, 4]
        return Matrix(panels.contiguous(), columns.contiguous(), outputs)

    def embed(
        self,
        embedding: Embedding,
        tokens: Tensor,
        positions: Tensor | None = None,
        slots: Tensor | None = None,
    ) -> Tensor:
        count, width = tokens.shape[1], embedding.table.shape[1]
        out = self._empty(len(tokens if slots is None else slots), count, width)
        tables = embedding.table, embedding.positions, embedding.scale
        self._launch("embed", _rows(out), width, *tables, tokens, positions, slots, out, count, width)
        return out

    def norm(self, x: Tensor, norm: Norm) -> Tensor:
        out, width = self._empty(*x.shape), x.shape[-1]
        self._launch("norm", _rows(x), width, x, *norm, out, width)
        return out

    def linear(
        self,
        x: Tensor,
        matrix: Matrix,
        norm: Norm | None = None,
        beside: Tensor | None = None,
        activation: str | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        panels, quarter, panel, _ = matrix.weight.shape
        rows, depth = _rows(x), 4 * quarter
        levels, ranges = self._empty(rows, depth, dtype=torch.uint8), self._empty(rows, 2)
        inputs = x, beside, *(norm or (None, None))
        self._launch("quantise", rows, depth, *inputs, levels, ranges, x.shape[-1], depth)
        out = self._empty(*x.shape[:-1], matrix.outputs)
        tensors = levels, ranges, matrix.weight, matrix.bias, residual, out
        sizes = rows, depth, matrix.outputs, ACTIVATIONS.index(activation)
        self._launch("multiply", panels, max(rows, 4) * depth * panel / 32, *tensors, *sizes)
        return out

    def attend(
        self, queries: Tensor, keys_values: Tensor, lengths: Tensor, heads: int, slots: Tensor | None = None
    ) -> Tensor:
        out, (_, count, width) = self._empty(*queries.shape), queries.shape
        size = keys_values.element_size()
        layout = (
            count,
            queries.stride(1),
            keys_values.stride(0) * size,
            keys_values.stride(1) * size,
            size == 2,
        )
        tensors = queries, keys_values, lengths, slots, out
        self._launch("attend", _rows(out), TYPICAL_TOKENS * width, *tensors, *layout, width, heads)
        return out

    def attend_history(
        self, qkv: Tensor, cache: Tensor, heads: int, beams: BeamState, slots: Tensor
    ) -> Tensor:
        width = qkv.shape[-1] // 3
        out = self._empty(*qkv.shape[:-1], width)
        arguments = *_fields(beams), slots, qkv, cache, out, width, heads
        self._launch("attend_history", _rows(out), TYPICAL_TOKENS * width, *arguments)
        return out

    def store(self, keys_values: Tensor, cache: Tensor, slots: Tensor) -> None:
        count = keys_values[0].numel()
        self._launch("store", len(slots), count / 4, keys_values, cache, slots, count, cache.stride(0))

    def phrase_counts(self, lengths: Tensor) -> Tensor:
        out = self._empty(len(lengths), dtype=torch.int64)
        self._launch("phrase_counts", len(lengths), 1, lengths, out)
        return out

    def phrase_means(self, d: Tensor, lengths: Tensor) -> Tensor:
        out, (_, span, width) = self._empty(*d.shape), d.shape
        self._launch("phrase_means", _rows(d), width, d, lengths, out, span, width)
        return out

    def pool_phrases(self, scores: Tensor, d: Tensor, lengths: Tensor) -> Tensor:
        sentences, span, width = d.shape
        out = self._empty(sentences, most_phrases(span), width)
        self._launch("pool_phrases", _rows(out), 8 * width, scores, d, lengths, out, span, *out.shape[1:])
        return out

    def slot_updates(self, queries: Tensor, keys_values: Tensor, lengths: Tensor) -> Tensor:
        out, (sentences, phrases, width), span = (
            self._empty(*queries.shape),
            queries.shape,
            keys_values.shape[1],
        )
        arguments = queries, keys_values, lengths, out, span, phrases, width
        self._launch("slot_updates", sentences, span * phrases * width / 4, *arguments)
        return out

    def gru_update(self, from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
        out, width = self._empty(*state.shape), state.shape[-1]
        self._launch("gru_update", _rows(out), 6 * width, from_input, from_state, state, out, width)
        return out

    def gate(self, alpha: Tensor, h: Tensor, x: Tensor) -> Tensor:
        out = self._empty(*x.shape)
        self._launch("gate", out.numel(), 0.5, alpha, h, x, out)
        return out

    def top_tokens(self, logits: Tensor, beams: BeamState, slots: Tensor) -> tuple[Tensor, Tensor]:
        sentences, width, vocabulary = logits.shape
        best, ids = (
            self._empty(sentences, width, width),
            self._empty(sentences, width, width, dtype=torch.int64),
        )
        self._launch("top_tokens", _rows(logits), 2 * vocabulary, *_fields(beams), slots, logits, best, ids)
        return best, ids

    def advance(self, log_probabilities: Tensor, candidates: Tensor, beams: BeamState, slots: Tensor) -> None:
        self._launch("advance", len(slots), 500, *_fields(beams), slots, log_probabilities, candidates)


def _quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """As `quantise_rows`, but coarser in the few rows that could overflow one of AVX2's 16-bit sums."""
    values, scales = quantise_rows(weight)
    fours = values.view(len(values), -1, 2, 2, 2).short()  # inputs 0, 1, 4, 5 share a sum; so do 2, 3, 6, 7
    positive, negative = (
        (part[:, :, 0, :, 0] + part[:, :, 0, :, 1] + part[:, :, 1, :, 0] + part[:, :, 1, :, 1]).amax((1, 2))
        for part in (fours.clamp(min=0), (-fours).clamp(min=0))
    )
    largest = torch.maximum(positive, negative)
    risky = largest > 258  # 258 * 127 < 2 ** 15
    scales[risky] *= (largest[risky] + 2) / 256  # each rounding may move a sum of four by 2
    values[risky] = (weight[risky] / scales[risky, None]).round().to(torch.int8)
    return values, scales


def _rows(x: Tensor) -> int:
    return x.numel() // x.shape[-1]


def _fields(beams: BeamState) -> tuple[Argument, ...]:
    return *vars(beams).values(), *beams.history.shape[1:], beams.rules.shape[1]
