"""Ensemble forecasts: the predictor's member tracks, with winds from the catalogues' intensity model."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tctoolkit.geo.basins import STORM_BASINS, find_basin_code
from tctoolkit.interfaces.cases import Cases
from tctoolkit.interfaces.synthesis import SYNOPTIC_STEP_HOURS, InitialState
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts
from tctoolkit.pipelines.forecast.outlook import Outlook, compute_outlook
from tctoolkit.pipelines.forecast.storm_size import apply_observed_size
from tctoolkit.pipelines.synthesis.intensity import fit_intensity
from tctoolkit.pipelines.synthesis.stages import FittedIntensityModel
from tctoolkit.pipelines.verification.truth import Truth
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import HOUR, FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.bundled import load_bundled_tracks
from tctoolkit.tracks.interpolation import interpolate_fixes, resample_tracks
from tctoolkit.tracks.physics import estimate_wind_kt

_MAX_OUTLOOK_COUNT = 20


def run_ensembles(
    forecaster: Forecaster,
    forecasts: Forecasts,
    member_count: int,
    truth: Truth,
    sites: pd.DataFrame | None,
    seed: int,
    settings: Settings | None,
) -> tuple[Forecasts, list[Outlook]]:
    """Draw an ensemble for each case, and derive the median wind and the wind probabilities.

    Parameters
    ----------
    forecaster
        A predictor with `draw_members`.
    forecasts
        Its deterministic forecasts. Followed cases get no ensemble.
    member_count
        The number of members for each case.
    truth
        The true tracks, whose winds an outlook includes for comparison.
    sites
        A table with `lat` and `lon` at which to compute probabilities, or None.
    seed
        The seed of the members.
    settings
        Plugin settings, by plugin name.

    Returns
    -------
    forecasts : Forecasts
        With the members' median as `wind_kt`, unless the predictor forecasts wind itself.
    outlooks : list of Outlook
        One for each storm with a known intensity. Empty unless there is one case for each of at most
        20 storms.
    """
    cases = forecasts.cases.select(~forecasts.is_followed)
    has_outlooks = len(cases) == len(np.unique(cases.storm_index)) <= _MAX_OUTLOOK_COUNT
    if not has_outlooks:
        message = (
            f"Wind probabilities need one initial time (pass at), and at most {_MAX_OUTLOOK_COUNT} storms."
        )
        if sites is not None:
            raise TctError(f"sites: {message}")
        log_warning(message)

    median_winds_kt, outlooks = [], []
    ensembles = _iterate_ensembles(forecaster, cases, forecasts.lead_h, member_count, seed, settings)
    for storm_id, storm_index, members in zip(cases.storm_id, cases.storm_index, ensembles, strict=True):
        median_wind_kt = np.median(members.wind_kt.reshape(member_count, -1)[:, 1:], axis=0)
        median_winds_kt.append(median_wind_kt)
        if has_outlooks and np.isnan(median_wind_kt).any():
            log_warning(f"{storm_id} has no wind or pressure, so it gets no wind probabilities.")
        elif has_outlooks:
            outlooks.append(compute_outlook(storm_id, members, truth.get_track(storm_index), sites, settings))
    if forecasts.positions.wind_kt is None:
        wind_kt = np.full(forecasts.positions.lat.shape, np.nan)
        wind_kt[~forecasts.is_followed] = median_winds_kt
        forecasts = replace(forecasts, positions=replace(forecasts.positions, wind_kt=wind_kt))
    return forecasts, outlooks


def _iterate_ensembles(
    forecaster: Forecaster,
    cases: Cases,
    lead_h: FloatArray,
    member_count: int,
    seed: int,
    settings: Settings | None,
) -> Iterator[Tracks]:
    """Yield the members of each case, with a fix at `init_time` and at each lead."""
    basins = find_basin_code(cases.lat, cases.lon)
    intensity_models = {basin: _fit_basin_intensity(basin, settings) for basin in set(basins)}
    for case_index in progress.iterate_with_progress(range(len(cases)), "Drawing members"):
        case = cases.select(case_index)
        if case.has_replaced_history[0]:
            case = replace(case, memory={})
        # One random stream for each case makes its members independent of the run's other cases.
        case_key = zlib.crc32(f"{case.storm_id[0]} {case.init_time[0]}".encode())
        rng = np.random.default_rng([seed, case_key])
        members = _draw_synoptic_tracks(forecaster, case, lead_h, member_count, rng)
        members = _simulate_intensity(members, case.past, intensity_models[basins[case_index]], rng)

        output_times = case.init_time + np.append(0, lead_h).astype(int) * HOUR
        member_index = np.repeat(np.arange(member_count), len(output_times))
        fixes = interpolate_fixes(members, member_index, np.tile(output_times, member_count))
        fixes |= {name: fixes[name].round(3) for name in fixes.keys() - {"time"}}
        yield Tracks.from_columns(np.full(member_count, len(output_times)), members.storms, fixes)


def _draw_synoptic_tracks(
    forecaster: Forecaster, case: Cases, lead_h: FloatArray, member_count: int, rng: np.random.Generator
) -> Tracks:
    """Draw the member tracks of one case, in 6-hour steps from its latest fix."""
    # The intensity model takes whole 6-hour steps, and the last of them can end after the last lead.
    padded_lead_h = np.append(lead_h, lead_h[-1] + SYNOPTIC_STEP_HOURS)
    positions = forecaster.draw_members(case, padded_lead_h, member_count, rng)
    times = np.append(case.past.time[-1], case.init_time + padded_lead_h.astype(int) * HOUR)
    fixes = {
        "time": np.tile(times, member_count),
        "lat": np.insert(positions.lat[0], 0, case.lat, axis=1).ravel(),
        "lon": np.insert(positions.lon[0], 0, case.lon, axis=1).ravel(),
    }
    member_ids = [f"{case.storm_id[0]}-{number}" for number in range(1, member_count + 1)]
    members = Tracks.from_columns(np.full(member_count, len(times)), {"storm_id": member_ids}, fixes)
    return resample_tracks(members, SYNOPTIC_STEP_HOURS)


def _fit_basin_intensity(basin: str, settings: Settings | None) -> FittedIntensityModel:
    """Fit on the basin's bundled storms or, for the South Atlantic, which has too few, on all storms."""
    tracks = load_bundled_tracks()
    if basin in STORM_BASINS:
        tracks = tracks.select(tracks.storms["basin"] == basin)
    return fit_intensity(tracks, settings=settings)


def _simulate_intensity(
    members: Tracks, history: Tracks, model: FittedIntensityModel, rng: np.random.Generator
) -> Tracks:
    """Add wind, pressure and radius to `members`, unless `history` has neither wind nor pressure."""
    estimated_wind_kt = estimate_wind_kt(history.pressure_hpa, history.lat, history.lon)
    past_wind_kt = np.where(np.isnan(history.wind_kt), estimated_wind_kt, history.wind_kt)
    has_wind = np.isfinite(past_wind_kt)
    if not has_wind.any():
        return members
    fix_offset_h = (history.time[has_wind] - history.time[-1]) / HOUR
    latest_kt, previous_kt = np.interp([0, -SYNOPTIC_STEP_HOURS], fix_offset_h, past_wind_kt[has_wind])
    initial_state = InitialState(
        np.full(len(members), latest_kt), np.full(len(members), latest_kt - previous_kt)
    )
    members = members.with_fixes(wind_kt=model.wind_kt(members, rng, initial_state))
    structure = model.structure(members, rng)
    members = members.with_fixes(pressure_hpa=structure["pressure_hpa"], rmw_km=structure["rmw_km"])
    return apply_observed_size(members, history)
