"""The one entry that the service, the command line and evaluation all use."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypeVar

from phraseattn.inference.cache import SentenceCache
from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.decoding.engine import Engine
from phraseattn.inference.decoding.jobs import EngineSettings
from phraseattn.inference.decoding.scheduler import Scheduler
from phraseattn.inference.results import WARNINGS, Detection, Notice, Translation
from phraseattn.inference.routing import Leg, Route, Router
from phraseattn.inference.searcher import Searcher
from phraseattn.inference.text import detection, documents, formats
from phraseattn.inference.text.blocks import Block
from phraseattn.inference.text.glossary import Glossary
from phraseattn.inference.text.languages import language_code, language_name
from phraseattn.inference.text.passage import Passage, Task
from phraseattn.inference.text.pipeline import Ranked, translate_passages
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.folder import Model, load_model, shipped_folders
from phraseattn.model.typed import require

T = TypeVar("T")

HEAVY_CHARACTERS = 10_000
"""A longer text is parsed and rendered by the executor."""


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
        self.engines = {model.config.name: Engine(model, device, self.settings) for model in models}
        self.cache = SentenceCache(cache_size)
        self.window = 4 * max(engine.capacity for engine in self.engines.values())
        """A request has at most two windows of this many sentences in the scheduler."""
        self.scheduler = Scheduler()
        self._max_nesting = max_nesting
        self._executor = executor

    @classmethod
    def load(cls, *names_or_folders: str | Path, **options: Any) -> Self:
        """These model folders or shipped models, or else all that are shipped. The options are the class's."""
        return cls([load_model(folder) for folder in names_or_folders or shipped_folders()], **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.scheduler.close()

    @property
    def directions(self) -> dict[Direction, tuple[str, ...]]:
        """All that can be translated, each with the models that would be used."""
        return {pair: tuple(leg.model for leg in route) for pair, route in self._router.routes().items()}

    def route(self, source: str, target: str, model: str | None = None) -> Route:
        """The one or two steps from `source` to `target`."""
        return self._router.route(language_code(source), language_code(target), model)

    def warm_up(self) -> None:
        """Loads and allocates now what the first request would otherwise wait for."""
        for name, engine in self.engines.items():
            self.scheduler.call(engine.warm_up).result()
            source, target = engine.model.config.pairs[0]
            task = Task(
                self._searcher(Leg(name, source, target), Cancellation(), 1, 1.0, SentenceCache(0)),
                source,
                target,
            )
            from phraseattn.inference.text import segment

            passage = Passage(Block("One. Two."), task)
            for cell in passage.cells():
                list(segment.sentences(cell, passage))
        self.detect("Hello")

    def detect(self, texts: str | Sequence[str]) -> list[Detection]:
        """Each text's language, whether or not it is served."""
        found = [detection.examine([text]) for text in _strings(texts)]
        return [
            Detection(one.language, one.shares.get(one.language or "", 0) / (100 if one.clear else 250))
            for one in found
        ]

    def translate(
        self,
        texts: str | Sequence[str],
        source: str = "auto",
        target: str | None = None,
        *,
        format: str = "text",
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
        texts, cancellation = _strings(texts), cancellation or Cancellation()
        if target is None:
            raise InputError("The target language is missing; give one, as in target='vi'.")
        target = language_code(target)
        sources = self._router.sources(target, model)
        named = None if str(source).strip().lower() == "auto" else language_code(source)
        if named and named != target:
            self._router.route(named, target, model)
        beam_size = self._checked_beam_size(beam_size, alternatives, length_penalty)
        terms = Glossary(glossary) if glossary else None

        def run(text: str, function: Callable[..., T], *arguments: Any) -> T:
            cancellation.check()
            if self._executor and len(text) > HEAVY_CHARACTERS and format != "text":
                return cancellation.wait(self._executor.submit(function, *arguments))
            return function(*arguments)

        parsed = [run(text, formats.parse, text, format, target, self._max_nesting) for text in texts]
        found = [] if named else [detection.examine(block.text for block in one.blocks) for one in parsed]
        chosen = (
            [(named, False)] * len(texts) if named else detection.choose_languages(found, sources, target)
        )
        routes = {
            language: self._router.route(language, target, model)
            for language, _ in chosen
            if language in sources
        }
        total = sum(
            len(block.text) * len(routes.get(language, ()))
            for (language, _), document in zip(chosen, parsed, strict=True)
            for block in document.blocks
        )
        done = 0

        def advance(characters: int) -> None:
            nonlocal done
            done = min(total, done + characters)
            if progress:
                progress(done, total)

        advance(0)
        results: dict[int, Translation] = {}
        for language, route in routes.items():
            indices = [index for index, (own, _) in enumerate(chosen) if own == language]
            blocks = [block for index in indices for block in parsed[index].blocks]
            mixed = [
                bool(found) and len(found[index].shares) > 1
                for index in indices
                for _ in parsed[index].blocks
            ]
            drafts: list[Ranked] = []
            for leg in route:
                with closing(
                    self._searcher(leg, cancellation, beam_size, length_penalty, self.cache)
                ) as searcher:
                    task = Task(
                        searcher,
                        leg.source,
                        leg.target,
                        None if drafts else terms,
                        split_sentences,
                        alternatives if leg is route[-1] else 0,
                        alignment or (len(route) > 1 and any(block.marked for block in blocks)),
                    )
                    careful = dataclasses.replace(
                        task, is_foreign=functools.partial(detection.is_foreign, language=leg.source)
                    )
                    given = [documents.onward(ranked[0]) for ranked in drafts] or blocks
                    passages = [
                        Passage(block, careful if is_mixed else task)
                        for block, is_mixed in zip(given, mixed, strict=True)
                    ]
                    new = translate_passages(passages, self.window, advance)
                    drafts = [
                        [documents.through(first[0], second) for second in ranked]
                        for first, ranked in zip(drafts, new, strict=False)
                    ] or new
            remaining = iter(drafts)
            for index in indices:
                own = [next(remaining) for _ in parsed[index].blocks]
                names = [leg.model for leg in route]
                results[index] = run(
                    texts[index], documents.finish, parsed[index], own, language, names, alignment
                )
                if chosen[index][1]:
                    results[index].warnings.insert(0, _notice("language_guessed", language, target))
        for index, (language, _) in enumerate(chosen):
            if index not in results:
                code = "same_language" if language == target else "unsupported_language"
                warnings = [_notice(code, language, target)] if named or found[index].words else []
                results[index] = Translation(
                    texts[index], language, [], None, [], [] if alignment else None, warnings
                )
        advance(total)
        return [results[index] for index in range(len(texts))]

    def _searcher(
        self,
        leg: Leg,
        cancellation: Cancellation,
        beam_size: int,
        length_penalty: float,
        cache: SentenceCache,
    ) -> Searcher:
        return Searcher(
            self.engines[leg.model],
            leg.target,
            self.scheduler,
            cache,
            cancellation,
            beam_size,
            length_penalty,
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
        if (
            not isinstance(length_penalty, int | float)
            or math.isnan(length_penalty)
            or not 0 <= length_penalty <= 10
        ):
            raise InputError(f"length_penalty must be between 0 and 10, not {length_penalty!r}.")
        return beam_size


def _notice(code: str, language: str, target: str) -> Notice:
    return Notice(
        code, WARNINGS[code].format(language=language_name(language), target=language_name(target)) + "."
    )


def _strings(texts: str | Sequence[str]) -> list[str]:
    texts = [texts] if isinstance(texts, str | bytes) or not hasattr(texts, "__iter__") else list(texts)
    for number, text in enumerate(texts, 1):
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
    return texts
