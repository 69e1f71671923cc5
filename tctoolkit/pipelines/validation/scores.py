"""Error scores of a catalogue against observed seasons, with a replay of other seasons as the baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from tctoolkit.geo import Grid
from tctoolkit.geo.regions import Region
from tctoolkit.interfaces.synthesis import INTENSITY_CLASSES_KT
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.validation.coast import Coastline
from tctoolkit.pipelines.validation.density import count_cell_passages, is_basin_scale
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT

_LANDFALL_CLASSES_KT = {"storms": GALE_KT, "hurricanes": HURRICANE_KT}
_BAND_QUANTILES = (0.05, 0.95)
_MAX_WINNING_ERROR_RATIO = 0.99  # a smaller improvement on the replay counts as a tie


@dataclass(frozen=True)
class ValidationSplit:
    """The test seasons (`observed`), and the seasons that the baseline predicts them with (`replay`)."""

    observed: StormSample
    replay: StormSample


class CatalogueScorer:
    """Compares samples of one region, and caches the counts of each sample."""

    def __init__(self, region: Region) -> None:
        area = region.box if region.basin else CatalogueScope(region).complete_area
        grid = Grid.cover_box(area, 2.0 if is_basin_scale(area) else 1.0)
        self.coastline = coastline = Coastline.from_box(region.box)
        self._count_passages = cache(lambda sample, kt: count_cell_passages(sample.hourly_tracks, grid, kt))
        self._count_landfalls = cache(lambda sample, kt: coastline.count_landfalls(sample.hourly_tracks, kt))

    def compute_errors(self, simulated: StormSample, splits: list[ValidationSplit]) -> pd.DataFrame:
        """Score a catalogue and the replay.

        Parameters
        ----------
        simulated
            The catalogue.
        splits
            The splits over which each error is averaged.

        Returns
        -------
        DataFrame
            One row per score, with columns `error` (its name), `catalogue` and `replay`. Lower is better.
        """
        metrics: dict[str, Callable[[StormSample, StormSample], float]] = {
            "density_error": partial(self.compute_density_error, GALE_KT),
            "hurricane_density_error": partial(self.compute_density_error, HURRICANE_KT),
            "peak_wind_distance_kt": partial(_compute_wasserstein_distance, "peak_kt"),
            "lifetime_distance_h": partial(_compute_wasserstein_distance, "lifetime_h"),
            "speed_distance_kmh": partial(_compute_wasserstein_distance, "speed_kmh"),
            "landfall_error": partial(self._compute_landfall_error, GALE_KT),
            "hurricane_landfall_error": partial(self._compute_landfall_error, HURRICANE_KT),
        }
        rows = []
        for name, compute_error in metrics.items():
            catalogue_error = np.mean([compute_error(simulated, split.observed) for split in splits])
            replay_error = np.mean([compute_error(split.replay, split.observed) for split in splits])
            rows.append((name, catalogue_error, replay_error))
        return pd.DataFrame(rows, columns=["error", "catalogue", "replay"])

    def compute_landfall_rates(self, simulated: StormSample, observed: StormSample) -> pd.DataFrame:
        """Tabulate landfalls per year on each coastline segment that has any.

        Parameters
        ----------
        simulated, observed
            The catalogue and the observed seasons.

        Returns
        -------
        DataFrame
            Columns `class`, `stretch` (the segment number), `lat`, `lon`, `catalogue`, `low`, `high` and
            `observed`. `low` and `high` bound the 5-95% Poisson interval for a record of the observed length.
        """
        from scipy.special import pdtrik

        lat, lon = self.coastline.midpoints
        segments = {"stretch": np.arange(len(lat)) + 1, "lat": lat.round(2), "lon": lon.round(2)}
        tables = []
        for name, min_wind_kt in _LANDFALL_CLASSES_KT.items():
            simulated_rate = self._compute_landfall_rate(simulated, min_wind_kt)
            low, high = (
                np.ceil(pdtrik(quantile, simulated_rate * observed.years)) / observed.years
                for quantile in _BAND_QUANTILES
            )
            observed_rate = self._compute_landfall_rate(observed, min_wind_kt)
            rates = {"catalogue": simulated_rate, "low": low, "high": high, "observed": observed_rate}
            tables.append(pd.DataFrame({"class": name, **segments, **rates}))
        table = pd.concat(tables, ignore_index=True)
        return table[(table["catalogue"] > 0) | (table["observed"] > 0)].reset_index(drop=True)

    def compute_density_error(
        self, min_wind_kt: float, predicted: StormSample, observed: StormSample
    ) -> float:
        """Return the relative squared error of each cell's fraction of passages from `min_wind_kt`."""
        passages = (self._count_passages(sample, min_wind_kt) for sample in (predicted, observed))
        return _compute_relative_error(*(counts / max(counts.sum(), 1) for counts in passages))

    def _compute_landfall_error(
        self, min_wind_kt: float, predicted: StormSample, observed: StormSample
    ) -> float:
        rates = (self._compute_landfall_rate(sample, min_wind_kt) for sample in (predicted, observed))
        return _compute_relative_error(*rates)

    def _compute_landfall_rate(self, sample: StormSample, min_wind_kt: float) -> FloatArray:
        return self._count_landfalls(sample, min_wind_kt) / sample.years


def compute_statistics(samples: dict[str, StormSample]) -> pd.DataFrame:
    """Tabulate rates and means of the storms with gales in the area, in one column for each of `samples`."""
    columns = {name: _summarize_sample(sample) for name, sample in samples.items()}
    return pd.DataFrame(columns).rename_axis("statistic").reset_index()


def compute_band_coverage(landfalls: pd.DataFrame) -> float:
    """Return the fraction of the rows of a landfall table whose observed rate lies in the 5-95% band."""
    return float(landfalls["observed"].between(landfalls["low"], landfalls["high"]).mean())


def describe_wins(errors: pd.DataFrame) -> str:
    """Return a phrase that counts the rows of `errors` in which the catalogue beats the replay."""
    scored = errors.dropna()
    win_count = (scored["catalogue"] < _MAX_WINNING_ERROR_RATIO * scored["replay"]).sum()
    return f"beats a replay of history on {win_count} of {len(scored)} scores"


def _summarize_sample(sample: StormSample) -> dict[str, float]:
    peak_kt = pd.Series(sample.peak_kt)
    rates = {
        f"{name.replace(' ', '_')}_per_year": (peak_kt >= threshold_kt).sum() / sample.years
        for name, threshold_kt in INTENSITY_CLASSES_KT.items()
    }
    return rates | {
        "mean_peak_kt": peak_kt.mean(),
        "mean_lifetime_h": pd.Series(sample.lifetime_h).mean(),
        "mean_speed_kmh": pd.Series(sample.speed_kmh).mean(),
    }


def _compute_relative_error(predicted: FloatArray, observed: FloatArray) -> float:
    """Return the sum of squared errors divided by the observed sum of squares."""
    return float(np.sum((predicted - observed) ** 2) / np.sum(observed**2)) if observed.any() else np.nan


def _compute_wasserstein_distance(attribute: str, predicted: StormSample, observed: StormSample) -> float:
    """Return the area between two empirical distributions. Importing `scipy.stats` for it takes 0.4 s."""
    first, second = (np.sort(getattr(sample, attribute)) for sample in (predicted, observed))
    if not (len(first) and len(second)):
        return np.nan
    edges = np.union1d(first, second)
    first_cdf, second_cdf = (
        np.searchsorted(values, edges[:-1], "right") / len(values) for values in (first, second)
    )
    return float(abs(first_cdf - second_cdf) @ np.diff(edges))
