"""The verification sample: the truth and every model's prediction, for each verifiable case and lead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tctoolkit.geo.sphere import offset_km
from tctoolkit.runtime.arrays import BoolArray, FloatArray

BASELINES = ("stay", "linear", "kalman")
"""The predictors that every run is compared with."""
OUTLOOK_BASELINE = "cliper"
"""The additional baseline of outlooks, and the reference of their skill scores."""
OUTLOOK_LEADS_H = (12, 24, 36, 48, 60, 72, 96, 120)
"""The lead times that the National Hurricane Center verifies."""
MIN_OUTLOOK_LEAD_H = OUTLOOK_LEADS_H[0]


@dataclass(frozen=True)
class VerificationSample:
    """Predictions aligned with the truth.

    Attributes
    ----------
    rows
        One row for each (case, lead) with a known truth. It has the columns of `Truth.interpolate_at`, and
        `case_index`, `lead_index`, `storm_index`, `storm_id`, `season`, `init_time`, `lead_h`, `followed`,
        `land` and, with imagery, `damaged`.
    predictors
        The names of the requested predictors, in order.
    baselines
        The names of the baselines.
    predictions
        By model name, arrays of shape (row,): `lat`, `lon` and, if the model gives them, `wind_kt` and
        `cone_km`. NaN where the model has no forecast.
    """

    rows: pd.DataFrame
    predictors: Sequence[str]
    baselines: Sequence[str]
    predictions: Mapping[str, Mapping[str, FloatArray]]

    @property
    def primary_predictor(self) -> str:
        """The first of `predictors`."""
        return self.predictors[0]

    @property
    def has_all_predictions(self) -> BoolArray:
        """Whether every one of `predictors` has a center, shape (row,)."""
        return np.asarray(np.all([self.has_prediction(name) for name in self.predictors], axis=0))

    def has_prediction(self, model: str) -> BoolArray:
        """Test whether `model` has a center, shape (row,)."""
        return np.asarray(np.isfinite(self.predictions[model]["lat"]))

    def compute_errors(self, model: str) -> pd.DataFrame:
        """Compute the errors of one model.

        Parameters
        ----------
        model
            A key of `predictions`.

        Returns
        -------
        DataFrame
            For each row: `error_km`, `along_km` (positive ahead of the storm), `cross_km` (positive to its
            right), `wind_error_kt` (absolute) and `in_cone` (1 or 0). NaN where not applicable.
        """
        prediction, truth = self.predictions[model], self.rows
        east_km, north_km = offset_km(
            truth["lat"].to_numpy(), truth["lon"].to_numpy(), prediction["lat"], prediction["lon"]
        )
        error_km = np.hypot(east_km, north_km)
        heading_rad = np.radians(truth["heading_deg"].to_numpy())
        cone_km = prediction.get("cone_km", np.nan)
        columns = {
            "error_km": error_km,
            "along_km": east_km * np.sin(heading_rad) + north_km * np.cos(heading_rad),
            "cross_km": east_km * np.cos(heading_rad) - north_km * np.sin(heading_rad),
            "wind_error_kt": np.abs(prediction.get("wind_kt", np.nan) - truth["wind_kt"].to_numpy()),
            "in_cone": np.where(np.isnan(cone_km) | np.isnan(error_km), np.nan, error_km <= cone_km),
        }
        return pd.DataFrame(columns, truth.index)

    def select_rows(self, is_selected: pd.Series[bool]) -> VerificationSample:
        """Return the sample with only the rows where `is_selected` is true."""
        mask = is_selected.to_numpy()
        predictions = {
            model: {name: values[mask] for name, values in prediction.items()}
            for model, prediction in self.predictions.items()
        }
        return replace(self, rows=self.rows[mask].reset_index(drop=True), predictions=predictions)
