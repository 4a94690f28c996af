"""Converts published checkpoints into model folders."""
