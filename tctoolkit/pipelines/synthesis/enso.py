"""The El Niño-Southern Oscillation (ENSO): each season's phase, and its effect on counts and tracks.

Effects are differences between the means of the phases, shrunk by the James-Stein factor ``1 - 1/F`` of an
analysis of variance whose samples are seasons. A difference that chance would explain has no effect.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.pipelines.synthesis.history import BasinRecord, find_gale_rows
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.errors import create_unknown_name_error
from tctoolkit.tracks import Tracks

PHASE_NAMES = ("la-nina", "neutral", "el-nino")
"""The phases, in the order of their indices."""
LA_NINA, NEUTRAL, EL_NINO = range(len(PHASE_NAMES))
UNKNOWN_PHASE = -1

_SOUTHERN_BASINS = ("SI", "SP", "SA")
_MIN_DEGREES_OF_FREEDOM = 5
_MIN_RATE_FACTOR = 0.1

# Seasons whose Oceanic Niño Index (NOAA Climate Prediction Center, 2025 edition) is at least +0.5 °C, and at
# most -0.5 °C: in August-October for the north, and in December-February for the south.
_NORTHERN_EL_NINO = (
    "1951 1953 1957 1963 1965 1969 1972 1976 1977 1982 1986 1987 1991 1994 1997 2002 2004 2006 2009 2015 2023"
)
_NORTHERN_LA_NINA = (
    "1954 1955 1964 1970 1971 1973 1975 1988 1995 1998 1999 2000 2007 2010 2011 2016 2020 2021 2022"
)
_SOUTHERN_EL_NINO = (
    "1952 1954 1958 1959 1964 1966 1969 1970 1973 1977 1978 1980 1983 1987 1988 1992 1995 1998 2003 2005 "
    "2007 2010 2015 2016 2019 2020 2024"
)
_SOUTHERN_LA_NINA = (
    "1950 1951 1955 1956 1965 1968 1971 1972 1974 1975 1976 1984 1985 1989 1996 1997 1999 2000 2001 2006 "
    "2008 2009 2011 2012 2018 2021 2022 2023 2025"
)


@dataclass(frozen=True)
class EnsoRecord:
    """The phase index of each known season, in the northern and in the southern hemisphere."""

    northern: Mapping[int, int]
    southern: Mapping[int, int]

    def get_phases(self, basin: str, seasons: IntArray) -> IntArray:
        """Return the phase index of each of a basin's `seasons`, or `UNKNOWN_PHASE`."""
        phases = self.southern if basin in _SOUTHERN_BASINS else self.northern
        return np.array([phases.get(season, UNKNOWN_PHASE) for season in seasons.tolist()], np.int64)


def _build_phases(last_season: int, el_nino: str, la_nina: str) -> dict[int, int]:
    phases = dict.fromkeys(range(1950, last_season + 1), NEUTRAL)
    for phase, seasons in ((EL_NINO, el_nino), (LA_NINA, la_nina)):
        phases |= dict.fromkeys(map(int, seasons.split()), phase)
    return phases


BUNDLED_ENSO_RECORD = EnsoRecord(
    northern=_build_phases(2024, _NORTHERN_EL_NINO, _NORTHERN_LA_NINA),
    southern=_build_phases(2025, _SOUTHERN_EL_NINO, _SOUTHERN_LA_NINA),
)


def parse_phase(name: str) -> int:
    """Return the index of a phase name. Letter case, spaces and the tilde are ignored."""
    normalized = "-".join(
        unicodedata.normalize("NFC", name).casefold().replace("ñ", "n").replace("_", " ").split()
    )
    if normalized not in PHASE_NAMES:
        raise create_unknown_name_error("enso phase", name, PHASE_NAMES)
    return PHASE_NAMES.index(normalized)


def compute_phase_frequencies(phases: IntArray) -> FloatArray:
    """Return the fraction of the known `phases` that each phase has; with none known, all are neutral."""
    known = phases[phases != UNKNOWN_PHASE]
    counts = np.bincount(known if len(known) else [NEUTRAL], minlength=len(PHASE_NAMES))
    return np.asarray(counts / counts.sum())


def estimate_rate_factors(record: BasinRecord, phases: IntArray, frequencies: FloatArray) -> FloatArray:
    """Estimate each phase's storm rates relative to the mean.

    Parameters
    ----------
    record
        One basin's record.
    phases : ndarray of shape (season_count,)
        The phase of each of `record.seasons`.
    frequencies : ndarray of shape (3,)
        The frequencies at which the phases are simulated.

    Returns
    -------
    ndarray of shape (3, class_count)
        Factors by phase and intensity class, whose mean under `frequencies` is 1.
    """
    counts = record.counts.astype(float)
    anomalies = _estimate_phase_anomalies(counts, np.ones(len(counts)), phases)
    factors = np.maximum(1 + anomalies / np.maximum(counts.mean(axis=0), 1e-9), _MIN_RATE_FACTOR)
    return np.asarray(factors / (frequencies @ factors))


def estimate_storm_weights(
    history: Tracks, seasons: IntArray, phases: IntArray, frequencies: FloatArray
) -> FloatArray:
    """Estimate each storm's weight in each phase, by linear discriminant analysis with shrunk centroids.

    The features are the positions of the first gale and the last, and the lifetime. Every storm has some
    weight in every phase, so that no phase depends on the few tracks of its own seasons.

    Parameters
    ----------
    history
        One basin's 6-hourly storms.
    seasons, phases : ndarray of shape (season_count,)
        The record's seasons and their phases.
    frequencies : ndarray of shape (3,)
        The frequencies at which the phases are simulated.

    Returns
    -------
    ndarray of shape (3, storm_count)
        Weights by phase and storm, whose mean under `frequencies` is 1 for each storm.
    """
    features = _compute_whitened_features(history)
    season_index = np.searchsorted(seasons, history.season)
    storm_counts = np.bincount(season_index, minlength=len(seasons)).astype(float)
    season_sums = np.column_stack([np.bincount(season_index, column, len(seasons)) for column in features.T])
    season_means = season_sums / np.maximum(storm_counts, 1)[:, None]
    centroids = _estimate_phase_anomalies(season_means, storm_counts, phases)
    likelihoods = np.exp(centroids @ features.T - np.sum(centroids**2, axis=1, keepdims=True) / 2)
    return np.asarray(likelihoods / (frequencies @ likelihoods))


def _compute_whitened_features(history: Tracks) -> FloatArray:
    """Return uncorrelated features of unit variance; the first is the longitude of genesis."""
    first_rows, last_rows = find_gale_rows(history)
    # Interpolation to synoptic hours can remove the only gale of a storm.
    has_gale = last_rows >= 0
    first_rows, last_rows = (
        np.where(has_gale, first_rows, history.first),
        np.where(has_gale, last_rows, history.last),
    )
    genesis_lon = wrap_lon(history.lon[first_rows], np.median(history.lon[first_rows] % 360))
    final_lon = genesis_lon + history.unwrapped_lon[last_rows] - history.unwrapped_lon[first_rows]
    features = np.column_stack(
        [genesis_lon, history.lat[first_rows], final_lon, history.lat[last_rows], np.log(history.sizes)]
    )
    orthonormal, triangular = np.linalg.qr(features - features.mean(axis=0))
    is_informative = np.abs(np.diag(triangular)) > 1e-6
    return np.asarray(np.sqrt(len(history)) * orthonormal * is_informative)


def _estimate_phase_anomalies(values: FloatArray, weights: FloatArray, phases: IntArray) -> FloatArray:
    """Return each phase's shrunk mean of `values` (season_count, column_count) minus the overall mean."""
    is_used = (phases != UNKNOWN_PHASE) & (weights > 0)
    values, weights, phases = values[is_used], weights[is_used], phases[is_used]
    phase_count = len(np.unique(phases))
    if phase_count < 2 or len(phases) - phase_count < _MIN_DEGREES_OF_FREEDOM:
        return np.zeros((len(PHASE_NAMES), values.shape[1]))
    deviations = values - np.average(values, axis=0, weights=weights)
    membership = weights * (phases == np.arange(len(PHASE_NAMES))[:, None])
    phase_weights = membership.sum(axis=1)
    anomalies = membership @ deviations / np.maximum(phase_weights, 1e-9)[:, None]
    between_variance = phase_weights @ anomalies**2 / (phase_count - 1)
    within_variance = weights @ (deviations - anomalies[phases]) ** 2 / (len(phases) - phase_count)
    return np.asarray(anomalies * np.maximum(1 - within_variance / np.maximum(between_variance, 1e-12), 0))
