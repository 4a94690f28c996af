"""The training loop and its parts: the step, the loss, the optimiser and validation."""
