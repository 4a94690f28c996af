"""Fetches a Marian model from the Hugging Face hub."""

import re
from pathlib import Path

from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.marian.tensors import OLD_WEIGHTS, SAFE_WEIGHTS


def find_or_download(name_or_folder: str) -> Path:
    folder = Path(name_or_folder).expanduser()
    if folder.is_dir():
        return folder
    name = f"Helsinki-NLP/{name_or_folder}" if name_or_folder.startswith("opus-mt") else name_or_folder
    # What begins with a local folder's name is a mistyped path, and is not for the hub to see.
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or Path(name).parent.is_dir():
        raise InputError(
            f"{name_or_folder} is not a folder; give a Marian model's folder, "
            "or its name on the hub, such as Helsinki-NLP/opus-mt-en-de."
        )
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise InputError(
            f"Downloading {name} needs `pip install huggingface_hub`; or give a folder."
        ) from error
    try:
        # The settings come first, so that no weights are fetched for what is not a Marian model.
        folder = Path(snapshot_download(name, allow_patterns=["config.json"]))
        if "marian" in (folder / "config.json").read_text("utf-8"):
            small = ["*vocab.json", "*config.json", "*.spm", "README.md"]
            folder = Path(snapshot_download(name, allow_patterns=[*small, SAFE_WEIGHTS]))
            if not any(folder.glob(SAFE_WEIGHTS)):
                snapshot_download(name, allow_patterns=[OLD_WEIGHTS])
    except Exception as error:  # the client's errors have no common base
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise ModelFolderError(
            f"{name} could not be downloaded ({reason}); check the name and the network, "
            "or download it elsewhere and give its folder."
        ) from error
    return folder
