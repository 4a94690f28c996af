"""Token ids in, token ids out: beam search, the scheduler, and the CUDA and CPU backends."""
