"""A Gaussian-sum Kalman filter over fixes and center candidates (Alspach and Sorenson 1972).

A network that mislocates a storm does so for hours, as when shear holds the clouds to one side, so each
hypothesis also estimates that bias. East and poleward are independent, and share one covariance.
"""

from dataclasses import dataclass, replace

import numpy as np

from tctoolkit.runtime import FloatArray
from tctoolkit_plugins.predictors.gan.candidates import Candidates
from tctoolkit_plugins.predictors.gan.motion_climatology import MotionClimatology

STATE_COUNT = 6
POSITION, VELOCITY, NAVIGATION, FIX_OFFSET, IMAGE_BIAS, FIELD_BIAS = range(STATE_COUNT)
"""The states, in km and km/h. The two biases are in units of a candidate's spread."""

# Chosen on best tracks up to 2008.
_SPEED_SPREAD_KMH = 10.0
_TURN_SHARE = 0.085
"""In 3 hours the velocity changes by this share of the speed, in quadrature with `turn_kmh`."""
_RELAXATION_HOURS = 55.0
_CLIMATOLOGY_SHARE = 0.7
"""Basins differ, so a velocity relaxes toward only this share of the world's mean."""
_KNOWN_SPEED_ERROR_KMH = 1.5

# Chosen on training storms that the networks had not seen.
_NAVIGATION_KM = 7.0
"""Parallax and misplaced grids, which shift every frame of a storm alike."""
_FIX_OFFSET_PROBABILITY, _FIX_OFFSET_KM = 0.08, 100.0
"""That all of a storm's fixes share one error, and its standard deviation on each axis."""
_JUMP_PROBABILITY, _JUMP_KM, _JUMP_KMH = 0.07, 170.0, 10.5
"""That the center re-forms elsewhere or the track is wrong, per 3 hours, and by how much."""
_EVIDENCE_POWER = 0.4
"""Successive frames repeat one another's errors, so their likelihoods are tempered."""
_MISS_LIKELIHOOD = 0.3
_MAX_LOG_MASS = 5 + np.log(5e4)
"""Caps the candidates' total mass, so that a far stronger neighbour cannot outweigh the motion model."""
_MERGE_DISTANCE = 0.35
_HYPOTHESIS_COUNT = 4
_MIN_WEIGHT = 1e-200


@dataclass(frozen=True)
class ObservationErrorModel:
    """How a network's position errors relate to the spread of its candidates."""

    bias_state: int
    bias_share: float
    noise_share: float
    """The persistent and the independent error, as shares of the spread."""
    bias_lifetime_h: float
    min_spread_km: float
    unbiased_spread_km: float
    """The spread of the sharpest candidates, such as eyes, which do not share the bias."""


IMAGE_ERRORS = ObservationErrorModel(IMAGE_BIAS, 1.1, 0.55, 14, 9, 14)
FIELD_ERRORS = ObservationErrorModel(FIELD_BIAS, 0.7, 0.55, 12, 25, 0)


@dataclass(frozen=True)
class FilterState:
    """Weighted Gaussian hypotheses of one storm's state."""

    weight: FloatArray
    """(hypothesis,), summing to 1."""
    mean: FloatArray
    """(hypothesis, state, 2), east and poleward."""
    covariance: FloatArray
    """(hypothesis, state, state)."""

    @classmethod
    def create_prior(cls, velocity_kmh: FloatArray) -> FilterState:
        """Return the state before the first fix, with fixes that are unbiased or else share an offset."""
        mean = np.zeros((2, STATE_COUNT, 2))
        mean[:, VELOCITY] = velocity_kmh
        spreads = [
            [1e4, _SPEED_SPREAD_KMH, _NAVIGATION_KM, offset_km, 1, 1] for offset_km in (0.01, _FIX_OFFSET_KM)
        ]
        weight = np.array([1 - _FIX_OFFSET_PROBABILITY, _FIX_OFFSET_PROBABILITY])
        return cls(weight, mean, np.square(spreads)[:, None] * np.eye(STATE_COUNT))

    @property
    def velocity_kmh(self) -> FloatArray:
        return np.asarray(self.weight @ self.mean[:, VELOCITY])

    def estimate_position(self, offset_share: float) -> tuple[FloatArray, float]:
        """Return the position in km that minimises the expected distance, and its error on each axis.

        `offset_share` of the fixes' shared offset is added: 1 agrees with the fixes, and 0 with the frames.
        """
        row = build_position_row(offset_share)
        position_km, variance = row @ self.mean, row @ self.covariance @ row
        weight = self.weight
        for _ in range(4):  # Weiszfeld's iteration for the geometric median
            median_km = weight @ position_km / weight.sum()
            distance_km = np.sqrt(
                np.square(position_km - median_km).sum(axis=1) + 2 * np.maximum(variance, 1e-6)
            )
            weight = self.weight / distance_km
        return median_km, float(self.weight @ distance_km / np.sqrt(2))

    def shift_origin(self, origin_km: FloatArray) -> FilterState:
        """Return the state with positions measured from `origin_km`."""
        mean = self.mean.copy()
        mean[:, POSITION] -= origin_km
        return replace(self, mean=mean)

    def compute_dynamics(self, hours: float, climatology: MotionClimatology) -> tuple[FloatArray, FloatArray]:
        """Return each hypothesis's transition matrix over `hours`, and the square root of its process noise.

        The velocity changes as the step begins, so that exact fixes extrapolate in a straight line.
        """
        variance = self.covariance[:, VELOCITY, VELOCITY]
        decay, noise = np.ones(self.mean.shape[:2]), np.zeros(self.mean.shape[:2])
        decay[:, VELOCITY] = np.exp(
            -hours / _RELAXATION_HOURS * variance / (variance + _KNOWN_SPEED_ERROR_KMH**2)
        )
        squared_speed = np.square(self.mean[:, VELOCITY]).sum(axis=1)
        noise[:, VELOCITY] = (climatology.turn_kmh**2 + _TURN_SHARE**2 * squared_speed) * hours / 3
        for errors in (IMAGE_ERRORS, FIELD_ERRORS):
            decay[:, errors.bias_state] = np.exp(-hours / errors.bias_lifetime_h)
            noise[:, errors.bias_state] = 1 - decay[:, errors.bias_state] ** 2
        motion = np.eye(STATE_COUNT)
        motion[POSITION, VELOCITY] = hours
        return motion * decay[:, None], motion * np.sqrt(noise)[:, None]

    def predict_state(self, hours: float, climatology: MotionClimatology) -> FilterState:
        """Return the state `hours` later. An uncertain velocity relaxes toward `climatology`."""
        transition, noise = self.compute_dynamics(hours, climatology)
        mean = transition @ self.mean
        relaxation_kmh = (
            (1 - transition[:, VELOCITY, VELOCITY, None]) * _CLIMATOLOGY_SHARE * climatology.velocity_kmh
        )
        mean[:, VELOCITY] += relaxation_kmh
        mean[:, POSITION] += relaxation_kmh * hours
        return FilterState(self.weight, mean, transition @ self.covariance @ transition.mT + noise @ noise.mT)

    def add_jump(self, hours: float) -> FilterState:
        """Add an improbable, broad hypothesis, which lets a clear center elsewhere recapture the track."""
        merged, probability = self.merge_hypotheses(), _JUMP_PROBABILITY * min(hours / 3, 1)
        covariance = merged.covariance.copy()
        covariance[:, [POSITION, VELOCITY], [POSITION, VELOCITY]] += _JUMP_KM**2, _JUMP_KMH**2
        return FilterState(
            np.append(self.weight * (1 - probability), probability),
            np.concatenate([self.mean, merged.mean]),
            np.concatenate([self.covariance, covariance]),
        )

    def update_with_fix(self, position_km: FloatArray, error_km: float) -> FilterState:
        """Return the state after a fix. An `error_km` of NaN means exact."""
        return self._update_state(build_position_row(1), position_km, np.fmax(error_km, 0.01) ** 2, 1)

    def update_with_velocity(self, velocity_kmh: FloatArray, variance: float) -> FilterState:
        """Return the state after a measurement of the velocity with `variance` on each axis."""
        return self._update_state(np.eye(STATE_COUNT)[VELOCITY], velocity_kmh, variance, _EVIDENCE_POWER)

    def update_with_candidates(
        self, candidates: Candidates, errors: ObservationErrorModel, hours: float
    ) -> FilterState:
        """Return the state after a frame that comes `hours` after the previous one.

        Each hypothesis splits into one for each candidate and one for a miss, and similar ones are merged.
        """
        information_share = min(hours / 3, 1)
        variance = np.maximum(candidates.variance_km2, errors.min_spread_km**2)
        rows = np.zeros((len(variance), STATE_COUNT))
        rows[:, POSITION], rows[:, NAVIGATION] = 1, errors is IMAGE_ERRORS
        rows[:, errors.bias_state] = errors.bias_share * np.sqrt(
            np.maximum(variance - errors.unbiased_spread_km**2, 0)
        )
        prior_mean, prior_covariance = self.mean[:, None], self.covariance[:, None]
        mean, covariance, log_likelihood = _update_gaussians(
            prior_mean,
            prior_covariance,
            rows,
            candidates.position_km,
            errors.noise_share**2 * variance / information_share,
        )
        log_likelihood += candidates.log_mass - max(
            np.logaddexp.reduce(candidates.log_mass) - _MAX_LOG_MASS, 0
        )
        log_likelihood = np.column_stack([log_likelihood, np.full(len(mean), np.log(_MISS_LIKELIHOOD))])
        log_evidence = np.logaddexp.reduce(log_likelihood, axis=1, keepdims=True)
        log_weight = np.log(self.weight + _MIN_WEIGHT)[:, None] + log_likelihood
        log_weight -= (1 - _EVIDENCE_POWER * information_share) * log_evidence
        return FilterState(
            _normalize_log_weights(log_weight.ravel()),
            np.concatenate([mean, prior_mean], axis=1).reshape(-1, STATE_COUNT, 2),
            np.concatenate([covariance, prior_covariance], axis=1).reshape(-1, STATE_COUNT, STATE_COUNT),
        )._reduce_hypotheses()

    def merge_hypotheses(self, membership: FloatArray | None = None) -> FilterState:
        """Return one Gaussian for each row of (group, hypothesis) `membership`, or else one in all."""
        weight = np.atleast_2d(self.weight if membership is None else membership * self.weight) + _MIN_WEIGHT
        share = weight / weight.sum(axis=1, keepdims=True)
        mean = np.einsum("gh,hsa->gsa", share, self.mean)
        deviation = self.mean - mean[:, None]
        covariance = np.einsum("gh,ghst->gst", share, self.covariance + deviation @ deviation.mT / 2)
        return FilterState(weight.sum(axis=1), mean, covariance)

    def _reduce_hypotheses(self) -> FilterState:
        """Pick the heaviest dissimilar hypotheses, and merge each of the others into the nearest."""
        position_km, variance = self.mean[:, POSITION], self.covariance[:, POSITION, POSITION]
        has_offset = np.minimum(self.covariance[:, FIX_OFFSET, FIX_OFFSET] / 25, 1)
        distance = (
            np.square(position_km[:, None] - position_km).sum(axis=2) / (variance[:, None] + variance)
            + np.square(np.log(variance[:, None] / variance)) / 2
            + 9 * np.square(has_offset[:, None] - has_offset)
        )
        score, leaders = self.weight + _MIN_WEIGHT, []
        for _ in range(_HYPOTHESIS_COUNT):
            leaders.append(score.argmax())
            score *= 1 - np.exp(-distance[leaders[-1]] / _MERGE_DISTANCE)
        return self.merge_hypotheses(np.eye(_HYPOTHESIS_COUNT)[:, distance[leaders].argmin(axis=0)])

    def _update_state(
        self, row: FloatArray, observed: FloatArray, variance: float, power: float
    ) -> FilterState:
        mean, covariance, log_likelihood = _update_gaussians(
            self.mean, self.covariance, row, observed, variance
        )
        return FilterState(
            _normalize_log_weights(np.log(self.weight + _MIN_WEIGHT) + power * log_likelihood),
            mean,
            covariance,
        )


def build_position_row(offset_share: float) -> FloatArray:
    """Return the weights of the states in a position that includes `offset_share` of the fixes' offset."""
    row = np.zeros(STATE_COUNT)
    row[POSITION], row[FIX_OFFSET] = 1, offset_share
    return row


def _update_gaussians(
    mean: FloatArray,
    covariance: FloatArray,
    row: FloatArray,
    observed: FloatArray,
    variance: FloatArray | float,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the Kalman update for an observation of `row @ state`, and its log likelihood."""
    cross_covariance = np.matvec(covariance, row)
    innovation_variance = np.vecdot(cross_covariance, row) + variance
    innovation = observed - np.vecmat(row, mean)
    gain = (cross_covariance / innovation_variance[..., None])[..., None]
    log_likelihood = -np.square(innovation).sum(axis=-1) / (2 * innovation_variance)
    return (
        mean + gain * innovation[..., None, :],
        covariance - gain * cross_covariance[..., None, :],
        log_likelihood - np.log(2 * np.pi * innovation_variance),
    )


def _normalize_log_weights(log_weight: FloatArray) -> FloatArray:
    """The softmax of a vector. Importing scipy.special for it would add 5% to a short run."""
    return np.asarray(np.exp(log_weight - np.logaddexp.reduce(log_weight)))
