"""What the server keeps on disk: glossaries, memories and document jobs, each under its owner's name."""
