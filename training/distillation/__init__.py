"""Sequence-level distillation: a teacher translates text, and the result is a corpus."""
