"""Rebuilds the curves of the `hazus` vulnerability from the PyPI package simcenter-dlml 3.2.

\b
    pip install --no-deps --target dlml simcenter-dlml==3.2
    python scripts/build_hazus_curves.py dlml

Each building type's curve is the unweighted mean over its variants (roof shape, shutters and so on).
The script also fits DEFAULT_VARIANCE_RATIO and VARIANCE_RATIO_EXPONENT to Hazus's damage states.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.stats import norm

from tctoolkit_plugins.vulnerability.hazus import CURVES_PATH

PORTFOLIO_DIRECTORY = "dlml/data/hurricane/building/portfolio"
BUILDING_TYPE_PATTERN = r"^(MH\.\w+|M\.LRI|[WMCS]\.\w+\.\w+)\."
DAMAGE_STATES = range(1, 5)


def build_mean_curves(directory: Path) -> pd.DataFrame:
    """Return the mean loss ratios by building type and roughness, with a column for each gust in mph."""
    table = pd.read_csv(directory / "Hazus v5.1 original/loss_repair.csv")
    assert set(table["Demand-Unit"]) == {"mph"}
    functions = table["LossFunction-Theta_0"].str.split("|", expand=True)
    [gusts_mph] = functions[1].unique()
    ratios = functions[0].str.split(",", expand=True).astype(float)
    ratios.columns = [f"{float(gust):g}" for gust in gusts_mph.split(",")]
    building_type = table["ID"].str.extract(BUILDING_TYPE_PATTERN)[0].rename("building_type")
    roughness_m = (table["ID"].str.extract(r"\.(\d+)-Cost$")[0].astype(int) / 100).rename("roughness_m")
    # Hazus's curves come from simulations, whose noise makes some of them decrease slightly.
    return ratios.groupby([building_type, roughness_m]).mean().cummax(axis=1).clip(upper=1)


def fit_variance_ratio(directory: Path) -> tuple[float, float]:
    """Fit variance / (m (1 − m)) = ratio × (4 m (1 − m))^exponent to the median over variants, by mean m."""
    fragility = pd.read_csv(directory / "Hazus v5.1 coupled/fragility.csv", index_col="ID")
    costs = pd.read_csv(directory / "Hazus v5.1 coupled/consequence_repair.csv", index_col="ID")
    state_losses = costs.loc[
        fragility.index + "-Cost", [f"DS{state}-Theta_0" for state in DAMAGE_STATES]
    ].to_numpy()
    gusts_mph = np.arange(50.0, 251, 5)[:, None]
    exceedance = []
    for state in DAMAGE_STATES:
        family, center, spread = (
            fragility[f"LS{state}-{name}"].to_numpy() for name in ("Family", "Theta_0", "Theta_1")
        )
        # A normal distribution's spread is given as a coefficient of variation.
        scores = np.where(family == "normal", gusts_mph / center - 1, np.log(gusts_mph / center)) / spread
        exceedance.append(norm.cdf(scores))
    probability = -np.diff(np.minimum.accumulate(np.stack(exceedance, axis=-1), axis=-1), append=0)
    mean, second_moment = ((probability * state_losses**power).sum(axis=-1) for power in (1, 2))
    is_relevant = (mean > 0.001) & (mean < 0.5)
    mean, second_moment = mean[is_relevant], second_moment[is_relevant]
    max_variance = mean * (1 - mean)
    samples = pd.DataFrame({"x": 4 * max_variance, "y": (second_moment - mean**2) / max_variance})
    medians = samples.groupby(pd.qcut(mean, 20)).median()
    exponent, log_ratio = np.polyfit(np.log(medians["x"]), np.log(medians["y"]), 1)
    return float(np.exp(log_ratio)), float(exponent)


@click.command(help=__doc__)
@click.argument("package_directory", type=Path)
def main(package_directory: Path) -> None:
    directory = package_directory / PORTFOLIO_DIRECTORY
    build_mean_curves(directory).to_csv(CURVES_PATH, float_format="%.3g")
    ratio, exponent = fit_variance_ratio(directory)
    click.echo(f"Variance ratio {ratio:.2f}, exponent {exponent:.2f}")


if __name__ == "__main__":
    main()
