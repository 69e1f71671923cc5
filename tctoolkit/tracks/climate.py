"""The climate that a catalogue was simulated under, as text values by key."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from tctoolkit.runtime.arrays import IntArray

ClimateMetadata = Mapping[str, str]

CLIMATE_TEMPLATES = {
    "frequency_model": "frequency model {}",
    "fitted_seasons": "fitted seasons {}",
    "warming_celsius": "warming {} °C",
    "warming_percentile": "warming response percentile {}",
    "enso": "ENSO phase {}",
}
"""Each key's display template. A key added here is stored, read back and shown in every result."""
CLIMATE_ATTRIBUTES = {key: f"climate_{key}" for key in CLIMATE_TEMPLATES}
"""Each key's attribute or column name in a file."""

_UNKNOWN, _SEPARATOR = "unknown", " and "


def encode_climate(climate: ClimateMetadata) -> dict[str, str]:
    """Return the values of `climate` under their attribute or column names."""
    return {CLIMATE_ATTRIBUTES[key]: value for key, value in climate.items()}


def format_climate(climate: ClimateMetadata) -> str:
    """Format `climate` as one sentence for a summary or report; empty if `climate` is empty."""
    phrases = [template.format(climate[key]) for key, template in CLIMATE_TEMPLATES.items() if key in climate]
    return f"Catalogue climate: {'; '.join(phrases)}." if phrases else ""


def merge_climates(climates: Sequence[ClimateMetadata]) -> ClimateMetadata:
    """Merge the `climates` of concatenated catalogues. A key on which they differ lists each value."""
    merged = {}
    for key in CLIMATE_TEMPLATES:
        if any(key in climate for climate in climates):
            values = (value for climate in climates for value in climate.get(key, _UNKNOWN).split(_SEPARATOR))
            merged[key] = _SEPARATOR.join(dict.fromkeys(values))
    return merged


def parse_fitted_seasons(climate: ClimateMetadata) -> IntArray | None:
    """Parse the fitted seasons of `climate`, as `format_seasons` wrote them; None unless all are known."""
    text = climate.get("fitted_seasons", _UNKNOWN)
    spans = re.findall(r"(\d{4})(?:-(\d{4})(?: in steps of ([1-9]\d{0,3}))?)?", text)
    if _UNKNOWN in text or not spans:
        return None
    seasons = [np.arange(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans]
    return np.unique(np.concatenate(seasons))
