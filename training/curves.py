"""A run's errors against its steps, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

_TITLES = {
    "calibrated_deg": "Gaze after 0 to 15 targets (degrees)",
    "axis_deg": "Optical axis (degrees)",
    "head_deg": "Head direction (degrees)",
    "eye_offset_px": "Eye position (pixels)",
    "openness": "Openness",
    "presence": "Presence (cross entropy)",
}
_LINES = {"train_": "training", "": "renders held out", "real_": "sessions held out"}


def save_curves(history: list[dict[str, float]], run: Path) -> None:
    with (run / "curves.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[0]))
        writer.writeheader()
        writer.writerows(history)

    figure = Figure(figsize=(11, 6), layout="constrained")
    steps = [row["step"] for row in history]
    for place, (name, title) in enumerate(_TITLES.items(), 1):
        axes = figure.add_subplot(2, 3, place, title=title, xlabel="step")
        for prefix, label in _LINES.items():
            # A term is zero throughout where nothing labels it.
            if any(values := [row.get(prefix + name, 0) for row in history]):
                axes.plot(steps, values, ".-", label=label, color=f"C{list(_LINES).index(prefix)}")
        axes.set_ylim(bottom=0)
    figure.axes[0].legend()
    figure.savefig(run / "curves.png")
