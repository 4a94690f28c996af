"""What a run keeps in its folder: the checkpoint, the card, the curves and exported weights."""
