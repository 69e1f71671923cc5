"""Fit the `holland` wind model's sizes and landfall rate to odd seasons, and score them on even seasons.

    python scripts/fit_holland.py IBTrACS.NA.v04r00.nc hurdat2-*.txt jtwc-decks/ IBTrACS.last3years.v04r00.nc

It prints the values that belong in `SIZE_MODEL` and `SEA_RATE`, and the errors of those that are there now.
A case is a quadrant of a synoptic fix of a tropical or subtropical storm at sea, at a threshold that the
storm's wind reaches. Its radius is the greatest distance at which that wind blows, or 0. The models are given
neither the observed wind radii nor the outer isobar.
"""

from collections.abc import Callable
from dataclasses import replace

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from tctoolkit import Tracks, read_tracks
from tctoolkit.cli.console import print_table, print_text
from tctoolkit.geo import compute_coast_distance_km, find_basin_code, is_land
from tctoolkit.runtime import HOUR, FloatArray, IntArray
from tctoolkit.tracks import MS_PER_KT, WIND_REACH_KM, interpolate_fixes, is_tropical
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT, MAJOR_KT
from tctoolkit.wind import PLANAR_KM_PER_DEGREE, Float32Array, Points, Profiles, SurfaceFactors, Vortices
from tctoolkit.wind.size import SIZE_MODEL, SizeModel, build_size_predictors, draw_storm_structure
from tctoolkit_plugins.wind import h08, holland
from tctoolkit_plugins.wind.holland.landfalls import SEA_RATE, find_landfall_steps
from tctoolkit_plugins.wind.holland.radii import THRESHOLDS_KT, stack_radii_km

FIRST_RADIUS_SEASON, FIRST_LANDFALL_SEASON = 2004, 1980

_RINGS_KM = np.geomspace(5, 1.01 * WIND_REACH_KM, 40)
_BEARINGS = np.radians(90 * np.arange(4)[:, None] + np.linspace(0, 90, 3))  # (quadrant, ray)
_MESH = Points(
    *(project(_BEARINGS)[..., None] * _RINGS_KM / PLANAR_KM_PER_DEGREE for project in (np.cos, np.sin))
)
_MESH_SURFACE = SurfaceFactors(_MESH, min_wind_ms=10)
_MAX_COAST_DISTANCE_KM = 15
_UNSIZED_COLUMNS = ("time", "lat", "lon", "wind_kt", "pressure_hpa", "env_pressure_hpa", "rmw_km")


class RadiusCases:
    """The fixes of `tracks` that have observed wind radii."""

    def __init__(self, tracks: Tracks) -> None:
        radii_km = stack_radii_km(tracks)
        is_scored = (tracks.wind_kt[:, None] >= THRESHOLDS_KT) & (radii_km > 0).any(axis=1)
        is_usable = is_scored[:, -1] & is_tropical(tracks) & ~is_land(tracks.lat, tracks.lon)
        is_usable &= tracks.time == tracks.time.astype("datetime64[6h]")
        is_usable[tracks.first] = False  # h08 has no wind there
        self.rows = np.flatnonzero(is_usable)
        self.observed_km = np.where(is_scored[:, None], radii_km, np.nan)[self.rows]
        self.tracks = replace(tracks, fixes={name: tracks.get_column(name) for name in _UNSIZED_COLUMNS})
        self.basins = find_basin_code(tracks.lat, tracks.lon)[self.rows]
        self.wind_kt = tracks.wind_kt[self.rows]

    def compute_holland_km(self, model: SizeModel, tracks: Tracks | None = None) -> FloatArray:
        """Return the radii (fix, quadrant, threshold) of these fixes, or of the same rows of `tracks`."""
        profiles = holland.build_profiles(holland.prepare_structure(tracks or self.tracks, model), model)
        return measure_radii_km(center_on_mesh(profiles, self.rows).compute_peak_wind(_MESH_SURFACE, 1))

    def compute_h08_km(self) -> FloatArray:
        """Return the radii of CLIMADA's wind model."""
        hourly = h08.resample_to_whole_hours(h08.prepare_with_pressure_rmw(self.tracks))
        vortices, storm_index = h08.build_vortices(hourly), self.tracks.storm_index[self.rows]
        age_h = (self.tracks.time[self.rows] - hourly.time[hourly.first][storm_index]) // HOUR
        centered = center_on_mesh(vortices, vortices.offsets[storm_index] + age_h - 1)
        return measure_radii_km(centered.peak_wind(_MESH, h08.REACH_KM, surface=_MESH_SURFACE))

    def draw_catalogue_km(self, model: SizeModel) -> FloatArray:
        """Return the radii of these fixes with the pressures and sizes that a catalogue would draw."""
        tracks = holland.prepare_structure(self.tracks)
        structure = draw_storm_structure(tracks, np.random.default_rng(0), model=model)
        columns = dict(zip(("pressure_hpa", "rmw_km", "roci_km"), structure, strict=True))
        return self.compute_holland_km(model, tracks.with_fixes(**columns))

    def summarize_gale_radii(self, radii_km: FloatArray) -> FloatArray:
        """Return the mean gale radius of hurricanes in km, and the spread of its logarithm within basins."""
        is_hurricane = (self.wind_kt >= HURRICANE_KT) & np.isfinite(self.observed_km[..., -1]).all(axis=1)
        mean_km = pd.Series(radii_km[is_hurricane, :, -1].mean(axis=1))
        anomaly = np.log(mean_km) - np.log(mean_km).groupby(self.basins[is_hurricane]).transform("mean")
        return np.array([mean_km.mean(), anomaly.std()])


def center_on_mesh[States: (Profiles, Vortices)](states: States, rows: IntArray) -> States:
    """Turn each of `rows` into a storm of its own, at the center of the mesh."""
    columns = {
        name: values[rows] for name, values in vars(states).items() if name not in ("offsets", "knots")
    }
    return replace(
        states, offsets=np.arange(len(rows) + 1), **columns | dict.fromkeys(("lat", "lon"), 0.0 * rows)
    )


def measure_radii_km(mesh_wind_ms: Float32Array) -> FloatArray:
    """Return the radii (fix, quadrant, threshold) of winds of shape (fix, mesh point)."""
    wind_ms = mesh_wind_ms.reshape(len(mesh_wind_ms), *_BEARINGS.shape, -1).max(axis=2)
    radii_km = []
    for threshold_ms in THRESHOLDS_KT * MS_PER_KT:
        is_exceeded = wind_ms >= threshold_ms
        ring = np.minimum(len(_RINGS_KM) - 1 - is_exceeded[..., ::-1].argmax(axis=-1), len(_RINGS_KM) - 2)
        inner_ms, outer_ms = (
            np.take_along_axis(wind_ms, ring[..., None] + step, -1)[..., 0] for step in (0, 1)
        )
        position = ring + (inner_ms - threshold_ms) / np.maximum(inner_ms - outer_ms, 1e-6)
        radii_km.append(np.interp(position, np.arange(len(_RINGS_KM)), _RINGS_KM) * is_exceeded.any(axis=-1))
    return np.stack(radii_km, axis=2)


def fit_size_model(cases: RadiusCases) -> SizeModel:
    """Fit the radius of maximum wind, then the decay to the wind radii, and then the catalogue's spread."""
    predictors = build_size_predictors(holland.prepare_structure(cases.tracks))[cases.rows]
    rmw_km = cases.tracks.fixes["rmw_km"][cases.rows]
    log_rmw_km = np.linalg.lstsq(predictors[rmw_km > 0], np.log(rmw_km[rmw_km > 0]))[0]
    model = SIZE_MODEL._replace(log_rmw_km=tuple(log_rmw_km.round(3).tolist()))

    def replace_decay(values: FloatArray) -> SizeModel:
        return model._replace(log_decay=tuple(values[:-1].tolist()), rmw_anomaly=float(values[-1]))

    def compute_radius_errors(values: FloatArray) -> FloatArray:
        return (cases.compute_holland_km(replace_decay(values)) - cases.observed_km)[
            np.isfinite(cases.observed_km)
        ]

    model = replace_decay(minimize_squares(compute_radius_errors, [*model.log_decay, model.rmw_anomaly]))

    def compute_spread_errors(values: FloatArray) -> FloatArray:
        drawn_km = cases.draw_catalogue_km(model._replace(decay_spread=values[0], decay_shift=values[1]))
        return cases.summarize_gale_radii(drawn_km) / cases.summarize_gale_radii(cases.observed_km) - 1

    spread, shift = minimize_squares(compute_spread_errors, [model.decay_spread, model.decay_shift]).tolist()
    return model._replace(decay_spread=spread, decay_shift=shift)


def minimize_squares(compute_errors: Callable[[FloatArray], FloatArray], start: list[float]) -> FloatArray:
    """Solve a least-squares problem whose errors have single precision, with absolute steps of 0.01."""
    shift = 10 - np.array(start)  # scipy's steps are relative
    solution = least_squares(
        lambda values: compute_errors(values - shift), start + shift, diff_step=1e-3, max_nfev=5
    )
    return (solution.x - shift).round(3)


def score_radii(cases: RadiusCases, modelled_km: dict[str, FloatArray]) -> pd.DataFrame:
    """Tabulate the mean absolute error and the bias of each model's radii, overall and by basin."""
    rows = []
    for basin in ["all", *np.unique(cases.basins)]:
        is_selected = (cases.basins == basin) | (basin == "all")
        for name, radii_km in modelled_km.items():
            errors = np.ma.masked_invalid((radii_km - cases.observed_km)[is_selected, :, ::-1])
            scores = np.ma.concatenate([abs(errors).mean(axis=(0, 1)), errors.mean(axis=(0, 1))])
            rows.append([basin, is_selected.sum(), name, *scores.filled(np.nan)])
    header = [f"{score} {kt}" for score in ("error", "bias") for kt in THRESHOLDS_KT[::-1]]
    return pd.DataFrame(rows, columns=["basin", "fixes", "model", *header])


class LandfallCases:
    """The fixes that HURDAT2 adds at the coast, between a synoptic fix at sea and the next one over land."""

    def __init__(self, tracks: Tracks) -> None:
        is_synoptic = tracks.time == tracks.time.astype("datetime64[6h]")
        self.synoptic = holland.prepare_structure(tracks.where(is_synoptic))
        assert len(self.synoptic) == len(tracks)
        rows = np.flatnonzero(~is_synoptic & (tracks.wind_kt >= GALE_KT))
        rows = rows[compute_coast_distance_km(tracks.lat[rows], tracks.lon[rows]) <= _MAX_COAST_DISTANCE_KM]
        storm_index, start_time = tracks.storm_index[rows], tracks.time[rows].astype("datetime64[6h]")
        numbered = self.synoptic.with_fixes(row=np.arange(len(self.synoptic.time), dtype=float))
        start, end = (
            interpolate_fixes(numbered, storm_index, time) for time in (start_time, start_time + 6 * HOUR)
        )
        is_landfall = (
            ~is_land(start["lat"], start["lon"]) & is_land(end["lat"], end["lon"]) & np.isfinite(start["row"])
        )
        self.start_rows = start["row"][is_landfall].astype(int)
        self.time_fraction = ((tracks.time[rows] - start_time) / (6 * HOUR))[is_landfall]
        self.observed_kt = tracks.wind_kt[rows][is_landfall]

    def compute_errors_kt(self, sea_rate: float) -> FloatArray:
        """Return the error of the wind at each landfall. A `sea_rate` of 1 is linear interpolation."""
        steps, wind_kt = (
            find_landfall_steps(holland.build_profiles(self.synoptic), sea_rate),
            self.synoptic.wind_kt,
        )
        coast = np.full((len(wind_kt), 2), 0.5)
        coast[steps.rows] = np.column_stack([steps.distance_fraction, steps.change_fraction])
        change_fraction = [
            np.interp(fraction, [0, distance, 1], [0, change, 1])
            for fraction, (distance, change) in zip(self.time_fraction, coast[self.start_rows], strict=True)
        ]
        return (
            wind_kt[self.start_rows] + change_fraction * np.diff(wind_kt)[self.start_rows] - self.observed_kt
        )

    def score_rates(self, sea_rates: dict[str, float]) -> pd.DataFrame:
        """Tabulate the mean absolute error and the bias of each rate, by the wind before landfall."""
        rows = []
        for min_wind_kt in (0, HURRICANE_KT, MAJOR_KT):
            for name, sea_rate in sea_rates.items():
                errors = self.compute_errors_kt(sea_rate)[
                    self.synoptic.wind_kt[self.start_rows] >= min_wind_kt
                ]
                rows.append([min_wind_kt, len(errors), name, abs(errors).mean(), errors.mean()])
        return pd.DataFrame(rows, columns=["from kt", "landfalls", "model", "error", "bias"])


def split_seasons(tracks: Tracks, first_season: int) -> tuple[Tracks, Tracks]:
    """Return the storms of the odd and of the even seasons from `first_season` on."""
    tracks = tracks.select(tracks.season >= first_season)
    return tracks.select(tracks.season % 2 == 1), tracks.select(tracks.season % 2 == 0)


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True)
@click.option("--fit/--no-fit", default=True, help="Fit the sizes, which takes a minute and all six basins.")
@click.option(
    "--landfalls", is_flag=True, help="Also fit and score the landfall rate. It needs HURDAT2 alone."
)
def main(sources: tuple[str, ...], fit: bool, landfalls: bool) -> None:
    tracks = read_tracks(list(sources))
    training, test = map(RadiusCases, split_seasons(tracks, FIRST_RADIUS_SEASON))
    if fit:
        print_text(f"From {len(training.rows):,} fixes: {fit_size_model(training)}")
    modelled_km = {"holland": test.compute_holland_km(SIZE_MODEL), "h08": test.compute_h08_km()}
    print_table(
        score_radii(test, modelled_km), "Errors of the wind radii in km, by threshold in kt, even seasons"
    )
    radii_km = {"observed": test.observed_km, "drawn for a catalogue": test.draw_catalogue_km(SIZE_MODEL)}
    rows = [[name, *test.summarize_gale_radii(values)] for name, values in radii_km.items()]
    print_table(pd.DataFrame(rows, columns=["sizes", "mean, km", "spread of ln"]), "Gale radii of hurricanes")
    if landfalls:
        training_landfalls, test_landfalls = map(LandfallCases, split_seasons(tracks, FIRST_LANDFALL_SEASON))
        sea_rate = min(
            np.arange(21) / 20, key=lambda rate: np.square(training_landfalls.compute_errors_kt(rate)).sum()
        )
        print_text(f"From {len(training_landfalls.observed_kt):,} landfalls: SEA_RATE = {sea_rate:g}")
        print_table(
            test_landfalls.score_rates({"holland": SEA_RATE, "linear": 1}), "Errors at landfall in kt"
        )


if __name__ == "__main__":
    main()
