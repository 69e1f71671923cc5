"""The result of a forecast run, and the quantities that are derived from it on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts
from tctoolkit.pipelines.forecast.frame_samples import (
    FieldSample,
    FollowedWindows,
    FrameCache,
    FrameComparison,
    compare_frames,
    sample_fields,
    sample_followed_windows,
)
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.pipelines.verification.sample import MIN_OUTLOOK_LEAD_H, VerificationSample
from tctoolkit.pipelines.verification.truth import EXTENDED_TRACK_TYPE
from tctoolkit.runtime.arrays import HOUR, IntArray
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.pipelines.forecast.outlook import Outlook

PROBABILITY_COLUMNS = ("p34", "p50", "p64")
_CATEGORIES = ("ocean, best track", "land, best track", "ocean, extended track", "land, extended track")
_COMPARED_CASE_COUNT = 4


@dataclass(frozen=True, repr=False)
class ForecastResult:
    """The forecasts of a run, and their verification.

    Attributes
    ----------
    forecasts
        The rows of forecasts.csv.
    groups
        Mean 3-hour errors beside those of the baselines, by surface, track type, season, storm and more.
    leads
        The errors of each model from 12 hours on, by the National Hurricane Center's rules.
    centers
        The rows of centers.csv: the analysed center in each frame. None unless the predictor analyses frames.
    extended
        With `follow`, each storm's fixes and then its followed centers, labelled by `track_type`.
    following
        With `follow`, how long and how far each storm was followed, and why following ended.
    frames
        With `save_frames`, the content of frames.nc.
    outlooks
        With `members` and one initial time, each storm's ensemble and wind probabilities.
    forecaster
        The primary predictor, which is the first that was requested.
    forecasts_by_predictor
        The forecasts as arrays by case and lead.
    inputs
        The fixes, scenes, truth and a-deck rows that were read.
    sample
        The predictions of all models, aligned with the truth.
    frame_cache
        The primary predictor's 3-hour frames, for `frame_comparisons`.
    notes
        The warnings of the run.
    paths
        The files that were written.
    """

    forecasts: pd.DataFrame
    groups: pd.DataFrame
    leads: pd.DataFrame
    centers: pd.DataFrame | None
    extended: Tracks | None
    following: pd.DataFrame | None
    frames: xr.Dataset | None
    outlooks: Sequence[Outlook]
    forecaster: Forecaster
    forecasts_by_predictor: Mapping[str, Forecasts]
    inputs: ForecastInputs
    sample: VerificationSample
    frame_cache: FrameCache
    notes: list[str] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)

    @property
    def predictor(self) -> str:
        """The name of the primary predictor."""
        return self.forecaster.name

    @property
    def primary_forecasts(self) -> Forecasts:
        """The primary predictor's element of `forecasts_by_predictor`."""
        return self.forecasts_by_predictor[self.predictor]

    @property
    def simulated(self) -> bool:
        """Whether any of the imagery is simulated."""
        return self.inputs.is_simulated

    @property
    def is_outlook(self) -> bool:
        """Whether the run has a lead of 12 hours or more, or wind probabilities."""
        return bool(self.primary_forecasts.lead_h[-1] >= MIN_OUTLOOK_LEAD_H or self.outlooks)

    @property
    def metadata(self) -> dict[str, str]:
        """The attributes that label scores.json, the GeoJSON and the GeoTIFF files."""
        return {"predictor": self.predictor} | ({"imagery": "simulated"} if self.simulated else {})

    @property
    def scores(self) -> dict[str, Any]:
        """The content of scores.json."""
        tables = {"groups": self.groups, "leads": self.leads}
        return self.metadata | {name: table.round(3).to_dict("records") for name, table in tables.items()}

    @property
    def sites(self) -> pd.DataFrame | None:
        """The rows of sites.csv, or None without sites."""
        tables = [
            outlook.sites.assign(storm_id=outlook.storm_id)
            for outlook in self.outlooks
            if outlook.sites is not None
        ]
        return pd.concat(tables, ignore_index=True) if tables else None

    @cached_property
    def followed_windows(self) -> FollowedWindows | None:
        """Imagery around the centers of the storm that was followed longest, or None if none was followed."""
        if self.extended is None or self.inputs.scenes is None:
            return None
        step_counts = self.extended.per_storm(np.add, self.extended.get_column("followed").astype(int))
        if not step_counts.any():
            return None
        storm_index = int(self._forecast_storm_index[step_counts.argmax()])
        track = self.extended.select(step_counts.argmax())
        return sample_followed_windows(storm_index, track, self.inputs.scenes[storm_index])

    @cached_property
    def case_errors(self) -> pd.DataFrame:
        """The primary predictor's verified 3-hour forecasts: `storm_id`, `init_time`, `category`, `error_km`.

        `category` combines the surface at the true center with the track type, as in "land, extended track".
        """
        rows = self.sample.rows
        is_extended = (rows["track_type"] == EXTENDED_TRACK_TYPE) | (
            (rows["track_type"] == "") & rows["followed"]
        )
        category = pd.Categorical.from_codes(
            2 * is_extended.to_numpy() + rows["land"].to_numpy(), pd.Index(_CATEGORIES)
        )
        error_km = self.sample.compute_errors(self.predictor)["error_km"]
        table = rows[["case_index", "storm_id", "init_time"]].assign(category=category, error_km=error_km)
        return table[(rows["lead_index"] == 0) & error_km.notna()].set_index("case_index")

    @cached_property
    def storm_errors(self) -> pd.DataFrame:
        """The means of `case_errors` in km, with a row for each storm and a column for each category."""
        return self.case_errors.pivot_table("error_km", "storm_id", "category", observed=True)

    @cached_property
    def following_errors(self) -> pd.DataFrame | None:
        """With `follow` and a truth, mean errors by whole hours after the last fix. Otherwise None.

        The columns are `forecast_km` and `cone_km` of the 3-hour forecasts, `linear_km` of the baseline, and
        `extended_km` of the centers in `extended`.
        """
        if self.extended is None or self.sample.rows.empty:
            return None
        tracks, rows = self.inputs.tracks, self.sample.rows
        last_fix_time = tracks.time[tracks.last]
        fix_age_h = (rows["init_time"] - last_fix_time[rows["storm_index"]]) / HOUR
        forecasts = pd.DataFrame(
            {
                "hours": fix_age_h + rows["lead_h"],
                "forecast_km": self.sample.compute_errors(self.predictor)["error_km"],
                "cone_km": self.sample.predictions[self.predictor].get("cone_km", np.nan),
                "linear_km": self.sample.compute_errors("linear")["error_km"],
            }
        )[rows["lead_index"] == 0].dropna(subset="forecast_km")

        extended = self.extended
        storm_index = self._forecast_storm_index[extended.storm_index]
        truth = self.inputs.truth.interpolate_at(storm_index, extended.time)
        centers = pd.DataFrame(
            {
                "hours": (extended.time - last_fix_time[storm_index]) / HOUR,
                "extended_km": compute_distance_km(extended.lat, extended.lon, truth["lat"], truth["lon"]),
            }
        )
        table = pd.concat([forecasts, centers]).round({"hours": 0})
        means = table[table["hours"] > 0].groupby("hours").mean().dropna(how="all")
        return None if means.empty else means

    @cached_property
    def frame_comparisons(self) -> list[FrameComparison]:
        """Predicted beside verifying frames, for up to four evenly spaced cases of the storm with the most.

        A predictor that returns positions gives an empty list.
        """
        if not self.forecaster.predicts_frames:
            return []
        forecasts = self.primary_forecasts
        candidates = forecasts.get_case_indices(self.rank_storms()[0])
        candidates = candidates[~forecasts.is_followed[candidates]]
        quantiles = (np.arange(_COMPARED_CASE_COUNT) + 0.5) / _COMPARED_CASE_COUNT
        return [
            self._compare_frames(case_index)
            for case_index in np.unique(candidates[(quantiles * len(candidates)).astype(int)])
        ]

    @cached_property
    def damaged_frame_comparisons(self) -> list[FrameComparison]:
        """Predicted frames beside a damaged input, for one case of each kind of fault."""
        forecasts = self.primary_forecasts
        if not self.forecaster.predicts_frames or forecasts.faults is None:
            return []
        comparisons = []
        for fault in ("lines", "blank", "missing"):
            has_fault = (forecasts.faults == fault) & ~forecasts.is_followed
            # In the first of several consecutive cases, the damaged frame is the latest input.
            candidates = np.flatnonzero(np.diff(has_fault.astype(int), prepend=0) == 1)
            if len(candidates):
                case_index = candidates[len(candidates) // 2]
                comparisons.append(self._compare_frames(case_index, use_damaged_input=True))
        return [comparison for comparison in comparisons if comparison.fault]

    @cached_property
    def field_sample(self) -> FieldSample | None:
        """The 700 hPa fields, if any, at the forecast with the largest error or else at the last one."""
        candidates = np.flatnonzero(self.primary_forecasts.has_center[:, 0])
        if self.inputs.scenes is None or not len(candidates):
            return None
        case_index = (
            candidates[-1]
            if self.case_errors.empty
            else self.case_errors.index[int(self.case_errors["error_km"].argmax())]
        )
        return sample_fields(self.primary_forecasts, int(case_index), self.inputs)

    def rank_storms(self) -> IntArray:
        """Return the indices of the forecast storms in `inputs.tracks`, by descending number of cases."""
        storm_index, case_counts = np.unique(self.primary_forecasts.cases.storm_index, return_counts=True)
        return np.asarray(storm_index[np.argsort(-case_counts, kind="stable")])

    def find_middle_case(self, storm_index: int) -> int:
        """Return the index of the middle one of the cases from fixes of storm `storm_index`."""
        forecasts = self.primary_forecasts
        candidates = forecasts.get_case_indices(storm_index)
        candidates = candidates[~forecasts.is_followed[candidates]]
        return int(candidates[len(candidates) // 2])

    def verify_case(self, case_index: int) -> pd.DataFrame:
        """Compare one forecast of the primary predictor with the truth, at every lead that has a center.

        Parameters
        ----------
        case_index
            An index into `primary_forecasts.cases`.

        Returns
        -------
        DataFrame
            The columns `lead_h`, `valid_time`, `lat`, `lon`, `cone_km`, `wind_kt`, `true_wind_kt` and
            `error_km`, with NaN where a value is unknown.
        """
        forecasts = self.primary_forecasts
        lead_index = np.flatnonzero(np.isfinite(forecasts.positions.lat[case_index]))
        valid_time = forecasts.compute_valid_time(case_index, lead_index)
        storm_index = np.full(len(lead_index), forecasts.cases.storm_index[case_index])
        truth = self.inputs.truth.interpolate_at(storm_index, valid_time)
        table = pd.DataFrame({"lead_h": forecasts.lead_h[lead_index].astype(int), "valid_time": valid_time})
        arrays = forecasts.positions.to_dict()
        for name in ("lat", "lon", "cone_km", "wind_kt"):
            table[name] = arrays[name][case_index, lead_index] if name in arrays else np.nan
        table["true_wind_kt"] = truth["wind_kt"]
        table["error_km"] = compute_distance_km(table["lat"], table["lon"], truth["lat"], truth["lon"])
        return table

    def _compare_frames(self, case_index: int, use_damaged_input: bool = False) -> FrameComparison:
        case = self.primary_forecasts.cases.select(case_index)
        frame = self.frame_cache.get_frame(self.forecaster, case)
        return compare_frames(frame, case, self.inputs, use_damaged_input)

    @property
    def _forecast_storm_index(self) -> IntArray:
        """The ascending indices of the storms that have cases, which are the storms of `extended`."""
        return np.unique(self.primary_forecasts.cases.storm_index)


def select_most_exposed(sites: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the `count` rows of `sites` with the largest sum of the three wind probabilities.

    The sum is less affected by sampling noise than the 64 kt probability alone.
    """
    probability_sum = pd.Series(sites[list(PROBABILITY_COLUMNS)].to_numpy().sum(axis=1))
    return sites.take(probability_sum.nlargest(count).index.to_list())
