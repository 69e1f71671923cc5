"""Fit the Platt scaling of the `center-network` detector on wide frames, and print the F1 of each threshold.

    python scripts/fit_detection_calibration.py --imagery "frames/*.nc"

The frames must be from the training data. The true storms are those of the bundled tracks.
"""

import click
import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from tctoolkit import read_tracks
from tctoolkit.geo import compute_distance_km
from tctoolkit.pipelines.detection.scanning import Scan, merge_duplicates, scan_frames
from tctoolkit.pipelines.detection.scores import (
    HIT_RADIUS_KM,
    OPTIONAL_RADIUS_KM,
    TrueCenters,
    score_detections,
)
from tctoolkit.scene import SceneQuery, query_scene
from tctoolkit_plugins.predictors.gan.scanning import CALIBRATION_OFFSET, CALIBRATION_SLOPE
from tctoolkit_plugins.predictors.gan.storm_detector import CenterNetworkDetector

MIN_PROBABILITY = 0.01


def label_candidate(candidate, centers):
    """Return 1 for a hit, 0 for a false alarm, and NaN for a candidate that counts as neither."""
    systems = centers[centers.time == candidate.time]
    distance_km = compute_distance_km(candidate.lat, candidate.lon, systems.lat, systems.lon)
    is_required = (systems.is_cyclone & systems.is_visible).to_numpy()
    if (distance_km[is_required] <= HIT_RADIUS_KM).any():
        return 1.0
    return np.nan if (distance_km[~is_required] <= OPTIONAL_RADIUS_KM).any() else 0.0


@click.command(help=__doc__)
@click.option("--imagery", multiple=True, required=True)
def main(imagery):
    detector = CenterNetworkDetector(weak_threshold=MIN_PROBABILITY)
    scan = Scan("center-network", detector, query_scene(SceneQuery(), list(imagery)), SceneQuery())
    truth = TrueCenters(read_tracks("bundled"), lambda lat, lon: np.ones(len(lat), bool))
    candidates, centers = merge_duplicates([scan_frames(scan, truth.observe_tile)]), truth.to_pandas()
    labels = np.array([label_candidate(candidate, centers) for candidate in candidates.itertuples()])
    raw_logits = (logit(candidates.probability.to_numpy()) - CALIBRATION_OFFSET) / CALIBRATION_SLOPE
    is_labelled = np.isfinite(labels)
    model = LogisticRegression().fit(raw_logits[is_labelled, None], labels[is_labelled])
    click.echo(
        f"CALIBRATION_SLOPE, CALIBRATION_OFFSET = {model.coef_.item():.2f}, {model.intercept_.item():.2f}"
    )
    probability = expit(model.decision_function(raw_logits[:, None]))
    for threshold in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7):
        scores = score_detections("", candidates[probability >= threshold], centers).iloc[0]
        click.echo(
            f"threshold {threshold}: {scores.hits} of {scores.centers} hits, "
            f"{scores.false_alarms} false alarms, F1 {scores.f1:.3f}, "
            f"median error {scores.median_error_km:.0f} km"
        )


if __name__ == "__main__":
    main()
