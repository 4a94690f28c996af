"""Networks, their configuration, and the model folder format.

Nothing is imported here, so that processes which only handle text can use the configuration, the errors
and the vocabulary without loading PyTorch.
"""
