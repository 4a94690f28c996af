"""What `config.json` holds: the network's shape, the vocabulary's files and the directions."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from phraseattn.model.errors import ConfigError
from phraseattn.model.typed import require

FORMAT_VERSION = 1


class Direction(NamedTuple):
    source: str
    target: str

    @classmethod
    def parse(cls, text: str) -> "Direction":
        match = re.fullmatch(r"([a-z]{2,3})-([a-z]{2,3})", text.lower())
        if not match or match[1] == match[2]:
            raise ConfigError(f"{text!r} is not a direction; give two different language codes, as in en-vi.")
        return cls(match[1], match[2])

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


@dataclass(frozen=True)
class NetworkConfig:
    """One configuration for every architecture. It is a recipe's `[model]` table."""

    architecture: Literal["transformer", "rnnsearch"] = "transformer"
    vocabulary_size: int = 8000
    source_vocabulary_size: int | None = None
    """Set only where the source has an embedding table of its own."""
    max_length: int = 128
    """The longest source in tokens, the end mark included."""
    width: int = 256
    feed_forward: int = 1536
    heads: int = 4
    encoder_layers: int = 4
    decoder_layers: int = 4
    norm: Literal["pre", "post"] = "pre"
    activation: Literal["relu", "swish", "gelu"] = "relu"
    scale_embeddings: bool = True
    output_bias: bool = False

    phrases: Literal["none", "tokens", "ppc", "slots", "dsa"] = "dsa"
    """What the phrase block attends to: no block, the tokens, PPC's phrases, Gaussian slots, or PPC + DSA."""
    phrase_feed_forward: int | None = None
    """The hidden width of PPC, DSA's FFN and Combining; `feed_forward` if unset."""
    iterations: int = 3
    ppc_activation: Literal["relu", "sigmoid"] = "relu"
    decoder_phrases: bool = False
    """Learning Phrase: decoder layers attend to a learnt mixture of all encoder layers' phrases."""
    gate_bias: float = -2.0

    alignment_layer: int | None = None
    """The decoder layer, from 1, whose cross-attention aligns words; the last before the middle if unset."""
    alignment_heads: tuple[int, ...] = ()
    """The heads of that layer to average, from 1; all if empty."""

    dropout: float = 0.0
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0

    def __post_init__(self) -> None:
        sizes = (
            "vocabulary_size source_vocabulary_size max_length width feed_forward heads encoder_layers "
            "decoder_layers phrase_feed_forward iterations alignment_layer"
        )
        for name in sizes.split():
            value = getattr(self, name)
            require(value is None or value >= 1, f"model.{name} must be at least 1, not {value}.")
        require(self.max_length <= 16_384, f"model.max_length must be at most 16384, not {self.max_length}.")
        for name in ("dropout", "attention_dropout", "activation_dropout"):
            require(0 <= getattr(self, name) < 1, f"model.{name} must be at least 0 and below 1.")
        require(self.width % 2 == 0, f"model.width must be even, not {self.width}.")
        if self.architecture == "rnnsearch":
            require(self.phrases == "none", 'RNNsearch has no phrase block; set model.phrases to "none".')
            return
        require(
            self.width % self.heads == 0,
            f"model.width ({self.width}) must be a multiple of model.heads ({self.heads}).",
        )
        require(
            not self.decoder_phrases or self.phrases in ("ppc", "slots", "dsa"),
            "model.decoder_phrases needs model.phrases to be ppc, slots or dsa.",
        )
        require(
            (self.alignment_layer or 1) <= self.decoder_layers,
            f"model.alignment_layer must be at most model.decoder_layers ({self.decoder_layers}).",
        )
        require(
            all(1 <= head <= self.heads for head in self.alignment_heads),
            f"model.alignment_heads must be between 1 and model.heads ({self.heads}).",
        )

    @property
    def max_target_length(self) -> int:
        """The longest translation in tokens, the end mark included."""
        return self.max_length + self.max_length // 2


@dataclass(frozen=True)
class VocabularyConfig:
    kind: Literal["sentencepiece", "marian"] = "sentencepiece"
    files: tuple[str, ...] = ("vocabulary.model",)
    """For Marian: the source's and the target's SentencePiece model, then one or two tables of ids."""
    start_id: int | None = None
    """Marian only: the decoder's first input."""
    target_tags: dict[str, str] = field(default_factory=dict, hash=False)
    """Marian only: for each target language, the piece that begins the source, such as `>>vie<<`."""

    def __post_init__(self) -> None:
        counts = (3, 4) if self.kind == "marian" else (1,)
        require(
            len(self.files) in counts,
            f"vocabulary.files must name {' or '.join(map(str, counts))} file(s), not {len(self.files)}.",
        )
        require(
            (self.start_id is not None) == (self.kind == "marian"),
            "vocabulary.start_id must be set for a Marian vocabulary, and for no other.",
        )
        for name in self.files:
            require(
                re.fullmatch(r"\w[\w.-]*", name) is not None,
                f"vocabulary.files must name files in the model's folder, not {name!r}.",
            )


@dataclass(frozen=True)
class ModelConfig:
    name: str
    directions: tuple[str, ...]
    model: NetworkConfig
    vocabulary: VocabularyConfig = field(default_factory=VocabularyConfig)
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        require(bool(self.name.strip()), "name must not be empty.")
        require(bool(self.pairs), "directions must hold at least one direction, such as en-vi.")

    @property
    def pairs(self) -> tuple[Direction, ...]:
        return tuple(Direction.parse(direction) for direction in self.directions)
