"""Runs the reference network over sentences and keeps what it attended to."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy
import torch
from torch import Tensor

from phraseattn.inference.attention.labels import phrases_of
from phraseattn.inference.attention.maps import (
    KINDS,
    AlignmentMap,
    AttentionMaps,
    PhraseMap,
    Sentence,
    kinds_of,
)
from phraseattn.inference.decoding.engine import Engine
from phraseattn.inference.decoding.jobs import Job
from phraseattn.inference.decoding.scheduler import Scheduler
from phraseattn.model.chunks import phrase_sizes
from phraseattn.model.errors import InputError
from phraseattn.model.folder import Model
from phraseattn.model.network import Trace

_MISSING = {"phrase": "phrases", "ppc": "Primary Phrase Capsule", "gate": "gate"}


def collect(
    scheduler: Scheduler,
    engine: Engine,
    sentences: Sequence[str | Sentence],
    target: str,
    kind: str = "phrase",
    wait: Callable[[Future[Any]], Any] = Future.result,
) -> AttentionMaps:
    """Each sentence must fit the model. It is one call on the device's thread, so translations go between."""
    model, config = engine.model, engine.model.config.model
    _check_kind(model, kind)
    given = [Sentence(sentence) if isinstance(sentence, str) else sentence for sentence in sentences]
    jobs = [_job(engine, sentence, target) for sentence in given]
    if kind == "alignment":
        found = wait(scheduler.submit(engine, jobs))
        calls = [
            partial(_alignment_map, model, sentence, job, hypotheses[0].tokens)
            for sentence, job, hypotheses in zip(given, jobs, found, strict=True)
        ]
        return AttentionMaps(model.config.name, kind, [wait(scheduler.call(call)) for call in calls])
    maps = [
        wait(scheduler.call(partial(_phrase_map, model, sentence, job.source, kind)))
        for sentence, job in zip(given, jobs, strict=True)
    ]
    layers = tuple(range(1, config.encoder_layers + 1))
    if kind != "phrase":
        return AttentionMaps(model.config.name, kind, maps, layers)
    if config.phrases == "ppc":
        return AttentionMaps(model.config.name, kind, maps, layers, (1,), "cross-attention")
    return AttentionMaps(model.config.name, kind, maps, layers, tuple(range(1, config.iterations + 1)), "dsa")


def _check_kind(model: Model, kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    if kind not in (kinds := kinds_of(model.config.model)):
        raise InputError(
            f"The model {model.config.name} has no {_MISSING[kind]}; set kind to {' or '.join(kinds)}."
        )


def _job(engine: Engine, sentence: Sentence, target: str) -> Job:
    vocabulary = engine.model.vocabulary
    marks = vocabulary.placeholders
    job = Job(
        tuple(vocabulary.encode_source(sentence.text, target)),
        vocabulary.start_id(target),
        engine.settings.beam_size,
        banned=tuple(token for mark, token in marks.items() if mark not in sentence.shown),
        required=tuple(token for mark, token in marks.items() if mark in sentence.shown),
    )
    engine.check(job)
    return job


def _phrase_map(model: Model, sentence: Sentence, source: Sequence[int], kind: str) -> PhraseMap:
    trace, device = Trace(), model.network.device
    lengths = torch.tensor([len(source)], device=device)
    model.network.encode(torch.tensor([source], device=device), lengths, trace)
    tokens = _shown(map(model.vocabulary.source_piece, source), sentence)
    phrases = phrases_of(tokens, int(phrase_sizes(lengths)))
    weights = trace.slot_attention or [heads.mean(1, keepdim=True) for heads in trace.phrase_attention]
    return PhraseMap(
        _restored(sentence.text, sentence),
        tokens,
        phrases,
        weights=_array([layer[..., : len(phrases)] for layer in weights]) if kind == "phrase" else None,
        ppc=_array(trace.ppc_weights) if trace.ppc_weights and kind != "gate" else None,
        gate=_array(trace.gates) if kind != "ppc" else None,
    )


def _alignment_map(model: Model, sentence: Sentence, job: Job, translation: Sequence[int]) -> AlignmentMap:
    vocabulary, tensor = model.vocabulary, partial(torch.tensor, device=model.network.device)
    source, target = tensor([job.source]), tensor([[job.start, *translation]])
    return AlignmentMap(
        _restored(sentence.text, sentence),
        _shown(map(vocabulary.source_piece, job.source), sentence),
        _restored(vocabulary.decode(translation), sentence),
        _shown(map(vocabulary.target_piece, translation), sentence),
        _array([model.network.align(source, tensor([len(job.source)]), target)[0]]),
    )


def _array(layers: list[Tensor]) -> numpy.ndarray:
    return torch.cat(layers).float().cpu().numpy()


def _shown(pieces: Iterable[str], sentence: Sentence) -> list[str]:
    return [sentence.shown.get(piece, piece) for piece in pieces]


def _restored(text: str, sentence: Sentence) -> str:
    return re.sub(r"⟦\d+⟧", lambda mark: sentence.shown.get(mark[0], mark[0]), text)
