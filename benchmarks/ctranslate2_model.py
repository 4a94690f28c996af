"""Writes one of our plain Transformers as a CTranslate2 model, with the same weights."""

from pathlib import Path
from typing import Any

import numpy
import torch
from ctranslate2 import specs
from torch import nn

from phraseattn.model.errors import InputError
from phraseattn.model.folder import Model
from phraseattn.model.networks.transformer import Transformer
from phraseattn.model.vocabulary import JointVocabulary


def write_ctranslate2_model(model: Model, target: str, folder: Path) -> None:
    network, config, vocabulary = model.network, model.config.model, model.vocabulary
    if not isinstance(network, Transformer) or config.phrases != "none":
        raise InputError(f"CTranslate2 runs only plain Transformers, and {model.config.name} is not one.")
    if not isinstance(vocabulary, JointVocabulary):
        raise InputError("The comparison needs a model made by `phraseattn train`, not an imported one.")
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=specs.Activation[config.activation.upper()],
    )
    table = _array(network.embed.weight)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = (
        table
    )
    if network.output_bias is not None:
        spec.decoder.projection.bias = _array(network.output_bias)
    for side, layers, norm in (
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ):
        side.scale_embeddings = config.scale_embeddings
        side.position_encodings.encodings = _array(network.positions)
        if config.norm == "pre":
            _set_norm(side.layer_norm, norm)
        for layer_spec, layer in zip(side.layer, layers, strict=True):
            _set_layer(layer_spec, layer)
    pieces = [vocabulary.target_piece(token) for token in range(vocabulary.size)]
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.bos_token = spec.config.decoder_start_token = pieces[vocabulary.start_id(target)]
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    (folder / "vocabulary.model").write_bytes(vocabulary.processor.serialized_model_proto())


def _set_layer(spec: Any, layer: Any) -> None:
    _set_norm(spec.self_attention.layer_norm, layer.attn_norm)
    _set_linear(spec.self_attention.linear[0], layer.attn.q, layer.attn.kv)
    _set_linear(spec.self_attention.linear[1], layer.attn.out)
    if hasattr(layer, "cross"):
        _set_norm(spec.attention.layer_norm, layer.cross_norm)
        for linear_spec, linear in zip(spec.attention.linear, layer.cross.children(), strict=True):
            _set_linear(linear_spec, linear)
    _set_norm(spec.ffn.layer_norm, layer.ffn_norm)
    _set_linear(spec.ffn.linear_0, layer.ffn.up)
    _set_linear(spec.ffn.linear_1, layer.ffn.down)


def _set_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _set_linear(spec: Any, *linears: nn.Linear) -> None:
    spec.weight = _array(torch.cat([linear.weight for linear in linears]))
    spec.bias = _array(torch.cat([linear.bias for linear in linears]))


def _array(tensor: torch.Tensor) -> numpy.ndarray:
    return tensor.detach().numpy()
