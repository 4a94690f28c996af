"""Marian models in Hugging Face's layout, as OPUS-MT publishes them."""
