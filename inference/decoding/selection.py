"""Chooses the fastest path that agrees with the reference on this machine and these weights."""

import logging
import random
from collections.abc import Callable
from functools import partial

import numpy
import torch

from phraseattn.inference.decoding.fused import can_fuse
from phraseattn.inference.decoding.jobs import EngineSettings, Job
from phraseattn.inference.decoding.kernels.native.library import supported_builds
from phraseattn.inference.decoding.lane import Lane
from phraseattn.inference.decoding.paths import Path
from phraseattn.inference.decoding.search import FREE
from phraseattn.inference.decoding.tuned import GraphPath, NativePath, TritonPath
from phraseattn.model.folder import Model
from phraseattn.model.networks.network import Network

logger = logging.getLogger(__name__)


def tuned_paths(network: Network) -> dict[str, Callable[[], Path]]:
    """Those that might run here, fastest first."""
    paths: dict[str, Callable[[], Path]] = {}
    if network.device.type == "cuda":
        if can_fuse(network):
            paths["cuda-triton"] = partial(TritonPath, network)
        paths["cuda-graphs"] = partial(GraphPath, network)
    elif can_fuse(network):
        paths = {f"int8-{build}": partial(NativePath, network, build) for build in supported_builds()}
    return paths


def choose_path(model: Model, rules: numpy.ndarray, settings: EngineSettings) -> tuple[Path, dict[str, str]]:
    """The path to serve with, and why each faster one was refused."""
    refused: dict[str, str] = {}
    for name, build in tuned_paths(model.network).items() if settings.path == "auto" else ():
        try:
            path = build()
            path.name = name
            difference = difference_from_reference(path, model, rules, settings.beam_size)
            if difference <= path.tolerance:
                return path, refused
            refused[name] = f"its log-probabilities are {difference:.3f} from the reference's"
        except Exception as error:  # compilers and drivers fail in many ways, and another path is at hand
            refused[name] = f"{type(error).__name__}: {error}"
        logger.warning("The %s path is not used for %s: %s", name, model.config.name, refused[name])
    return Path(model.network), refused


def difference_from_reference(path: Path, model: Model, rules: numpy.ndarray, width: int) -> float:
    """Searches fixed sources on `path`, and scores what it finds with the reference's full pass.

    This goes through capture and replay, the caches and the beam update, as a request does. Returns the
    mean absolute difference in a hypothesis's log-probability, divided by the root of its length, as
    rounding errors add up.
    """
    config, end = model.config.model, model.vocabulary.end_id
    generator = random.Random(0)
    words = numpy.flatnonzero(rules[: config.source_vocabulary_size] == FREE).tolist()
    start = model.vocabulary.start_id(model.config.pairs[0].target)
    lane: Lane[Job] = Lane(path, 2, width, rules, end)
    differences = []
    for lengths in ((3, 26), (25, 7)):  # the second batch replays what the first recorded
        sources = [
            (*generator.choices(words, k=min(length, config.max_length) - 1), end) for length in lengths
        ]
        jobs = [Job(source, start, width, max_length=8) for source in sources]
        lane.admit([(job, job) for job in jobs])
        finished = [result for _ in range(8) if lane.running for result in lane.step()]
        if len(finished) < len(jobs) or not all(found for _, found in finished):
            raise RuntimeError("a search gave no result")
        for job, found in finished:
            longest = max(hypothesis.length for hypothesis in found)
            rows = [[start, *one.tokens] + [end] * (longest + 1 - one.length) for one in found]
            target = torch.tensor(rows, device=path.device)
            source = torch.tensor([job.source] * len(found), device=path.device)
            logits = model.network(source, torch.full_like(source[:, 0], len(job.source)), target[:, :-1])
            totals = logits.log_softmax(-1).gather(2, target[:, 1:, None])[..., 0].cumsum(1).tolist()
            for one, total in zip(found, totals, strict=True):
                differences.append(abs(one.log_probability - total[one.length - 1]) / one.length**0.5)
    return sum(differences) / len(differences)
