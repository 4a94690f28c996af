"""From a model in Hugging Face's layout to a model folder."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from phraseattn.model.config import Direction, ModelConfig
from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.folder import CARD, CONFIG, Model, restore_network, save_model
from phraseattn.model.importers import m2m100, marian, t5
from phraseattn.model.importers.checkpoint import OLD_WEIGHTS, SAFE_WEIGHTS, Checkpoint, Choices, Conversion
from phraseattn.model.importers.hub import download
from phraseattn.model.importers.vocabularies import IMPORTED_VOCABULARIES
from phraseattn.model.weights import Precision


class Family(NamedTuple):
    name: str
    files: tuple[str, ...]
    """Patterns for its tokenizer's files."""
    convert: Callable[[Checkpoint, Choices], Conversion]


FAMILIES = {
    "marian": Family("Marian", marian.FILES, marian.convert),
    "m2m_100": Family("M2M-100", m2m100.FILES, m2m100.convert),
    "t5": Family("T5", t5.FILES, t5.convert),
}
"""By config.json's `model_type`."""


def import_model(
    name_or_folder: str | Path,
    out: str | Path,
    *,
    directions: Sequence[str] = (),
    tags: Sequence[str] = (),
    prefix: str | None = None,
    max_length: int = 128,
    precision: Precision = "float32",
    overwrite: bool = False,
) -> Model:
    """Writes the model to `out`, whose name it takes. Without `directions`, it offers all that it claims."""
    out = Path(out).expanduser()
    choices = Choices(list(dict.fromkeys(map(Direction.parse, directions))), tags, prefix, max_length)
    _check_destination(out, overwrite)
    checkpoint, family = _fetch(str(name_or_folder), choices)
    pairs, vocabulary_config, files, shape, tensors = family.convert(checkpoint, choices)
    vocabulary = IMPORTED_VOCABULARIES[vocabulary_config.kind](
        files, vocabulary_config, shape, checkpoint.folder
    )
    if (needed := len(vocabulary.encode_source("", pairs[0])) + 4) > max_length:
        raise InputError(f"The prefix leaves no room for a sentence; raise --max-length to {needed} or more.")
    network = restore_network(shape, tensors, checkpoint.folder)
    del tensors  # saving makes another copy
    config = ModelConfig(out.resolve().name, tuple(map(str, pairs)), shape, vocabulary_config)
    model = Model(config, network, vocabulary, _card(config.name, family, checkpoint))
    save_model(model, out, precision)
    return model


def _fetch(name: str, choices: Choices) -> tuple[Checkpoint, Family]:
    """The settings come first, so that no weights are downloaded for a model that would be refused."""
    folder = Path(name).expanduser()
    if is_local := folder.is_dir():
        checkpoint = Checkpoint(folder, folder.resolve().name)
    else:
        checkpoint = Checkpoint(download(name, ["*config.json", CARD]), name)
    kind = str(checkpoint.settings.get("model_type"))
    if kind not in FAMILIES:
        raise ModelFolderError(
            f"{checkpoint.folder / CONFIG} has the model_type {kind!r}; import a Marian, M2M-100, NLLB or T5 "
            "model, or learn from this one with `phraseattn distill`."
        )
    if choices.prefix is not None and kind != "t5":
        raise InputError(f"{checkpoint.name} is no T5 model and takes no prefix; leave --prefix out.")
    if not is_local:
        folder = download(name, [*FAMILIES[kind].files, SAFE_WEIGHTS])
        if not any(folder.glob(SAFE_WEIGHTS)):
            download(name, [OLD_WEIGHTS])
    return checkpoint, FAMILIES[kind]


def _check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / CONFIG).is_file() or b"format_version" not in (out / CONFIG).read_bytes():
        raise InputError(f"{out} holds something other than a PhraseAttn model; choose a new --out folder.")
    if not overwrite:
        raise InputError(f"{out} holds a model already; choose another folder, or add --overwrite.")


def terms(card: str) -> str:
    """What a model's own card, or an import's quotation of it, says of the licence."""
    licence = re.search(r"^(?:> )?license:[\s>-]*[\"']?([\w.-]+)", card, re.MULTILINE)
    if not licence:
        return "It came with no licence; ask its makers."
    limit = ", which forbids commercial use" if "nc" in licence[1].lower().split("-") else ""
    return f"Its card gives the licence `{licence[1]}`{limit}."


def _card(name: str, family: Family, original: Checkpoint) -> str:
    quoted = "".join(f"> {line}\n" for line in original.card.splitlines()) or "It had none.\n"
    return (
        f"# {name}\n\n"
        f"The {family.name} model `{original.name}`, converted by `phraseattn import` and not trained "
        "further. Its data, recipe, scores and weaknesses are the original's.\n\n"
        f"## Terms\n\nThe original's terms apply. {terms(original.card)}\n\n"
        f"## The original's card\n\n{quoted}"
    )
