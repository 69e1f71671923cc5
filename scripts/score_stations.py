"""Compare modelled with measured peak gusts: fit the topography to odd seasons, and score the even ones.

    python scripts/score_stations.py --network "US airports" us_airports.csv hurdat2-1851-2024-040425.txt \\
        --network "Hong Kong" hong_kong.csv hong_kong_decks --picture docs/station_gusts.png

A table has a row per storm and station, with storm_id, season, station, lat, lon, gust_ms, the track's
distance_km and storm_wind_kt at its closest approach, and optionally elevation_m. The errors are for
hurricanes that passed within 150 km. A gust under 24 m/s counts as 24, since a model may report it as 0.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from tctoolkit import read_tracks
from tctoolkit.cli.console import print_table, print_text
from tctoolkit.report.page import create_figure
from tctoolkit.runtime import FloatArray
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.tracks.physics import HURRICANE_KT
from tctoolkit.wind import Float32Array, Points, SurfaceFactors
from tctoolkit.wind.footprints import peak_wind
from tctoolkit_plugins.wind.holland import Holland
from tctoolkit_plugins.wind.local_terrain import LocalTerrain
from tctoolkit_plugins.wind.local_terrain.topography import TOPOGRAPHY_MODEL, TopographyModel

MIN_GUST_MS, SEVERE_GUST_MS, MAX_DISTANCE_KM = 24.0, 35.0, 150
MODELS = {
    "holland, local": ("holland", "local"),
    "holland, open": ("holland", "open"),
    "h08 (CLIMADA)": ("h08", None),
}

_MIN_FITTED_GUST_MS = 14.0


class StationCases:
    """The gusts of one network in the odd (`parity` 1) or even (0) seasons."""

    def __init__(self, table_path: Path, tracks_path: Path, parity: int) -> None:
        self.table = table = pd.read_csv(table_path).query(f"season % 2 == {parity}")
        tracks, stations = read_tracks(tracks_path), table.groupby("station").first()
        self.tracks = tracks.select(np.isin(tracks.storm_id, table["storm_id"]))
        self.points = Points(stations["lat"], stations["lon"], stations.get("elevation_m"))
        self.observed_ms = table["gust_ms"].to_numpy()
        self.is_close = (
            (table["storm_wind_kt"] >= HURRICANE_KT) & (table["distance_km"] <= MAX_DISTANCE_KM)
        ).to_numpy()
        self._storm_index = table["storm_id"].map(
            {storm_id: index for index, storm_id in enumerate(self.tracks.storm_id)}
        )
        self._station_index = stations.index.get_indexer(table["station"])

    def select_gusts(self, gusts_ms: Float32Array) -> FloatArray:
        """Return the entry of (storm, station) gusts for each row of the table."""
        return gusts_ms[self._storm_index.to_numpy(int), self._station_index].astype(float)

    def compute_gusts(self, wind_model: str, terrain: str | None) -> FloatArray:
        """Return the modelled gust in m/s for each row of the table."""
        return self.select_gusts(
            peak_wind(self.tracks, self.points, wind_model, terrain=terrain, averaging="3s")
        )

    def compute_scores(self, modelled_ms: FloatArray) -> dict[str, float]:
        """Return the errors in m/s, and the ratio of the modelled to the measured count of severe gusts."""
        errors = (np.maximum(modelled_ms, MIN_GUST_MS) - np.maximum(self.observed_ms, MIN_GUST_MS))[
            self.is_close
        ]
        severe_ratio = (modelled_ms >= SEVERE_GUST_MS).sum() / (self.observed_ms >= SEVERE_GUST_MS).sum()
        return {
            "cases": len(errors),
            "RMSE": np.sqrt(np.mean(errors**2)),
            "bias": errors.mean(),
            "severe ratio": severe_ratio,
        }


def fit_topography(cases: StationCases) -> TopographyModel:
    """Fit the contrasts between stations within each storm, which do not depend on the error of its track."""

    def compute_gusts(model: TopographyModel) -> FloatArray:
        terrain = type("FittedTerrain", (LocalTerrain,), {"topography": model})()
        surface = SurfaceFactors(cases.points, terrain.compute_factors(cases.points).gust, min_wind_ms=1)
        return cases.select_gusts(Holland().compute_surface_wind(cases.tracks, surface))

    is_strong = pd.Series(compute_gusts(TOPOGRAPHY_MODEL) > _MIN_FITTED_GUST_MS)
    storm_ids = cases.table["storm_id"].to_numpy()
    is_fitted = is_strong.groupby(storm_ids).transform("all").to_numpy()

    def compute_errors(values: FloatArray) -> FloatArray:
        errors = pd.Series(
            np.log(compute_gusts(TopographyModel(*values))[is_fitted] / cases.observed_ms[is_fitted])
        )
        return (errors - errors.groupby(storm_ids[is_fitted]).transform("mean")).to_numpy()

    return TopographyModel(
        *least_squares(compute_errors, TOPOGRAPHY_MODEL, diff_step=0.01).x.round(2).tolist()
    )


def draw_comparison(networks: dict[str, StationCases], path: Path) -> None:
    """Draw modelled against measured gusts, for the local terrain and for CLIMADA's model."""
    figure, limits = create_figure(3.9 * len(networks), 4.1), (10, 80)
    for axes, (name, cases) in zip(
        figure.subplots(1, len(networks), squeeze=False)[0], networks.items(), strict=True
    ):
        axes.plot(limits, limits, color=OBSERVED_COLOR, linewidth=0.8)
        for label, color, marker in (
            ("h08 (CLIMADA)", BASELINE_COLOR, "+"),
            ("holland, local", MODELLED_COLOR, "o"),
        ):
            modelled_ms = np.maximum(cases.compute_gusts(*MODELS[label]), limits[0])[cases.is_close]
            axes.plot(
                cases.observed_ms[cases.is_close],
                modelled_ms,
                marker,
                color=color,
                markersize=4,
                alpha=0.6,
                label=label,
            )
        axes.set(xlim=limits, ylim=limits, aspect="equal", title=f"{name}, even seasons")
        axes.set(xlabel="Measured peak gust, m/s", ylabel="Modelled peak gust, m/s")
        axes.legend(loc="upper left", frameon=False)
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.option(
    "--network", "sources", type=(str, Path, Path), multiple=True, required=True, help="NAME TABLE TRACKS"
)
@click.option("--score/--no-score", default=True, help="Score the even seasons as well as the odd ones.")
@click.option("--picture", type=Path, help="Where to write the scatter plots.")
def main(sources: tuple[tuple[str, Path, Path], ...], score: bool, picture: Path | None) -> None:
    for parity in (1, 0) if score else (1,):
        networks, rows = {name: StationCases(*paths, parity) for name, *paths in sources}, []
        for name, cases in networks.items():
            if parity and "elevation_m" in cases.table:
                print_text(f"From {name}: {fit_topography(cases)}")
            for label, model in MODELS.items():
                rows.append(
                    {"network": name, "model": label, **cases.compute_scores(cases.compute_gusts(*model))}
                )
        print_table(pd.DataFrame(rows), f"Peak gusts in m/s, {'odd' if parity else 'even'} seasons")
        if picture and not parity:
            draw_comparison(networks, picture)


if __name__ == "__main__":
    main()
