"""From cleaned pairs to batches: the dataset, its noise, subwords and length buckets."""
