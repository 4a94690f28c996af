"""From a segment to what the model reads, and back: layout, protect, split, prepare, check, restore.

Each stage is a function of plain data. None of them runs a model or imports PyTorch.
"""
