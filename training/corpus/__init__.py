"""Parallel text in the formats that people have it, streamed as pairs of sentences."""

from phraseattn.training.corpus.cleaning import Cleaner
from phraseattn.training.corpus.opening import Corpus, open_corpora, read_pairs, read_sentences
from phraseattn.training.corpus.report import Report

__all__ = ["Cleaner", "Corpus", "Report", "open_corpora", "read_pairs", "read_sentences"]
