"""Catalogues against seasons that they were not fitted on, beside replay and the paper's method.

python -m benchmarks.catalogues hurdat2-1851-2024-040425.txt
"""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from scipy.spatial import KDTree
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

import tctoolkit
from benchmarks.measure import print_results
from tctoolkit import Tracks
from tctoolkit.geo.land import compute_coast_distance_km, is_land
from tctoolkit.geo.regions import find_region
from tctoolkit.geo.sphere import to_cartesian_km
from tctoolkit.pipelines.synthesis.history import build_basin_record, select_gale_storms
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import CatalogueScorer
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.settings import read_settings
from tctoolkit.tracks.interpolation import resample_tracks
from tctoolkit.tracks.physics import HURRICANE_KT
from tctoolkit.tracks.seasons import parse_seasons
from tctoolkit_plugins.synthesis._shapes import resample_to_points

PAPER = Path(__file__).parents[1] / "examples/hurricast.toml"
OTHER_BASINS = ("east-pacific", "west-pacific", "north-indian", "south-indian", "south-pacific")
SAMPLED_STORMS = 3000
INLAND_KM = 100


@dataclass(frozen=True)
class Split:
    region: str
    tracks: Tracks
    fit: str
    test: str

    def select_observed(self, seasons: str) -> Tracks:
        record = build_basin_record(select_gale_storms(self.tracks), find_region(self.region).basin, seasons)
        return replace(record.storms, years=len(record.seasons))

    def build_catalogues(self, years: int) -> dict[str, Tracks]:
        """Interleaved test seasons use the long-term climate, and later ones the forecast."""
        frequency = "negative-binomial" if self.fit.count(":") == 2 else "arima"
        options = {"years": years, "tracks": self.tracks, "seasons": self.fit, "frequency": frequency}
        paper = options | {"frequency": "arima", "settings": read_settings(PAPER)}
        return {
            "replay": self.select_observed(self.fit),
            "paper": tctoolkit.synth(self.region, **paper).tracks,
            "default": tctoolkit.synth(self.region, **options).tracks,
        }

    def compute_scores(self, catalogue: Tracks) -> dict[str, float]:
        """Return the scores of `tct validate`."""
        result = tctoolkit.validate(catalogue, tracks=self.tracks, seasons=self.test, region=self.region)
        rates = result.statistics.set_index("statistic").head(3)
        return {
            **result.errors.set_index("error")["catalogue"],
            **(rates["catalogue"] / rates["observed"]).add_suffix(", over observed"),
            "landfall rates in the band": result.band_coverage,
        }

    def compute_realism(self, catalogue: Tracks) -> dict[str, float]:
        simulated, fitted, held_out = map(
            self._sample_storms, (catalogue, *map(self.select_observed, (self.fit, self.test)))
        )
        return {
            "novelty": compute_nearest_km(simulated, fitted) / compute_nearest_km(held_out, fitted),
            "separability": compute_separability(simulated, held_out),
            "hurricane hours inland, %": compute_inland_percent(simulated),
            "strongest_kt": float(np.nanmax(catalogue.wind_kt)),
        }

    def _sample_storms(self, tracks: Tracks) -> Tracks:
        """Storms with a day or more of gales, at 6-hour steps from the first gale to the last."""
        sample = StormSample(tracks, 1, find_region(self.region))
        storm_index = np.random.default_rng(0).permutation(np.flatnonzero(sample.lifetime_h >= 24))
        steps = resample_tracks(sample.gale_tracks.select(storm_index[:SAMPLED_STORMS]), 6)
        return steps.with_fixes(pressure_hpa=np.zeros(len(steps.lat)))


def compute_nearest_km(tracks: Tracks, fitted: Tracks) -> float:
    """The median distance from a whole track to the fitted one most like it."""
    points = (resample_to_points(group) for group in (tracks, fitted))
    query, reference = (
        to_cartesian_km(array[..., 0], array[..., 1]).reshape(len(array), -1) for array in points
    )
    return float(np.median(KDTree(reference).query(query)[0]))


def compute_separability(simulated: Tracks, observed: Tracks) -> float:
    """The ROC AUC of a forest that classifies storms as observed or simulated; 0.5 is chance."""
    forest = ExtraTreesClassifier(100, min_samples_leaf=3, class_weight="balanced", random_state=0)
    features = np.array(
        [
            compute_storm_features(storm)
            for tracks in (simulated, observed)
            for storm in tracks.iterate_batches(1)
        ]
    )
    is_observed, folds = (
        np.arange(len(features)) >= len(simulated),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    return float(cross_val_score(forest, features, is_observed, cv=folds, scoring="roc_auc").mean())


def compute_storm_features(storm: Tracks) -> FloatArray:
    """Lifetime, positions, and the range of wind, motion and their changes, rounded as best tracks are."""
    wind_kt, positions = (
        5 * np.round(storm.wind_kt / 5),
        to_cartesian_km(storm.lat.round(1), storm.lon.round(1)),
    )
    motion, acceleration = (np.linalg.norm(np.diff(positions, order, axis=0), axis=1) for order in (1, 2))
    series = (wind_kt, np.diff(wind_kt), np.abs(np.diff(wind_kt)), motion, acceleration)
    ranges = [summary(values) for values in series for summary in (np.min, np.mean, np.max)]
    return np.array([len(positions), *positions[[0, wind_kt.argmax(), -1]].ravel(), *ranges])


def compute_inland_percent(tracks: Tracks) -> float:
    hours = resample_tracks(tracks, 1)
    hours = hours.where(hours.wind_kt >= HURRICANE_KT)
    ashore = hours.where(is_land(hours.lat, hours.lon))
    return (
        100 * np.count_nonzero(compute_coast_distance_km(ashore.lat, ashore.lon) > INLAND_KM) / len(hours.lat)
    )


def compare_frequency_models(atlantic: Tracks, years: int) -> list[dict[str, object]]:
    """Whether the forecast's many weak storms inflate the hurricane hazard."""
    split = Split("north-atlantic", atlantic, "1950:2024", "2015:2024")
    sources = {f"observed, {seasons}": split.select_observed(seasons) for seasons in (split.fit, split.test)}
    for frequency in ("negative-binomial", "arima"):
        options = {"years": years, "tracks": atlantic, "seasons": split.fit, "frequency": frequency}
        sources[frequency] = tctoolkit.synth(split.region, **options).tracks
    rows = []
    for name, tracks in sources.items():
        result = tctoolkit.validate(tracks, tracks=atlantic, seasons=split.fit, region=split.region)
        rates = result.statistics.set_index("statistic")["catalogue"].head(3)
        landfalls = result.landfalls.groupby("class")["catalogue"].sum()
        rows.append({"source": name, **rates, "hurricane landfalls": landfalls["hurricanes"]})
    return rows


def compute_sampling_error(split: Split, catalogue: Tracks) -> dict[str, float]:
    """The errors of a perfect model: the catalogue's, against test-sized periods of its own years."""
    region, seasons = find_region(split.region), len(parse_seasons(split.test))
    scorer, full_sample = CatalogueScorer(region), StormSample(catalogue, 1, region)
    periods = [
        catalogue.select(catalogue.season // seasons == index)
        for index in range(1, catalogue.years // seasons)
    ]
    errors = [
        scorer.compute_density_error(HURRICANE_KT, full_sample, StormSample(period, seasons, region))
        for period in periods
    ]
    return {f"{share:.0%}": np.quantile(errors, share) for share in (0.05, 0.5, 0.95)}


def print_columns(title: str, columns: dict[str, dict[str, float]]) -> None:
    scores = next(iter(columns.values()))
    print_results(
        title,
        [{"score": score} | {name: column[score] for name, column in columns.items()} for score in scores],
    )


@click.command(help=__doc__)
@click.argument("hurdat2", type=Path)
@click.option("--years", default=2000, help="The length of each catalogue.")
def main(hurdat2: Path, years: int) -> None:
    atlantic, world = tctoolkit.read_tracks(hurdat2), tctoolkit.read_tracks("bundled")
    between = Split("north-atlantic", atlantic, "1951:2023:2", "1950:2024:2")
    ahead = Split("north-atlantic", atlantic, "1950:2010", "2011:2024")
    for split in (between, ahead):
        catalogues = split.build_catalogues(years)
        columns = {
            name: split.compute_scores(catalogue) | split.compute_realism(catalogue)
            for name, catalogue in catalogues.items()
        }
        print_columns(f"{split.region}: fit {split.fit}, test {split.test}", columns)
        print_results(
            "A perfect model's hurricane density error",
            [compute_sampling_error(split, catalogues["default"])],
        )
    print_results("The Atlantic, a year", compare_frequency_models(atlantic, years))
    for basin in OTHER_BASINS:
        split = Split(basin, world, "1981:2023:2", "1980:2024:2")
        columns = {
            name: split.compute_scores(catalogue)
            for name, catalogue in split.build_catalogues(years // 2).items()
        }
        print_columns(f"{basin}: fit {split.fit}, test {split.test}", columns)


if __name__ == "__main__":
    main()
