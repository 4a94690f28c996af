"""The operations of a fused Transformer: in plain PyTorch, in C for a CPU, and in Triton for a GPU."""
