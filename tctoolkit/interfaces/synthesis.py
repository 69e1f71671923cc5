"""The four plugin roles that generate a catalogue.

A plugin instance holds only its settings. `fit` returns the fitted model as a dict of numeric arrays, which
the core caches, sends to workers and passes to the other methods. Every random number must come from `rng`.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.random import Generator as Random

from tctoolkit.files.weights import NamedArrays
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT, MAJOR_KT

SYNOPTIC_STEP_HOURS = 6
INTENSITY_CLASSES_KT = {"storms": GALE_KT, "hurricanes": HURRICANE_KT, "major hurricanes": MAJOR_KT}
"""The minimum peak wind of each intensity class. Each class includes the next."""

_JEFFREYS_PRIOR_COUNT = 0.5


@dataclass(frozen=True)
class Climate:
    """The distribution of one year's storm counts.

    Attributes
    ----------
    rates : ndarray of shape (3,) or (1,)
        Storms per year in each of `INTENSITY_CLASSES_KT`. With only the first rate, the intensity model
        determines the others.
    dispersion : float
        The variance of the annual storm count divided by its mean; 1 is Poisson.
    season_weights : ndarray of shape (season_count,), optional
        The relative weight of each fitted season's tracks in this climate. By default they are equal.
    """

    rates: FloatArray
    dispersion: float
    season_weights: FloatArray | None = None

    @classmethod
    def from_counts(cls, counts: IntArray) -> Self:
        """Estimate the long-term climate: the mean counts, and the observed dispersion but at least 1.

        Parameters
        ----------
        counts : ndarray of shape (season_count, class_count)
            Observed storm counts. A class with no storm gets half a storm in total, as in Jeffreys's prior.
        """
        rates = np.maximum(counts.sum(axis=0), _JEFFREYS_PRIOR_COUNT) / len(counts)
        variance = counts[:, 0].var(ddof=1) if len(counts) > 1 else 0.0
        return cls(rates, max(float(variance / rates[0]), 1.0))


@dataclass(frozen=True)
class InitialState:
    """The intensity at the first fix of each forecast track.

    Attributes
    ----------
    wind_kt : ndarray of shape (storm_count,)
        The 1-minute wind.
    change_kt : ndarray of shape (storm_count,)
        The change in wind over the preceding 6 hours; 0 where it is unknown.
    """

    wind_kt: FloatArray
    change_kt: FloatArray


class FrequencyModel(Protocol):
    """The `frequency` role: how many storms a simulated year has."""

    def forecast(self, seasons: IntArray, counts: IntArray) -> Climate:
        """Estimate the climate to simulate in one basin.

        Parameters
        ----------
        seasons : ndarray of shape (season_count,)
            The fitted seasons in ascending order. They may have gaps.
        counts : ndarray of shape (season_count, 3)
            Observed storms in each of `INTENSITY_CLASSES_KT`.

        Returns
        -------
        Climate
        """


class Seeder(Protocol):
    """The `seeder` role: which observed storms the synthetic ones derive from."""

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Fit the sampling distribution.

        Parameters
        ----------
        history
            One basin's storms at 6-hour steps, with no missing value. The storm column `weight` is the
            relative frequency with which each storm should be drawn.
        rng
            The source of random numbers.

        Returns
        -------
        dict of ndarray
            The model that `draw` receives.
        """

    def draw(self, model: NamedArrays, count: int, rng: Random) -> IntArray:
        """Draw seed storms.

        Parameters
        ----------
        model
            The result of `fit`.
        count
            The number of seeds.
        rng
            The source of random numbers.

        Returns
        -------
        ndarray of shape (count,)
            Storm indices into the fitted `history`, in random order.
        """


class TrackGenerator(Protocol):
    """The `generator` role: a new track from each seed storm."""

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Fit the generator.

        Parameters
        ----------
        history
            One basin's storms at 6-hour steps, with no missing value.
        rng
            The source of random numbers.

        Returns
        -------
        dict of ndarray
            The model that `generate` receives.
        """

    def generate(self, model: NamedArrays, history: Tracks, seeds: IntArray, rng: Random) -> Tracks:
        """Generate one track for each seed.

        Parameters
        ----------
        model
            The result of `fit`.
        history
            The storms that `fit` received.
        seeds : ndarray of shape (storm_count,)
            Storm indices into `history`. They may repeat.
        rng
            The source of random numbers.

        Returns
        -------
        Tracks
            `storm_count` tracks at 6-hour steps. The catalogue keeps only the time of year of their dates.
        """


class IntensityModel(Protocol):
    """The `intensity` role: wind, pressure and size along given tracks."""

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Fit the intensity model.

        Parameters
        ----------
        history
            One basin's storms at 6-hour steps, with no missing value.
        rng
            The source of random numbers.

        Returns
        -------
        dict of ndarray
            The model that `wind_kt` and `structure` receive.
        """

    def wind_kt(
        self, model: NamedArrays, tracks: Tracks, rng: Random, initial: InitialState | None = None
    ) -> FloatArray:
        """Simulate the wind along tracks.

        Parameters
        ----------
        model
            The result of `fit`.
        tracks
            Positions at 6-hour steps.
        rng
            The source of random numbers.
        initial
            None in a catalogue, where each track runs from genesis to dissipation. In a forecast, the
            intensity of the existing storm at each track's first fix.

        Returns
        -------
        ndarray of shape (fix_count,)
            The maximum 1-minute wind in kt.
        """

    def structure(self, model: NamedArrays, tracks: Tracks, rng: Random) -> tuple[FloatArray, ...]:
        """Simulate the pressure and size that are consistent with the wind.

        Parameters
        ----------
        model
            The result of `fit`.
        tracks
            Tracks with `wind_kt` at every fix.
        rng
            The source of random numbers.

        Returns
        -------
        pressure_hpa : ndarray of shape (fix_count,)
            The central pressure.
        rmw_km : ndarray of shape (fix_count,)
            The radius of maximum wind.
        roci_km : ndarray of shape (fix_count,), optional
            The radius of the outermost closed isobar. Without it, outer sizes vary too little between storms.
        """
