"""The report of `tct train track`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tctoolkit.interfaces.training import TrainingJob
from tctoolkit.report.page import ReportPage, create_figure
from tctoolkit.report.text import format_cell
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import format_seasons


def write_training_report(
    predictor_name: str,
    job: TrainingJob,
    storms: Tracks,
    metrics: Mapping[str, float],
    notes: Sequence[str],
    path: Path,
) -> None:
    """Write the HTML report of a training run.

    Parameters
    ----------
    predictor_name
        The predictor that was trained.
    job
        Its training data and options.
    storms
        The storms that it was trained on.
    metrics
        The result of its `train` method.
    notes
        The warnings of the run.
    path
        The file to write.
    """
    simulated_count = sum(scene.simulated for scene, _ in job.scenes)
    seasons = format_seasons(np.unique(storms.season))
    summary = f"{predictor_name} was fitted on {len(storms):,} storms of {seasons}"
    summary += f", {simulated_count:,} of them in simulated imagery." if simulated_count else "."
    page = ReportPage(f"Training {predictor_name}", summary, notes)
    page.add_table(
        pd.DataFrame({"metric": list(metrics), "value": list(map(format_cell, metrics.values()))}),
        f"To score it, pass {job.weights.name} to tct run track --weights, with other seasons.",
    )
    figure = create_figure(8, 4.5)
    storms.plot(figure.add_subplot(), title="Training storms")
    page.add_figures(figure, caption="The tracks that the predictor was trained on.")
    page.write_html(path)
