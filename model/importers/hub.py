"""Fetches a Marian model from the Hugging Face hub."""

import re
from pathlib import Path

from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.importers.tensors import OLD_WEIGHTS, SAFE_WEIGHTS


def find_or_download(name_or_folder: str) -> Path:
    folder = Path(name_or_folder).expanduser()
    if folder.is_dir():
        return folder
    name = hub_name(name_or_folder)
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
        raise ModelFolderError(
            f"{name} could not be downloaded ({short_reason(error)}); check the name and the network, "
            "or download it elsewhere and give its folder."
        ) from error
    return folder


def hub_name(name: str) -> str:
    full = f"Helsinki-NLP/{name}" if name.startswith("opus-mt") else name
    # What begins with a local folder's name is a mistyped path, and is not for the hub to see.
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", full) or Path(full).parent.is_dir():
        raise InputError(
            f"{name} is not a folder; give a model's folder, or its name on the hub as OWNER/NAME."
        )
    return full


def short_reason(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
