"""What `phraseattn translate` does with whole files: folders, updates and reviews."""
