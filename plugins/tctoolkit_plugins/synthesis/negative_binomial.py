"""The stationary frequency model."""

from dataclasses import dataclass

from tctoolkit.interfaces import Climate
from tctoolkit.runtime import IntArray


@dataclass(frozen=True)
class NegativeBinomial:
    """The long-term climate: the mean and variance of the fitted seasons."""

    def forecast(self, seasons: IntArray, counts: IntArray) -> Climate:
        """Return the long-term climate. See `FrequencyModel.forecast`."""
        return Climate.from_counts(counts)
