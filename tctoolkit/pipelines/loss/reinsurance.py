"""Excess-of-loss layers on the gross loss of a whole portfolio."""

import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import TctError

_MULTIPLIERS = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}
_AMOUNT_PATTERN = re.compile(r"((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e\+?\d{1,2})?) ?(k|m|bn?|)")


class ExcessLayer(NamedTuple):
    """A layer that pays the part of a loss above `attachment`, up to `limit`."""

    limit: float
    attachment: float

    @classmethod
    def from_text(cls, text: str, parameter: str) -> Self:
        """Parse "LIMIT xs ATTACHMENT", such as "50m xs 10m"  or "unlimited xs 0". Errors name `parameter`."""
        limit_text, _, attachment_text = (part.strip() for part in str(text).lower().partition("xs"))
        limit = np.inf if limit_text == "unlimited" else _parse_amount(limit_text)
        attachment = _parse_amount(attachment_text)
        if not (limit > 0 and attachment >= 0):
            raise TctError(
                f"{parameter}={text!r}: must be LIMIT xs ATTACHMENT with LIMIT above 0, such as '50m xs 10m'"
            )
        return cls(limit, attachment)

    def __str__(self) -> str:
        limit = "unlimited" if np.isinf(self.limit) else f"{self.limit:,.0f}"
        return f"{limit} xs {self.attachment:,.0f}"

    def compute_recoveries(self, losses: FloatArray) -> FloatArray:
        """Return the layer's part of each of `losses`."""
        return np.clip(losses - self.attachment, 0, self.limit)


def compute_ceded_losses(
    events: pd.DataFrame, event_layer: ExcessLayer | None, annual_layer: ExcessLayer | None
) -> FloatArray:
    """Apply `event_layer` to each event, and then `annual_layer` to each year's running total of the result.

    Parameters
    ----------
    events : DataFrame
        With `year`, `time` and `gross_loss`. The events of a year erode the annual layer in order of time.
    event_layer, annual_layer : ExcessLayer or None
        None passes the whole loss on.

    Returns
    -------
    ndarray of shape (event,)
    """
    losses = events["gross_loss"].to_numpy(float)
    if event_layer is not None:
        losses = event_layer.compute_recoveries(losses)
    if annual_layer is None:
        return losses
    order = np.argsort(events["time"].to_numpy(), kind="stable")
    years = events["year"].to_numpy()[order]
    running_totals = pd.Series(losses[order]).groupby(years).cumsum().to_numpy()
    running_recoveries = pd.Series(annual_layer.compute_recoveries(running_totals))
    ceded = np.empty(len(losses))
    ceded[order] = running_recoveries - running_recoveries.groupby(years).shift(fill_value=0)
    return np.asarray(np.minimum(ceded, losses))  # differences of running totals have rounding errors


def _parse_amount(text: str) -> float:
    match = _AMOUNT_PATTERN.fullmatch(text)
    return float(match[1].replace(",", "")) * _MULTIPLIERS[match[2]] if match else np.nan
