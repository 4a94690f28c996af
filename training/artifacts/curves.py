"""The plot of a run's log."""

import io
from collections.abc import Sequence

from phraseattn.training.artifacts.checkpoint import Entry


def draw_curves(log: Sequence[Entry]) -> bytes | None:
    """As SVG, or None on a machine without matplotlib."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        return None
    figure = Figure((9, 3.4), layout="constrained")
    losses, scores = figure.subplots(1, 2, sharex=True)
    flat = [entry | entry.get("bleu_by_direction", {}) for entry in log]
    directions = {name: name for entry in log for name in entry.get("bleu_by_direction", ())}
    for axes, title, series in (
        (losses, "Loss for each target token", {"loss": "training", "valid_loss": "validation"}),
        (scores, "Validation BLEU, greedy", directions),
    ):
        for key, label in series.items():
            points = [(entry["step"], entry[key]) for entry in flat if key in entry]
            axes.plot(*zip(*points, strict=True), label=label, gid=key, marker="." * (len(points) <= 30))
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(picture := io.BytesIO(), format="svg")
    return picture.getvalue()
