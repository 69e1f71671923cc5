"""Creates predictors by name, calls them, and validates their output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike, fspath

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.interfaces.cases import Cases, Positions
from tctoolkit.interfaces.tracking import (
    CenterAnalyzer,
    Detector,
    EnsemblePredictor,
    FramePredictor,
    Frames,
    Predictor,
)
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings, find_training_keys, get_setting_fields
from tctoolkit.tracks import Tracks

DEFAULT_DETECTOR = "reddest-closest"
_ANALYSIS_COLUMNS = ("time", "lat", "lon", "position_error_km", "probability", "image_probability")


@dataclass(frozen=True)
class Forecaster:
    """A predictor plugin behind one interface, whether it returns positions or frames.

    Attributes
    ----------
    name
        The predictor's registered name.
    predictor
        The plugin instance.
    detector, detector_name
        For a frame predictor, the plugin that locates centers in its frames, and that plugin's name.
    on_frames
        Callbacks that receive the arguments and the result of each `predict_frames` call.
    """

    name: str
    predictor: object
    detector: Detector | None = None
    detector_name: str = ""
    on_frames: Sequence[Callable[[Cases, FloatArray, Sequence[Frames]], None]] = ()

    @property
    def predicts_frames(self) -> bool:
        """Whether the predictor returns frames instead of positions."""
        return isinstance(self.predictor, FramePredictor)

    @property
    def analyzes_centers(self) -> bool:
        """Whether the predictor estimates the center in observed frames."""
        return isinstance(self.predictor, CenterAnalyzer)

    def predict_positions(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Forecast centers, through the detector if the predictor returns frames.

        Parameters
        ----------
        cases
            The batch of cases.
        lead_h : ndarray, shape (lead,)
            Lead times in hours.

        Returns
        -------
        Positions
            Arrays of shape (case, lead), with NaN where there is no center.
        """
        if self.predicts_frames:
            return self.detect_centers(cases, self.predict_frames(cases, lead_h))
        if not isinstance(self.predictor, Predictor):
            raise self._create_error("has no method predict or predict_frames")
        positions = self.predictor.predict(cases, lead_h.copy())
        return self._validate_positions(positions, (len(cases), len(lead_h)))

    def get_ensemble_predictor(self) -> EnsemblePredictor:
        """Return the predictor, or raise `TctError` if it has no `draw_members` method."""
        if not isinstance(self.predictor, EnsemblePredictor):
            raise self._create_error("draws no ensembles: omit members, or pass predictor='cliper'")
        return self.predictor

    def draw_members(
        self, cases: Cases, lead_h: FloatArray, count: int, rng: np.random.Generator
    ) -> Positions:
        """Call `EnsemblePredictor.draw_members`, which has the same parameters, and validate its result."""
        members = self.get_ensemble_predictor().draw_members(cases, lead_h.copy(), count, rng)
        members = self._validate_positions(members, (len(cases), count, len(lead_h)))
        if np.isnan(members.lat).any():
            raise self._create_error("returned NaN positions from draw_members")
        return members

    def predict_frames(self, cases: Cases, lead_h: FloatArray) -> Sequence[Frames]:
        """Call `FramePredictor.predict_frames`, which has the same parameters, and validate its result."""
        assert isinstance(self.predictor, FramePredictor)
        frames_by_lead = self.predictor.predict_frames(cases, lead_h.copy())
        if not isinstance(frames_by_lead, Sequence) or len(frames_by_lead) != len(lead_h):
            raise self._create_error(f"must return a list with one Frames for each of {len(lead_h)} leads")
        for frames in frames_by_lead:
            shape = np.shape(getattr(frames, "rgb", ()))
            if len(shape) != 4 or (shape[0], shape[3]) != (len(cases), 3):
                raise self._create_error(f"returned frames of shape {shape}, not ({len(cases)}, y, x, 3)")
            if not all(np.isfinite(values).all() for values in (frames.rgb, frames.lat, frames.lon)):
                raise self._create_error("returned NaN or infinity in its frames")
            if frames.cone_km is not None and np.shape(frames.cone_km) != (len(cases),):
                raise self._create_error(
                    f"returned cone_km of shape {np.shape(frames.cone_km)}, not ({len(cases)},)"
                )
        for callback in self.on_frames:
            callback(cases, lead_h, frames_by_lead)
        return frames_by_lead

    def analyze_centers(self, cases: Cases, smooth: bool) -> pd.DataFrame:
        """Call `CenterAnalyzer.analyze_centers`, which has the same parameters, and validate its result.

        Returns
        -------
        DataFrame
            One row for each frame, with `storm_index`, `storm_id` and the fix columns of the result.
        """
        assert isinstance(self.predictor, CenterAnalyzer)
        centers = self.predictor.analyze_centers(cases, smooth) if len(cases) else cases.past
        if not isinstance(centers, Tracks):
            raise self._create_error(f"returned {type(centers).__name__} from analyze_centers, not Tracks")
        if len(centers) and (missing := [name for name in _ANALYSIS_COLUMNS if name not in centers.fixes]):
            raise self._create_error(f"returned no {', '.join(missing)} from analyze_centers")
        if not (
            np.isfinite([centers.lat, centers.lon]).all()
            and (centers.get_column("position_error_km") >= 0).all()
        ):
            raise self._create_error("returned an invalid position or position_error_km from analyze_centers")
        index_by_id = dict(zip(cases.storm_id, cases.storm_index, strict=True))
        if not index_by_id.keys() >= set(centers.storm_id):
            raise self._create_error("returned an unknown storm_id from analyze_centers")
        storm_index = np.array([index_by_id[storm_id] for storm_id in centers.storm_id], np.int64)
        columns = {name: centers.get_column(name) for name in _ANALYSIS_COLUMNS} | {
            "lon": wrap_lon(centers.lon)
        }
        return pd.DataFrame(
            {
                "storm_index": storm_index[centers.storm_index],
                "storm_id": centers.storm_id[centers.storm_index],
                **columns,
            }
        )

    def detect_centers(self, cases: Cases, frames_by_lead: Sequence[Frames]) -> Positions:
        """Locate the center in the frames of each lead, starting from the previously detected center.

        Parameters
        ----------
        cases
            The batch of cases. Their latest fixes are the previous centers of the first lead.
        frames_by_lead
            The result of `predict_frames`.

        Returns
        -------
        Positions
            Arrays of shape (case, lead), with NaN where the detector finds no center.
        """
        assert self.detector is not None
        previous_centers = np.array([cases.lat, cases.lon])
        centers_by_lead = []
        for frames in frames_by_lead:
            detection = self.detector.detect(frames, *previous_centers)
            if [np.shape(coordinate) for coordinate in detection] != [(len(cases),)] * 2:
                raise TctError(f"detector {self.detector_name!r} must return a lat and a lon for each frame")
            centers = np.array(detection, float)
            is_found = np.isfinite(centers).all(axis=0)
            centers_by_lead.append(np.where(is_found, centers, np.nan))
            previous_centers = np.where(is_found, centers, previous_centers)
        lat, lon = np.stack(centers_by_lead, axis=-1)
        cones_km = [frames.cone_km for frames in frames_by_lead if frames.cone_km is not None]
        if len(cones_km) < len(frames_by_lead):
            return Positions(lat, wrap_lon(lon))
        cone_km = np.where(np.isnan(lat), np.nan, np.transpose(cones_km))
        return self._validate_positions(Positions(lat, lon, cone_km=cone_km), lat.shape)

    def _validate_positions(self, positions: object, expected_shape: tuple[int, ...]) -> Positions:
        """Return `positions` as float arrays with wrapped longitudes, or raise `TctError`."""
        if not isinstance(positions, Positions):
            raise self._create_error(f"returned {type(positions).__name__}, not Positions")
        arrays = {name: np.asarray(values, float) for name, values in positions.to_dict().items()}
        for name, values in arrays.items():
            if values.shape != expected_shape:
                raise self._create_error(f"returned {name} of shape {values.shape}, not {expected_shape}")
            if np.isinf(values).any():
                raise self._create_error(f"returned infinity in {name}")
        is_missing = np.isnan(arrays["lat"])
        if (is_missing != np.isnan(arrays["lon"])).any():
            raise self._create_error("returned NaN in only one of lat and lon")
        if "cone_km" in arrays and not (arrays["cone_km"][~is_missing] >= 0).all():
            raise self._create_error("returned a negative or NaN cone_km")
        if (np.abs(arrays["lat"]) > 90).any():
            raise self._create_error("returned a latitude beyond a pole")
        return Positions(**arrays | {"lon": wrap_lon(arrays["lon"])})

    def _create_error(self, cause: str) -> TctError:
        return TctError(f"predictor {self.name!r} {cause}")


def create_forecaster(
    name: str,
    detector: str = DEFAULT_DETECTOR,
    weights: str | PathLike[str] | None = None,
    settings: Settings | None = None,
) -> Forecaster:
    """Create a predictor plugin and, if it returns frames, its detector.

    Parameters
    ----------
    name, detector
        The registered names of the predictor and the detector.
    weights
        A weights file, or None for the predictor's default.
    settings
        Plugin settings, by plugin name.
    """
    name, settings = registry.normalize_name("predictor", name), dict(settings or {})
    if weights is not None:
        settings[name] = {**settings.get(name, {}), "weights": fspath(weights)}
    predictor = registry.create_plugin("predictor", name, settings)
    if weights is not None and "weights" not in get_setting_fields(type(predictor)):
        raise TctError(f"weights={fspath(weights)!r}: predictor {name!r} takes no weights")
    if not isinstance(predictor, FramePredictor):
        return Forecaster(name, predictor)
    return Forecaster(name, predictor, registry.create_plugin("detector", detector, settings), detector)


def create_forecasters(
    names: Sequence[str], detector: str, weights: str | PathLike[str] | None, settings: Settings | None
) -> list[Forecaster]:
    """Create a forecaster for each of `names`, and refuse arguments that none of them can use.

    The other parameters are those of `create_forecaster`.
    """
    if not names or len({registry.normalize_name("predictor", name) for name in names}) < len(names):
        raise TctError(f"predictor={list(names)}: name at least one predictor, and each only once")
    if weights is not None and len(names) > 1:
        raise TctError("weights is ambiguous with several predictors: use the setting NAME.weights")
    forecasters = [create_forecaster(name, detector, weights, settings) for name in names]
    uses_detector = any(forecaster.predicts_frames for forecaster in forecasters)
    if detector.lower() != DEFAULT_DETECTOR and not uses_detector:
        raise TctError(f"detector={detector!r} needs a predictor that draws frames, such as gan")

    names_with_default_weights = {
        forecaster.name
        for forecaster in forecasters
        if getattr(forecaster.predictor, "weights", None) is None
    }
    for name, keys in find_training_settings(settings).items():
        message = f"{', '.join(keys)}: a training setting cannot change a forecast"
        if name in names_with_default_weights:
            raise TctError(f"{message}: train with it, and forecast with the resulting weights")
        # One configuration may serve for training and then for forecasts with the trained weights.
        log_warning(f"{message}.")
    return forecasters


def find_training_settings(settings: Settings | None) -> dict[str, list[str]]:
    """Find the entries of `settings` that only affect training.

    Parameters
    ----------
    settings
        Plugin settings, by plugin name.

    Returns
    -------
    dict
        Keys in the form "PLUGIN.KEY", by predictor name.
    """
    entries = registry.load_registry().entries
    keys_by_predictor = {}
    for name, values in (settings or {}).items():
        entry = entries.get(("predictor", name))
        if entry and (keys := find_training_keys(entry.load_factory(), values)):
            keys_by_predictor[name] = [f"{name}.{key}" for key in keys]
    return keys_by_predictor
