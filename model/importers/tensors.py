"""A Marian checkpoint's configuration and tensors, under our names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from phraseattn.model.config import NetworkConfig
from phraseattn.model.errors import ConfigError, ModelFolderError
from phraseattn.model.networks.layers import sinusoids
from phraseattn.model.typed import from_mapping

SAFE_WEIGHTS, OLD_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"

_MODULES = {
    "self_attn.q_proj": "attn.q",
    "self_attn.k_proj": "attn.k",
    "self_attn.v_proj": "attn.v",
    "self_attn.out_proj": "attn.out",
    "self_attn_layer_norm": "attn_norm",
    "encoder_attn.q_proj": "cross.q",
    "encoder_attn.k_proj": "cross.k",
    "encoder_attn.v_proj": "cross.v",
    "encoder_attn.out_proj": "cross.out",
    "encoder_attn_layer_norm": "cross_norm",
    "fc1": "ffn.up",
    "fc2": "ffn.down",
    "final_layer_norm": "ffn_norm",
}
_IN_LAYER = re.compile(r"(encoder|decoder)\.layers\.(\d+)\.(.+)\.(weight|bias)")
# What transformers assumes for a key that config.json leaves out.
_DEFAULTS = {
    "activation_function": "gelu",
    "scale_embedding": False,
    "encoder_attention_heads": 16,
    "decoder_attention_heads": 16,
    "encoder_layers": 12,
    "decoder_layers": 12,
}


def read_tensors(folder: Path) -> dict[str, Tensor]:
    paths = sorted(folder.glob(SAFE_WEIGHTS)) or sorted(folder.glob(OLD_WEIGHTS))
    if not paths:
        raise ModelFolderError(
            f"{folder} has neither model.safetensors nor pytorch_model.bin; download the whole model."
        )
    tensors: dict[str, Tensor] = {}
    for path in paths:
        try:
            if path.suffix == ".safetensors":
                stored = safetensors.torch.load_file(path)
            else:  # many OPUS-MT models exist only in this form; weights_only builds tensors and runs no code
                stored = torch.load(path, map_location="cpu", weights_only=True)
            tensors |= {name.removeprefix("model."): tensor.float() for name, tensor in stored.items()}
        except Exception as error:  # each kind of damage makes torch.load fail in its own way
            raise ModelFolderError(
                f"{path} is damaged, or holds more than tensors; download it again (with Git LFS, if cloned)."
            ) from error
    return tensors


def convert(
    settings: Mapping[str, Any], stored: Mapping[str, Tensor], max_length: int, folder: Path
) -> tuple[NetworkConfig, dict[str, Tensor]]:
    def refusal(problem: str) -> ModelFolderError:
        return ModelFolderError(f"{folder} cannot be imported: {problem}, unlike OPUS-MT's models.")

    settings = _DEFAULTS | dict(settings)
    tensors = _embeddings(stored, folder)
    size, width = tensors["embed.weight"].shape
    for name, tensor in stored.items():
        if (match := _IN_LAYER.fullmatch(name)) and match[3] in _MODULES:
            tensors[f"{match[1]}.{match[2]}.{_MODULES[match[3]]}.{match[4]}"] = tensor
        elif name.endswith("embed_positions.weight"):
            expected = sinusoids(len(tensor), width)
            if tensor.shape != expected.shape or not torch.allclose(tensor, expected, atol=0.01):
                raise refusal("its positions are not sinusoids")
        elif name == "lm_head.weight" and not torch.equal(tensor, tensors["embed.weight"]):
            raise refusal("its output layer is not tied to its target embeddings")
        elif not re.fullmatch(r"(shared|lm_head|(en|de)coder\.embed_tokens)\.weight|final_logits_bias", name):
            raise refusal(f"it has a tensor {name}")
    if settings["encoder_attention_heads"] != settings["decoder_attention_heads"]:
        raise refusal("its encoder and decoder have different numbers of heads")
    tensors["output_bias"] = stored.get("final_logits_bias", torch.zeros(size)).flatten()
    _join_keys_and_values(tensors)
    own_source, activation = tensors.get("source_embed.weight"), settings["activation_function"]
    shape = {
        "vocabulary_size": size,
        "source_vocabulary_size": None if own_source is None else len(own_source),
        "max_length": max_length,
        "width": width,
        "feed_forward": _widen_feed_forwards(tensors),
        "heads": settings["encoder_attention_heads"],
        "encoder_layers": settings["encoder_layers"],
        "decoder_layers": settings["decoder_layers"],
        "norm": "post",
        "activation": "swish" if activation == "silu" else activation,
        "scale_embeddings": settings["scale_embedding"],
        "output_bias": True,
        "phrases": "none",
    }
    try:
        return from_mapping(NetworkConfig, shape), tensors
    except ConfigError as error:
        raise ModelFolderError(f"{folder / 'config.json'} cannot be imported: {error}") from error


def _embeddings(stored: Mapping[str, Tensor], folder: Path) -> dict[str, Tensor]:
    """A checkpoint keeps tied tables under any one of their names, or under all."""
    names = ("decoder.embed_tokens.weight", "shared.weight", "lm_head.weight", "encoder.embed_tokens.weight")
    target = next((stored[name] for name in names if name in stored), None)
    if target is None or target.ndim != 2:
        raise ModelFolderError(f"The weights in {folder} have no embeddings; download the whole model.")
    source = stored.get("encoder.embed_tokens.weight", stored.get("shared.weight", target))
    return {"embed.weight": target} | ({} if torch.equal(source, target) else {"source_embed.weight": source})


def _join_keys_and_values(tensors: dict[str, Tensor]) -> None:
    for name in [name for name in tensors if ".k." in name and name.replace(".k.", ".v.") in tensors]:
        parts = tensors.pop(name), tensors.pop(name.replace(".k.", ".v."))
        tensors[name.replace(".k.", ".kv.")] = torch.cat(parts)


def _widen_feed_forwards(tensors: dict[str, Tensor]) -> int:
    """Encoder and decoder share one hidden width here, so the narrower gets units that add nothing."""
    hidden = max((len(tensor) for name, tensor in tensors.items() if ".ffn.up." in name), default=1)
    for name, tensor in tensors.items():
        if name.endswith(".ffn.up.weight"):
            tensors[name] = functional.pad(tensor, (0, 0, 0, hidden - len(tensor)))
        elif name.endswith((".ffn.up.bias", ".ffn.down.weight")):
            tensors[name] = functional.pad(tensor, (0, hidden - tensor.shape[-1]))
    return hidden
