"""The one entry that the service, the command line and evaluation all use."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from phraseattn.inference import documents as formats
from phraseattn.inference.attention import maps
from phraseattn.inference.attention.collect import collect
from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.decoding.jobs import EngineSettings
from phraseattn.inference.languages import detection, language_code
from phraseattn.inference.registry import Registry
from phraseattn.inference.results import Detection, Translation
from phraseattn.inference.routing import Leg, Route, Router
from phraseattn.inference.searcher import Searcher
from phraseattn.inference.segments import Segment
from phraseattn.inference.sentences import segment
from phraseattn.inference.sentences.glossary import Glossary
from phraseattn.inference.sentences.passage import Passage, Task
from phraseattn.inference.sentences.request import Request
from phraseattn.inference.sentences.sentence import sentences_of
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.folder import Model, load_model, shipped_folders
from phraseattn.model.typed import require


class Translator:
    """Any number of threads may use one at once; their sentences share batches."""

    def __init__(
        self,
        models: Sequence[Model],
        *,
        device: str = "auto",
        settings: EngineSettings | None = None,
        cache_size: int = 0,
        max_nesting: int = formats.MAX_NESTING,
        executor: Executor | None = None,
    ) -> None:
        """`cache_size` counts sentences, and 0 is off. `executor` keeps the parsing of large documents from
        holding up the model: give it a pool of processes.
        """
        require(cache_size >= 0, f"cache_size must be at least 0, not {cache_size}.")
        self._router = Router([model.config for model in models])
        self.settings = settings or EngineSettings()
        self.registry = registry = Registry(models, device, self.settings, cache_size)
        self.engines, self.scheduler, self.cache = registry.engines, registry.scheduler, registry.cache
        self.window = 4 * registry.capacity
        """A request has at most two windows of this many sentences in the scheduler."""
        self._readable: dict[str, set[str]] = {name: set() for name in self.engines}
        self._max_nesting = max_nesting
        self._executor = executor

    @classmethod
    def load(cls, *names_or_folders: str | Path, **options: Any) -> Self:
        """These folders or shipped models, or else all shipped ones. The options are the constructor's."""
        return cls([load_model(folder) for folder in names_or_folders or shipped_folders()], **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.registry.close()

    @property
    def directions(self) -> dict[Direction, tuple[str, ...]]:
        """All that can be translated, each with the models that would be used."""
        return dict(self._router.directions)

    def route(self, source: str, target: str, model: str | None = None) -> Route:
        """The one or two steps from `source` to `target`."""
        return self._router.route(source, target, model)

    def warm_up(self) -> None:
        """Loads and allocates now what the first request would otherwise wait for."""
        self.registry.warm_up()
        with suppress(ImportError):  # whole lines in a named language need neither library
            segment.sentence_ends("One. Two.", "en")
            self.detect("Hello")

    def detect(self, texts: str | Iterable[str]) -> list[Detection]:
        """Each text's language, whether or not it is served."""
        found = (detection.examine([text]) for text in _strings(texts))
        return [Detection(evidence.language, evidence.confidence) for evidence in found]

    def translate(
        self,
        texts: str | Iterable[str],
        source: str = "auto",
        target: str | None = None,
        *,
        format: str | formats.Format = "text",
        beam_size: int | None = None,
        alternatives: int = 0,
        glossary: Mapping[str, str] | None = None,
        alignment: bool = False,
        model: str | None = None,
        length_penalty: float = 1.0,
        split_sentences: bool = True,
        cancellation: Cancellation | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Translation]:
        """One translation for each text, in order. `progress` is told the characters done and their total."""
        named, target, routes = self._languages(source, target, model)
        beam_size = self._checked_beam_size(beam_size, alternatives, length_penalty)
        cancellation = cancellation or Cancellation()
        request = Request(
            functools.partial(self._searcher, cancellation, beam_size, length_penalty),
            routes,
            named,
            target,
            format=format,
            glossary=Glossary(glossary) if glossary else None,
            alternatives=alternatives,
            alignment=alignment,
            split_sentences=split_sentences,
            window=self.window,
            max_nesting=self._max_nesting,
            executor=self._executor,
            cancellation=cancellation,
            progress=progress,
        )
        return request.run(_strings(texts))

    def attention(
        self,
        text: str,
        source: str = "auto",
        target: str | None = None,
        *,
        kind: str = "phrase",
        model: str | None = None,
        cancellation: Cancellation | None = None,
    ) -> maps.AttentionMaps:
        """What the model attends to in each sentence. Through English, it is the first model's."""
        named, target, routes = self._languages(source, target, model)
        _strings([text])
        source = (
            named or detection.choose_languages([detection.examine([text])], list(routes), target)[0].language
        )
        leg = self._router.route(source, target, model)[0]
        cancellation = cancellation or Cancellation()
        searcher = self._searcher(cancellation, self.settings.beam_size, 1.0, leg)
        sentences = [
            maps.Sentence(
                sentence.shown.text, {mark.name: text[slice(*mark.span)] for mark in sentence.marks}
            )
            for sentence in sentences_of(Passage(Segment(text), Task(searcher, leg.source, leg.target)))
        ]
        if not sentences:
            raise InputError("The text has no words for the model to read; give a sentence.")
        direction = Direction(leg.source, leg.target)
        return collect(self.scheduler, self.engines[leg.model], sentences, direction, kind, cancellation.wait)

    def _languages(
        self, source: str, target: str | None, model: str | None
    ) -> tuple[str | None, str, dict[str, Route]]:
        """The source unless it is to be detected, the target, and the route from each possible source."""
        if target is None:
            raise InputError("The target language is missing; give one, as in target='vi'.")
        target = language_code(target)
        named = None if str(source).strip().lower() == "auto" else language_code(source)
        if named and named != target:
            return named, target, {named: self._router.route(named, target, model)}
        return named, target, self._router.routes_into(target, model)

    def _searcher(
        self, cancellation: Cancellation, beam_size: int, length_penalty: float, leg: Leg
    ) -> Searcher:
        engine, readable = self.engines[leg.model], self._readable[leg.model]
        direction = Direction(leg.source, leg.target)
        return Searcher(
            engine, readable, direction, self.scheduler, self.cache, cancellation, beam_size, length_penalty
        )

    def _checked_beam_size(self, beam_size: int | None, alternatives: int, length_penalty: float) -> int:
        widest = max(self.settings.beam_size, self.settings.max_beam_size)
        beam_size = self.settings.beam_size if beam_size is None else beam_size
        if not isinstance(beam_size, int) or not 1 <= beam_size <= widest:
            raise InputError(f"beam_size must be a whole number from 1 to {widest}, not {beam_size!r}.")
        if not isinstance(alternatives, int) or not 0 <= alternatives < beam_size:
            raise InputError(
                f"alternatives must be at least 0 and below beam_size ({beam_size}), not {alternatives!r}; "
                "ask for fewer or raise beam_size."
            )
        if not isinstance(length_penalty, int | float) or not 0 <= length_penalty <= 10:
            raise InputError(f"length_penalty must be between 0 and 10, not {length_penalty!r}.")
        return beam_size


def _strings(texts: str | Iterable[str]) -> list[str]:
    given: list[Any] = (
        [texts] if isinstance(texts, str | bytes) or not isinstance(texts, Iterable) else [*texts]
    )
    for number, text in enumerate(given, 1):
        if not isinstance(text, str):
            raise InputError(
                f"Text {number} is of type {type(text).__name__}; give a string or a list of strings."
            )
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"Text {number} has half a surrogate pair at character {error.start}; send valid Unicode."
            ) from None
    return given
