"""The text stage must not cost the model its quality. Validation data, and only as much as is quick."""

import pytest
import sacrebleu

from phraseattn.inference import Translator
from phraseattn.inference.decoding.jobs import Job
from phraseattn.model.config import Direction


@pytest.mark.parametrize(("source", "target", "floor"), [("en", "vi", 27), ("vi", "en", 24)])
def test_bleu_is_level_with_the_bare_engine(shared, translator, source, target, floor):
    corpus = shared / "corpora" / "iwslt15-en-vi"
    lines, references = (
        (corpus / f"tst2012.{side}").read_text("utf-8").splitlines()[::12] for side in (source, target)
    )
    # With the cache, the sentences that the text stage leaves as they are need only one search.
    with Translator([translator.engines["en-vi"].model], device="cpu", cache_size=1000) as cached:
        ours = [result.text for result in cached.translate(lines, source, target)]
        engine = cached.engines["en-vi"]
        vocabulary = engine.model.vocabulary
        banned = tuple(vocabulary.placeholders.values())
        sources = [tuple(vocabulary.encode_source(line, Direction(source, target))[-128:]) for line in lines]
        jobs = [Job(tokens, vocabulary.start_id(target), banned=banned) for tokens in sources]
        found = {job: cached.cache.get("en-vi", job) for job in jobs}
        missing = [job for job in found if not found[job]]
        found.update(zip(missing, cached.scheduler.submit(engine, missing).result(), strict=True))
    bare = [vocabulary.decode(found[job][0].tokens) for job in jobs]
    scores = [sacrebleu.corpus_bleu(output, [references], lowercase=True).score for output in (ours, bare)]
    assert len(missing) < 0.15 * len(lines)
    assert scores[0] >= max(floor, scores[1] - 0.2), scores
