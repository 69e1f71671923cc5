"""Fits the curve of the `economic` vulnerability to the storms of odd seasons.

\b
HURDAT2   the Atlantic best tracks
DAMAGE    a table of storm_id, season and damage_usd, normalized to one year
COUNTIES  a table of lat, lon and building value

Each form is fitted by least squares on log losses, with a penalty that matches the total damage.
Cross-validation by season selects the form with the fewest parameters whose error factor is within 2% of
the best. The even seasons remain a test set.
"""

from collections.abc import Callable
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import expit
from scipy.stats import spearmanr

from benchmarks.measure import print_results
from tctoolkit import read_tracks
from tctoolkit.wind.footprints import create_wind_calculator
from tctoolkit.wind.points import Points
from tctoolkit_plugins.vulnerability.economic import CURVE_PATH, Economic

LOSS_FLOOR_USD = 1e8
TOTAL_PENALTY = 10.0
FOLD_COUNT = 8
SELECTION_TOLERANCE = 1.02
CURVE_WINDS_MS = np.arange(13, 100.1, 0.5)
EMANUEL_THRESHOLD_MS = 25.7


class CurveForm(NamedTuple):
    """A damage ratio as a function of wind and parameters, and the starting parameters of its fit."""

    compute_ratio: Callable[..., np.ndarray]
    initial_parameters: tuple[float, ...]


def compute_emanuel(
    wind_ms: np.ndarray, half_damage_ms: float, threshold_ms: float = EMANUEL_THRESHOLD_MS
) -> np.ndarray:
    cubed_excess = (np.maximum(wind_ms - threshold_ms, 0) / (half_damage_ms - threshold_ms)) ** 3
    return cubed_excess / (1 + cubed_excess)


def compute_log_logistic(wind_ms: np.ndarray, half_damage_ms: float, exponent: float) -> np.ndarray:
    return expit(exponent * np.log(wind_ms / half_damage_ms))


def compute_logistic(wind_ms: np.ndarray, half_damage_ms: float, width_ms: float) -> np.ndarray:
    return expit((wind_ms - half_damage_ms) / width_ms)


def add_background(form: CurveForm) -> CurveForm:
    """Add a constant ratio wherever there is a gale, for damage from other causes, such as rain."""

    def compute_ratio(wind_ms: np.ndarray, log_background: float, *parameters: float) -> np.ndarray:
        background = np.exp(log_background)
        return background + (1 - background) * form.compute_ratio(wind_ms, *parameters)

    return CurveForm(compute_ratio, (-8.0, *form.initial_parameters))


FORMS = {
    "Emanuel": CurveForm(compute_emanuel, (60.0,)),
    "Emanuel with a free threshold": CurveForm(compute_emanuel, (70.0, 20.0)),
    "log-logistic": CurveForm(compute_log_logistic, (60.0, 7.0)),
    "logistic": CurveForm(compute_logistic, (55.0, 4.0)),
}
FORMS |= {f"{name} + background": add_background(form) for name, form in FORMS.items()}


class DamageSample(NamedTuple):
    """Storms with reported damage, and their winds at the counties."""

    wind_ms: np.ndarray  # (storm, county)
    county_values: np.ndarray
    reported_usd: np.ndarray

    def select_storms(self, mask: np.ndarray) -> DamageSample:
        return DamageSample(self.wind_ms[mask], self.county_values, self.reported_usd[mask])

    def compute_losses(self, form: CurveForm, parameters: np.ndarray) -> np.ndarray:
        storm, county = np.nonzero(self.wind_ms >= CURVE_WINDS_MS[0])
        ratios = form.compute_ratio(self.wind_ms[storm, county].astype(float), *parameters)
        return np.bincount(storm, ratios * self.county_values[county], len(self.wind_ms))

    def compute_log_errors(self, losses: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(losses, LOSS_FLOOR_USD) / np.maximum(self.reported_usd, LOSS_FLOOR_USD))

    def fit_parameters(self, form: CurveForm) -> np.ndarray:
        def compute_residuals(parameters: np.ndarray) -> np.ndarray:
            losses = self.compute_losses(form, parameters)
            total_error = np.log(losses.sum() / self.reported_usd.sum())
            return np.append(self.compute_log_errors(losses), TOTAL_PENALTY * total_error)

        return least_squares(compute_residuals, form.initial_parameters).x


def cross_validate(sample: DamageSample, folds: np.ndarray, form: CurveForm) -> dict[str, float]:
    """Score the losses of each fold under the parameters fitted to the other folds."""
    losses = np.zeros(len(folds))
    for fold in range(FOLD_COUNT):
        parameters = sample.select_storms(folds != fold).fit_parameters(form)
        losses[folds == fold] = sample.select_storms(folds == fold).compute_losses(form, parameters)
    return {
        "parameters": len(form.initial_parameters),
        "error factor": float(np.exp(np.sqrt(np.mean(sample.compute_log_errors(losses) ** 2)))),
        "rank correlation": float(spearmanr(losses, sample.reported_usd).statistic),
        "total ratio": float(losses.sum() / sample.reported_usd.sum()),
    }


@click.command(help=__doc__)
@click.argument("hurdat2_path", metavar="HURDAT2")
@click.argument("damage_path", metavar="DAMAGE")
@click.argument("counties_path", metavar="COUNTIES")
def main(hurdat2_path: str, damage_path: str, counties_path: str) -> None:
    damage = pd.read_csv(damage_path, index_col="storm_id").query("season % 2 == 1")
    counties, tracks = pd.read_csv(counties_path), read_tracks(hurdat2_path)
    tracks = tracks.select(np.isin(tracks.storm_id, damage.index))
    wind = Economic.wind
    calculator = create_wind_calculator(
        Points(counties["lat"], counties["lon"]),
        wind.wind_model,
        terrain=wind.terrain,
        averaging=wind.averaging,
    )
    reported_usd = damage.loc[tracks.storm_id, "damage_usd"].to_numpy()
    sample = DamageSample(calculator.compute_peak_wind(tracks), counties["value"].to_numpy(), reported_usd)
    folds = np.unique(tracks.season, return_inverse=True)[1] % FOLD_COUNT

    scores = pd.DataFrame(
        [{"form": name} | cross_validate(sample, folds, form) for name, form in FORMS.items()]
    )
    print_results(f"Cross-validation on {len(tracks)} storms", scores.round(2).to_dict("records"))
    candidates = scores[scores["error factor"] <= SELECTION_TOLERANCE * scores["error factor"].min()]
    name = candidates.sort_values(["parameters", "error factor"])["form"].iloc[0]
    parameters = sample.fit_parameters(FORMS[name])
    click.echo(f"Selected: {name}, with the parameters {parameters.round(3).tolist()}")
    curve = {
        "wind_ms": CURVE_WINDS_MS,
        "damage_ratio": FORMS[name].compute_ratio(CURVE_WINDS_MS, *parameters),
    }
    pd.DataFrame(curve).to_csv(CURVE_PATH, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
