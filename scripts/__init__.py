"""Commands that are run from a checkout: `python -m scripts.NAME`."""
