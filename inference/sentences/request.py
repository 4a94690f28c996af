"""One request's way: texts to documents, their languages, each model in turn, and back to texts."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from phraseattn.inference import documents as formats
from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.languages import detection
from phraseattn.inference.results import Translation
from phraseattn.inference.routing import Leg, Route
from phraseattn.inference.segments import Segment
from phraseattn.inference.sentences import reply
from phraseattn.inference.sentences.drafts import Ranked, through
from phraseattn.inference.sentences.glossary import Glossary
from phraseattn.inference.sentences.passage import Passage, Task
from phraseattn.inference.sentences.pipeline import translate_passages
from phraseattn.inference.sentences.sentence_model import SentenceModel

T = TypeVar("T")

HEAVY_CHARACTERS = 10_000
"""A longer document is parsed and rendered by the executor."""


@dataclass
class Progress:
    """Counts characters, once for each model that they pass."""

    report: Callable[[int, int], None] | None
    total: int
    done: int = 0

    def advance(self, characters: int) -> None:
        self.done = min(self.total, self.done + characters)
        if self.report:
            self.report(self.done, self.total)


@dataclass(frozen=True)
class Request:
    open_model: Callable[[Leg], AbstractContextManager[SentenceModel]]
    routes: Mapping[str, Route]
    """For each language that can reach the target."""
    source: str | None
    """None to detect each text's."""
    target: str
    format: str | formats.Format = "text"
    glossary: Glossary | None = None
    alternatives: int = 0
    alignment: bool = False
    split_sentences: bool = True
    window: int = 64
    max_nesting: int = formats.MAX_NESTING
    executor: Executor | None = None
    cancellation: Cancellation = field(default_factory=Cancellation)
    progress: Callable[[int, int], None] | None = None

    def run(self, texts: Sequence[str]) -> list[Translation]:
        documents = [
            self._call(text, formats.parse, text, self.format, self.target, self.max_nesting)
            for text in texts
        ]
        if self.source:
            choices = [detection.Choice(self.source)] * len(texts)
        else:
            found = []
            for document in documents:
                self.cancellation.check()
                found.append(detection.examine(block.text for block in document.segments))
            choices = detection.choose_languages(found, list(self.routes), self.target)
        blocks: dict[str, list[tuple[Segment, bool]]] = {}
        for document, choice in zip(documents, choices, strict=True):
            if choice.language in self.routes:
                blocks.setdefault(choice.language, []).extend(
                    (block, choice.may_be_mixed) for block in document.segments
                )
        sizes = (
            len(block.text) * len(self.routes[source]) for source in blocks for block, _ in blocks[source]
        )
        progress = Progress(self.progress, sum(sizes))
        progress.advance(0)
        drafts = {source: iter(self._translate(blocks[source], source, progress)) for source in blocks}

        results = []
        for text, document, choice in zip(texts, documents, choices, strict=True):
            if choice.language in self.routes:
                own = [next(drafts[choice.language]) for _ in document.segments]
                models = [leg.model for leg in self.routes[choice.language]]
                results.append(self._call(text, reply.finish, document, own, choice, models, self.alignment))
            else:
                results.append(reply.unchanged(text, choice, self.target, self.alignment))
        progress.advance(progress.total)
        return results

    def _translate(self, blocks: list[tuple[Segment, bool]], source: str, progress: Progress) -> list[Ranked]:
        """Each block comes with whether its text may be in several languages."""
        *before, last = self.routes[source]
        aligned = self.alignment or bool(before and any(block.marked for block, _ in blocks))

        def run(leg: Leg, blocks: list[tuple[Segment, bool]], **options: Any) -> list[Ranked]:
            with self.open_model(leg) as model:
                # Only English interfaces write their labels in title case.
                titled = leg.target == "en" or not formats.get_format(self.format).is_catalogue
                task = Task(model, leg.source, leg.target, self.split_sentences, aligned, titled, **options)
                is_foreign = functools.partial(detection.is_foreign, language=leg.source)
                tasks = {False: task, True: dataclasses.replace(task, is_foreign=is_foreign)}
                passages = [Passage(block, tasks[mixed]) for block, mixed in blocks]
                return translate_passages(passages, self.window, progress.advance)

        if not before:
            return run(last, blocks, glossary=self.glossary, alternatives=self.alternatives)
        english = [ranked[0] for ranked in run(before[0], blocks, glossary=self.glossary)]
        onward = [
            (Segment(draft.text, tuple(sorted(place for _, place in draft.landed))), mixed)
            for draft, (_, mixed) in zip(english, blocks, strict=True)
        ]
        final = run(last, onward, alternatives=self.alternatives)
        return [
            [through(first, second) for second in ranked]
            for first, ranked in zip(english, final, strict=True)
        ]

    def _call(self, text: str, function: Callable[..., T], *arguments: Any) -> T:
        self.cancellation.check()
        if self.executor and formats.get_format(self.format).name != "text" and len(text) > HEAVY_CHARACTERS:
            return self.cancellation.wait(self.executor.submit(function, *arguments))
        return function(*arguments)
