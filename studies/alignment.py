"""Finds the cross-attention of a Transformer that aligns words best, for `alignment_layer` and `_heads`.

    python studies/alignment.py en-vi data/iwslt15-en-vi/tst2012 --dictionary studies/dictionary.en-vi.tsv

An anchor is a name, a number or a dictionary entry that occurs once on each side of a sentence pair. It is
found from the target if its target words attend most to one of its source words, and from the source if the
target word that attends most to its source words is its own.
"""

import argparse
import itertools
import string
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from phraseattn.model.config import Direction
from phraseattn.model.folder import Model, load_model
from phraseattn.model.networks.network import Trace
from phraseattn.training.corpus import read_pairs

Words = tuple[str, ...]
STEPS = ("output", "input")


def words_of(text: str) -> Words:
    return tuple(word.strip(string.punctuation) for word in text.split())


def only_place(words: Words, term: Words) -> slice | None:
    lower = tuple(word.lower() for word in words)
    starts = [start for start in range(len(words)) if lower[start : start + len(term)] == term]
    return slice(starts[0], starts[0] + len(term)) if len(starts) == 1 else None


def anchors(
    source: Words, target: Words, dictionary: list[tuple[Words, Words]]
) -> Iterator[tuple[slice, slice]]:
    copied = {word for word in source[1:] if word in target and (word.istitle() or word.isdigit())}
    for source_term, target_term in [*(((word.lower(),),) * 2 for word in sorted(copied)), *dictionary]:
        if (found := only_place(source, source_term)) and (other := only_place(target, target_term)):
            yield found, other


def membership(pieces: Iterable[str]) -> Tensor:
    """[pieces, words], 1 where the piece is part of the word."""
    starts = torch.tensor([piece.startswith("▁") for piece in pieces])
    return functional.one_hot((starts.cumsum(0) - 1).clamp(min=0)).float()  # a tag joins the first word


def word_attention(model: Model, source: list[int], target: list[int], language: str) -> Tensor:
    """[steps, layers, heads, target words, source words]. The end marks are left out."""
    vocabulary, trace = model.vocabulary, Trace()
    memory = model.network.encode(torch.tensor([source]), torch.tensor([len(source)]))
    model.network.decode(memory, torch.tensor([[vocabulary.start_id(language), *target[:-1]]]), trace)
    weights = torch.cat(trace.cross_attention)[..., :-1]
    in_source = membership(map(vocabulary.source_piece, source[:-1]))
    in_target = membership(map(vocabulary.target_piece, target[:-1]))
    return (in_target / in_target.sum(0)).T @ torch.stack([weights[:, :, :-1], weights[:, :, 1:]]) @ in_source


def hits(
    model: Model, corpus: str, direction: Direction, entries: list[tuple[Words, Words]], mixes: Tensor
) -> Tensor:
    """[anchors, from the target or the source, steps, layers, head sets]."""
    found = []
    for source_text, target_text in read_pairs(corpus, direction):
        places = list(anchors(words_of(source_text), words_of(target_text), entries))
        source = model.vocabulary.encode_source(source_text, direction)
        target = model.vocabulary.encode_target(target_text)
        if not places or max(len(source), len(target)) > model.config.model.max_length:
            continue
        weights = torch.einsum(
            "mh,dlhts->dlmts", mixes, word_attention(model, source, target, direction.target)
        )
        for across, down in places:
            best = weights[..., down, :].sum(-2).argmax(-1), weights[..., across].sum(-1).argmax(-1)
            sides = zip(best, (across, down), strict=True)
            found.append(torch.stack([(span.start <= word) & (word < span.stop) for word, span in sides]))
    if not found:
        raise SystemExit(f"{corpus} has no anchors for {direction}; give more sentences or a dictionary.")
    return torch.stack(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("corpus", help="validation data")
    parser.add_argument("--dictionary", type=Path, help="TSV whose first line holds the language codes")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    if model.config.model.architecture != "transformer":
        raise SystemExit("Only a Transformer has layers and heads to choose from.")
    heads = range(1, model.config.model.heads + 1)
    sets = [chosen for size in heads for chosen in itertools.combinations(heads, size)]
    sets = [chosen for chosen in sets if len(chosen) <= 3 or len(chosen) == len(heads)]
    mixes = torch.tensor([[(head in chosen) / len(chosen) for head in heads] for chosen in sets])
    lines = arguments.dictionary.read_text("utf-8").lower().splitlines() if arguments.dictionary else [""]
    rows = [
        dict(zip(lines[0].split("\t"), map(words_of, line.split("\t")), strict=True)) for line in lines[1:]
    ]
    with torch.inference_mode():
        found = torch.cat([
            hits(model, arguments.corpus, pair, [(row[pair.source], row[pair.target]) for row in rows], mixes)
            for pair in model.config.pairs
        ])  # fmt: skip
    accuracy = 100 * found.float().mean(0)
    print(f"{len(found)} anchors. For each step and layer: all heads, then the best set.")
    print("step    layer  heads         from target  from source")
    for step, layer in itertools.product(range(len(STEPS)), range(accuracy.shape[2])):
        for index in (-1, int(accuracy[:, step, layer].sum(0).argmax())):
            forth, back = accuracy[:, step, layer, index].tolist()
            print(f"{STEPS[step]:8}{layer + 1:5}  {list(sets[index])!s:14}{forth:10.1f}%{back:12.1f}%")


if __name__ == "__main__":
    main()
