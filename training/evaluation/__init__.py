"""Scores, comparisons between systems, and studies."""
