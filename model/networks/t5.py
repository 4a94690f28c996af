"""T5 (Raffel et al., arXiv 1910.10683) and its version 1.1, which EnViT5 and MADLAD-400 use.

It differs from the Transformer in having RMS norms, no biases and no scale on attention scores. In place of
positions, each head adds a learnt bias for the distance between two tokens. I is the width of all heads.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from phraseattn.model.config import NetworkConfig, T5Config
from phraseattn.model.networks.layers import ACTIVATIONS, initialise_linear_layers
from phraseattn.model.networks.network import Cursor, Memory, Network, State, Trace, length_mask
from phraseattn.model.networks.transformer import extend_cache

EPSILON = 1e-6


class DistanceBias(nn.Embedding):
    """Short distances have a bucket each, and longer ones share buckets that grow logarithmically."""

    bucket_of: Tensor

    def __init__(self, t5: T5Config, heads: int, longest: int, causal: bool) -> None:
        super().__init__(t5.buckets, heads)
        ahead = torch.arange(-longest, longest + 1)  # the key's position less the query's
        count = t5.buckets if causal else t5.buckets // 2
        exact, distance = count // 2, (-ahead).clamp(min=0) if causal else ahead.abs()
        share = (distance.clamp(min=1) / exact).log() / math.log(t5.max_distance / exact)
        buckets = distance.where(distance < exact, exact + (share * (count - exact)).long()).clamp(
            max=count - 1
        )
        self.register_buffer(
            "bucket_of", buckets if causal else buckets + count * (ahead > 0), persistent=False
        )
        self.longest, self.causal = longest, causal

    def between(self, queries: Tensor, keys: int) -> Tensor:
        """[B, H, Q, keys] for queries at the positions [B, Q]."""
        ahead = torch.arange(keys, device=queries.device) - queries[..., None]
        buckets = self.bucket_of.index_select(0, ahead.flatten() + self.longest).view_as(ahead)
        bias = self(buckets).permute(0, 3, 1, 2)
        return bias.masked_fill(ahead[:, None] > 0, -math.inf) if self.causal else bias


class BiasedAttention(nn.Module):
    def __init__(self, config: NetworkConfig, inner: int) -> None:
        super().__init__()
        self.q = nn.Linear(config.width, inner, bias=False)
        self.kv = nn.Linear(config.width, 2 * inner, bias=False)
        self.out = nn.Linear(inner, config.width, bias=False)
        self.heads, self.dropout = config.heads, config.attention_dropout

    def forward(
        self, x: Tensor, keys_values: Tensor, bias: Tensor, record: list[Tensor] | None = None
    ) -> Tensor:
        """x [B, T, D] reads keys_values [B, S, 2I]. The bias [B, H, T, S] is -inf where it may not."""
        q, k, v = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [B, H, tokens, I / H]
            for part in (self.q(x), *keys_values.chunk(2, dim=-1))
        )
        weights = (q @ k.transpose(-1, -2) + bias).softmax(-1)
        if record is not None:
            record.append(weights)
        mixed = functional.dropout(weights, self.dropout, self.training) @ v
        return self.out(mixed.transpose(1, 2).flatten(2))


class T5Layer(nn.Module):
    def __init__(self, config: NetworkConfig, t5: T5Config, in_decoder: bool) -> None:
        super().__init__()
        width, inner = config.width, config.heads * t5.head_width
        self.attn_norm, self.attn = nn.RMSNorm(width, EPSILON), BiasedAttention(config, inner)
        if in_decoder:
            self.cross_norm, self.cross = nn.RMSNorm(width, EPSILON), BiasedAttention(config, inner)
        self.ffn_norm = nn.RMSNorm(width, EPSILON)
        self.up = nn.Linear(width, config.feed_forward, bias=False)
        self.gate = nn.Linear(width, config.feed_forward, bias=False) if t5.gated else None
        self.down = nn.Linear(config.feed_forward, width, bias=False)
        self.config = config
        initialise_linear_layers(self, width)

    def forward(
        self, x: Tensor, attend: Callable[[Tensor], Tensor], cross: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        dropout = partial(functional.dropout, p=self.config.dropout, training=self.training)
        x = x + dropout(attend(self.attn_norm(x)))
        if cross is not None:
            x = x + dropout(cross(self.cross_norm(x)))
        d = self.ffn_norm(x)
        hidden = ACTIVATIONS[self.config.activation](self.up(d))
        if self.gate is not None:
            hidden = hidden * self.gate(d)
        return x + dropout(
            self.down(functional.dropout(hidden, self.config.activation_dropout, self.training))
        )

    def attend_to_all(self, d: Tensor, bias: Tensor) -> Tensor:
        return self.attn(d, self.attn.kv(d), bias)

    def attend_to_cache(self, d: Tensor, bias: Tensor, cache: Tensor, cursor: Cursor) -> Tensor:
        history, _ = extend_cache(cache, self.attn.kv(d), cursor)  # the bias masks later positions
        return self.attn(d.flatten(0, 1)[:, None], history, bias).view_as(d)


class T5(Network):
    overflows_float16 = True

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        assert config.t5 is not None
        t5, width, size = config.t5, config.width, config.vocabulary_size
        self.features = 2 * config.heads * t5.head_width
        self.embed = nn.Embedding(size, width)
        nn.init.normal_(self.embed.weight, std=width**-0.5)
        self.output = None if t5.tied_output else nn.Linear(width, size, bias=False)
        self.encoder_bias = DistanceBias(t5, config.heads, config.max_length, causal=False)
        self.decoder_bias = DistanceBias(t5, config.heads, config.max_target_length + 1, causal=True)
        self.encoder = nn.ModuleList(T5Layer(config, t5, False) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(T5Layer(config, t5, True) for _ in range(config.decoder_layers))
        self.encoder_norm, self.decoder_norm = nn.RMSNorm(width, EPSILON), nn.RMSNorm(width, EPSILON)

    def encode(self, source: Tensor, lengths: Tensor, trace: Trace | None = None) -> Memory:
        x, span = self._embed(source), source.shape[1]
        bias = self.encoder_bias.between(torch.arange(span, device=x.device)[None], span)
        bias = bias + _padding_bias(lengths, span, x)
        for layer in _layers(self.encoder):
            x = layer(x, partial(layer.attend_to_all, bias=bias))
        return Memory(self.encoder_norm(x), lengths)

    def decode(self, memory: Memory, target: Tensor, trace: Trace | None = None) -> Tensor:
        y, span = self._embed(target), target.shape[1]
        bias = self.decoder_bias.between(torch.arange(span, device=y.device)[None], span)
        padding = _padding_bias(memory.lengths, memory.states.shape[1], y)
        record = trace.cross_attention if trace else None
        for layer in _layers(self.decoder):
            cross = partial(
                layer.cross, keys_values=layer.cross.kv(memory.states), bias=padding, record=record
            )
            y = layer(y, partial(layer.attend_to_all, bias=bias), cross)
        return self.decoder_norm(y)

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, (self.output or self.embed).weight)

    def state_shapes(self, slots: int, beams: int) -> dict[str, tuple[int, ...]]:
        config = self.config
        return {
            "source": (config.decoder_layers, slots, config.max_length, self.features),
            "target": (config.decoder_layers, slots, config.max_target_length, beams, self.features),
        }

    def start(self, state: State, slots: Tensor, memory: Memory) -> None:
        for layer, cache in zip(_layers(self.decoder), state["source"], strict=True):
            cache[slots, : memory.states.shape[1]] = layer.cross.kv(memory.states).to(cache.dtype)

    def step(self, state: State, cursor: Cursor) -> Tensor:
        y, span = self._embed(cursor.tokens), cursor.source_span
        bias = self.decoder_bias.between(cursor.positions[:, None], cursor.target_span)
        bias = bias.repeat_interleave(y.shape[1], 0)  # [B * beams, H, 1, T]
        padding = _padding_bias(cursor.source_lengths, span, y)
        for layer, source, target in zip(
            _layers(self.decoder), state["source"], state["target"], strict=True
        ):
            cross = partial(layer.cross, keys_values=source[cursor.slots, :span].to(y.dtype), bias=padding)
            y = layer(y, partial(layer.attend_to_cache, bias=bias, cache=target, cursor=cursor), cross)
        return self.logits(self.decoder_norm(y))

    def _embed(self, tokens: Tensor) -> Tensor:
        return functional.dropout(self.embed(tokens), self.config.dropout, self.training)


def _layers(stack: nn.ModuleList) -> list[T5Layer]:
    return list(stack)  # type: ignore[arg-type]


def _padding_bias(lengths: Tensor, span: int, like: Tensor) -> Tensor:
    """[B, 1, 1, span]."""
    return torch.where(length_mask(lengths, span), 0.0, -math.inf).to(like.dtype)[:, None, None]
