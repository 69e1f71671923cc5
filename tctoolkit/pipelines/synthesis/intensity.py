"""The intensity model alone, as forecast ensembles use it."""

from tctoolkit import registry
from tctoolkit.pipelines.synthesis.history import MIN_STORM_COUNT, resample_six_hourly, select_gale_storms
from tctoolkit.pipelines.synthesis.stages import FittedIntensityModel
from tctoolkit.runtime.errors import TctError
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks

_WEAK_STAGE_HOURS = 120


def fit_intensity(
    record: Tracks, name: str = "statistical", settings: Settings | None = None
) -> FittedIntensityModel:
    """Fit an intensity plugin, or load its cached model.

    Parameters
    ----------
    record
        Best tracks of any basins.
    name
        The plugin's name.
    settings
        Plugin settings.

    Returns
    -------
    FittedIntensityModel
    """
    history = resample_six_hourly(select_gale_storms(record), _WEAK_STAGE_HOURS)
    if len(history) < MIN_STORM_COUNT:
        raise TctError(
            f"record has {len(history)} storms with gales: an intensity model needs {MIN_STORM_COUNT}"
        )
    return FittedIntensityModel.fit(name, registry.create_plugin("intensity", name, settings), history)
