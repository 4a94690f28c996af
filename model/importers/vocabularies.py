"""A Marian model's vocabulary: SentencePiece cuts the text, and a separate table numbers the pieces."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from phraseattn.model.config import Direction, NetworkConfig, VocabularyConfig
from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.vocabulary import Vocabulary

END, UNKNOWN, PADDING = "</s>", "<unk>", "<pad>"
TAG = re.compile(r">>(\w+)<<")


class MarianVocabulary(Vocabulary):
    """Where there are several target languages, a tag at the start of the source picks one."""

    def __init__(
        self, files: Mapping[str, bytes], config: VocabularyConfig, network: NetworkConfig, folder: Path
    ) -> None:
        """`folder` is where the files came from, for messages."""
        self.config, self.files, self.size = config, files, network.vocabulary_size
        self._source = _Side(
            files, folder, config.files[0], config.files[2], network.source_vocabulary_size or self.size
        )
        self._target = _Side(files, folder, config.files[1], config.files[-1], self.size)
        self.end_id = self._target.ids[END]
        self.placeholders = {}
        self.reserved_ids = frozenset(
            token
            for token, piece in enumerate(self._target.pieces)
            if piece in (UNKNOWN, PADDING) or TAG.fullmatch(piece)
        )
        if config.start_id is None or not 0 <= config.start_id < self.size:
            raise InputError(
                f"The decoder's start id must be from 0 to {self.size - 1}, not {config.start_id}."
            )
        self._start_id = config.start_id
        for tag in config.target_tags.values():
            if tag not in self._source.ids:
                raise InputError(f"{config.files[2]} has no tag {tag}; choose one that it has.")

    def encode_source(self, text: str, direction: Direction) -> list[int]:
        return [*self._tag(direction.target), *self._source.encode(text)]

    def encode_target(self, text: str) -> list[int]:
        return self._target.encode(text)

    def start_id(self, target: str) -> int:
        self._tag(target)
        return self._start_id

    def decode(self, ids: Sequence[int]) -> str:
        pieces = [self._target.pieces[token] for token in ids if token != self.end_id]
        # A shared table also holds pieces that only the source's SentencePiece model knows.
        return self._target.processor.decode_pieces(pieces).replace("▁", " ").strip() if pieces else ""

    def source_piece(self, token: int) -> str:
        return self._source.pieces[token]

    def target_piece(self, token: int) -> str:
        return self._target.pieces[token]

    def knows(self, character: str) -> bool:
        processor = self._source.processor
        pieces = processor.encode(character, out_type=str)
        whole = (piece in self._source.ids and not processor.is_byte(processor[piece]) for piece in pieces)
        return character == " " or (bool(pieces) and all(whole))

    def _tag(self, target: str) -> list[int]:
        tags = self.config.target_tags
        if tags and target not in tags:
            raise InputError(f"The vocabulary has no tag for {target!r}, so it cannot translate into it.")
        return [self._source.ids[tags[target]]] if tags else []


class _Side:
    def __init__(self, files: Mapping[str, bytes], folder: Path, model: str, table: str, size: int) -> None:
        self.processor = SentencePieceProcessor()
        try:
            self.processor.load_from_serialized_proto(files[model])
        except RuntimeError as error:
            problem = "is not a SentencePiece model; restore it from a good copy"
            raise ModelFolderError(f"{folder / model} {problem}.") from error
        self.ids = read_table(files[table], folder / table)
        if (most := max(self.ids.values())) >= size:
            raise ModelFolderError(
                f"{folder / table} has the id {most}, but the network has only {size} pieces; "
                "take all the files from the same model."
            )
        self.pieces = [UNKNOWN] * size  # a network may have rows that no piece uses
        for piece, token in self.ids.items():
            self.pieces[token] = piece

    def encode(self, text: str) -> list[int]:
        ids, unknown = self.ids, self.ids[UNKNOWN]
        return [*(ids.get(piece, unknown) for piece in self.processor.encode(text, out_type=str)), ids[END]]


def read_table(content: bytes, path: Path) -> dict[str, int]:
    try:
        ids = json.loads(content)
    except (ValueError, RecursionError):
        ids = None
    is_table = isinstance(ids, dict) and all(type(token) is int and token >= 0 for token in ids.values())
    if not is_table or END not in ids or UNKNOWN not in ids:
        raise ModelFolderError(
            f"{path} is not a JSON table of ids with {END} and {UNKNOWN}; restore it from a good copy."
        )
    return ids
