"""DeepL's routes, under /v2/ and /v3/."""
