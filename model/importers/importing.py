"""From a Marian model to a model folder."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phraseattn.model.config import Direction, ModelConfig, VocabularyConfig
from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.folder import CARD, CONFIG, Model, reading, restore_network, save_model
from phraseattn.model.importers.hub import find_or_download
from phraseattn.model.importers.marian import find_directions, tags_by_language
from phraseattn.model.importers.tensors import convert, read_tensors
from phraseattn.model.importers.vocabularies import PADDING, MarianVocabulary, read_table
from phraseattn.model.weights import Precision


def import_model(
    name_or_folder: str | Path,
    out: str | Path,
    *,
    directions: Sequence[str] = (),
    tags: Sequence[str] = (),
    max_length: int = 128,
    precision: Precision = "float32",
    overwrite: bool = False,
) -> Model:
    """Writes the model to `out`, whose name it takes. Without `directions`, it offers all that it claims."""
    out, asked = Path(out).expanduser(), [Direction.parse(direction) for direction in directions]
    _check_destination(out, overwrite)
    folder = find_or_download(str(name_or_folder))
    origin = folder.resolve().name if folder == Path(name_or_folder).expanduser() else str(name_or_folder)
    settings = _read_json(folder / CONFIG)
    if settings.get("model_type") != "marian":
        raise ModelFolderError(
            f"{folder / CONFIG} has the model_type {settings.get('model_type')!r}, not 'marian'; "
            "import an OPUS-MT model, or learn from this one with `phraseattn distill`."
        )
    tokenizer_path = folder / "tokenizer_config.json"
    tokenizer = _read_json(tokenizer_path) if tokenizer_path.exists() else {}
    files = _read_vocabulary(
        folder, tokenizer.get("separate_vocabs", (folder / "target_vocab.json").exists())
    )
    card = (folder / CARD).read_text("utf-8-sig", errors="replace") if (folder / CARD).is_file() else ""

    target_tags = tags_by_language(read_table(files["vocab.json"], folder / "vocab.json"), tags)
    pairs = list(dict.fromkeys(asked)) or find_directions(origin, tokenizer, card, target_tags)
    _check_targets(origin, {direction.target for direction in pairs}, target_tags)
    start = settings.get("decoder_start_token_id")
    if type(start) is not int:
        name = list(files)[-1]
        start = read_table(files[name], folder / name).get(PADDING, 0)

    shape, tensors = convert(settings, read_tensors(folder), max_length, folder)
    vocabulary_config = VocabularyConfig("marian", tuple(files), start, target_tags)
    vocabulary = MarianVocabulary(files, vocabulary_config, shape, folder)
    network = restore_network(shape, tensors, folder)
    config = ModelConfig(out.resolve().name, tuple(map(str, pairs)), shape, vocabulary_config)
    model = Model(config, network, vocabulary, _card(config, origin, card))
    save_model(model, out, precision)
    return model


def _check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / CONFIG).is_file() or b"format_version" not in (out / CONFIG).read_bytes():
        raise InputError(f"{out} holds something other than a PhraseAttn model; choose a new --out folder.")
    if not overwrite:
        raise InputError(f"{out} holds a model already; choose another folder, or add --overwrite.")


def _check_targets(origin: str, targets: set[str], tags: dict[str, str]) -> None:
    if tags and (missing := sorted(targets - tags.keys())):
        raise InputError(f"{origin} cannot translate into {missing[0]}; choose from {', '.join(tags)}.")
    if not tags and len(targets) > 1:
        raise InputError(f"{origin} has no tags to choose a target language by; give directions into one.")


def _read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        settings = json.loads(path.read_bytes())
        if not isinstance(settings, dict):
            raise ValueError("it is not a JSON object")
        return settings


def _read_vocabulary(folder: Path, separate_tables: bool) -> dict[str, bytes]:
    files = {}
    for name in (
        "source.spm",
        "target.spm",
        "vocab.json",
        *(["target_vocab.json"] if separate_tables else []),
    ):
        with reading(folder / name):
            files[name] = (folder / name).read_bytes()
    return files


def _card(config: ModelConfig, origin: str, original: str) -> str:
    licence = re.search(r"^license:\s*(\S+)", original, re.MULTILINE)
    terms = (
        f"Its card gives the licence `{licence[1]}`."
        if licence
        else "It came with no licence; ask its makers."
    )
    quoted = "".join(f"> {line}\n" for line in original.splitlines()) or "It had none.\n"
    return (
        f"# {config.name}\n\n"
        f"The Marian model `{origin}`, converted by `phraseattn import` and not trained further. "
        "Its data, recipe, scores and weaknesses are the original's.\n\n"
        f"## Terms\n\nThe original's terms apply. {terms}\n\n## The original's card\n\n{quoted}"
    )
