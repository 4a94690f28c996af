"""A model without its training files, in the precision to deploy."""

from pathlib import Path

from phraseattn.model.errors import InputError
from phraseattn.model.folder import CONFIG, WEIGHTS, find_folder, load_model, save_model
from phraseattn.model.weights import Precision
from phraseattn.training.artifacts.checkpoint import CHECKPOINT


def export(model: str | Path, out: str | Path, precision: Precision = "int8", overwrite: bool = False) -> int:
    """Returns the size of the weights in bytes."""
    folder, out = find_folder(model), Path(out).expanduser()
    if out.resolve() == folder.resolve() or (out / CHECKPOINT).exists():
        raise InputError(f"{out} is the model itself or a training run; export to a new folder.")
    if (out / CONFIG).exists() and not overwrite:
        raise InputError(f"{out} holds a model already; choose another folder, or add --overwrite.")
    save_model(load_model(folder), out, precision)
    return (out / WEIGHTS).stat().st_size
